"""Stop means stop."""

import pytest

from runwire.testing import Reply
from tests.e2e.people import assert_whole, every_provider, numbered, text_of
from tests.support import eventually


@every_provider
@pytest.mark.parametrize(
    ("reply", "spoken"),
    [({"delay": 600}, 0), ({"hold_after": 0}, 0), ({"hold_after": 3}, 3), ({"interval": 0.1}, 3)],
    ids=["before the headers", "before the first token", "silent in mid-answer", "while it speaks"],
)
def test_cancel_closes_the_models_connection_and_the_session_goes_on(user, provider, reply, spoken):
    socket = user.socket()
    run = user.start(Reply(numbered(2000), **reply), agent=provider)
    (request,) = eventually(lambda: user.requests(run))
    eventually(lambda: request.deltas_sent >= spoken)

    assert user.client.cancel(run.run_id).cancel_requested

    assert_whole(socket.events(run.run_id), "run.cancelled")
    assert eventually(lambda: request.closed_at)
    assert len(user.requests(run)) == 1
    assert user.turn("Again.", agent=provider, session_id=run.session_id).output == "Again."


def test_cancel_over_a_socket_and_a_partial_answer_never_looks_complete(user):
    socket = user.socket()
    run, _ = user.start_held("Half an answer")
    socket.events(run.run_id, until=["text.delta"])

    assert socket.command("cancel", runId=run.run_id)["type"] == "ack"

    events = socket.events(run.run_id)
    assert (text_of(events), events[-1]["type"]) == ("Half", "run.cancelled")
    assert user.client.get(run.run_id).output is None
    assert ("assistant", "Half") not in user.said(run.session_id)


def test_a_late_or_repeated_cancel_changes_nothing(user):
    finished = user.turn("Done.")
    cancelled, _ = user.start_held()
    user.client.cancel(cancelled.run_id)
    logs = [user.log(finished), user.log(cancelled)]

    assert [user.client.cancel(run.run_id).status for run in (finished, cancelled)] == ["completed", "cancelled"]
    assert [user.log(finished), user.log(cancelled)] == logs


def test_a_queued_run_that_is_cancelled_never_reaches_the_model(user):
    first, reply = user.start_held()
    queued, last = (user.start("Yes.", session_id=first.session_id, if_busy="enqueue") for _ in range(2))

    user.client.cancel(queued.run_id)

    assert_whole(user.log(queued), "run.cancelled")
    reply.release()
    assert [user.finish(run).status for run in (first, last)] == ["completed", "completed"]
    assert user.requests(queued) == []


def test_a_cancel_that_races_the_answer_gives_one_ending(user):
    for _ in range(8):
        run = user.start("Quick.", session_id="race")
        user.client.cancel(run.run_id)
        assert_whole(user.log(run), f"run.{user.finish(run).status}")
