"""An answer in each provider's wire format: whole, as a stream of events, and as an error."""

import json
import time
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Protocol

from runwire.testing.answers import Answer, Call
from runwire.testing.requests import Json, ModelRequest, Provider


@dataclass(frozen=True)
class Event:
    """A server-sent event. Only those that carry content are paced and counted."""

    name: str | None
    data: Json | str
    is_delta: bool = False

    def encode(self) -> bytes:
        # ASCII escapes are the only way to send half a surrogate pair.
        data = self.data if isinstance(self.data, str) else json.dumps(self.data)
        return (f"event: {self.name}\ndata: {data}\n\n" if self.name else f"data: {data}\n\n").encode()


class Format(Protocol):
    def whole(self, answer: Answer) -> Json: ...
    def stream(self, answer: Answer, request: ModelRequest) -> Iterator[Event]: ...
    def error(self, status: int, message: str) -> Json: ...
    def overload(self) -> Event: ...


def _typed(kind: str, fields: Json, is_delta: bool = False) -> Event:
    return Event(kind, {"type": kind, **fields}, is_delta)


class Messages:
    """Anthropic's."""

    def whole(self, answer: Answer) -> Json:
        text = [{"type": "text", "text": answer.text}] if answer.deltas else []
        calls = [self._tool_use(call, json.loads(call.arguments)) for call in answer.calls]
        return self._message(answer) | {"content": text + calls}

    def stream(self, answer: Answer, request: ModelRequest) -> Iterator[Event]:
        message = self._message(answer)
        opening = {"content": [], "stop_reason": None, "usage": message["usage"] | {"output_tokens": 0}}
        yield _typed("message_start", {"message": message | opening})
        yield _typed("ping", {})
        blocks: list[tuple[Json, list[Json]]] = []
        if answer.deltas:
            blocks.append(({"type": "text", "text": ""}, [{"type": "text_delta", "text": d} for d in answer.deltas]))
        for call in answer.calls:
            fragments = [{"type": "input_json_delta", "partial_json": part} for part in call.fragments]
            blocks.append((self._tool_use(call, {}), fragments))
        for index, (block, deltas) in enumerate(blocks):
            yield _typed("content_block_start", {"index": index, "content_block": block})
            for delta in deltas:
                yield _typed("content_block_delta", {"index": index, "delta": delta}, is_delta=True)
            yield _typed("content_block_stop", {"index": index})
        stop = {"stop_reason": message["stop_reason"], "stop_sequence": None}
        yield _typed("message_delta", {"delta": stop, "usage": message["usage"]})
        yield _typed("message_stop", {})

    def error(self, status: int, message: str) -> Json:
        kinds = {401: "authentication", 403: "permission", 404: "not_found", 429: "rate_limit", 529: "overloaded"}
        kind = kinds.get(status, "api" if status >= 500 else "invalid_request")
        return {"type": "error", "error": {"type": f"{kind}_error", "message": message}}

    def overload(self) -> Event:
        return Event("error", self.error(529, "Overloaded"))

    def _tool_use(self, call: Call, arguments: Json) -> Json:
        return {"type": "tool_use", "id": call.id, "name": call.name, "input": arguments}

    def _message(self, answer: Answer) -> Json:
        return {
            "id": f"msg_{answer.id}",
            "type": "message",
            "role": "assistant",
            "model": answer.model,
            "stop_reason": "max_tokens" if answer.truncated else "tool_use" if answer.calls else "end_turn",
            "stop_sequence": None,
            "usage": {
                "input_tokens": answer.input_tokens - answer.cached_tokens,
                "cache_read_input_tokens": answer.cached_tokens,
                "output_tokens": answer.output_tokens,
            },
        }


class _OpenAI:
    def error(self, status: int, message: str) -> Json:
        kind = "server_error" if status >= 500 else "invalid_request_error"
        code = "rate_limit_exceeded" if status == 429 else None
        return {"error": {"message": message, "type": kind, "param": None, "code": code}}


