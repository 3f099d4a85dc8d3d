"""Our sender beside one post for each delta: 1,000 deltas, at two speeds of the model and three of the gateway."""

import itertools
import statistics
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass

from benchmarks import harness
from runwire.testing import LocalStack, Reply, ScriptedModel

DELTAS = harness.deltas(1000)
RATES, POST_MS = (50, 200), (5, 20, 50)
SENDERS = {"ours": "chat", "threaded": "threaded", "blocking": "blocking"}


@dataclass
class Answer:
    seconds: float
    posts: float
    dollars: float


def answer(stack: LocalStack, model: ScriptedModel, sender: str, rate: int, deltas: list[str] = DELTAS) -> Answer:
    """From the client's request to its last frame."""
    model.script(Reply(deltas, interval=1 / rate))
    with harness.socket_of(stack, "bench") as socket, harness.counting(stack) as used:
        began = harness.start(socket, SENDERS[sender])
        seen = list(harness.events(socket, ["run.completed", "run.failed", "done"]))
    if harness.text_of(seen) != "".join(deltas):
        raise RuntimeError(f"the {sender} sender did not deliver the exact text: {seen[-1]}")
    if sender == "ours":
        return Answer(seen[-1]["came"] - began, used["posts"], harness.dollars(used))
    # They borrow our stack to run in, and are charged for none of it: only their request and their own posts.
    return Answer(seen[-1]["came"] - began, len(seen), harness.dollars({"postUnits": len(seen), "socketMessages": 1}))


def column(post_ms: int, senders: list[str], rounds: int) -> dict[tuple[int, int, str], Answer]:
    found = {}
    with ScriptedModel() as model, harness.stack_with(model, post_ms) as stack:
        for sender in senders * 2:
            answer(stack, model, sender, 1000, DELTAS[:5])
        for rate, sender in itertools.product(RATES, senders):
            tries = [answer(stack, model, sender, rate) for _ in range(rounds if rate == 200 else 1)]
            middle = statistics.median_low(each.seconds for each in tries)
            found[rate, post_ms, sender] = next(each for each in tries if each.seconds == middle)
    return found


def main() -> None:
    results = {}
    for post_ms in POST_MS:
        results |= column(post_ms, ["ours"], rounds=5 if post_ms == 20 else 1)
    # The others spend minutes asleep in their posts, so they share the machine: that adds little to such times.
    with ThreadPoolExecutor(len(POST_MS)) as pool:
        for found in pool.map(lambda post_ms: column(post_ms, ["threaded", "blocking"], rounds=1), POST_MS):
            results |= found

    def slowdown(rate: int, post_ms: int, sender: str) -> float:
        return results[rate, post_ms, sender].seconds * rate / (len(DELTAS) - 1)

    harness.table(
        ["Deltas a second", "Post, ms", *(f"Time, {sender}" for sender in SENDERS), "Our posts", "Our $ a million"],
        [
            [*cell, *(f"{slowdown(*cell, sender):.3f}" for sender in SENDERS), ours.posts, f"{ours.dollars:.0f}"]
            for cell in itertools.product(RATES, POST_MS)
            for ours in [results[*cell, "ours"]]
        ],
    )
    ours, theirs = results[200, 20, "ours"], results[200, 20, "threaded"]
    slow_cost = results[50, 20, "threaded"].dollars / results[50, 20, "ours"].dollars
    harness.targets(
        harness.target("Whole answer, over the model's own time", slowdown(200, 20, "ours"), most=1.03),
        harness.target("Speed over the threaded sender", theirs.seconds / ours.seconds, least=4),
        harness.target("Times fewer posts", theirs.posts / ours.posts, least=15),
        harness.target("Times lower cost", theirs.dollars / ours.dollars, least=7),
        harness.target("Times lower cost, at 50 a second", slow_cost, least=2.5),
    )
