"""Limits and bad input get a clear refusal, and cost the user nothing else."""

import pytest
from websockets.exceptions import ConnectionClosed

from runwire import ApiError


@pytest.fixture
def user(people, strict_stack):
    return people(strict_stack)


def nested(depth):
    return {"a": nested(depth - 1)} if depth else 0


@pytest.mark.parametrize(
    ("change", "status", "code", "named"),
    [
        ({"agent": "nobody"}, 404, "unknown_agent", "nobody"),
        ({"input": {}}, 422, "invalid_request", "message"),
        ({"input": {"message": 7}}, 422, "invalid_request", "input.message"),
        ({"input": {"message": "x" * 300_000}}, 413, "too_large", "input"),
        ({"input": nested(70)}, 422, "invalid_request", "deep"),
        ({"ifBusy": "wait"}, 422, "invalid_request", "ifBusy"),
        ({"sessionId": "a#b"}, 422, "invalid_request", "sessionId"),
    ],
)
def test_a_bad_start_is_refused_with_its_cause(user, change, status, code, named):
    response = user.http.post("/v1/runs", json={"agent": "anthropic", "input": {"message": "Hi"}} | change)

    assert (response.status_code, response.json()["code"]) == (status, code)
    assert named in response.json()["message"]
    assert response.json()["requestId"]
    assert user.client.runs() == []


def test_a_bad_frame_gets_an_error_and_the_socket_stays_open(user):
    socket = user.socket()
    for frame in ("not json", "[]", "null", '{"type": "dance"}', '{"type": "subscribe"}', "[" * 5000):
        socket.connection.send(frame)
        assert socket.until("error")["code"] == "invalid_request"
    assert socket.command("start", agent="nobody", input={})["code"] == "unknown_agent"
    socket.send(type="ping")
    assert socket.receive() == {"type": "pong"}


def test_a_frame_over_the_gateways_limit_closes_the_socket(user):
    socket = user.socket()
    socket.send(type="start", agent="anthropic", input={"message": "x" * 40_000})
    with pytest.raises(ConnectionClosed) as closed:
        socket.receive()
    assert closed.value.rcvd.code == 1009


def test_one_socket_too_many_closes_the_oldest(user):
    oldest, *kept = (user.socket() for _ in range(3))

    run = user.start("Hello.")

    assert [socket.events(run.run_id)[-1]["output"] for socket in kept] == ["Hello."] * 2
    with pytest.raises(ConnectionClosed):
        oldest.events(run.run_id)


def test_moving_runs_are_limited_for_each_user(user, people, strict_stack):
    held = [user.start_held() for _ in range(3)]

    with pytest.raises(ApiError) as refused:
        user.start("No.")

    assert (refused.value.status, refused.value.code) == (429, "too_many_runs")
    assert refused.value.retry_after
    assert people(strict_stack).turn("Yes.").output == "Yes."
    for run, reply in held:
        reply.release()
        user.finish(run)
    assert user.turn("Now yes.").output == "Now yes."


def test_starts_are_limited_for_each_minute(user):
    def start_many():
        for _ in range(16):  # three minutes' worth, as a minute may turn meanwhile
            user.turn("Yes.")

    with pytest.raises(ApiError) as refused:
        start_many()

    assert refused.value.code == "rate_limited"
    assert 0 < refused.value.retry_after <= 60
    assert len(user.client.runs()) >= 5
