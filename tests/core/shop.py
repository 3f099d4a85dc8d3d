"""Agents for the core's tests. What they do lands in EFFECTS; GATE holds the slow ones."""

import asyncio
import datetime
import math
import threading

from pydantic import BaseModel, field_validator
from pydantic_ai import Agent, ApprovalRequired, BinaryContent, CallDeferred, ModelRetry, RunContext, Tool, ToolReturn

from runwire import Caller, Expired, Failed, Rejected, Request, Response, Routes, Run, Socket

EFFECTS = []
GATE = threading.Event()
KNOBS = {}


def reset():
    EFFECTS.clear()
    GATE.clear()
    KNOBS.clear()


def entries(*names, **more):
    given = dict.fromkeys(names, {}) | more  # noqa: RUF024
    return {name: {"entry": f"{__name__}:{name}", **entry} for name, entry in given.items()}


chat = Agent(system_prompt="Be brief.")
support = Agent(instructions="Help with orders.", deps_type=Caller, retries=2)


@support.tool_plain
def echo(value: float | str | None = None, size: int = 0) -> dict:
    EFFECTS.append(("echo", value))
    return {"value": value, "tiny": 1e-9, "nan": math.nan, "padding": "x" * size}


@support.tool(requires_approval=True)
def refund(ctx: RunContext[Caller], order_id: str, cents: int) -> str:
    EFFECTS.append(("refund", ctx.deps.user_id, order_id, cents))
    return "refunded"


@support.tool
def slow(ctx: RunContext[Caller], label: str = "") -> str:
    EFFECTS.append(("slow", ctx.deps.idempotency_key))
    GATE.wait(60)
    return f"slow done {label}"


@support.tool_plain
def flaky(failures: int) -> str:
    EFFECTS.append("flaky")
    if EFFECTS.count("flaky") <= failures:
        raise ConnectionError("a secret in an error's text")
    return "fine"


@support.tool_plain
def picky(word: str) -> str:
    EFFECTS.append(("picky", word))
    if word != "please":
        raise ModelRetry("Say please.")
    return "thanks"


@support.tool
def transfer(ctx: RunContext[Caller], cents: int) -> str:
    if cents > 100 and not ctx.tool_call_approved:
        raise ApprovalRequired
    EFFECTS.append(("transfer", cents))
    return "sent"


@support.tool_plain
def ask_user(question: str) -> str:
    raise CallDeferred


@support.tool_plain
def picture(size: int = 1) -> ToolReturn:
    EFFECTS.append("picture")
    return ToolReturn("see the picture", content=[BinaryContent(b"\x89PNG\xff", media_type="image/png")])


@support.tool
def whoami(ctx: RunContext[Caller]) -> dict:
    caller = ctx.deps
    caller.progress("Looking", 50)
    return {"secret": caller.secret("DB"), "token": caller.bearer_token()[-8:], "groups": caller.groups}


class Verdict(BaseModel):
    score: int
    note: str | None = None


judge = Agent(output_type=Verdict, retries=1, toolsets=support.toolsets[:1], deps_type=Caller)


class Order(BaseModel):
    item: str
    count: int = 1

    @field_validator("item")
    @classmethod
    def _in_stock(cls, item):
        if item == "unicorn":
            raise ValueError("not in stock")
        return item


class Receipt(BaseModel):
    order: Order
    day: datetime.date
    ratio: float

    def __str__(self):
        return f"Ordered {self.order.count} {self.order.item}."


def effect(*what) -> list:
    EFFECTS.append(what)
    if what[0] in KNOBS.get("slow", ()):
        GATE.wait(60)
    if what[0] in KNOBS.get("broken", ()):
        raise OSError("broken")
    return list(what)


def undo(result):
    effect(f"undo {result[0]}")


def ship(order: Order) -> Receipt:
    effect("ship", order.item, order.count)
    return {"order": order, "day": "2026-01-02", "ratio": math.inf}


async def purchase(run: Run, order: Order) -> Receipt:
    """Reserve, charge, get approval, ship."""
    run.progress("Reserving", eta_seconds=len(EFFECTS))
    await run.step("reserve", effect, "reserve", KNOBS.get("argument"), undo=undo, repeatable="repeatable" in KNOBS)
    await run.step(KNOBS.get("name", "charge"), effect, "charge", undo=undo, timeout=KNOBS.get("timeout", 300))
    run.emit("charged", {"item": order.item})
    order = await run.approve("order", order.model_copy(update=KNOBS.get("change", {})), editable=True, expires=600)
    if "manager" in KNOBS:
        await run.approve("sign-off", order, by="managers", allow_self=KNOBS["manager"] == "self", expires=20 * 86_400)
    return await run.step("ship", ship, order, show=True)


