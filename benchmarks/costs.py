"""The calls that an answer, an approval and an idle minute make, and their price."""

import time

from benchmarks import durability, harness
from runwire.testing import Reply, ScriptedModel, ToolCall

# Beside those of the gateway and the table: dollars for a million.
OTHER_PRICES = {"invocations": 0.20, "transitions": 25.0, "events.PutEvents": 1.0}
COLUMNS = ("postUnits", "socketMessages", "writeUnits", "readUnits", "invocations", "transitions", "events.PutEvents")


def main() -> None:
    counts = {}
    with ScriptedModel() as model, harness.stack_with(model, 20) as stack:
        durability.approval_ms(stack, model, settle=6)
        with harness.socket_of(stack, "bench") as socket:
            model.script(Reply(harness.deltas(400), interval=1 / 50))
            with harness.counting(stack) as counts["An answer of 400 deltas in 8 s"]:
                harness.start(socket, "chat")
                list(harness.events(socket))
            model.script(Reply(tool_calls=[ToolCall("refund")]), "Done.")
            with harness.counting(stack) as counts["A run with one approval and one tool, and an instant model"]:
                durability.approve(socket)
                list(harness.events(socket))
                time.sleep(2)
            with harness.counting(stack) as counts["A ping with no run live"]:
                socket.send('{"type":"ping"}')
        with harness.counting(stack) as counts["An idle minute's sweep"]:
            stack.sweep()

    def price(used: harness.Json) -> float:
        return harness.dollars(used) + sum(price * used.get(name, 0) for name, price in OTHER_PRICES.items())

    rows = [
        [what, *(f"{used.get(name, 0):g}" for name in COLUMNS), f"{price(used) / 1000:.4f}"]
        for what, used in counts.items()
    ]
    harness.table(["", *COLUMNS, "$ a thousand"], rows)
