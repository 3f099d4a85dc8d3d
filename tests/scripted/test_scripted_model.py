"""The scripted model, as the real SDKs and Pydantic AI see it."""

import asyncio
import json

import anthropic
import httpx2
import openai
import pytest
from pydantic import BaseModel, TypeAdapter
from pydantic_ai import Agent, NativeOutput, PromptedOutput, messages
from pydantic_ai.exceptions import ModelHTTPError
from pydantic_ai.models.anthropic import AnthropicModel
from pydantic_ai.models.openai import OpenAIChatModel, OpenAIResponsesModel
from pydantic_ai.providers.anthropic import AnthropicProvider
from pydantic_ai.providers.openai import OpenAIProvider

from runwire.testing import Reply, ScriptedModel, ToolCall, check_history, check_request
from tests.support import eventually

PATHS = {"anthropic": "/v1/messages", "openai": "/v1/responses", "openai-chat": "/v1/chat/completions"}
HELLO = [{"role": "user", "content": "hello"}]
every_provider = pytest.mark.parametrize("provider", PATHS)
both_ways = pytest.mark.parametrize("stream", [True, False], ids=["streamed", "whole"])


class City(BaseModel):
    name: str


@pytest.fixture(scope="module")
def server():
    with ScriptedModel() as server:
        yield server


@pytest.fixture
def model(server):
    server.reset()
    return server


def body(provider, items=HELLO, **extra):
    return {"model": "m", "max_tokens": 9, "input" if provider == "openai" else "messages": items, **extra}


def streaming(model, provider):
    return httpx2.stream("POST", model.url + PATHS[provider], json=body(provider, stream=True), timeout=60)


def payloads(response):
    lines = (line.removeprefix("data: ") for line in response.iter_lines() if line.startswith("data: "))
    return [json.loads(line) for line in lines if line != "[DONE]"]


def ask(model, provider, stream, **options):
    async def drain(_, events):
        async for _ in events:
            pass

    async def go():
        if provider == "anthropic":
            client = anthropic.AsyncAnthropic(api_key="k", base_url=model.url, max_retries=0)
            llm = AnthropicModel(
                "m", provider=AnthropicProvider(anthropic_client=client), profile={"supports_json_schema_output": True}
            )
        else:
            client = openai.AsyncOpenAI(api_key="k", base_url=f"{model.url}/v1", max_retries=0)
            kind = OpenAIResponsesModel if provider == "openai" else OpenAIChatModel
            llm = kind("m", provider=OpenAIProvider(openai_client=client))
        async with client:
            agent = Agent(llm, instructions="Be brief.", model_settings={"max_tokens": 99}, **options)
            return await agent.run("hello", event_stream_handler=drain if stream else None)

    return asyncio.run(go())


@every_provider
@both_ways
def test_a_tool_loop_with_usage(model, provider, stream):
    def double(n: int) -> int:
        return 2 * n

    calls = [ToolCall("double", {"n": 1}, id="a"), ToolCall("double", {"n": 2})]
    model.script(Reply("Let me see.", calls, input_tokens=10, cached_tokens=4, output_tokens=5))
    model.respond(lambda r: Reply(" and ".join(t["content"] for t in r.tool_results), input_tokens=20))

    result = ask(model, provider, stream, tools=[double])

    assert result.output == "2 and 4"
    assert (result.usage.input_tokens, result.usage.cache_read_tokens, result.usage.output_tokens) == (30, 4, 8)
    first, second = model.requests
    assert (first.provider, first.system, first.text, list(first.tools)) == (provider, "Be brief.", "hello", ["double"])
    assert [m["role"] for m in second.messages] == ["user", "assistant", "tool", "tool"]
    assert second.tool_results[0] == {"id": "a", "name": "double", "content": "2"}
    assert check_history(result.all_messages()) == []


@every_provider
@pytest.mark.parametrize("mode", [lambda kind: kind, NativeOutput, PromptedOutput], ids=["tool", "native", "prompted"])
def test_structured_output_in_the_mode_asked_for(model, provider, mode):
    model.script(Reply(output=City(name="Oslo")), Reply(output=[1, 2]))
    assert ask(model, provider, True, output_type=mode(City)).output == City(name="Oslo")
    assert ask(model, provider, False, output_type=mode(list[int])).output == [1, 2]


@every_provider
def test_every_event_fits_the_sdks_own_types(model, provider):
    kind = {
        "anthropic": anthropic.types.RawMessageStreamEvent,
        "openai": openai.types.responses.ResponseStreamEvent,
        "openai-chat": openai.types.chat.ChatCompletionChunk,
    }[provider]
    model.script(Reply("one two", [ToolCall("f", {"a": 1})]))
    with streaming(model, provider) as response:
        events = [event for event in payloads(response) if event.get("type") != "ping"]
    assert len(TypeAdapter(list[kind]).validate_python(events)) >= 7


