"""Leases, fencing, restarts and the state machine's side of a pause."""

import threading

import pytest
from botocore.exceptions import EndpointConnectionError

from runwire.testing import Reply, ToolCall
from tests.core import shop
from tests.core.moments import DEAF, HI, LAPSED, TEA, failure_record, held_invoke, just_before, names
from tests.support import eventually
from tests.world import aws_error


def test_the_same_invoke_twice_gives_one_answer(deploy, model):
    world = deploy("chat")
    model.respond(lambda request: "once")
    run_id, payload = held_invoke(world, "chat", HI, sessionId="s")
    for _ in range(3):
        world.spawn("worker", payload, "the same request id")
    world.idle()
    world.call("worker", payload)
    assert (len(model.requests), world.messages("s")) == (1, [("user", "hi"), ("assistant", "once")])
    assert world.machines.executions == []
    assert world.events(run_id, "run.resumed") == []


@pytest.mark.parametrize("nudge", ["sweep", "read", "list", "ping", "failure"])
def test_a_lost_dispatch_is_repeated(deploy, model, nudge):
    world = deploy("chat")
    model.script("found")
    socket = world.connect()
    run_id, payload = held_invoke(world, "chat", HI)
    world.sweep()
    assert world.settled(run_id)["status"] == "queued"

    world.clock.ahead = 0 if nudge == "failure" else LAPSED
    {
        "sweep": world.sweep,
        "read": lambda: world.get(run_id),
        "list": lambda: world.http("GET", "/v1/runs?active"),
        "ping": lambda: world.send(socket, {"type": "ping"}),
        "failure": lambda: world.call("sweep", failure_record(payload, "throttled")),
    }[nudge]()
    world.idle()
    assert world.sockets.events(socket)[-1]["output"] == "found"


def test_a_refused_invoke_does_not_refuse_the_run(deploy, model):
    world = deploy("chat")
    model.script("found")

    def throttled(**arguments):
        del world.invoke
        raise aws_error("TooManyRequestsException")

    world.invoke = throttled
    run_id = world.start("chat", HI)
    world.clock.ahead = LAPSED
    world.sweep()
    assert world.get(run_id)["output"] == "found"


@pytest.mark.parametrize("how", ["sweep", "failure record", "second invoke"])
def test_a_stale_holder_cannot_write_and_its_text_is_discarded(deploy, model, how):
    world = deploy("chat", stage=DEAF)
    model.script(old := Reply("old words here", hold_after=1), "new")
    run_id, payload = held_invoke(world, "chat", HI)
    world.spawn("worker", payload, "first")
    eventually(lambda: world.events(run_id, "text.delta"))

    if how == "failure record":
        world.call("sweep", failure_record(payload, "another"))
        assert world.events(run_id, "run.resumed") == []
        world.call("sweep", failure_record(payload, "first"))
    else:
        world.clock.ahead = LAPSED
        world.call(*(("sweep", {}) if how == "sweep" else ("worker", payload)))
    eventually(lambda: world.get(run_id)["status"] == "completed")
    before = world.events(run_id)
    old.release()
    assert world.settled(run_id)["output"] == "new"
    assert world.events(run_id) == before
    assert [e["type"] for e in before[3:6]] == ["run.resumed", "text.discarded", "text.delta"]


@pytest.mark.parametrize(("repeatable", "effects"), [(False, 1), (True, 2)])
def test_a_tool_that_was_cut_off_runs_again_only_if_repeatable(deploy, model, provider, repeatable, effects):
    world = deploy(support={"tools": {"slow": {"repeatable": repeatable}}}, stage=provider)
    model.script(Reply(tool_calls=[ToolCall("echo"), ToolCall("slow")]))
    model.respond(lambda request: "done")
    run_id, payload = held_invoke(world, "support", HI, sessionId="s")
    world.spawn("worker", payload, "first")
    eventually(lambda: world.events(run_id, "tool.finished") and "slow" in names())
    world.call("sweep", failure_record(payload, "first"))
    eventually(lambda: world.events(run_id, "run.resumed"))
    shop.GATE.set()

    run = world.settled(run_id)
    assert (run["error"] or {}).get("code") == (None if repeatable else "outcome_unknown")
    assert (names().count("echo"), names().count("slow"), len(model.requests)) == (1, effects, effects)
    assert world.run("support", HI, sessionId="s")["output"] == "done"


