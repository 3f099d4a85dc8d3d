"""The agents that the end-to-end tests talk to."""

from pydantic import BaseModel
from pydantic_ai import Agent

from runwire import Run

chat = Agent(instructions="Be brief.")
brief = Agent(model_settings={"max_tokens": 24})


class Message(BaseModel):
    message: str


class Cited(BaseModel):
    answer: str
    citations: list[str]


async def cite(run: Run, request: Message) -> Cited:
    answer = await run.agent("answer", chat, request.message, history=True)
    citations = [f"source {n}: {'lorem ipsum ' * 80}" for n in range(3)]
    run.emit("citations", citations)
    return Cited(answer=answer, citations=citations)


class Forecast(BaseModel):
    summary: str
    degrees: float | None = None


weather = Agent(output_type=Forecast)


@weather.tool_plain(strict=True)
def look_up(city: str, days: int = 1, unit: str | None = None) -> str:
    return f"{city} {days} {unit}"


shop = Agent()


@shop.tool_plain
def price(item: str) -> int:
    return 7


@shop.tool_plain(requires_approval=True)
def refund(cents: int) -> str:
    return f"refunded {cents}"


class Order(BaseModel):
    item: str
    count: int


class Purchase(BaseModel):
    item: str
    by: str | None = None


async def order(run: Run, request: Purchase) -> Order:
    run.progress("Checking the stock", 50)
    count = await run.ask("count", "How many?", int)
    return await run.approve("order", Order(item=request.item, count=count), editable=True, by=request.by)
