"""Step 1: a model writes the plan, and code checks it."""

import re
from collections.abc import Mapping
from typing import Any

from pydantic_ai import Agent, ModelRetry, RunContext
from pydantic_ai.messages import TextPart, UserPromptPart

from runwire import Plan
from runwire_agents.office.calls import Call, DeleteDraft, DraftEvent, FindTime, OfficePlan, Remember, draft_type
from runwire_agents.office.fields import as_address, one_line
from runwire_agents.office.people import words
from runwire_agents.office.prompting import PlanPrompt
from runwire_agents.office.turn import Turn
from runwire_agents.office.when import HINT

planner = Agent(
    output_type=OfficePlan,
    deps_type=Turn,
    retries=2,
    model_settings={"max_tokens": 1200},
    capabilities=[PlanPrompt()],
)


async def make_plan(turn: Turn) -> OfficePlan:
    # What varies comes last, so that a provider can cache the rest.
    instructions = f"{turn.settings.prompts.plan}\n{turn.situation()}"
    plan: OfficePlan = await turn.run.agent(
        "plan", planner, turn.message, history=True, stream=False, deps=turn, instructions=instructions
    )
    return plan


@planner.output_validator
def _check(ctx: RunContext[Turn], plan: OfficePlan) -> OfficePlan:
    turn = ctx.deps
    plan.calls = _without_repeats(plan.calls)
    _carry_searches(plan.calls)
    _order_writes(plan.calls)
    graph = Plan()
    try:
        for call in plan.calls:
            graph.add(call.id, _nothing, after=call.after)
        graph.groups()
    except ValueError as error:
        raise ModelRetry(f"The plan was refused: {error}.") from None

    parts = (part for message in ctx.messages for part in message.parts)
    # A model's own earlier attempt at this plan is JSON, and no evidence.
    said = [str(p.content) for p in parts if isinstance(p, UserPromptPart | TextPart) and str(p.content)[:1] != "{"]
    known = "\n".join([turn.situation(), turn.message, *said]).lower()
    for call in plan.calls:
        _check_times(call, turn)
        _check_people(call, known)

    calls = {call.id: call for call in plan.calls}
    unfilled = (gap for gap in plan.missing if getattr(calls.get(gap.call), gap.field, True) in (None, "", []))
    plan.missing = list({(gap.call, gap.field): gap for gap in unfilled}.values())
    return plan


async def _nothing(results: Mapping[str, Any]) -> None:
    """Stands for a call's work while only the plan's shape is checked."""


def _without_repeats(calls: list[Call]) -> list[Call]:
    """A small model may write one call over and over."""
    awaited = {name for call in calls for name in call.after}
    bodies = [call.model_dump(exclude={"id"}) for call in calls]
    return [call for n, call in enumerate(calls) if call.id in awaited or bodies[n] not in bodies[:n]]


def _carry_searches(calls: list[Call]) -> None:
    """An invitation that waits for a search for free time is meant for the days and the length of that search."""
    searches = {call.id: call for call in calls if isinstance(call, FindTime)}
    for call in calls:
        if isinstance(call, DraftEvent):
            for search in filter(None, map(searches.get, call.after)):
                call.when, call.minutes = call.when or search.when, call.minutes or search.minutes


def _order_writes(calls: list[Call]) -> None:
    """Writes to one draft keep their order, and a new preference holds for the drafts of its own plan."""
    latest: dict[str, str] = {}
    remembering = [call.id for call in calls if isinstance(call, Remember)]
    for call in calls:
        if isinstance(call, Remember):
            call.after = []
        elif kind := draft_type(call):
            earlier = [latest[kind]] if kind in latest else []
            call.after = list(
                dict.fromkeys(call.after + earlier + ([] if isinstance(call, DeleteDraft) else remembering))
            )
            latest[kind] = call.id


def _check_times(call: Call, turn: Turn) -> None:
    for name in ("when", "on"):
        if (text := getattr(call, name, None)) and not turn.when(text):
            raise ModelRetry(f"In call {call.id}, {name} {text!r} is not a time that can be read. {HINT}")


def _check_people(call: Call, known: str) -> None:
    """An address that nobody mentioned is the model's guess. Only the name in it is kept, to be looked up."""
    for name in ("to", "cc", "bcc", "attendees"):
        if (people := getattr(call, name, None)) is None:
            continue
        checked = []
        for person in map(one_line, people):
            address = as_address(person)
            if address and re.search(rf"(?<![\w.+-]){re.escape(address.lower())}(?!\.?[\w-])", known):
                checked.append(address)
            elif parts := words(re.split(r"[<@]", person.lstrip("<"))[0]):
                checked.append(" ".join(parts).title() if "@" in person else person)
        setattr(call, name, checked)
