"""A user reaches only what is theirs."""

import httpx2
import jwt
import pytest
from websockets.exceptions import ConnectionClosed, InvalidStatus

from runwire import Client
from tests.e2e.people import assert_whole, numbered, text_of
from tests.support import eventually


def test_someone_elses_run_and_session_do_not_exist(user, people):
    other = people()
    listening = other.socket()
    run, reply = user.start_held("Private words", session_id="shared-name")

    answers = [
        other.http.get(f"/v1/runs/{run.run_id}"),
        other.http.get(f"/v1/runs/{run.run_id}/events"),
        other.http.post(f"/v1/runs/{run.run_id}/cancel"),
        other.http.get("/v1/sessions/shared-name/messages"),
        other.http.delete("/v1/sessions/shared-name"),
    ]
    refusals = [listening.command(kind, runId=run.run_id)["code"] for kind in ("subscribe", "cancel")]

    assert [answer.status_code for answer in answers] == [404] * 5
    assert refusals == ["not_found"] * 2
    assert other.client.runs() == other.client.sessions() == []
    theirs = other.turn("Mine.", session_id="shared-name")
    assert other.history(theirs) == []
    reply.release()
    assert user.finish(run).output == "Private words"
    listening.events(theirs.run_id)
    assert {frame["runId"] for frame in listening.frames if frame["type"] == "events"} == {theirs.run_id}


def test_identity_comes_from_the_token_and_not_the_body(user, people):
    other = people()
    body = {"agent": "anthropic", "input": {"message": user.script.message("Hi.")}}

    run_id = user.http.post("/v1/runs", json=body | {"userId": other.name, "sub": other.name}).json()["runId"]

    assert user.client.wait(run_id).output == "Hi."
    assert other.http.get(f"/v1/runs/{run_id}").status_code == 404


@pytest.mark.parametrize("kind", ["garbled", "expired", "wrong secret", "unsigned"])
def test_a_bad_token_opens_neither_a_route_nor_a_socket(user, stack, kind):
    claims = {"sub": user.name, "exp": 4_000_000_000}
    token = {
        "garbled": "not.a.token",
        "expired": stack.token(user.name, expires_in=-600),
        "wrong secret": jwt.encode(claims, "x" * 32, "HS256"),
        "unsigned": jwt.encode(claims, None, "none"),
    }[kind]

    assert user.http.get("/v1/runs", headers={"Authorization": f"Bearer {token}"}).status_code == 401
    with pytest.raises(InvalidStatus) as refused:
        user.socket(token=token)
    assert refused.value.response.status_code == 401


def test_only_health_needs_no_token(stack):
    assert httpx2.get(f"{stack.url}/health").json() == {"status": "ok"}
    assert httpx2.get(f"{stack.url}/v1/agents").json()["code"] == "unauthorized"


def test_sockets_whose_token_has_expired_are_told_and_closed_while_the_client_goes_on(user, stack):
    short = stack.token(user.name, expires_in=5)
    talking, listening = user.socket(token=short), user.socket(token=short)
    run, reply = user.start_held(numbered(10))
    tokens = iter([short])

    with Client(stack.url, lambda: next(tokens, None) or stack.token(user.name)) as client:
        events = client.events(run.run_id)
        seen = [next(events)]
        eventually(lambda: user.http.get("/v1/runs", headers={"Authorization": f"Bearer {short}"}).status_code == 401)
        talking.send(type="ping")
        assert talking.until("error")["code"] == "token_expired"
        reply.release()
        seen += events

    assert_whole(seen)
    assert text_of(seen) == "".join(numbered(10))
    assert listening.until("error")["code"] == "token_expired"
    for socket in (talking, listening):
        with pytest.raises(ConnectionClosed):
            socket.events(run.run_id)