async def interview(run: Run, topic: str) -> str:
    await run.say(f"About {topic}.")
    try:
        age = await run.ask("age", "How old?", int, expires=60)
        await run.approve("keep", {"age": age})
    except Expired:
        return "no answer"
    except Rejected as rejection:
        await run.say(closing := f"Dropped: {rejection.comment}")
        return closing
    return f"{age} years"


async def sides(run: Run, how: str) -> list:
    async def side(name):
        await asyncio.sleep(0.1 if (name, how) == ("right", "parallel") else 0)
        await run.approve("gate" if how == "parallel" else name, name)
        return await run.step("do" if how == "parallel" else f"do {name}", effect, name)

    gather = run.parallel if how == "parallel" else asyncio.gather
    return await gather(side("left"), side("right"), run.step("sibling", effect, "sibling"))


async def countersigned(run: Run, text: str) -> str:
    await run.approve("first", text, by="managers")
    return await run.approve("second", text, by="managers")


async def impatient(run: Run, text: str) -> None:
    """Fails, once GATE is set, while its approval is open."""

    async def give_up():
        await run.step("wait", effect, "wait")
        raise Failed("gave_up", "It took too long.")

    await asyncio.gather(run.approve("gate", text), give_up())


async def careless(run: Run, text: str) -> str:
    """Returns while a step still works."""
    step = asyncio.ensure_future(run.step("late", asyncio.sleep, 0.3, "finished", show=True))
    await asyncio.wait([step], timeout=0.1)
    return text


async def farewell(run: Run, text: str) -> None:
    try:
        await run.approve("gate", text)
    finally:
        run.emit("left", text)
        await run.say(text)


def lookup(caller: Caller, day: datetime.date, json: int = 1) -> datetime.date:
    EFFECTS.append(("lookup", caller.user_id, day, json))
    return day


def gated(day: datetime.date, json: int = 1) -> datetime.date:
    EFFECTS.append("gated")
    return day


async def tooling(run: Run, calls: list[str]) -> list:
    results = []
    for call in calls:
        try:
            function = Tool(gated, requires_approval=True) if call == "gated" else lookup
            results.append((await run.tool(call, function, day="soon" if call == "invalid" else "2026-03-04")).day)
        except Failed as failure:
            results.append(failure.code)
    return results


async def faulty(run: Run, fault: str) -> str:
    match fault:
        case "own":
            raise Failed("sold_out", "It is sold out.")
        case "nested":
            await run.step("outer", run.step, "inner", print)
        case "unstorable":
            await run.step("open", lambda: threading.Lock())
        case "huge":
            return "x" * 2_000_000
        case "cancel":
            raise asyncio.CancelledError
        case "misfit":
            return 5
        case "group":
            raise ExceptionGroup("several", [KeyError("a secret in"), Failed("sold_out", "It is sold out.")])
        case "no group":
            await run.approve("late", "", by="")
        case "overdue":
            await run.step("wait", asyncio.sleep, 60, repeatable=True, timeout=0.01)
        case "expires":
            await run.approve("late", "", expires=10**9)
    raise KeyError("a secret in an error's text")


async def notebook(run: Run, text: str) -> list:
    def write(caller: Caller):
        caller.store.put("last", text)
        caller.session_store.put("last", text)

    await run.step("write", write, run.caller)
    await run.approve("read", text, by="editors")
    return [text]


routes = Routes()


@routes.post("/shop/{userId}/ask")
def ask(request: Request, body: Order, userId: str, loud: bool = False):  # noqa: N803
    request.require_user(userId)
    run = request.runs.wait(request.runs.start({"message": body.item}, metadata={"tag": "t"}).run_id)
    return Response(run.output.upper() if loud else run.output, 201, content_type="text/plain")


@routes.get("/shop/runs/{run_id}")
def peek(request: Request, run_id: str):
    return {"status": request.runs.get(run_id).status, "socket": request.has_socket()}


@routes.socket("/shop/live/{user}")
class Live(Socket):
    follows = single = True
    repeats = False
    count = 0

    def connect(self, request, user):
        request.require_user(user)

    def receive(self, request, frame):
        request.subscribe(frame["run"], frame.get("after", 0))

    def frames(self, run, event):
        if event["type"] == "text.delta":
            self.count += 1
            yield {"type": "words", "n": self.count, "text": event["text"], **run.metadata}
