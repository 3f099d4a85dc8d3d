import json
import os
import subprocess
import sys
import threading
import time
from concurrent.futures import ThreadPoolExecutor
from http.server import BaseHTTPRequestHandler, HTTPServer
from urllib.parse import parse_qs

import jwt
import pytest
from click.testing import CliRunner

from runwire.config.environment import Environment
from runwire.config.loading import load_config
from runwire.errors import ConfigError
from runwire_cli.local.folder import DataFolder
from runwire_cli.main import COMMANDS, main
from runwire_cli.target import Target


@pytest.fixture
def project(make_project, monkeypatch):
    monkeypatch.chdir(folder := make_project())
    return folder


def runwire(*words):
    """For commands that import none of the project's code."""
    return CliRunner().invoke(main, words, catch_exceptions=False)


def runwire_process(*words):
    return subprocess.run([sys.executable, "-P", "-m", "runwire_cli", *words], capture_output=True, text=True)


@pytest.mark.parametrize("name", COMMANDS)
def test_every_command_is_listed_and_has_help(name, project):
    assert COMMANDS[name] in runwire("--help").output
    assert runwire(name, "--help").exit_code == 0


def test_token_needs_no_stack(project):
    token = runwire("token", "李", "--group", "a", "--group", "b", "--expires", "5m").stdout.strip()
    claims = jwt.decode(token, DataFolder(project / ".runwire").keys().jwt_secret, ["HS256"])
    assert (claims["sub"], claims["groups"]) == ("李", ["a", "b"])
    assert claims["exp"] <= time.time() + 300
    assert (project / ".runwire/runwire.json").stat().st_mode & 0o077 == 0
    assert (project / ".runwire/.gitignore").read_text() == "*\n"

    (project / ".env").write_text(f"\ufeffRUNWIRE_JWT_SECRET={'s' * 32}\r\n", "utf-8")
    (project / "config/stages/local.yaml").write_text("auth: {issuer: me, audiences: [app], groups_claim: roles}")
    token = runwire("token", "ann", "--group", "a").stdout.strip()
    assert jwt.decode(token, "s" * 32, ["HS256"], issuer="me", audience="app")["roles"] == ["a"]


def test_a_folder_with_other_files_is_not_hidden_from_git(project):
    assert runwire("token", "ann", "--data-dir", ".").exit_code == 0
    assert not (project / ".gitignore").exists()


@pytest.mark.parametrize(
    ("content", "message"), [('{"format": 2}', "written by a newer Runwire"), ("[", "runwire.json is damaged")]
)
def test_a_data_folder_that_cannot_be_read_is_left_alone(project, content, message):
    (project / ".runwire").mkdir()
    (project / ".runwire/runwire.json").write_text(content)
    assert message in runwire("token", "ann").stderr
    assert (project / ".runwire/runwire.json").read_text() == content


@pytest.mark.parametrize(
    ("words", "message"),
    [
        (["token", ""], "USER: it is empty"),
        (["token", "ann", "--expires", "soon"], "'soon' is not a duration"),
        (["token", "ann", "--stage", "prod"], "Only the local stack signs tokens"),
        (["dev", "--model", "gpt"], "'gpt' is not a model"),
        (["dev", "--limit", "speed=3"], "one of: frame_bytes"),
        (["dev", "--config", "absent"], "'absent' does not exist"),
        (["load"], "KIND is missing. The enabled agents load: stock."),
        (["load", "docs", "a.md"], "There is no kind 'docs'"),
    ],
)
def test_bad_arguments_are_named(project, words, message):
    result = runwire(*words)
    assert result.exit_code != 0
    assert message in result.stderr


def test_check_imports_every_stages_agents(project):
    prod = "models: [openai:any]\nagents: {ship: {enabled: false}}\n"
    (project / "config/stages/prod.yaml").write_text(prod + "concurrency: {wroker: 5}")
    refused = runwire_process("check")
    assert refused.returncode == 1
    assert "prod.yaml: auth: a deployed stage needs authentication" in refused.stderr
    assert "prod.yaml: concurrency.wroker: no such function" in refused.stderr

    (project / "config/stages/prod.yaml").write_text(prod + "auth: {cognito: true}")
    checked = runwire_process("check")
    assert checked.stdout == "local: describe, ship\nprod: describe\nconfig is valid.\n", checked.stderr

    (project / "config/agents.yaml").write_text("agents: {ship: {entry: 'shop:sip'}}")
    for command in (["check"], ["dev", "--port=0", "--no-local-model"]):
        failed = runwire_process(*command)
        assert failed.returncode == 1
        assert failed.stderr.startswith("Error: config/agents.yaml: agents.ship.entry")
        assert "Traceback" not in failed.stderr


