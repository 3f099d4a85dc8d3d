"""Agents for the local stack. Each side effect is a line in a file, which outlasts any process."""

import os
import time
from pathlib import Path

from pydantic import BaseModel
from pydantic_ai import Agent, RunContext

from runwire import Caller, Run

BLOCKS_FOR = 4

clerk = Agent(deps_type=Caller)


class Request(BaseModel):
    message: str


def _effect(caller: Caller, name: str) -> str:
    with Path(os.environ["EFFECTS"], caller.run_id).open("a") as file:
        file.write(f"{name}\n")
    return "done"


@clerk.tool
def reserve(ctx: RunContext[Caller]) -> str:
    return _effect(ctx.deps, "reserve")


@clerk.tool(requires_approval=True)
def charge(ctx: RunContext[Caller]) -> str:
    return _effect(ctx.deps, "charge")


@clerk.tool
async def block(ctx: RunContext[Caller]) -> str:
    _effect(ctx.deps, "block")
    time.sleep(BLOCKS_FOR)  # noqa: ASYNC251 - holding up the event loop is the point
    return "done"


@clerk.tool
def note(ctx: RunContext[Caller], text: str, times: int = 1) -> dict[str, str | int]:
    ctx.deps.store.put("note", text * times)
    return {"user": ctx.deps.user_id, "characters": len(text) * times}


async def order(run: Run, request: Request) -> str:
    answer = await run.agent("clerk", clerk, request.message, history=True, remember=True)
    await run.step("pack", _effect, run.caller, "pack", undo=lambda _: _effect(run.caller, "undo pack"))
    await run.approve("shipping", {"item": "lamp"}, by="managers")
    await run.step("ship", _effect, run.caller, "ship")
    return answer


async def offer(run: Run, request: Request) -> str:
    """Its message is the seconds after which its approval expires."""
    await run.step("pack", _effect, run.caller, "pack", undo=lambda _: _effect(run.caller, "undo pack"))
    await run.approve("shipping", {"item": "lamp"}, expires=float(request.message))
    return await run.step("ship", _effect, run.caller, "ship")


async def journey(run: Run, request: Request) -> str:
    for number in range(3):
        await run.step("leg", _effect, run.caller, f"leg {number}", timeout=840)
    return "Arrived."
