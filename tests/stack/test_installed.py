"""Runwire installed outside the checkout. Each environment borrows this one's libraries, so nothing is downloaded."""

import os
import re
import shutil
import subprocess
import sys
import sysconfig
import venv
from pathlib import Path

import httpx2
import pytest

from runwire.testing import ScriptedModel
from runwire_cli.local.folder import DataFolder
from tests.support import ROOT, eventually, need

UV = [sys.executable, "-m", "uv", "--quiet", "--offline", "--no-cache"]
SOURCES = ["cli", "functions", "infra", "layers", "config", "docs", "clients/javascript/src"]
CHAT_TEST = """
def test_chat(runwire_stack, scripted_model):
    scripted_model.script("Hello!")
    assert runwire_stack.run("chat", "assistant", "Hi", "--quiet").stdout == "Hello!\\n"
"""


def run(*command, cwd=None, env=None):
    done = subprocess.run(command, cwd=cwd, env=env, capture_output=True, text=True, stdin=subprocess.DEVNULL)
    assert done.returncode == 0, done.stdout + done.stderr
    return done.stdout


def install(folder, requirement):
    """A new environment with only Runwire in it. Returns its bin folder."""
    venv.create(folder, symlinks=True)
    [packages] = folder.glob("lib/*/site-packages")
    # Python does not read the .pth files of a folder that a .pth file names, so the checkout stays out of sight.
    (packages / "libraries.pth").write_text(sysconfig.get_path("purelib"))
    run(*UV, "pip", "install", "--python", folder / "bin/python", "--no-deps", "--no-build-isolation", requirement)
    found = run(folder / "bin/python", "-c", "import runwire_cli; print(runwire_cli.__file__)", cwd=folder)
    assert Path(found.strip()).is_relative_to(folder)
    return folder / "bin"


def test_from_a_wheel_the_bundled_agents_run_in_an_empty_folder(tmp_path):
    run(*UV, "build", "--wheel", "--no-build-isolation", "--python", sys.executable, "--out-dir", tmp_path, ROOT)
    runwire = install(tmp_path / "venv", next(tmp_path.glob("*.whl"))) / "runwire"
    (empty := tmp_path / "empty").mkdir()
    with ScriptedModel("Hello, Sam.") as model:
        env = {**os.environ, **model.environment}
        command = [runwire, "dev", "--port=0", "--attached"]
        with subprocess.Popen(command, cwd=empty, env=env, stdin=subprocess.PIPE) as dev:
            running = eventually(lambda: DataFolder(empty / ".runwire").running() or dev.poll() is not None, 240)
            assert dev.poll() is None
            assert run(runwire, "chat", "writer", "hi sam", "--quiet", cwd=empty, env=env) == "Hello, Sam.\n"
            for path in ("/", "/console/client/index.js"):
                assert httpx2.get(running.url + path, trust_env=False).status_code == 200
        assert dev.returncode == 0


@pytest.fixture(scope="module")
def new_project(tmp_path_factory):
    """A project made by a Runwire that was installed from a git URL, and that environment's bin folder."""
    folder, git = tmp_path_factory.mktemp("from-git"), need("git")
    for name in SOURCES:
        shutil.copytree(ROOT / name, folder / "repository" / name)
    for path in (ROOT / "pyproject.toml", ROOT / "README.md", ROOT / ".gitignore", *ROOT.glob("LICENSE*")):
        shutil.copy(path, folder / "repository")
    author = ["-c", "user.name=test", "-c", "user.email=test@example.invalid", "-c", "commit.gpgsign=false"]
    for words in (["init"], ["add", "."], [*author, "commit", "--no-verify", "-m", "Everything"]):
        run(git, *words, cwd=folder / "repository", env={"PATH": os.environ["PATH"], "HOME": str(folder)})
    programs = install(folder / "venv", f"git+{(folder / 'repository').as_uri()}")
    run(programs / "runwire", "init", "shop", cwd=folder)
    return folder / "shop", programs


def test_from_git_a_new_project_passes_its_own_tests_and_the_guides(new_project):
    project, programs = new_project
    assert re.search(r'"runwire @ git\+file://\S+@[0-9a-f]{40}"', (project / "pyproject.toml").read_text())
    examples = re.findall(r'```python title="(.+?)"\n(.*?)```', (ROOT / "docs/testing.md").read_text(), re.DOTALL)
    assert examples
    for name, code in [*examples, ("tests/test_chat.py", CHAT_TEST)]:
        (project / name).write_text(code)
    count = sum(path.read_text().count("def test_") for path in project.glob("tests/*.py"))
    assert f"{count} passed" in run(programs / "python", "-m", "pytest", "-q", cwd=project)
