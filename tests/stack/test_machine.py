"""The real ASL on the interpreter, reached through boto3, with small functions in place of the worker and approve."""

import json

import boto3
import pytest

from runwire_cli.local import names
from runwire_cli.local.aws import listen, run_server, url_of
from runwire_cli.local.control import Control
from runwire_cli.local.machine.service import StateMachine
from runwire_cli.local.options import Limits
from runwire_functions.machine import definition
from tests.support import eventually


@pytest.fixture
def machine(lambdas, on_loop, tmp_path):
    record = tmp_path / "record"
    record.touch()
    lambdas.deploy_handlers({"RECORD": str(record)}, worker={}, approve={})
    arns = {"worker_arn": names.function_arn("worker"), "approve_arn": names.function_arn("approve")}
    machine = StateMachine(definition(partition="aws", **arns), lambdas, print, lambdas.warnings.append)
    listener = listen()
    server = on_loop(run_server(Control(lambdas, machine, {}, Limits()).app("testing"), listener))
    machine.client = boto3.client("stepfunctions", endpoint_url=url_of(listener))
    machine.seen = lambda key: [line[key] for line in map(json.loads, record.read_text().splitlines()) if key in line]
    yield machine
    on_loop(server.cleanup())
    on_loop(machine.stop())


def test_executions_wait_for_their_token_or_their_timeout(machine, lambdas):
    client, errors = machine.client, machine.client.exceptions

    def start(name, timeout, then):
        state = json.dumps({"name": name, "next": "wait", "timeout": timeout, "then": then})
        return client.start_execution(stateMachineArn=names.STATE_MACHINE, name=name, input=state)["executionArn"]

    with pytest.raises(errors.InvalidToken):
        client.send_task_success(taskToken="from before a restart", output="{}")

    assert start("woken", 3600, ["wait", "done"]) == start("woken", 3600, ["wait", "done"])
    with pytest.raises(errors.ExecutionAlreadyExists):
        start("woken", 60, ["done"])
    [first] = eventually(lambda: machine.seen("token"))
    assert machine.seen("worker") == []
    client.send_task_success(taskToken=first, output="{}")
    [second] = eventually(lambda: machine.seen("token")[1:])
    with pytest.raises(errors.TaskTimedOut):
        client.send_task_success(taskToken=first, output="{}")
    with pytest.raises(errors.InvalidToken):
        client.send_task_success(taskToken="unknown", output="{}")
    client.send_task_success(taskToken=second, output="{}")
    eventually(lambda: machine.transitions)
    with pytest.raises(errors.ExecutionAlreadyExists):
        start("woken", 3600, ["wait", "done"])

    start("expired", 1, ["done"])
    eventually(lambda: machine.seen("worker") == ["woken", "woken", "expired"])
    assert machine.executions == 2
    assert lambdas.warnings == []
