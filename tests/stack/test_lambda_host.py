import asyncio
import json
import os
import signal
import time
from concurrent.futures import ThreadPoolExecutor

import pytest

from tests.stack.processes import alive, frozen
from tests.support import eventually


@pytest.fixture
def invoke(lambdas, on_loop):
    return lambda name, event=None: json.loads(on_loop(lambdas.invoke(name, event)).payload)


@pytest.fixture
def held(tmp_path):
    """An event for `hold`, a function that waits until its process has begun and gives the pid, and its release."""
    started, release = tmp_path / "started", tmp_path / "release"
    event = {"started": str(started), "release": str(release)}
    return event, lambda: int(eventually(lambda: started.exists() and started.read_text())), release.touch


def test_a_process_is_forked_from_the_importer_and_reused(lambdas, invoke):
    lambdas.deploy_handlers(describe={"timeout": 50})
    first, second = invoke("describe", "一"), invoke("describe", 2)
    assert first["pid"] == second["pid"] != first["imported_in"]
    assert second["invokes"] == ["一", 2]
    assert second["name"] == "runwire-local-describe"
    assert 0 < second["remaining"] <= 50_000
    eventually(lambda: lambdas.printed == ["described", "described"])


def test_threads_freeze_between_invokes(lambdas, invoke, tmp_path):
    ticks = tmp_path / "ticks"
    lambdas.deploy_handlers({"RECORD": str(ticks)}, leave_thread={})
    pid = invoke("leave_thread")
    eventually(lambda: frozen(pid))
    size = ticks.stat().st_size
    time.sleep(0.2)
    assert ticks.stat().st_size == size
    assert invoke("leave_thread") == pid
    assert ticks.stat().st_size > size


def test_an_exception_is_reported_and_the_traceback_printed(lambdas, invoke):
    lambdas.deploy_handlers(fail={}, absent={})
    assert invoke("fail") == {"errorType": "LookupError", "errorMessage": "no such order"}
    eventually(lambda: "LookupError: no such order" in lambdas.printed)
    assert invoke("absent")["errorType"] == "Runtime.InitError"
    assert "has no attribute 'absent'" in lambdas.warnings[0]


def test_a_timeout_kills_the_process(lambdas, invoke, held):
    event, started, release = held
    lambdas.deploy_handlers(hold={"timeout": 2})
    assert invoke("hold", event)["errorType"] == "Sandbox.Timedout"
    pid = started()
    eventually(lambda: not alive(pid))
    release()
    assert invoke("hold", event)["pid"] != pid


def test_a_killed_asynchronous_invoke_goes_to_its_destination_and_is_not_retried(lambdas, on_loop, held, tmp_path):
    event, started, _ = held
    records = tmp_path / "records"
    lambdas.deploy_handlers({"RECORD": str(records)}, hold={"on_failure": "record"}, record={})

    async def call(function, *arguments):
        return function(*arguments)

    request_id = on_loop(call(lambdas.invoke_later, "hold", event))
    started()
    assert on_loop(call(lambdas.kill_busy, "hold")) == 1
    record = json.loads(eventually(lambda: records.exists() and records.read_text()))
    assert record["requestContext"]["requestId"] == request_id
    assert record["requestPayload"] == event
    assert record["responsePayload"]["errorType"] == "Runtime.ExitError"
    assert lambdas.invocations == {"hold": 1, "record": 1}


def test_a_process_that_died_while_idle_is_replaced(lambdas, invoke):
    lambdas.deploy_handlers(describe={})
    pid = invoke("describe")["pid"]
    os.kill(pid, signal.SIGKILL)
    eventually(lambda: not alive(pid))
    assert invoke("describe")["pid"] != pid


def test_invokes_over_the_concurrency_wait_their_turn(lambdas, on_loop):
    lambdas.deploy_handlers(describe={"concurrency": 2})

    async def burst():
        return await asyncio.gather(*(lambdas.invoke("describe", number) for number in range(30)))

    answers = [json.loads(outcome.payload) for outcome in on_loop(burst())]
    assert [answer["invokes"][-1] for answer in answers] == list(range(30))
    assert len({answer["pid"] for answer in answers}) <= 2


def test_a_deploy_lets_the_invoke_under_way_finish_on_the_old_code(lambdas, invoke, held):
    event, started, release = held
    lambdas.deploy_handlers({"VERSION": "old"}, hold={}, describe={})
    with ThreadPoolExecutor() as threads:
        under_way = threads.submit(invoke, "hold", event)
        started()
        lambdas.deploy_handlers({"VERSION": "new"}, hold={}, describe={})
        assert invoke("describe")["version"] == "new"
        release()
        old = under_way.result()
    assert old["version"] == "old"
    eventually(lambda: not alive(old["pid"], old["imported_in"]))
