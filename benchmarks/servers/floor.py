"""The floor: Pydantic AI on an ASGI server, with no store, no token check and no way to resume."""

import json
from collections.abc import AsyncIterator

from pydantic_ai import Agent
from starlette.applications import Starlette
from starlette.requests import Request
from starlette.responses import StreamingResponse
from starlette.routing import Route

agent = Agent("anthropic:scripted", instructions="Answer.")


async def run(request: Request) -> StreamingResponse:
    message = str((await request.form())["message"])

    async def events() -> AsyncIterator[str]:
        async with agent.run_stream(message) as result:
            async for text in result.stream_text(delta=True, debounce_by=None):
                yield f"data: {json.dumps({'event': 'RunContent', 'content': text})}\n\n"

    return StreamingResponse(events(), media_type="text/event-stream")


app = Starlette(routes=[Route("/agents/chat/runs", run, methods=["POST"])])
