"""A reply, made concrete for one request."""

import json
import secrets
from dataclasses import dataclass
from typing import Any

from runwire.testing.replies import Reply, ToolCall, words
from runwire.testing.requests import ModelRequest

# Pydantic AI's name for the tool that carries structured output. With several output types it is a prefix.
_OUTPUT_TOOL = "final_result"


@dataclass(frozen=True)
class Call:
    id: str
    name: str
    arguments: str

    @property
    def fragments(self) -> tuple[str, str]:
        middle = len(self.arguments) // 2
        return self.arguments[:middle], self.arguments[middle:]


@dataclass(frozen=True)
class Answer:
    id: str
    model: str
    deltas: list[str]
    calls: list[Call]
    truncated: bool
    input_tokens: int
    output_tokens: int
    cached_tokens: int

    @property
    def text(self) -> str:
        return "".join(self.deltas)


def answer_to(request: ModelRequest, reply: Reply) -> Answer:
    deltas = words(reply.text) if isinstance(reply.text, str) else list(reply.text)
    wanted = list(reply.tool_calls)
    if reply.output is not None:
        output = _as_json(reply.output)
        if tool := _output_tool(request, reply.output, output):
            wanted.append(ToolCall(tool, json.dumps(_wrapped(output, request.tools[tool]))))
        else:
            deltas += words(json.dumps(_wrapped(output, (request.output_format or {}).get("schema", {}))))
    prefix = "toolu" if request.provider == "anthropic" else "call"
    calls = [
        Call(
            call.id or f"{prefix}_{secrets.token_hex(12)}",
            call.name,
            call.args if isinstance(call.args, str) else json.dumps(call.args),
        )
        for call in wanted
    ]
    prompt_chars = len(request.system) + sum(len(message["content"]) for message in request.messages)
    return Answer(
        id=secrets.token_hex(12),
        model=request.model,
        deltas=deltas,
        calls=calls,
        truncated=reply.truncated,
        input_tokens=prompt_chars // 4 + 1 + reply.cached_tokens if reply.input_tokens is None else reply.input_tokens,
        output_tokens=len(deltas) + 2 * len(calls) if reply.output_tokens is None else reply.output_tokens,
        cached_tokens=reply.cached_tokens,
    )


def _as_json(output: Any) -> Any:
    return output.model_dump(mode="json", by_alias=True) if hasattr(output, "model_dump") else output


def _output_tool(request: ModelRequest, given: Any, output: Any) -> str | None:
    """The tool named after the output's class, or else the first whose fields it fits."""
    offered = {name: schema for name, schema in request.tools.items() if name.startswith(_OUTPUT_TOOL)}
    if (named := f"{_OUTPUT_TOOL}_{type(given).__name__}") in offered:
        return named
    fitting = (name for name, schema in offered.items() if set(_wrapped(output, schema)) <= _fields(schema))
    return next(fitting, next(iter(offered), None))


def _wrapped(output: Any, schema: dict[str, Any]) -> Any:
    """Pydantic AI asks for a list or a scalar inside an object, under `response`."""
    if isinstance(output, dict):
        return {"response": output} if _fields(schema) == {"response"} != set(output) else output
    return {"response": output}


def _fields(schema: dict[str, Any]) -> set[str]:
    return set(schema.get("properties", ()))
