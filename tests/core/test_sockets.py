import json
import threading

import pytest

from runwire.testing import Reply
from tests.core import shop
from tests.support import eventually
from tests.world import aws_error

HI = {"message": "hi"}


def subscribe(world, socket, run_id, after=0):
    world.send(socket, {"type": "subscribe", "id": "s", "runId": run_id, "after": after})


def test_every_socket_of_the_user_gets_the_run_and_nobody_elses(deploy, model):
    world = deploy("chat")
    model.script("hello there")
    phone, laptop, stranger = world.connect(), world.connect(), world.connect("bob")
    world.send(phone, {"type": "start", "id": 7, "agent": "chat", "input": HI})
    world.idle()
    (ack,) = [frame for frame in world.sockets.frames[phone] if frame["type"] == "ack"]
    assert world.sockets.events(phone) == world.sockets.events(laptop) == world.events(ack["run"]["runId"])
    subscribe(world, stranger, ack["run"]["runId"])
    assert [frame["code"] for frame in world.sockets.frames[stranger]] == ["not_found"]


@pytest.mark.parametrize("when", ["queued", "streaming", "releasing", "ended"])
def test_a_subscriber_gets_all_past_its_cursor_whenever_it_comes(deploy, model, when):
    world = deploy("chat", stage={"timing": {"tick": 100 if when == "releasing" else 0.05}})
    model.script(reply := Reply("a b c", hold_after=1))
    world.holding = True
    run_id = world.start("chat", HI)
    start, socket = world.held.pop(), world.connect()
    world.holding = False

    def join(now):
        if now == when:
            world.before_table_call = lambda name, arguments: None
            subscribe(world, socket, run_id, after=1)

    world.before_table_call = lambda name, arguments: "announced" in repr(arguments) and join("releasing")
    join("queued")
    world.idle()
    world.spawn(*start)
    assert reply.held.wait(60)
    join("streaming")
    reply.release()
    world.idle()
    join("ended")
    world.idle()
    assert world.sockets.events(socket) == world.events(run_id)[1:]


def test_a_subscriber_of_a_paused_run_goes_on_without_repeats(deploy):
    world = deploy("purchase")
    early = world.connect()
    run = world.run("purchase", {"item": "tea"})
    for _ in range(5):
        subscribe(world, gone := world.connect(), run["runId"])
        world.idle()
        world.call("disconnect", {"requestContext": {"connectionId": gone}})
    subscribe(world, late := world.connect(), run["runId"])
    world.idle()
    (control,) = [item for item in world.items() if "subscribers" in item]
    assert len(json.loads(control["subscribers"])) == 2

    pause = run["pauses"][0]
    world.send(
        late, {"type": "decide", "id": 1, "decision": "approve", "runId": run["runId"], "pauseId": pause["pauseId"]}
    )
    world.idle()
    assert world.sockets.events(early) == world.sockets.events(late) == world.events(run["runId"])


def test_subscribing_again_mid_run_replays_from_the_new_cursor(deploy, model):
    world = deploy("chat")
    model.script(reply := Reply("a b", hold_after=1))
    socket = world.connect()
    run_id = world.start("chat", HI)
    eventually(lambda: len(world.sockets.events(socket)) == 3)
    subscribe(world, socket, run_id, after=2)
    eventually(lambda: len(world.sockets.events(socket)) == 4)
    reply.release()
    world.idle()
    assert world.sockets.events(socket)[3:] == world.events(run_id)[2:]


def test_a_stuck_throttled_or_gone_socket_delays_no_other(deploy, model):
    world = deploy("chat")
    model.script("hello there")
    stuck, throttled, gone, well = (world.connect() for _ in range(4))
    unstick, refusals = threading.Event(), [aws_error("LimitExceededException")] * 2

    def before_post(connection):
        if connection == stuck:
            unstick.wait(60)
        elif connection == throttled and refusals:
            raise refusals.pop()

    world.sockets.before_post = before_post
    world.sockets.open.remove(gone)
    world.clock.ahead = 11  # Past its handshake.
    run_id = world.start("chat", HI)
    eventually(lambda: any(event["type"] == "run.completed" for event in world.sockets.events(well)))
    unstick.set()
    world.idle()
    assert world.sockets.events(stuck) == world.sockets.events(throttled) == world.events(run_id)


