"""Every reader sees the same run."""

import json
import random
import threading

from websockets.sync.server import serve

from runwire import Client
from runwire.protocol.frames import FRAME_BYTES
from runwire.testing import Reply
from tests.e2e.people import assert_whole, every_provider, numbered, text_of
from tests.support import eventually


@every_provider
def test_two_sockets_polling_and_a_late_reader_see_the_same_events(user, provider):
    phone, laptop = user.socket(), user.socket()
    reply = Reply(numbered(40), interval=0.01, input_tokens=11, cached_tokens=3)

    ack = phone.command("start", agent=provider, input={"message": user.script.message(reply)})

    run_id = ack["run"]["runId"]
    events = phone.events(run_id)
    assert_whole(events)
    assert text_of(events) == events[-1]["output"] == "".join(numbered(40))
    assert [events[-1]["usage"][key] for key in ("inputTokens", "cachedTokens", "outputTokens")] == [11, 3, 40]
    assert laptop.events(run_id) == events
    assert list(user.client.events(run_id, transport="http")) == events
    assert list(user.client.events(run_id, transport="socket")) == events


def test_text_is_stored_and_sent_while_the_model_is_still_answering(user):
    socket = user.socket()
    run, reply = user.start_held("First and last")

    sent = socket.events(run.run_id, until=["text.delta"])

    assert text_of(sent) == "First"
    assert user.client.poll(run.run_id).events[: len(sent)] == sent
    reply.release()
    assert text_of(socket.events(run.run_id)) == "First and last"


def test_a_socket_that_subscribes_in_mid_answer_gets_exactly_what_is_past_its_cursor(user):
    run, reply = user.start_held(numbered(30), after=10)
    user.wait_for_text(run)
    socket = user.socket()

    assert socket.command("subscribe", runId=run.run_id, after=2)["type"] == "ack"
    reply.release()

    assert socket.events(run.run_id) == user.log(run)[2:]


def test_sockets_that_join_at_any_moment_miss_nothing(user):
    run = user.start(Reply(numbered(150), interval=0.01))
    sockets = []
    for _ in range(8):
        sockets.append(user.socket())
        sockets[-1].command("subscribe", runId=run.run_id, after=0)

    log = user.log(run)
    assert [socket.events(run.run_id) for socket in sockets] == [log] * 8


@every_provider
def test_the_socket_keeps_up_with_a_fast_model_over_slow_posts(user, stack, provider):
    socket = user.socket()
    posts = stack.stats()["posts"]

    events = socket.events(user.start(Reply(numbered(1000), interval=0.0005), agent=provider).run_id)

    assert text_of(events) == "".join(numbered(1000))
    assert stack.stats()["posts"] - posts < 200  # with one post for each delta, the socket would be 20 s behind


def test_ten_long_answers_at_once_while_one_socket_closes(people):
    streams = []
    for n in range(10):
        user = people()
        reply = Reply([f"{n}:{delta}" for delta in numbered(200)], interval=0.003, hold_after=20)
        streams.append((user, user.socket(), user.start(reply, agent=("anthropic", "openai")[n % 2]), reply))
    for _, socket, run, _ in streams:
        socket.events(run.run_id, until=["text.delta"])

    streams[0][1].connection.close()
    for *_, reply in streams:
        reply.release()

    for user, socket, run, reply in streams:
        events = user.log(run) if socket is streams[0][1] else socket.events(run.run_id)
        assert_whole(events)
        assert text_of(events) == "".join(reply.text)


@every_provider
def test_twelve_thousand_chinese_characters_go_in_and_come_back(user, provider):
    text = "".join(chr(0x4E00 + n) for n in range(12_000))
    socket = user.socket()

    run = user.start(Reply([text]), agent=provider, text=text)

    events = socket.events(run.run_id)
    assert text_of(events) == text
    assert socket.largest <= FRAME_BYTES
    assert events[-1]["truncated"]
    assert list(user.client.events(run.run_id, transport="socket"))[-1]["output"] == text
    assert user.said(run.session_id) == [("user", text), ("assistant", text)]
    socket.send(type="ping")
    assert socket.until("pong")


def test_the_client_shows_the_right_text_once_though_frames_are_reordered_and_repeated(user):
    run = user.turn(Reply(numbered(30), interval=0.02))
    upstream = user.socket()

    def meddle(downstream):
        upstream.connection.send(downstream.recv())
        events = upstream.events(run.run_id) * 2
        for event in random.Random(1).sample(events, len(events)):
            downstream.send(json.dumps({"type": "events", "runId": run.run_id, "events": [event]}))
        list(downstream)

    with serve(meddle, "127.0.0.1", 0) as proxy:
        threading.Thread(target=proxy.serve_forever, daemon=True).start()
        socket_url = f"ws://127.0.0.1:{proxy.socket.getsockname()[1]}"
        with Client(user.stack.url, user.stack.token(user.name), socket_url=socket_url) as client:
            events = list(client.events(run.run_id, transport="socket"))

    assert_whole(events)
    assert text_of(events) == "".join(numbered(30))


@every_provider
def test_a_reload_during_the_second_turn_shows_each_answer_once(user, provider):
    session = user.turn("One.", agent=provider).session_id
    second, reply = user.start_held("Two and more.", agent=provider, session_id=session)
    user.wait_for_text(second)

    (active,) = user.client.runs(session_id=session, active=True)
    assert (active.run_id, active.status, active.output) == (second.run_id, "running", None)
    assert [text for role, text in user.said(session) if role == "assistant"] == ["One."]
    socket = user.socket()
    socket.command("subscribe", runId=active.run_id, after=0)
    reply.release()

    assert text_of(socket.events(active.run_id)) == "Two and more."
    assert [text for role, text in user.said(session) if role == "assistant"] == ["One.", "Two and more."]
    assert eventually(lambda: user.client.runs(session_id=session, active=True) == [])


def test_server_sent_events_follow_a_run_to_a_204(user):
    run = user.start(Reply(numbered(20), interval=0.01))
    events, headers = [], {"Accept": "text/event-stream"}

    for _ in range(100):
        response = user.http.get(f"/v1/runs/{run.run_id}/events", headers=headers)
        if response.status_code == 204:
            break
        for line in response.text.split("\n"):
            field, _, value = line.partition(": ")
            if field == "data":
                events.append(json.loads(value))
            elif field == "id":
                headers["Last-Event-ID"] = value

    assert response.status_code == 204
    assert events == user.log(run)