def test_a_tool_that_blocks_for_longer_than_the_lease_runs_once(deploy, model):
    world = deploy("support")
    model.script(Reply(tool_calls=[ToolCall("slow")]), "done")
    run_id = world.start("support", HI)
    eventually(names)

    def lease():
        return next(item["lease_until"] for item in world.items() if "lease_until" in item)

    for _ in range(3):
        before = lease()
        world.clock.ahead += 150
        eventually(lambda: lease() > before)  # noqa: B023
        world.call("sweep", {})
    shop.GATE.set()
    assert world.settled(run_id)["output"] == "done"
    assert (names(), world.events(run_id, "run.resumed")) == (["slow"], [])


@pytest.mark.parametrize("ending", ["failed", "cancelled"])
def test_after_three_restarts_the_sweep_ends_the_run_and_the_session_goes_on(deploy, model, ending):
    world = deploy(chat={"if_busy": "enqueue"})
    model.script("second")
    world.holding = True
    first, second = world.start("chat", HI, sessionId="s"), world.start("chat", HI, sessionId="s")
    if ending == "cancelled":
        world.cancel(first)
    for _ in range(4):
        world.held.clear()
        world.clock.ahead += 5000
        world.get(first)
    assert [function for function, _ in world.held] == ["sweep"]
    world.release()
    assert world.settled(second)["output"] == "second"
    assert world.get(first)["status"] == ending
    assert [event["type"] for event in world.events(first)] == ["run.started", f"run.{ending}"]


def test_a_crash_after_the_terminal_event_still_delivers_it(deploy, model):
    world = deploy("chat")
    model.script("whole")
    socket = world.connect()
    world.sockets.before_post = lambda connection: 1 / 0

    def die_at_release(name, arguments):
        if "settled" in arguments.get("ExpressionAttributeNames", {}).values() and "announced" in repr(arguments):
            raise EndpointConnectionError(endpoint_url="the table")

    world.before_table_call = die_at_release
    run_id = world.start("chat", HI)
    world.idle()
    assert len(world.crashes) == 1

    world.before_table_call = lambda name, arguments: None
    world.sockets.before_post = lambda connection: None
    world.sockets.open.add(socket)
    world.clock.ahead = LAPSED
    world.sweep()
    assert world.sockets.events(socket) == world.events(run_id)
    assert len(model.requests) == 1


@pytest.mark.parametrize("code", ["TransactionConflict", "ThrottlingError"])
def test_conflicts_and_throttling_are_retried(deploy, code):
    world = deploy("purchase")
    calls = []

    def every_other(name, arguments):
        if name == "transact_write_items":
            calls.append(name)
            if len(calls) % 2:
                raise aws_error("TransactionCanceledException", CancellationReasons=[{"Code": "None"}, {"Code": code}])

    world.before_table_call = every_other
    assert world.decided(world.run("purchase", TEA))["status"] == "completed"
    assert names() == ["reserve", "charge", "ship"]


def test_a_table_that_fails_is_our_fault_and_not_the_agents(deploy):
    world = deploy("purchase")

    def fail_the_charge_mark(name, arguments):
        if name == "transact_write_items" and "step:charge" in repr(arguments):
            raise aws_error("InternalServerError")

    world.before_table_call = fail_the_charge_mark
    run_id = world.start("purchase", TEA)
    world.idle()
    assert (len(world.crashes), names()) == (1, ["reserve"])

    world.before_table_call = lambda name, arguments: None
    world.clock.ahead = LAPSED
    world.sweep()
    assert (world.get(run_id)["status"], names()) == ("paused", ["reserve", "charge"])


def test_a_cancel_just_before_a_start_mark_starts_nothing(deploy):
    world = deploy("purchase", stage=DEAF)
    run_id, payload = held_invoke(world, "purchase", TEA)
    just_before(world, "transact_write_items", "step:charge", lambda: world.cancel(run_id))
    world.call("worker", payload)
    assert (world.get(run_id)["status"], names()) == ("cancelled", ["reserve", "undo reserve"])


def test_a_decision_just_before_the_release_is_not_slept_through(deploy):
    world = deploy("purchase", stage=DEAF)
    run_id, payload = held_invoke(world, "purchase", TEA)
    just_before(world, "transact_write_items", "announced", lambda: world.decide(world.get(run_id)["pauses"][0]))
    world.call("worker", payload)
    assert (world.get(run_id)["status"], world.machines.executions) == ("completed", [])