def test_load_starts_a_stack_only_for_valid_arguments(project):
    assert "Put ITEM in stock." in runwire_process("load", "stock", "--help").stdout
    assert "Missing argument 'ITEM'" in runwire_process("load", "stock").stderr
    assert not (project / ".runwire").exists()
    with ThreadPoolExecutor() as threads:  # Commands that start together share one stack.
        both = list(threads.map(lambda _: runwire_process("load", "stock", "pears"), range(2)))
    assert [(each.returncode, each.stdout) for each in both] == [(0, "1 pears\n")] * 2, both
    assert not DataFolder(project / ".runwire").in_use()
    assert any(b"pears" in path.read_bytes() for path in project.glob(".runwire/table.sqlite*"))


@pytest.fixture
def deployed(monkeypatch):
    """The outputs of each stack, as a loopback CloudFormation describes them."""
    stacks = {}

    class CloudFormation(BaseHTTPRequestHandler):
        def do_POST(self):
            [name] = parse_qs(self.rfile.read(int(self.headers["Content-Length"])).decode())["StackName"]
            member = "<member><OutputKey>{}</OutputKey><OutputValue>{}</OutputValue></member>"
            outputs = "".join(member.format(*output) for output in stacks.get(name, {}).items())
            stack = f"<Stacks><member><Outputs>{outputs}</Outputs></member></Stacks>"
            found = f"<Response><DescribeStacksResult>{stack}</DescribeStacksResult></Response>"
            absent = "<ErrorResponse><Error><Code>ValidationError</Code></Error></ErrorResponse>"
            self.send_response(200 if name in stacks else 400)
            self.end_headers()
            self.wfile.write((found if name in stacks else absent).encode())

    with HTTPServer(("127.0.0.1", 0), CloudFormation) as server:
        monkeypatch.setenv("AWS_ENDPOINT_URL", f"http://127.0.0.1:{server.server_port}")
        threading.Thread(target=server.serve_forever, args=(0.05,)).start()
        yield stacks
        server.shutdown()


def test_a_stage_is_found_by_its_stack(project, deployed):
    (project / "config/agents.yaml").write_text("agents: {}")
    (project / "config/stages/prod.yaml").write_text("region: eu-west-1\nstack: shop-prod")
    with pytest.raises(ConfigError, match="There is no stack shop-prod in eu-west-1"):
        Target(stage="prod").variables()

    variables = Environment("/opt/manifest.json", "table", "bucket", "shop", "socket", "arn", "bus", "key").variables()
    deployed["shop-prod"] = {"Url": "https://shop.example/", "Environment": json.dumps(variables)}
    target = Target(stage="prod")
    assert target.url == "https://shop.example"
    backend = target.backend()
    assert (backend.environment.table, backend.manifest.stage_name) == ("table", "prod")
    assert backend.clients.dynamodb.meta.region_name == "eu-west-1"


def test_a_deployed_stages_agents_are_imported_with_its_environment(project, deployed):
    (project / "regional.py").write_text(
        "import os\nfrom runwire import Run\nURL = os.environ['SHOP_URL']\n"
        "async def where(run: Run, text: str) -> str:\n    return URL\n"
    )
    (project / "config/agents.yaml").write_text("agents: {where: {entry: 'regional:where'}}")
    (project / "config/stages/prod.yaml").write_text(
        "region: eu-west-1\nmodels: [openai:any]\nenvironment: {SHOP_URL: 'https://shop.example'}"
    )
    variables = Environment("/opt/manifest.json", "table", "bucket", "shop", "socket", "arn", "bus", "key").variables()
    deployed["runwire-prod"] = {"Url": "https://shop.example/", "Environment": json.dumps(variables)}

    called = runwire_process("tool", "absent", "--stage=prod")

    assert "There is no tool 'absent'" in called.stderr


@pytest.mark.parametrize(
    ("folder", "package"),
    [
        ("My Shop", "my_shop"),
        ("json", "json_agents"),
        ("class", "class_agents"),
        ("商店", "my_agents"),
        ("3d", "my_3d"),
    ],
)
def test_init_names_the_package_after_the_folder(tmp_path, folder, package):
    assert runwire("init", str(tmp_path / folder)).exit_code == 0
    assert (tmp_path / folder / package / "assistant.py").exists()
    for stage in ("local", "dev", "prod"):
        agents = load_config(tmp_path / folder / "config", stage).agents
        assert [agent.entry for agent in agents.values()] == [f"{package}.assistant:assistant"]


def test_init_overwrites_nothing(tmp_path):
    (tmp_path / "app.py").write_text("mine")
    refused = runwire("init", str(tmp_path))
    assert (refused.exit_code, "app.py" in refused.stderr, os.listdir(tmp_path)) == (1, True, ["app.py"])  # noqa: PTH208

    (tmp_path / "app.py").rename(tmp_path / "README.md")
    assert runwire("init", str(tmp_path)).exit_code == 0
    assert (tmp_path / "README.md").read_text() == "mine"
