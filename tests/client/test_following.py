"""`Client.events` over a network that drops, repeats and reorders."""

import random

import pytest

from runwire.client import Client, Transcript
from runwire.errors import ApiError


def delta(seq, text, part="p1", step="answer"):
    return {"seq": seq, "type": "text.delta", "step": step, "partId": part, "text": text}


LOG = [*(delta(seq, f"{seq} ") for seq in range(1, 10)), {"seq": 10, "type": "run.completed"}]


async def send(socket, events, run_id="run_1"):
    await socket.send_json({"type": "events", "runId": run_id, "events": events})


async def until_closed(socket):
    return [message.json() async for message in socket]


async def the_rest(socket):
    await send(socket, LOG[(await socket.receive_json())["after"] :])
    await until_closed(socket)


@pytest.mark.parametrize("seed", range(5))
def test_reordered_and_repeated_frames_give_each_event_once(server, client, seed):
    async def shuffled(socket):
        await socket.send_json({"type": "from-a-later-release"})
        await send(socket, [delta(1, "another run's")], run_id="run_2")
        for event in random.Random(seed).sample(LOG * 2, 20):
            await send(socket, [event])
        await until_closed(socket)

    server.sockets = [shuffled]
    assert list(client.events("run_1", transport="socket")) == LOG


def test_a_gap_is_mended_by_subscribing_again(server, client):
    async def gappy(socket):
        await socket.receive_json()
        await send(socket, [*LOG[:3], LOG[5]])
        await the_rest(socket)

    server.sockets = [gappy]
    assert list(client.events("run_1")) == LOG
    assert not server.requests


def test_a_lost_or_expired_socket_is_resumed_from_its_cursor_with_a_fresh_token(server):
    cursors = []

    async def lost(socket):
        cursors.append((await socket.receive_json())["after"])
        await send(socket, LOG[:4])

    async def expired(socket):
        cursors.append((await socket.receive_json())["after"])
        await socket.send_json({"type": "error", "code": "token_expired", "message": "Expired."})

    server.sockets = [lost, expired, the_rest]
    with Client(server.url, lambda: f"token{len(cursors)}") as client:
        assert list(client.events("run_1")) == LOG
    assert cursors == [0, 4]
    assert server.handshakes == ["Bearer token0", "Bearer token1", "Bearer token2"]


def test_a_silent_run_is_pinged_and_a_mute_socket_replaced(server):
    heard = []

    async def mute(socket):
        heard.extend(frame["type"] for frame in await until_closed(socket))

    server.sockets = [mute, the_rest]
    with Client(server.url, ping_every=0.1) as client:
        assert list(client.events("run_1")) == LOG
    assert heard[:3] == ["subscribe", "ping", "ping"]


def test_a_lost_last_frame_is_found_over_http(server):
    async def loses_the_end(socket):
        await send(socket, LOG[:-1])
        async for _ in socket:
            await socket.send_json({"type": "pong"})

    server.sockets, server.log = [loses_the_end], LOG
    with Client(server.url, ping_every=0.02) as client:
        assert list(client.events("run_1")) == LOG
    assert len(server.handshakes) == 1


def test_a_truncated_event_is_fetched_whole(server, client):
    async def truncating(socket):
        await send(socket, [*LOG[:4], {"seq": 5, "type": "text.delta", "truncated": True}, *LOG[5:]])
        await until_closed(socket)

    server.sockets, server.log = [truncating], LOG
    assert list(client.events("run_1")) == LOG


def test_without_sockets_the_run_is_read_over_http_unless_a_socket_is_required(server, client):
    server.log = LOG
    assert list(client.events("run_1")) == LOG
    with pytest.raises(ApiError, match="Cannot open a socket"):
        list(client.events("run_1", transport="socket"))


def test_a_cursor_past_the_end_gives_nothing(server, client):
    server.log = LOG
    assert list(client.events("run_1", after=10)) == []


def test_a_refused_subscription_raises(server, client):
    async def refusing(socket):
        await socket.send_json({"type": "error", "id": "follow", "code": "not_found", "message": "No such run."})
        await until_closed(socket)

    server.sockets = [refusing]
    with pytest.raises(ApiError, match="No such run") as refusal:
        list(client.events("run_1"))
    assert refusal.value.status == 404


def test_a_transcript_takes_discarded_text_back():
    transcript = Transcript(
        [
            delta(1, "Plan. ", "p1", "plan"),
            delta(2, "Half an ans", "p2"),
            {"seq": 3, "type": "text.discarded", "partId": "p2", "reason": "crash"},
            delta(4, "An answer.", "p3"),
        ]
    )
    assert (transcript.text, transcript.text_of("answer")) == ("Plan. An answer.", "An answer.")