class Responses(_OpenAI):
    def whole(self, answer: Answer) -> Json:
        text = [self._message(answer)] if answer.deltas else []
        return {
            "id": f"resp_{answer.id}",
            "object": "response",
            "created_at": int(time.time()),
            "model": answer.model,
            "status": "incomplete" if answer.truncated else "completed",
            "incomplete_details": {"reason": "max_output_tokens"} if answer.truncated else None,
            "output": text + [self._function_call(answer, index) for index in range(len(answer.calls))],
            "parallel_tool_calls": True,
            "tool_choice": "auto",
            "tools": [],
            "usage": {
                "input_tokens": answer.input_tokens,
                "input_tokens_details": {"cached_tokens": answer.cached_tokens, "cache_write_tokens": 0},
                "output_tokens": answer.output_tokens,
                "output_tokens_details": {"reasoning_tokens": 0},
                "total_tokens": answer.input_tokens + answer.output_tokens,
            },
        }

    def stream(self, answer: Answer, request: ModelRequest) -> Iterator[Event]:
        for number, (kind, fields) in enumerate(self._events(answer)):
            yield _typed(f"response.{kind}", fields | {"sequence_number": number}, kind.endswith(".delta"))

    def overload(self) -> Event:
        return _typed("error", {"code": "server_error", "message": "Overloaded", "param": None, "sequence_number": 0})

    def _events(self, answer: Answer) -> Iterator[tuple[str, Json]]:
        response = self.whole(answer)
        opening: Json = response | {"status": "in_progress", "incomplete_details": None, "output": [], "usage": None}
        yield "created", {"response": opening}
        yield "in_progress", {"response": opening}
        calls = iter(answer.calls)
        for index, item in enumerate(response["output"]):
            at = {"item_id": item["id"], "output_index": index}
            empty: Json = {"content": []} if item["type"] == "message" else {"arguments": ""}
            yield "output_item.added", {"output_index": index, "item": item | empty | {"status": "in_progress"}}
            if item["type"] == "message":
                at, part = at | {"content_index": 0}, item["content"][0]
                yield "content_part.added", at | {"part": part | {"text": ""}}
                yield from (("output_text.delta", at | {"delta": text, "logprobs": []}) for text in answer.deltas)
                yield "output_text.done", at | {"text": answer.text, "logprobs": []}
                yield "content_part.done", at | {"part": part}
            else:
                yield from (("function_call_arguments.delta", at | {"delta": text}) for text in next(calls).fragments)
                yield "function_call_arguments.done", at | {"name": item["name"], "arguments": item["arguments"]}
            yield "output_item.done", {"output_index": index, "item": item}
        yield response["status"], {"response": response}

    def _message(self, answer: Answer) -> Json:
        part = {"type": "output_text", "text": answer.text, "annotations": []}
        item = {"type": "message", "id": f"msg_{answer.id}", "role": "assistant", "status": "completed"}
        return item | {"content": [part]}

    def _function_call(self, answer: Answer, index: int) -> Json:
        call = answer.calls[index]
        item = {"type": "function_call", "id": f"fc_{answer.id}{index}", "status": "completed"}
        return item | {"call_id": call.id, "name": call.name, "arguments": call.arguments}


class ChatCompletions(_OpenAI):
    def whole(self, answer: Answer) -> Json:
        message: Json = {"role": "assistant", "content": answer.text if answer.deltas or not answer.calls else None}
        if answer.calls:
            message["tool_calls"] = [self._tool_call(call, call.arguments) for call in answer.calls]
        choice = {"index": 0, "message": message, "finish_reason": self._finish_reason(answer)}
        return self._envelope(answer, "chat.completion") | {"choices": [choice], "usage": self._usage(answer)}

    def stream(self, answer: Answer, request: ModelRequest) -> Iterator[Event]:
        envelope = self._envelope(answer, "chat.completion.chunk")

        def chunk(delta: Json, finish_reason: str | None = None, is_delta: bool = False) -> Event:
            choice = {"index": 0, "delta": delta, "finish_reason": finish_reason}
            return Event(None, envelope | {"choices": [choice]}, is_delta)

        yield chunk({"role": "assistant", "content": "" if answer.deltas else None})
        yield from (chunk({"content": text}, is_delta=True) for text in answer.deltas)
        for index, call in enumerate(answer.calls):
            yield chunk({"tool_calls": [self._tool_call(call, "") | {"index": index}]})
            for text in call.fragments:
                yield chunk({"tool_calls": [{"index": index, "function": {"arguments": text}}]}, is_delta=True)
        yield chunk({}, self._finish_reason(answer))
        if (request.body.get("stream_options") or {}).get("include_usage"):
            yield Event(None, envelope | {"choices": [], "usage": self._usage(answer)})
        yield Event(None, "[DONE]")

    def overload(self) -> Event:
        return Event(None, self.error(500, "Overloaded"))

    def _envelope(self, answer: Answer, kind: str) -> Json:
        return {"id": f"chatcmpl-{answer.id}", "object": kind, "created": int(time.time()), "model": answer.model}

    def _tool_call(self, call: Call, arguments: str) -> Json:
        return {"id": call.id, "type": "function", "function": {"name": call.name, "arguments": arguments}}

    def _finish_reason(self, answer: Answer) -> str:
        return "length" if answer.truncated else "tool_calls" if answer.calls else "stop"

    def _usage(self, answer: Answer) -> Json:
        return {
            "prompt_tokens": answer.input_tokens,
            "prompt_tokens_details": {"cached_tokens": answer.cached_tokens},
            "completion_tokens": answer.output_tokens,
            "total_tokens": answer.input_tokens + answer.output_tokens,
        }


FORMATS: dict[Provider, Format] = {"anthropic": Messages(), "openai": Responses(), "openai-chat": ChatCompletions()}
