"""The agents that the frontend tests talk to."""

from typing import Any

from pydantic import BaseModel
from pydantic_ai import Agent

from runwire import Failed, Run

support = Agent(instructions="Help with orders.")


@support.tool_plain
def find_order(order_id: str) -> str:
    return f"order {order_id} is shipped"


@support.tool_plain
def refund(order_id: str, cents: int) -> str:
    return f"refunded {cents}"


class Changes(BaseModel):
    changes: str


async def release(run: Run, request: Changes) -> str:
    if request.changes == "fail":
        raise Failed("no_release", "There is nothing to release.")
    channel = await run.ask("channel", "Which channel?")
    notes = await run.approve("ship", f"{request.changes} to {channel}", by="managers")
    return f"Shipped {notes}."


class Cards(BaseModel):
    events: list[tuple[str, Any]]


async def cards(run: Run, request: Cards) -> str:
    for name, value in request.events:
        run.emit(name, value)
    return "Done."
