"""The agents whose runs the fixtures hold. Their step names and inputs are part of the fixtures: leave them."""

from pydantic import BaseModel
from pydantic_ai import Agent, RunContext

from runwire import Caller, Run

EFFECTS = []

clerk = Agent(instructions="Help with orders.", deps_type=Caller)


@clerk.tool
def find(ctx: RunContext[Caller], order: str) -> dict:
    EFFECTS.append("find")
    return {"order": order, "notes": ctx.deps.store.get("notes")[:20]}


@clerk.tool_plain(requires_approval=True)
def refund(order: str, cents: int) -> str:
    EFFECTS.append(f"refund {order} {cents}")
    return "refunded"


class Booking(BaseModel):
    room: str
    nights: int = 1


def hold(caller: Caller, booking: Booking) -> Booking:
    EFFECTS.append("hold")
    caller.store.put("held", booking)
    return booking


async def book(run: Run, booking: Booking) -> Booking:
    held = await run.step("hold", hold, run.caller, booking, undo=lambda held: EFFECTS.append(f"free {held.room}"))
    nights = await run.ask("nights", "How many nights?", int)
    return await run.approve("rate", held.model_copy(update={"nights": nights}), by="managers", editable=True)


ENTRIES = {name: {"entry": f"{__name__}:{name}"} for name in ("clerk", "book")}