def park(world, state, token):
    world.call("approve", {"state": state, "taskToken": token})


def test_the_machine_carries_a_run_through_every_pause(deploy):
    world = deploy("purchase")
    shop.KNOBS["manager"] = True
    run = world.run("purchase", TEA)
    (state,) = world.machines.executions
    assert (state["next"], 500 < state["timeout"] <= 600, "tea" in repr(state)) == ("wait", True, False)

    park(world, state, "one")
    assert world.call("worker", state)["next"] == "wait"  # Woken early, by a clock that runs ahead.
    world.decide(run["pauses"][0])
    assert (world.machines.returned, world.settled(run["runId"])["status"]) == (["one"], "running")
    state = world.call("worker", state)
    park(world, state, "two")

    world.clock.ahead = state["timeout"]
    assert world.call("worker", state) == {"next": "done"}
    assert world.get(run["runId"])["error"]["code"] == "expired"
    assert len(world.machines.executions) == 1


def test_a_token_that_comes_late_or_was_forgotten_loses_no_wake_up(deploy):
    world = deploy("purchase")
    shop.KNOBS["manager"] = True
    run = world.decided(world.run("purchase", TEA))
    late, current = world.machines.executions
    park(world, late, "late")
    assert (world.machines.returned, world.call("worker", late)) == (["late"], {"next": "done"})

    park(world, current, "forgotten")
    world.machines.forgotten.add("forgotten")
    assert world.decided(run, user="max", groups=["managers"])["status"] == "completed"


def test_the_machine_waits_for_a_live_lease_and_starts_afresh_before_its_history_fills(deploy):
    world = deploy("purchase")
    shop.KNOBS.update(manager=True, slow=["ship"])
    run = world.run("purchase", TEA)
    park(world, state := world.machines.executions[0], "one")
    world.decide(run["pauses"][0])
    assert world.call("worker", state | {"rounds": 1000}) == {"next": "done"}

    park(world, state := world.machines.executions[1], "two")
    world.decide(world.get(run["runId"])["pauses"][0], user="max", groups=["managers"])
    world.spawn("worker", state)
    eventually(lambda: "ship" in names())
    assert world.call("worker", state)["next"] == "retry"


def test_a_run_longer_than_an_invocation_goes_on_in_the_next(deploy):
    world = deploy("purchase")
    world.seconds_left = 100
    run = world.run("purchase", TEA)
    (state,) = world.machines.executions
    assert (run["status"], state["next"], names()) == ("running", "work", ["reserve"])
    assert world.call("worker", state)["next"] == "wait"

    world.decide(world.get(run["runId"])["pauses"][0], "reject")
    world.idle()
    assert names() == ["reserve", "charge", "undo charge"]
    assert world.call("worker", world.machines.executions[-1]) == {"next": "done"}
    assert (world.get(run["runId"])["error"]["code"], names()[-1]) == ("rejected", "undo reserve")


def test_a_queued_run_goes_to_the_machine_when_time_is_short(deploy, model):
    world = deploy(chat={"if_busy": "enqueue"})
    world.seconds_left = 100
    model.script(first := Reply("one", hold_after=0), "two")
    world.start("chat", HI, sessionId="s")
    second = world.start("chat", HI, sessionId="s")
    first.release()
    assert world.settled(second)["status"] == "queued"
    world.call("worker", world.machines.executions[0])
    assert world.get(second)["output"] == "two"


def test_racing_decisions_and_a_cancel_agree_on_one_outcome(deploy):
    world = deploy("purchase")
    run = world.run("purchase", TEA)
    answers = []
    racers = [
        lambda kind=kind: answers.append(world.decide(run["pauses"][0], kind)) for kind in ["approve", "reject"] * 4
    ]
    threads = [threading.Thread(target=racer) for racer in [*racers, lambda: world.cancel(run["runId"])]]
    for thread in threads:
        thread.start()
    for thread in threads:
        thread.join()
    world.idle()

    granted = {pause["status"] for status, pause in answers if status == 200}
    assert len(granted) <= 1
    assert names().count("ship") <= ("approved" in granted)
    assert len(world.events(run["runId"], "run.completed", "run.failed", "run.cancelled")) == 1
