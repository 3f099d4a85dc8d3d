"""What comes between a pause's writes: another decision, an ending, a deletion or a fault."""

import pytest

from tests.core import shop
from tests.core.moments import DEAF, HI, LAPSED, TEA, fail, just_before, names, recover
from tests.support import eventually
from tests.world import MOTO, aws_error

MANAGER = {"user": "max", "groups": ["managers"]}
OUTAGE = aws_error("InternalServerError")


def erase(world):
    world.http("DELETE", "/v1/sessions/s")
    world.idle()


def test_a_pause_leaves_the_inbox_when_it_expires_and_not_when_a_worker_notices(deploy):
    world = deploy("purchase")
    world.run("purchase", TEA)
    assert len(world.http("GET", "/v1/pauses")[1]["pauses"]) == 1
    world.clock.ahead = 601
    assert world.http("GET", "/v1/pauses")[1]["pauses"] == []


def test_a_session_erased_right_after_a_decision_ships_nothing(deploy):
    world = deploy("purchase")
    run = world.run("purchase", TEA, sessionId="s")
    just_before(
        world, "transact_write_items", "approved", lambda: just_before(world, "get_item", "", lambda: erase(world))
    )
    assert world.decide(run["pauses"][0])[1]["status"] == "approved"
    assert world.settled(run["runId"])["code"] == "not_found"
    assert names() == ["reserve", "charge", "undo charge", "undo reserve"]


def test_a_decision_that_comes_as_the_run_fails_is_the_one_in_the_log(deploy):
    world = deploy("impatient", stage=DEAF)
    shop.KNOBS["slow"] = ["wait"]
    run_id = world.start("impatient", "go")
    (pause,) = eventually(lambda: world.get(run_id)["pauses"])
    came = just_before(world, "transact_write_items", "pause.closed", lambda: world.decide(pause))
    shop.GATE.set()

    assert (world.settled(run_id)["error"]["code"], len(came)) == ("gave_up", 1)
    assert [event["pause"]["status"] for event in world.events(run_id, "pause.closed")] == ["approved"]


def test_a_reply_that_loses_to_a_decision_becomes_a_run_of_its_own(deploy):
    world = deploy(interview={"if_busy": "reply"})
    first = world.run("interview", "you", sessionId="s")
    world.holding = True
    just_before(world, "transact_write_items", "answered", lambda: world.decide(first["pauses"][0], "answer", value=7))
    second = world.start("interview", "41", sessionId="s")
    world.release()
    assert world.settled(first["runId"])["pauses"][0]["payload"] == {"age": 7}
    assert (world.get(second)["status"], world.get(second)["input"]) == ("queued", "41")


def test_a_reply_to_a_run_that_has_just_been_erased_starts_a_new_session(deploy):
    world = deploy(interview={"if_busy": "reply"})
    first = world.run("interview", "you", sessionId="s")["runId"]
    just_before(world, "get_item", first, lambda: erase(world))
    assert world.run("interview", "cats", sessionId="s")["status"] == "paused"
    assert [text for _, text in world.messages("s")] == ["cats", "About cats.", "How old?"]


def test_a_run_that_is_queued_as_the_head_steps_aside_gets_its_turn(deploy, model):
    world = deploy("countersigned", chat={"if_busy": "enqueue"})
    model.script("meanwhile")
    queued = []
    just_before(
        world, "transact_write_items", "announced", lambda: queued.append(world.start("chat", HI, sessionId="s"))
    )
    run = world.run("countersigned", "deal", sessionId="s")
    assert world.get(queued[0])["output"] == "meanwhile"

    run = world.decided(run, **MANAGER)
    assert [pause["name"] for pause in run["pauses"]] == ["second"]
    assert world.decided(run, **MANAGER)["output"] == "deal"


def test_a_pause_whose_execution_did_not_start_still_expires(deploy):
    world = deploy("purchase")
    world.machines.start_execution = fail(aws_error("ExecutionLimitExceeded"))
    run = world.run("purchase", TEA)
    world.clock.ahead = 600 + LAPSED
    world.sweep()
    assert (run["status"], world.get(run["runId"])["error"]["code"]) == ("paused", "expired")


def test_a_large_payload_that_the_bucket_refused_is_asked_again(deploy, monkeypatch):
    world = deploy("countersigned")
    world.holding = True
    run_id = world.start("countersigned", text := "x" * 70_000)
    with monkeypatch.context() as outage:
        outage.setattr(MOTO.s3, "put_object", fail(OUTAGE))
        world.release()
        world.idle()
    assert world.events(run_id, "pause.opened") == []
    recover(world)
    assert [pause["payload"] for pause in world.get(run_id)["pauses"]] == [text]


@pytest.mark.parametrize(
    ("decision", "call", "mention", "effects"),
    [
        ("approve", "get_item", "#P#", ["ship"]),
        ("reject", "transact_write_items", "!undo", ["undo charge", "undo reserve"]),
    ],
)
def test_a_decision_outlasts_a_table_that_fails_its_worker(deploy, decision, call, mention, effects):
    world = deploy("purchase")
    run = world.run("purchase", TEA)
    world.holding = True
    world.decide(run["pauses"][0], decision)
    just_before(world, call, mention, fail(OUTAGE))
    world.release()
    recover(world)
    assert names() == ["reserve", "charge", *effects]
    assert world.get(run["runId"])["status"] == {"approve": "completed", "reject": "failed"}[decision]


def test_a_long_wait_loses_nothing_to_a_crash_while_its_items_are_made_to_last(deploy):
    world = deploy("purchase")
    shop.KNOBS["manager"] = True
    run = world.run("purchase", TEA)
    just_before(world, "transact_write_items", "'kept'", fail(OUTAGE))
    world.decide(run["pauses"][0])
    recover(world)
    assert world.get(run["runId"])["status"] == "paused"
    assert [item["sk"] for item in world.items() if run["runId"] in item["sk"] and "ttl" in item] == []


def test_a_finally_block_speaks_when_the_code_gets_there_and_not_when_it_is_suspended(deploy):
    world = deploy("farewell")
    run = world.run("farewell", "bye")
    assert world.events(run["runId"], "data", "text.delta") == []
    world.decided(run)
    assert [event["type"] for event in world.events(run["runId"], "data", "text.delta")] == ["data", "text.delta"]


def test_a_step_that_the_code_did_not_wait_for_is_finished_before_the_run_ends(deploy):
    world = deploy("careless")
    run = world.run("careless", "done")
    last = world.events(run["runId"])[-2:]
    assert [(event["type"], event["output"]) for event in last] == [
        ("step.finished", "finished"),
        ("run.completed", "done"),
    ]
