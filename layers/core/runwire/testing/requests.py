"""One view of a request, whichever of the three wire formats it came in."""

import json
import time
from dataclasses import dataclass, field
from typing import Any, Literal

Provider = Literal["anthropic", "openai", "openai-chat"]
Json = dict[str, Any]

_OPENAI_SYSTEM_ROLES = ("system", "developer")
_MEDIA = ("image", "input_image", "image_url", "document", "input_file", "file", "input_audio")


@dataclass
class ModelRequest:
    """A request that the scripted model received. Times are `time.monotonic()` readings."""

    provider: Provider
    body: Json = field(repr=False)
    started_at: float = field(default_factory=time.monotonic)
    first_delta_at: float | None = None
    finished_at: float | None = None
    """When the response was written to its end."""
    closed_at: float | None = None
    """When the client hung up, if it did so before the end."""
    deltas_sent: int = 0
    held: bool = False
    refusals: list[str] = field(default_factory=list)

    @property
    def model(self) -> str:
        return str(self.body.get("model", ""))

    @property
    def stream(self) -> bool:
        return bool(self.body.get("stream"))

    @property
    def system(self) -> str:
        given = text_of(self.body.get("system") or self.body.get("instructions"))
        inline = [text_of(item.get("content")) for item in self.items if item.get("role") in _OPENAI_SYSTEM_ROLES]
        return "\n\n".join(part for part in (given, *inline) if part)

    @property
    def items(self) -> list[Json]:
        """The conversation as it stands in the body."""
        items = self.body.get("input" if self.provider == "openai" else "messages") or []
        return [{"role": "user", "content": items}] if isinstance(items, str) else list(items)

    @property
    def messages(self) -> list[Json]:
        """`{role, content}` with text content, system messages left out.

        An `assistant` message that calls tools has `tool_calls: [{id, name, args}]`; a `tool` message has `id`.
        """
        read = {"anthropic": _from_anthropic, "openai": _from_responses, "openai-chat": _from_chat}[self.provider]
        return read([item for item in self.items if item.get("role") not in _OPENAI_SYSTEM_ROLES])

    @property
    def text(self) -> str:
        """The last user message."""
        return next((str(m["content"]) for m in reversed(self.messages) if m["role"] == "user"), "")

    @property
    def tools(self) -> dict[str, Json]:
        """The JSON schema of each tool on offer, by name."""
        return {tool["name"]: tool.get("input_schema") or tool.get("parameters") or {} for tool in self.tool_specs}

    @property
    def tool_specs(self) -> list[Json]:
        specs = [tool.get("function", tool) for tool in self.body.get("tools") or []]
        return [spec for spec in specs if "name" in spec]

    @property
    def tool_results(self) -> list[Json]:
        """`{id, name, content}` of each result that follows the model's last message: empty on a new turn."""
        results: list[Json] = []
        names: dict[str, str] = {}
        for message in self.messages:
            if message["role"] == "assistant":
                results, names = [], {call["id"]: call["name"] for call in message.get("tool_calls", ())}
            elif message["role"] == "tool":
                results.append({"id": message["id"], "name": names.get(message["id"]), "content": message["content"]})
        return results

    @property
    def output_format(self) -> Json | None:
        """The request's native structured output: `schema`, and on OpenAI `strict`."""
        found: Json | None
        if self.provider == "anthropic":
            found = (self.body.get("output_config") or {}).get("format") or self.body.get("output_format")
        elif self.provider == "openai":
            found = (self.body.get("text") or {}).get("format")
        else:
            found = (self.body.get("response_format") or {}).get("json_schema")
        return found if found and "schema" in found else None


def text_of(content: Any) -> str:
    """A picture or a file stands as its block's type, in brackets."""
    if isinstance(content, list):
        shown = (block for block in content if "text" in block or block.get("type") in _MEDIA)
        return "\n".join(block["text"] if "text" in block else f"[{block['type']}]" for block in shown)
    return str(content or "")


def _call(call_id: str, name: str, args: Any) -> Json:
    try:
        return {"id": call_id, "name": name, "args": json.loads(args) if isinstance(args, str) else args}
    except ValueError:
        return {"id": call_id, "name": name, "args": args}


def _from_anthropic(items: list[Json]) -> list[Json]:
    messages: list[Json] = []
    for item in items:
        content = item["content"]
        blocks = content if isinstance(content, list) and content else [{"type": "text", "text": content or ""}]
        if item["role"] == "assistant":
            calls = [_call(b["id"], b["name"], b["input"]) for b in blocks if b["type"] == "tool_use"]
            messages.append(
                {"role": "assistant", "content": text_of(blocks)} | ({"tool_calls": calls} if calls else {})
            )
            continue
        for block in blocks:
            if block["type"] == "tool_result":
                messages.append({"role": "tool", "id": block["tool_use_id"], "content": text_of(block.get("content"))})
            elif block["type"] in ("text", *_MEDIA):
                messages.append({"role": "user", "content": text_of([block])})
    return messages


def _from_responses(items: list[Json]) -> list[Json]:
    messages: list[Json] = []
    for item in items:
        if item.get("type") == "function_call":
            if not messages or messages[-1]["role"] != "assistant":
                messages.append({"role": "assistant", "content": ""})
            messages[-1].setdefault("tool_calls", []).append(_call(item["call_id"], item["name"], item["arguments"]))
        elif item.get("type") == "function_call_output":
            messages.append({"role": "tool", "id": item["call_id"], "content": text_of(item["output"])})
        elif "role" in item:
            messages.append({"role": item["role"], "content": text_of(item["content"])})
    return messages


def _from_chat(items: list[Json]) -> list[Json]:
    messages: list[Json] = []
    for item in items:
        message = {"role": item["role"], "content": text_of(item.get("content"))}
        if calls := item.get("tool_calls"):
            message["tool_calls"] = [_call(c["id"], c["function"]["name"], c["function"]["arguments"]) for c in calls]
        if item["role"] == "tool":
            message["id"] = item["tool_call_id"]
        messages.append(message)
    return messages
