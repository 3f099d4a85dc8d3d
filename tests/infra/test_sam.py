"""All of `sam local invoke` but the container: the prepared template's code and variables, on the sample events."""

import json
import os
import subprocess
import sys

from runwire.testing import LocalStack
from tests.infra.assembly import Assembly
from tests.support import ROOT, shipped_config

INVOKE = """
import importlib, json, pathlib, sys, types
context = types.SimpleNamespace(
    aws_request_id="sample", function_name="sample", memory_limit_in_mb=128, invoked_function_arn="sample",
    get_remaining_time_in_millis=lambda: 29_000,
)
def invoke(name):
    event = json.loads(pathlib.Path(f"../{name}.json").read_text())
    return (importlib.import_module(f"runwire_functions.{name}").handler(event, context) or {}).get("statusCode")
pathlib.Path("../answers.json").write_text(json.dumps({name: invoke(name) for name in sys.argv[1:]}))
"""


def test_the_sample_events_run_against_the_local_stack(runnable, scripted, tmp_path):
    out, data = tmp_path / "sam", tmp_path / "data"
    expected = {"query": 200, "apps": 200, "process": 202, "connect": 200, "disconnect": 200, "sweep": None}
    assert expected.keys() == {path.stem for path in (ROOT / "sam/events").iterdir()}

    with LocalStack(config=shipped_config(tmp_path, "writer"), data_dir=data, model=scripted):
        options = ["--data-dir", data, "--out", out, "--host", "127.0.0.1"]
        subprocess.run([sys.executable, ROOT / "sam/prepare.py", runnable.template_path, *options], check=True)
        (out / "template.json").rename(out / f"{runnable.name}.template.json")
        prepared = Assembly(out, runnable.name)
        assert (prepared.routes("HTTP"), prepared.routes("WEBSOCKET")) == (runnable.routes("HTTP"), {})
        variables = prepared.function("query")["Environment"]["Variables"]
        variables["PYTHONPATH"] = f"{prepared.code}{os.pathsep}{prepared.layer('query')}"
        command = [sys.executable, "-S", "-B", "-c", INVOKE, *expected]
        subprocess.run(command, cwd=prepared.code, env=variables | {"AWS_EC2_METADATA_DISABLED": "true"}, check=True)

    assert json.loads((out / "answers.json").read_text()) == expected
