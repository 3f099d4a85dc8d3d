"""Busy sessions, repeated requests and deletion."""

from concurrent.futures import ThreadPoolExecutor

import pytest

from runwire import ApiError
from runwire.store import keys
from runwire.testing import Reply
from tests.e2e.people import assert_whole, every_provider
from tests.support import eventually


def test_interrupt_is_the_default_and_cancels_the_earlier_run(user):
    first, _ = user.start_held()

    second = user.turn("Second.", session_id=first.session_id)

    assert_whole(user.log(first), "run.cancelled")
    assert eventually(lambda: user.requests(first)[0].closed_at)
    assert "Half" not in user.history(second)


@pytest.mark.parametrize("if_busy", ["enqueue", "reply"])
def test_queued_runs_go_in_order_and_see_the_earlier_answers(user, if_busy):
    first, reply = user.start_held("First.")
    second, third = (user.start(text, session_id=first.session_id, if_busy=if_busy) for text in ("Second.", "Third."))
    assert user.client.get(second.run_id).status == "queued"
    assert user.requests(second) == []

    reply.release()

    assert user.finish(third).output == "Third."
    assert user.history(third) == [first.input["message"], "First.", second.input["message"], "Second."]


def test_reject_refuses_only_while_the_session_is_busy(user):
    first, reply = user.start_held()
    with pytest.raises(ApiError) as refused:
        user.start("No.", session_id=first.session_id, if_busy="reject")
    assert (refused.value.status, refused.value.code) == (409, "session_busy")

    reply.release()

    assert user.finish(first).status == "completed"
    assert user.turn("Yes.", session_id=first.session_id, if_busy="reject").output == "Yes."


def test_racing_messages_in_one_session_each_end_once(user):
    with ThreadPoolExecutor(5) as pool:
        runs = list(pool.map(lambda _: user.start(Reply("An answer.", delay=0.3), session_id="race"), range(5)))

    statuses = [user.finish(run).status for run in runs]

    assert "completed" in statuses
    assert set(statuses) <= {"completed", "cancelled"}
    for run, status in zip(runs, statuses, strict=True):
        assert_whole(user.log(run), f"run.{status}")


@every_provider
def test_a_message_that_is_submitted_again_is_one_run_and_one_bill(user, provider):
    message = {"message": user.script.message("Once.")}
    dropped = user.socket()
    dropped.send(type="start", id=1, agent=provider, input=message, idempotencyKey="k")
    dropped.connection.close()

    with ThreadPoolExecutor(3) as pool:
        runs = list(pool.map(lambda _: user.client.start(provider, message, idempotency_key="k"), range(3)))
    user.finish(runs[0])
    late = user.socket().command("start", agent=provider, input=message, idempotencyKey="k")

    assert {run.run_id for run in (*runs, *user.client.runs())} == {late["run"]["runId"]}
    assert len(user.requests(runs[0])) == 1


def test_an_idempotency_key_belongs_to_one_body_and_one_user(user, people):
    first = user.turn("Mine.", idempotency_key="k")

    with pytest.raises(ApiError) as refused:
        user.start("Other.", idempotency_key="k")

    assert (refused.value.status, refused.value.code) == (422, "idempotency_mismatch")
    assert people().turn("Theirs.", idempotency_key="k").run_id != first.run_id


def test_sessions_are_listed_by_last_activity_and_messages_paged(user):
    for session in ("a", "b", "a"):
        last = user.turn(f"In {session}.", session_id=session)

    assert eventually(lambda: [session.session_id for session in user.client.sessions()] == ["a", "b"])
    page = user.http.get("/v1/sessions/a/messages", params={"limit": 3}).json()
    rest = user.http.get("/v1/sessions/a/messages", params={"limit": 3, "cursor": page["cursor"]}).json()
    assert [message["role"] for message in page["messages"] + rest["messages"]] == ["assistant", "user"] * 2
    assert page["messages"][0]["runId"] == last.run_id


def test_deleting_a_session_cancels_its_runs_and_erases_all_it_holds(user, stack):
    socket = user.socket()
    kept = user.turn("Kept.")
    done = user.turn("A secret answer.", session_id="doomed")
    moving, _ = user.start_held("Another secret answer", session_id="doomed")
    queued = user.start("Never.", session_id="doomed", if_busy="enqueue")

    user.client.delete_session("doomed")

    for path in (*(f"runs/{run.run_id}" for run in (done, moving, queued)), "sessions/doomed/messages"):
        assert user.http.get(f"/v1/{path}").status_code == 404
    assert socket.events(moving.run_id)[-1]["type"] == "run.cancelled"
    assert eventually(lambda: user.requests(moving)[0].closed_at)
    table = stack.backend().table

    def is_erased():
        stored = repr(list(table.query(keys.everything(user.name))))
        assert "Kept." in stored
        return "secret" not in stored and "doomed" not in stored

    eventually(is_erased)
    assert user.requests(queued) == []
    assert [session.session_id for session in user.client.sessions()] == [kept.session_id]
    assert user.history(user.turn("Fresh.", session_id="doomed")) == []
