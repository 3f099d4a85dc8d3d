"""The one model call that reads a message."""

import json
from typing import Any

from pydantic_ai import Agent, ModelMessage, ModelRequest, ModelResponse, NativeOutput, TextPart

from runwire_agents.coach import wording
from runwire_agents.coach.reading import Parsed
from runwire_agents.coach.schemas import Meal, Preview
from runwire_agents.coach.settings import CoachSettings
from runwire_agents.coach.understanding import Said

reader = Agent(name="reader", output_type=NativeOutput(Parsed), retries=1)


def options(settings: CoachSettings) -> dict[str, Any]:
    """For `Agent.run`. They are the same for every message, so that a provider can cache them."""
    examples: list[ModelMessage] = []
    for it in settings.prompts.examples:
        answer = TextPart(Parsed(reading=it.reading).model_dump_json())
        examples += [ModelRequest.user_text_prompt(it.message), ModelResponse([answer])]
    return {
        "instructions": settings.prompts.read.strip(),
        "message_history": examples,
        "model_settings": {"max_tokens": settings.reading_tokens},
    }


def prompt(said: Said) -> str:
    if said.draft:
        draft = json.dumps(_as_read(said.draft), ensure_ascii=False, separators=(",", ":"))
        return f"Draft: {draft}\n{_words(said)}"
    return _words(said)


def _words(said: Said) -> str:
    return f"{said.earlier}\n(Asked: {said.asked})\n{said.message}" if said.earlier else said.message


def _as_read(preview: Preview) -> dict[str, Any]:
    if isinstance(preview, Meal):
        foods = [{"amount": wording.amount(it), "name": it.name, **it.nutrition} for it in preview.foods]
        return {"kind": "meal", "foods": foods}
    templates = [
        {
            "name": it.name,
            "exercises": [{"name": each.name, "details": wording.details(each)} for each in it.exercises],
            "minutes": it.duration_minutes,
            "description": it.description,
        }
        for it in preview.templates
    ]
    return {"kind": "workout", "templates": templates, "program_name": preview.program_name}
