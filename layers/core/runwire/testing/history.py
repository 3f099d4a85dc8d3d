"""Checks a Pydantic AI history against every provider's rules, with no server."""

import asyncio
import json
from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress

import httpx2
from pydantic_ai.direct import model_request
from pydantic_ai.exceptions import ModelHTTPError
from pydantic_ai.messages import ModelMessage, ModelRequest
from pydantic_ai.models.anthropic import AnthropicModel
from pydantic_ai.models.openai import OpenAIChatModel, OpenAIResponsesModel
from pydantic_ai.providers.anthropic import AnthropicProvider
from pydantic_ai.providers.openai import OpenAIProvider

from runwire.testing.refusals import check_request
from runwire.testing.server import PROVIDERS

_NOWHERE = "http://127.0.0.1:9"


def check_history(history: Sequence[ModelMessage]) -> list[str]:
    """Why a provider would refuse the next turn of this history. Empty if none would."""
    # A thread of its own lets async tests call this too.
    with ThreadPoolExecutor(1) as pool:
        return pool.submit(asyncio.run, _check([*history, ModelRequest.user_text_prompt("Go on.")])).result()


async def _check(messages: list[ModelMessage]) -> list[str]:
    reasons: list[str] = []

    def inspect(request: httpx2.Request) -> httpx2.Response:
        provider = PROVIDERS[request.url.path]
        reasons.extend(f"{provider}: {reason}" for reason in check_request(provider, json.loads(request.content)))
        return httpx2.Response(400, json={})

    async with httpx2.AsyncClient(transport=httpx2.MockTransport(inspect)) as http:
        anthropic = AnthropicProvider(api_key="scripted", base_url=_NOWHERE, http_client=http)
        openai = OpenAIProvider(api_key="scripted", base_url=f"{_NOWHERE}/v1", http_client=http)
        for model in (
            AnthropicModel("scripted", provider=anthropic),
            OpenAIResponsesModel("scripted", provider=openai),
            OpenAIChatModel("scripted", provider=openai),
        ):
            try:
                with suppress(ModelHTTPError):
                    await model_request(model, messages, model_settings={"max_tokens": 16})
            except UnicodeEncodeError:
                return ["the history holds a lone surrogate"]
    return reasons
