"""What a crash, an approval and a long session cost in time and calls."""

import json
import statistics
import time

from benchmarks import harness
from runwire.testing import LocalStack, Reply, ScriptedModel, ToolCall

PING_SECONDS = 3
# Whether two batches share a post is a race, so each turn is counted with those just before it.
NEIGHBOURS = 9


def resume_seconds(stack: LocalStack, model: ScriptedModel) -> float:
    """From `kill -9` to `run.resumed` at a client that pings as ours do."""
    model.script(Reply("a b", hold_after=1), "Again.")
    with harness.socket_of(stack, "bench") as socket:
        harness.start(socket, "chat")
        list(harness.events(socket, ["text.delta"]))
        killed = time.monotonic()
        stack.kill_workers()
        seen = list(harness.events(socket, ping=PING_SECONDS))
    return float(next(event["came"] for event in seen if event["type"] == "run.resumed") - killed)


def resume_without_lambdas_word(stack: LocalStack, model: ScriptedModel) -> float:
    """The same for a worker that the state machine invoked, of whose death Lambda tells the sweep nothing."""
    model.script(Reply(tool_calls=[ToolCall("refund")]), Reply("a b", hold_after=1), "Again.")
    with harness.socket_of(stack, "bench") as socket:
        approve(socket)
        list(harness.events(socket, ["text.delta"]))
        killed = time.monotonic()
        stack.kill_workers()
        seen = list(harness.events(socket, ping=PING_SECONDS))
    last = [event for event in seen if event["type"] == "run.resumed"][-1]
    return float(last["came"] - killed)


def approve(socket: harness.ClientConnection, settle: float = 1) -> float:
    """Start a run that pauses, give the machine time to take it over, and approve. Returns when that was sent."""
    harness.start(socket, "shop")
    pause = list(harness.events(socket, ["pause.opened"]))[-1]["pause"]
    time.sleep(settle)
    sent = time.monotonic()
    socket.send(
        json.dumps({"type": "decide", "decision": "approve", "runId": pause["runId"], "pauseId": pause["pauseId"]})
    )
    return sent


def approval_ms(stack: LocalStack, model: ScriptedModel, settle: float = 1) -> float:
    model.script(Reply(tool_calls=[ToolCall("refund")]), "Done.")
    with harness.socket_of(stack, "bench") as socket:
        sent = approve(socket, settle)
        seen = list(harness.events(socket))
    return float(1000 * (next(event["came"] for event in seen if event["type"] == "tool.started") - sent))


def calls_by_turn(stack: LocalStack, model: ScriptedModel, turns: tuple[int, ...]) -> tuple[dict[int, list[int]], int]:
    """And how many executions all of them started."""
    model.respond(lambda request: "Yes.")
    calls: dict[int, list[int]] = {}
    with harness.socket_of(stack, "bench") as socket, harness.counting(stack) as whole:

        def turn() -> None:
            harness.start(socket, "chat", sessionId="long")
            list(harness.events(socket))

        for number in range(1, max(turns) + 1):
            if near := next((last for last in turns if last - NEIGHBOURS < number <= last), None):
                with harness.counting(stack) as used:
                    turn()
                calls.setdefault(near, []).append(sum(count for name, count in used.items() if "." in name))
            else:
                turn()
    return calls, whole["executions"]


def main() -> None:
    with ScriptedModel() as model, harness.stack_with(model, 20) as stack:
        approval_ms(stack, model, settle=6)  # The local state machine starts at the first pause.
        approvals = [approval_ms(stack, model) for _ in range(20)]
        resumes = [resume_seconds(stack, model) for _ in range(3)]
        lapses = [resume_without_lambdas_word(stack, model) for _ in range(3)]
    # Ticks and merges go by the clock. Slowing them leaves the calls that a turn itself makes.
    with (
        ScriptedModel() as model,
        harness.stack_with(model, 0, harness.ROOMY | {"timing": {"tick": 2, "merge": 2}}) as stack,
    ):
        calls, executions = calls_by_turn(stack, model, (30, 200))
    harness.targets(
        harness.target("Seconds from a kill to the resume, worst of 3", max(resumes), most=10),
        harness.target("The same when the lease must lapse first", max(lapses), most=10),
        harness.target(
            f"Approval to tool start, p95 in ms (median {statistics.median(approvals):.0f})",
            harness.p95(approvals),
            most=1000,
        ),
        harness.target(
            f"AWS calls of a session's 200th turn {calls[200]}, against its 30th {calls[30]}, medians",
            statistics.median(calls[200]),
            most=statistics.median(calls[30]),
        ),
        harness.target("Executions started by 200 runs without a pause", executions, most=0),
    )