def test_a_socket_that_is_still_connecting_is_not_taken_for_gone(deploy, model):
    world = deploy("chat")
    model.script("hello")
    socket, tries = world.connect(), []
    world.sockets.open.remove(socket)
    world.sockets.before_post = lambda connection: (
        tries.append(1) or (len(tries) == 3 and world.sockets.open.add(socket))
    )
    run = world.run("chat", HI)
    assert world.sockets.events(socket) == world.events(run["runId"])


def test_no_frame_is_over_the_limit(deploy, model):
    world = deploy("chat")
    answer = '好"\n' * 30_000
    model.script(Reply([answer]))
    socket = world.connect()
    world.send(socket, {"type": "start", "id": 1, "agent": "chat", "input": {"message": "问" * 12_000}})
    world.idle()
    frames, events = world.sockets.frames[socket], world.sockets.events(socket)
    assert max(len(json.dumps(frame, ensure_ascii=False, separators=(",", ":")).encode()) for frame in frames) <= 32_000
    assert "".join(event.get("text", "") for event in events) == answer
    assert (events[-1]["truncated"], "output" in events[-1]) == (True, False)
    assert world.events(frames[-1].get("runId") or frames[-1]["run"]["runId"])[-1]["output"] == answer


@pytest.mark.parametrize(
    "frame", ["{", "[]", {"type": "dance", "id": 1}, {"type": "cancel", "id": 1, "runId": "run_x"}]
)
def test_a_bad_frame_gets_an_error_and_the_socket_stays(deploy, frame):
    world = deploy("chat")
    world.send(socket := world.connect(), frame)
    world.send(socket, {"type": "ping"})
    error, pong = world.sockets.frames[socket]
    assert (error["type"], error.get("id"), pong) == ("error", 1 if isinstance(frame, dict) else None, {"type": "pong"})


@pytest.mark.parametrize("trigger", ["frame", "event"])
def test_a_socket_whose_token_has_expired_is_told_and_closed(deploy, model, trigger):
    world = deploy("chat")
    model.script("secret")
    socket = world.connect()
    world.clock.ahead = 3601
    world.send(socket, {"type": "ping"}) if trigger == "frame" else world.run("chat", HI)
    assert ([frame["code"] for frame in world.sockets.frames[socket]], world.sockets.open) == (["token_expired"], set())


def test_one_socket_too_many_closes_the_oldest(deploy):
    world = deploy("chat", stage={"limits": {"sockets": 2}})
    sockets = [world.connect() for _ in range(3)]
    assert world.sockets.open == set(sockets[1:])
    assert (world.connect(token="nonsense"), world.connect(path="/elsewhere")) == (401, 404)


def test_an_agents_own_socket(deploy, model):
    world = deploy("support", chat={"routes": f"{shop.__name__}:routes"})
    model.script(reply := Reply("a b", hold_after=1), "of another agent")
    assert world.connect(path="/shop/live/bob") == 403
    replaced, socket = world.connect(path="/shop/live/ann"), world.connect(path="/shop/live/%61nn")
    run_id = world.start("chat", HI, metadata={"tag": "t"})
    eventually(lambda: world.sockets.frames[socket])
    reply.release()
    world.idle()
    world.run("support", HI)
    world.send(socket, {"run": run_id, "after": 3})
    world.idle()

    first, second = ({"type": "words", "n": n, "text": text, "tag": "t"} for n, text in [(1, "a"), (2, " b")])
    assert (world.sockets.frames[socket], world.sockets.frames[replaced]) == ([first, second, second], [])
    assert world.http("GET", f"/shop/runs/{run_id}")[1] == {"status": "completed", "socket": True}
