"""Fits the planner's request to its model."""

import json
from collections import Counter
from collections.abc import Mapping
from dataclasses import replace
from typing import Any

from pydantic_ai import RunContext
from pydantic_ai.capabilities import AbstractCapability
from pydantic_ai.messages import InstructionPart, ModelMessage, ModelRequest, ModelResponse, TextPart
from pydantic_ai.models import ModelRequestContext

from runwire_agents.office.people import words
from runwire_agents.office.turn import Turn

SHOWN_EXAMPLES = 3


def nearest_examples(message: str, examples: Mapping[str, list[dict[str, Any]]]) -> list[tuple[str, str]]:
    """Requests and their plans, the one most like the message last. A word counts for more the rarer it is."""
    stems = {text: {word[:4] for word in words(text)} for text in (*examples, message)}
    uses = Counter(stem for request in examples for stem in stems[request])
    ranked = sorted(examples, key=lambda text: sum(len(stem) / uses[stem] for stem in stems[text] & stems[message]))
    plans = (
        {"calls": [{"id": chr(ord("a") + n), **call} for n, call in enumerate(examples[request])], "confidence": 0.9}
        for request in ranked[-SHOWN_EXAMPLES:]
    )
    return list(zip(ranked[-SHOWN_EXAMPLES:], map(json.dumps, plans), strict=True))


class PlanPrompt(AbstractCapability[Turn]):
    """A hosted model gets the plan's schema as a tool, since strict modes allow fewer optional fields than it has.

    A server behind Chat Completions enforces it as a grammar instead, at no cost in prompt tokens. Its model may be
    small, and small models follow examples only if they stand as turns of the conversation.
    """

    async def before_model_request(
        self, ctx: RunContext[Turn], request_context: ModelRequestContext
    ) -> ModelRequestContext:
        examples = nearest_examples(ctx.deps.message, ctx.deps.settings.examples)
        parameters = request_context.model_request_parameters
        if all(name.startswith("openai-chat:") for name in request_context.model.model_name.split(",")):
            turns: list[ModelMessage] = []
            for request, plan in examples:
                turns += [ModelRequest.user_text_prompt(request), ModelResponse([TextPart(plan)])]
            request_context.messages = [*turns, *request_context.messages]
            request_context.model_request_parameters = parameters.with_default_output_mode("native")
        elif examples:
            shown = InstructionPart("\n".join(["Examples:", *map("\n".join, examples)]), dynamic=True)
            parts = [*(parameters.instruction_parts or ()), shown]
            request_context.model_request_parameters = replace(parameters, instruction_parts=parts)
        return request_context
