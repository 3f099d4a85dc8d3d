"""Cancelling a stream, twenty at once, and the AWS calls that stand before the first text."""

import contextlib
import os
import random
import threading
import time
from concurrent.futures import ThreadPoolExecutor
from typing import Any

from benchmarks import harness
from runwire.telemetry import logger
from runwire.testing import LocalStack, Reply, ScriptedModel
from tests.support import eventually
from tests.world import Watched, World

CANCELS = 40
# Slow enough that the time of our own code cannot be taken for a call.
CALL_SECONDS = 0.5


def cancel_ms(stack: LocalStack, model: ScriptedModel, reply: Reply, pause: float) -> float:
    """From the cancel's answer to the model's connection being closed. Negative if that came first."""
    model.script(reply)
    with harness.socket_of(stack, "bench") as socket, stack.http("bench") as http:
        harness.start(socket, "chat")
        run_id = list(harness.events(socket, ["text.delta"]))[-1]["runId"]
        time.sleep(pause)
        http.post(f"/v1/runs/{run_id}/cancel").raise_for_status()
        answered = time.monotonic()
        list(harness.events(socket))
    return float(1000 * (eventually(lambda: model.requests[-1].closed_at) - answered))


def twenty_at_once(stack: LocalStack, model: ScriptedModel) -> tuple[int, float]:
    """How many came out exact, and the most memory that the stack had meanwhile."""
    deltas = harness.deltas(1000)
    model.respond(lambda request: Reply(deltas, interval=1 / 200))

    def exact(index: int) -> bool:
        with harness.socket_of(stack, f"user {index}") as socket:
            harness.start(socket, "chat")
            return harness.text_of(list(harness.events(socket))) == "".join(deltas)

    peak = 0.0
    with ThreadPoolExecutor(20) as pool:
        streams = [pool.submit(exact, index) for index in range(20)]
        while not all(stream.done() for stream in streams):
            peak = max(peak, harness.memory_mb(stack.pid))
            time.sleep(1)
    return sum(stream.result() for stream in streams), peak


def calls_in_a_row(model: ScriptedModel, by_socket: bool) -> int:
    """The real handlers on moto, on a warm later turn of a session, with every AWS call made equally slow."""
    os.environ.update(model.environment)
    world, texts = World(harness.AGENTS, {"timing": {"tick": 100, "merge": 5}}), threading.Event()
    socket = world.connect()
    model.respond(lambda request: "Some words.")
    for _ in range(2):
        world.run("chat", {"message": "Go on."}, sessionId="s")

    def slow(*call: Any) -> None:
        time.sleep(CALL_SECONDS)

    def post(ConnectionId: str, Data: bytes) -> None:  # noqa: N803
        slow()
        if b"text.delta" in Data:
            texts.set()

    world.before_table_call, world.invoke, world.sockets.post_to_connection = slow, Watched(world, slow).invoke, post
    body = {"agent": "chat", "input": {"message": "Go on."}, "sessionId": "s"}
    request = (
        (lambda: world.send(socket, {"type": "start", **body}))
        if by_socket
        else lambda: world.http("POST", "/v1/runs", body)
    )
    began = time.monotonic()
    threading.Thread(target=request).start()
    texts.wait(60)
    calls = int((time.monotonic() - began) / CALL_SECONDS)
    world.close()
    return calls


def main() -> None:
    pauses = random.Random(1)
    with ScriptedModel() as model, harness.stack_with(model, 20) as stack:
        replies = {"streaming": Reply(harness.deltas(5000), interval=1 / 200), "silent": Reply("a b", hold_after=1)}
        cancels = {
            kind: harness.p95([cancel_ms(stack, model, reply, pauses.uniform(0, 0.1)) for _ in range(CANCELS)])
            for kind, reply in replies.items()
        }
        exact, memory = twenty_at_once(stack, model)
    logger.setLevel("ERROR")
    with ScriptedModel() as model, contextlib.redirect_stdout(None):
        calls = {way: calls_in_a_row(model, way == "socket") for way in ("HTTP", "socket")}
    harness.targets(
        *(harness.target(f"AWS calls in a row before the first text, by {way}", n, most=7) for way, n in calls.items()),
        *(harness.target(f"Cancel to a {kind} model closed, p95 in ms", ms, most=200) for kind, ms in cancels.items()),
        harness.target("Exact streams of twenty at once", exact, least=20),
        harness.target("Their memory in MB, the whole stack without the model", memory, most=1500),
    )
