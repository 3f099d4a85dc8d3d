"""What the client retries, and what it reports."""

import json
import socket

import pytest
from aiohttp import web
from pydantic import BaseModel

from runwire.client import Client
from runwire.errors import ApiError

LOST = None
NOW = "2030-01-01T00:00:00Z"
RUN = {
    "runId": "run_1",
    "sessionId": "s",
    "agent": "a",
    "status": "queued",
    "input": {},
    "metadata": {},
    "output": None,
    "error": None,
    "pauses": [],
    "cancelRequested": False,
    "usage": {},
    "lastSeq": 0,
    "createdAt": NOW,
    "endedAt": None,
    "fromALaterRelease": 1,
}


def refusal(status, code, **headers):
    return web.json_response({"code": code, "message": "Why.", "requestId": "r"}, status=status, headers=headers)


def test_a_start_is_retried_under_one_idempotency_key(server, client):
    server.answers = [LOST, web.json_response({"message": "Too Many Requests"}, status=429), RUN, RUN]
    assert client.start("a", {}).run_id == client.start("a", {}).run_id == "run_1"
    keys = [request.headers["Idempotency-Key"] for request, _ in server.requests]
    assert keys[0] == keys[1] == keys[2] != keys[3]


def test_an_input_may_hold_models_and_any_text(server, client):
    class Item(BaseModel):
        name: str

    server.answers = [RUN]
    client.start("a", {"item": Item(name="茶"), "odd": "\ud83d"})
    sent = server.requests[0][1].decode()
    assert "茶" in sent
    assert json.loads(sent) == {"agent": "a", "input": {"item": {"name": "茶"}, "odd": "\ud83d"}}


def test_a_limit_is_reported_and_not_retried(server, client):
    server.answers = [refusal(429, "rate_limited", **{"Retry-After": "17"})]
    with pytest.raises(ApiError) as refused:
        client.start("a", {})
    assert (refused.value.code, refused.value.status, refused.value.retry_after) == ("rate_limited", 429, 17)


def test_an_expired_token_is_asked_for_once_more(server):
    tokens = iter(["old", "new"])
    server.answers = [refusal(401, "token_expired"), RUN]
    with Client(server.url, lambda: next(tokens)) as client:
        client.get("run_1")
    assert server.requests[1][0].headers["Authorization"] == "Bearer new"


def test_a_delete_whose_answer_was_lost_has_succeeded(server, client):
    server.answers = [LOST, refusal(404, "not_found"), refusal(404, "not_found")]
    client.delete_session("s")
    with pytest.raises(ApiError):
        client.delete_session("s")


def test_lists_are_read_past_empty_pages_up_to_the_limit(server, client):
    server.answers = [{"runs": runs, "cursor": f"c{n}"} for n, runs in enumerate([[RUN], [], [RUN]])]
    assert len(client.runs(limit=2)) == 2
    assert [request.query.get("cursor") for request, _ in server.requests] == [None, "c0", "c1"]


def test_an_id_stays_one_segment_of_the_path(server, client):
    server.answers = [RUN]
    client.get("a/../b?c")
    assert server.requests[0][0].raw_path == "/v1/runs/a%2F..%2Fb%3Fc"
    with pytest.raises(ValueError, match="dots"):
        client.delete_session("..")


def test_a_server_that_stays_busy_is_given_up(server):
    server.answers = [refusal(503, "unavailable") for _ in range(20)]
    with Client(server.url, retry_for=0.5) as client, pytest.raises(ApiError, match="Why"):
        client.get("run_1")
    assert 1 < len(server.requests) < 20


def test_a_wrong_address_or_token_is_named(server):
    with socket.socket() as bound:
        bound.bind(("127.0.0.1", 0))
        url = f"http://127.0.0.1:{bound.getsockname()[1]}"
        with Client(url) as client, pytest.raises(ApiError, match=f"Cannot reach {url}"):
            client.agents()
    server.answers = [web.Response(text="<html>")]
    with Client(server.url) as client, pytest.raises(ApiError, match="JSON"):
        client.agents()
    with Client(server.url, "Bearer abc") as client, pytest.raises(ApiError, match="spaces"):
        client.agents()
    with pytest.raises(ValueError, match="not a URL"):
        Client("localhost:8000")
