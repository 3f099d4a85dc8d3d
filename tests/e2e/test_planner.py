"""The planner's own routes and frames."""

from uuid import UUID, uuid4

import pytest
from websockets.exceptions import InvalidStatus

from runwire.testing import Reply
from tests.e2e.people import PATIENCE, text_of
from tests.support import eventually

UPDATES = [{"planner": {"plan": "1. Think."}}, {"executor": {"result": "The result."}}]


def create(user, *replies):
    task = user.script.message(*replies, text=f"Keep {{plan}} as it is, {uuid4()}")
    started = user.http.post("/api/tasks", json={"task": task}).json()
    assert started == {"task_id": str(UUID(started["task_id"])), "status": "running"}
    return started["task_id"], task


def state(user, task_id):
    return user.http.get(f"/api/tasks/{task_id}").json()


def data(socket, kind):
    return [frame["data"] for frame in socket.frames if frame["type"] == kind]


def test_a_task_is_planned_then_carried_out_and_can_be_replayed(user):
    task_id, task = create(user, plan := Reply("1. Think.", hold_after=1), result := Reply("The result.", hold_after=1))
    live = user.socket(f"/api/tasks/{task_id}/stream")
    running = {"task_id": task_id, "status": "running", "task": task, "plan": None, "result": None, "error": None}
    assert state(user, task_id) == running

    plan.release()
    live.until("updates")
    assert state(user, task_id) == running | {"plan": "1. Think."}
    result.release()
    assert live.until("done") == {"type": "done"}

    assert state(user, task_id) == running | {"status": "completed", "plan": "1. Think.", "result": "The result."}
    assert data(live, "updates") == UPDATES
    assert text_of(data(live, "custom")) == "1. Think.The result."
    assert [event["percent"] for event in data(live, "custom") if event["type"] == "progress"] == [0, 50]
    assert "1. Think." in user.script.requests(task)[1].text
    late = user.socket(f"/api/tasks/{task_id}/stream")
    late.until("done")
    assert late.frames == live.frames


def test_a_crash_in_the_second_step_does_not_repeat_the_first(user, stack):
    task_id, task = create(user, "1. Think.", lost := Reply("Lost words", hold_after=1), "The result.")
    assert lost.held.wait(PATIENCE)

    stack.kill_workers()

    eventually(lambda: state(user, task_id)["status"] == "completed")
    socket = user.socket(f"/api/tasks/{task_id}/stream")
    socket.until("done")
    assert data(socket, "updates") == UPDATES
    assert text_of(data(socket, "custom")) == "1. Think.The result."
    assert len(user.script.requests(task)) == 3


def test_a_failed_task_keeps_its_plan(user):
    task_id, _ = create(user, "1. Think.", *[Reply(status=503)] * 3)

    error = user.socket(f"/api/tasks/{task_id}/stream").until("error")

    failed = state(user, task_id)
    assert (failed["status"], failed["plan"], failed["result"]) == ("failed", "1. Think.", None)
    assert error == {"type": "error", "message": failed["error"]}


def test_a_cancelled_task_says_so(user):
    task_id, _ = create(user, Reply("1. Think.", hold_after=0))

    user.client.cancel(f"run_{UUID(task_id).hex}")

    assert "cancelled" in user.socket(f"/api/tasks/{task_id}/stream").until("error")["message"]
    assert state(user, task_id)["status"] == "cancelled"


def test_only_the_users_own_tasks_exist(user, people):
    theirs, _ = create(other := people(), "1. Think.", "The result.")
    other.socket(f"/api/tasks/{theirs}/stream").until("done")
    not_a_task = UUID(user.turn("Hi.").run_id.removeprefix("run_"))

    for task_id in (theirs, not_a_task, uuid4(), "nonsense"):
        response = user.http.get(f"/api/tasks/{task_id}")
        assert (response.status_code, list(response.json())) == (404, ["detail"])
    with pytest.raises(InvalidStatus, match="404"):
        user.socket(f"/api/tasks/{theirs}/stream")
    assert user.http.post("/api/tasks", json={"task": " "}).status_code == 422
