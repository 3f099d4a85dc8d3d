"""`runwire dev` as a whole, on a project of its own."""

import os
import shlex
import signal
import subprocess
import sys

import jwt
import pytest

from runwire.testing import LocalStack, ScriptedModel
from tests.stack.processes import alive, descendants
from tests.support import eventually

SECRET = "a secret that the developer chose, and long"


@pytest.fixture(scope="module")
def project(make_project):
    return make_project()


@pytest.fixture(scope="module")
def stack(project):
    variables = {"RUNWIRE_JWT_SECRET": SECRET, "AWS_PROFILE": "production", "PYTHONDONTWRITEBYTECODE": "1"}
    with ScriptedModel() as model, LocalStack(cwd=project, model=model, env=variables, reload=True) as stack:
        yield stack


def describe(stack):
    client = stack.client()
    return client.wait(client.start("describe", {"text": "hi"}).run_id, timeout=60).output


def edit(stack, path, old, new, *, until):
    before = len(stack.output())
    path.write_text(path.read_text().replace(old, new))
    eventually(lambda: until in stack.output()[before:])
    return stack.output()[before:]


def test_agents_get_dotenv_secrets_and_their_local_hooks_settings(stack):
    seen = describe(stack)
    assert seen["key"] == "from-dotenv"
    assert seen["settings"] == {"warehouse": {"url": "local://describe", "aisles": 3}}
    assert "The secret SHOP_SPARE is not set" in stack.output()
    assert not any(b"from-dotenv" in path.read_bytes() for path in stack.data_dir.glob("*.json"))


def test_the_banners_command_works_as_pasted(stack, project):
    words = shlex.split(eventually(lambda: stack.output().partition("another terminal:\n")[2]).splitlines()[0])
    assert words[-5:-2] == ["chat", "describe", "it's me"]
    pasted = subprocess.run(words, cwd=project, capture_output=True, text=True, stdin=subprocess.DEVNULL)
    assert (pasted.returncode, "from-dotenv" in pasted.stdout) == (0, True), pasted.stderr


def test_a_token_needs_only_sub_and_exp(stack):
    token = jwt.encode({"sub": "ann", "exp": 2**32}, SECRET)
    assert stack.http(None).get("/v1/sessions", headers={"Authorization": f"Bearer {token}"}).status_code == 200
    assert stack.http(None).get("/v1/sessions", headers={"Authorization": f"Bearer {token}x"}).status_code == 401
    assert stack.http(None).get("/v1/sessions").status_code == 200


def test_stats_count_a_run_that_needs_no_execution(stack):
    before = stack.stats()
    describe(stack)
    after = stack.stats()
    assert all(after[name] > before[name] for name in ("tableWrites", "tableReads", "invocations", "writeUnits"))
    assert after["functions"]["worker"] == before["functions"].get("worker", 0) + 1
    assert after["executions"] == before["executions"]


def test_load_passes_the_workspace_to_the_agents_command(stack):
    loaded = stack.run("load", "stock", "--count", "3", "apples")
    assert (loaded.returncode, loaded.stdout) == (0, "3 apples\n"), loaded.stderr
    assert describe(stack)["stock"] == {"apples": 3}


def test_a_second_stack_is_refused(stack, project):
    same_folder = stack.run("dev", "--port=0")
    assert (same_folder.returncode, f"(process {stack.pid}, at {stack.url})" in same_folder.stderr) == (1, True)
    port = stack.url.rpartition(":")[2]
    command = [sys.executable, "-m", "runwire_cli", "dev", "--port", port]
    same_port = subprocess.run(command, cwd=project, capture_output=True, text=True)
    assert same_port.stderr.startswith(f"Error: Cannot listen on port {port}: Address already in use")
    assert stack.client().health()


def test_reload(stack, project):
    said = edit(stack, project / "shop.py", 'VERSION = "first"', "VERSION = second", until="Not reloaded")
    assert "name 'second' is not defined (shop.py, line 11)" in said
    assert describe(stack)["version"] == "first"

    (project / ".env").write_text("SHOP_KEY=rotated\nSHOP_COLOUR=blue\n")
    edit(stack, project / "shop.py", "VERSION = second", 'VERSION = "second"', until="Reloaded.")
    seen = describe(stack)
    assert (seen["version"], seen["colour"], seen["key"]) == ("second", "blue", "rotated")

    said = edit(stack, project / "config/agents.yaml", "entry: shop:ship", "entri: shop:ship", until="Not reloaded")
    assert "agents.yaml: agents.ship.entri: unknown key" in said
    assert [agent.name for agent in stack.client().agents()] == ["describe", "ship"]


def test_paused_runs_outlast_a_closed_terminal_and_kill_9(make_project):
    signal.signal(signal.SIGHUP, signal.SIG_DFL)  # Under `nohup` the stack would inherit, and keep, ignoring it.
    with ScriptedModel() as model, LocalStack(cwd=make_project(), model=model) as stack:
        client = stack.client()

        def paused(text):
            run = client.wait(client.start("ship", {"text": text}).run_id, timeout=60)
            return run.run_id, run.pauses[0].pause_id

        first, second = paused("first"), paused("second")
        eventually(lambda: stack.stats()["functions"].get("approve") == 2)  # The machine has handed out both tokens.
        parts = descendants(stack.pid)
        os.kill(stack.pid, signal.SIGHUP)
        eventually(lambda: not alive(stack.pid, *parts))
        assert (stack.data_dir / "agents/describe/history").read_text() == "opened\nclosed\n"

        stack.restart()
        client.decide(*first, "approve")
        assert client.wait(first[0], timeout=60).output == "first"
        urgent, _ = paused("urgent")
        parts = descendants(stack.pid)
        stack.stop(kill=True)
        eventually(lambda: not alive(*parts))

        stack.start()
        client.decide(*second, "approve")
        assert client.wait(second[0], timeout=60).output == "second"
        assert client.get(first[0]).status == "completed"
        assert eventually(lambda: client.get(urgent).error).code == "expired"
