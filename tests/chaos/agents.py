"""The workflow under test. All that it does to the outside goes through its invocation, which may be dead or frozen."""

import asyncio
from contextvars import ContextVar

from pydantic import BaseModel
from pydantic_ai import Agent, RunContext
from pydantic_ai.messages import ToolReturnPart
from pydantic_ai.models.function import DeltaToolCall, FunctionModel

from runwire import Caller, Run
from runwire.store.blobs import INLINE_BYTES

AGENTS = {"order": {"entry": "tests.chaos.agents:order", "tools": {"look_up": {"repeatable": True}}}}
ORDER = "Send me a lamp."
SPOKEN = ("One moment. ", "It is yours.")
TOOLS = ("look_up", "reserve", "charge")
REPEATABLE = ("look_up", "label", "undo label")
UNDOABLE = ("pack", "label")
# Each effect that needs an approval, and the name of that pause.
GATED = {"charge": "charge", "ship": "shipping"}

outside = ContextVar("outside")


class Request(BaseModel):
    message: str


async def _stream(messages, info):
    last = messages[-1].parts[-1]
    turn = 2 if isinstance(last, ToolReturnPart) else 1
    if turn == 1 and last.content != ORDER:
        outside.get().chatted(messages)
        yield "Hello."
        return
    await asyncio.to_thread(outside.get().asked_model, turn)
    yield SPOKEN[turn - 1][:4]
    await asyncio.to_thread(outside.get().await_call, "put text.delta")
    yield SPOKEN[turn - 1][4:]
    if turn == 1:
        yield {index: DeltaToolCall(name, "{}", tool_call_id=f"call_{name}") for index, name in enumerate(TOOLS)}


clerk = Agent(FunctionModel(stream_function=_stream), deps_type=Caller)


def _effect(name, caller):
    outside.get().effect(name, caller.idempotency_key)
    return "done"


@clerk.tool
def look_up(ctx: RunContext[Caller]) -> str:
    return _effect("look_up", ctx.deps)


@clerk.tool
def reserve(ctx: RunContext[Caller]) -> str:
    return _effect("reserve", ctx.deps)


@clerk.tool(requires_approval=True)
def charge(ctx: RunContext[Caller]) -> str:
    return _effect("charge", ctx.deps)


async def order(run: Run, request: Request) -> str:
    def pack() -> str:
        outside.get().outlast_a_renewal()
        return _effect("pack", run.caller).ljust(INLINE_BYTES)  # So that the journal needs the bucket.

    def does(name):
        return lambda *_: _effect(name, run.caller)

    answer = await run.agent("clerk", clerk, request.message, history=True, remember=True)
    if request.message == ORDER:
        await run.step("pack", pack, undo=does("undo pack"))
        await run.step("label", does("label"), undo=does("undo label"), repeatable=True)
        try:
            await run.approve("shipping", {"item": "lamp"}, by="managers")
        except asyncio.CancelledError:
            await asyncio.to_thread(outside.get().clean_up)  # As closing a connection would, this takes a while.
            raise
        await run.step("ship", does("ship"))
    return answer