@every_provider
def test_an_http_error_carries_retry_after(model, provider):
    model.script(Reply(status=429, retry_after=7))
    response = httpx2.post(model.url + PATHS[provider], json=body(provider))
    assert (response.status_code, response.headers["Retry-After"]) == (429, "7")


@every_provider
def test_faults_after_status_200(model, provider):
    model.script(*(Reply("kept lost", **{fault: 1}) for fault in ("cut_after", "error_after", "drop_after")))
    with streaming(model, provider) as response:
        assert "kept" in json.dumps(payloads(response)[-1])
    with streaming(model, provider) as response:
        assert "Overloaded" in json.dumps(payloads(response)[-1])
    with streaming(model, provider) as response, pytest.raises(httpx2.RemoteProtocolError):
        payloads(response)


@every_provider
def test_a_delta_may_hold_half_a_surrogate_pair(model, provider):
    model.script(Reply(["\ud83d", "\ude00"]))
    with streaming(model, provider) as response:
        assert b'"\\ud83d"' in response.read()


@every_provider
def test_a_hold_lasts_until_its_release_or_a_hang_up(model, provider):
    model.script(released := Reply("a b", hold_after=1), abandoned := Reply("a b", hold_after=0))
    with streaming(model, provider) as response:
        assert released.held.wait(60)
        assert model.requests[0].deltas_sent == 1
        released.release()
        assert b'" b"' in response.read()
    with streaming(model, provider):
        assert abandoned.held.wait(60)
    assert eventually(lambda: model.requests[1].closed_at)
    assert model.requests[0].closed_at is None


def test_deltas_are_never_early(model):
    model.script(Reply(["x"] * 11, delay=0.05, interval=0.01))
    with streaming(model, "anthropic") as response:
        response.read()
    (request,) = model.requests
    assert eventually(lambda: request.finished_at) - request.started_at >= 0.15


def test_a_request_without_a_script_is_refused_and_recorded(model):
    with pytest.raises(ModelHTTPError, match="no reply is scripted"):
        ask(model, "anthropic", True)
    assert len(model.refusals) == 1


def use(call_id):
    return {"role": "assistant", "content": [{"type": "tool_use", "id": call_id, "name": "f", "input": {}}]}


def result(call_id):
    return {"role": "user", "content": [{"type": "tool_result", "tool_use_id": call_id, "content": "ok"}]}


LOOSE = {"type": "object", "properties": {"a": {"type": "string"}}, "additionalProperties": False}


@pytest.mark.parametrize(
    ("provider", "refused", "reason"),
    [
        ("anthropic", body("anthropic", temperature=0.1), "temperature"),
        ("anthropic", body("anthropic", [*HELLO, use("a"), result("a"), use("a"), result("a")]), "a is repeated"),
        ("anthropic", body("anthropic", [*HELLO, use("a"), *HELLO, result("a")]), "has no result"),
        ("anthropic", body("anthropic", [{"role": "user", "content": []}]), "empty"),
        ("openai", body("openai", [{"role": "user", "content": " \n"}]), "blank"),
        ("openai", body("openai", tools=[{"name": "f", "strict": True, "parameters": LOOSE}]), "a must be in required"),
        ("openai-chat", body("openai-chat", [*HELLO, {"role": "assistant", "content": "So"}]), "prefill"),
        ("openai-chat", body("openai-chat", [{"role": "user", "content": "\ud83d"}]), "surrogate"),
        ("openai-chat", body("openai-chat", [7]), "malformed"),
    ],
)
def test_refusals(model, provider, refused, reason):
    assert reason in " ".join(check_request(provider, refused))
    assert httpx2.post(model.url + PATHS[provider], content=json.dumps(refused)).status_code == 400
    assert reason in " ".join(model.refusals)


def test_a_broken_history_is_found_without_a_server():
    question = messages.ModelRequest.user_text_prompt("hello")
    call = messages.ModelResponse([messages.ToolCallPart("f", {}, "a")])
    stray = messages.ModelRequest([messages.ToolReturnPart("f", "ok", "a")])
    assert check_history([question, call]) == [f"{name}: the tool call a has no result" for name in PATHS]
    assert check_history([question, stray]) == [f"{name}: the tool result a has no call" for name in PATHS]


def test_a_message_that_is_only_a_picture_is_not_blank():
    picture = messages.UserPromptPart([messages.BinaryContent(b"png", media_type="image/png")])
    assert (
        check_history([messages.ModelRequest([picture]), messages.ModelResponse([messages.TextPart("A cat.")])]) == []
    )
