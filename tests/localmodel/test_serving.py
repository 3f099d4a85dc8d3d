import re
import socket
import subprocess
import sys
from urllib.parse import urlsplit

import anthropic
import httpx2
import numpy as np
import openai
import pytest
from pydantic import BaseModel
from pydantic_ai import Agent, NativeOutput
from pydantic_ai.models.openai import OpenAIChatModel
from pydantic_ai.providers.openai import OpenAIProvider

from runwire_cli.localmodel import serve_chat, serve_embeddings
from tests.support import eventually

QUESTION = [{"role": "user", "content": "What is the capital of France?"}]


@pytest.fixture(scope="module")
def chat():
    said = []
    with serve_chat(["HuggingFaceTB/SmolLM2-360M-Instruct"], said.append) as model:
        assert model.name in said[-1]
        assert "stand-in" in said[-1]
        yield model


def agent(chat, **options):
    model = OpenAIChatModel(chat.name, provider=OpenAIProvider(base_url=chat.base_url, api_key="none"))
    return Agent(model, model_settings={"temperature": 0, "max_tokens": 60}, **options)


@pytest.mark.local_model
def test_both_sdks_stream_real_words(chat):
    with openai.OpenAI(base_url=chat.base_url, api_key="none") as client:
        chunks = client.chat.completions.create(model=chat.name, messages=QUESTION, stream=True, max_tokens=12)
        by_openai = [chunk.choices[0].delta.content or "" for chunk in chunks if chunk.choices]
    with (
        anthropic.Anthropic(base_url=chat.anthropic_base_url, api_key="none") as client,
        client.messages.stream(model=chat.name, messages=QUESTION, max_tokens=12) as stream,
    ):
        by_anthropic = list(stream.text_stream)
    for deltas in (by_openai, by_anthropic):
        assert len(deltas) > 1
        assert "Paris" in "".join(deltas)


@pytest.mark.local_model
def test_closing_the_connection_stops_generation(chat):
    def metric(name):
        return float(
            re.search(rf"^llamacpp:{name} (\S+)", httpx2.get(f"{chat.anthropic_base_url}/metrics").text, re.M)[1]
        )

    before = metric("n_decode_total")
    body = {"messages": QUESTION, "stream": True, "max_tokens": 3000, "ignore_eos": True}
    with httpx2.stream("POST", f"{chat.base_url}/chat/completions", json=body, timeout=120) as response:
        lines = response.iter_lines()
        next(lines)
        assert metric("requests_processing") == 1
    eventually(lambda: metric("requests_processing") == 0)
    assert metric("n_decode_total") - before < 1000


@pytest.mark.local_model
def test_pydantic_ai_gets_a_tool_call_and_structured_output(chat):
    class Place(BaseModel):
        city: str

    asked = []

    def get_weather(city: str) -> str:
        """Get the current weather in a city."""
        asked.append(city)
        return "Sunny, 23 C"

    assert "23" in agent(chat, tools=[get_weather]).run_sync("What is the weather in Oslo?").output
    assert asked == ["Oslo"]
    for output_type in (Place, NativeOutput(Place)):
        assert "Paris" in agent(chat, output_type=output_type).run_sync("The Louvre is in Paris.").output.city


@pytest.mark.local_model
def test_embeddings_put_like_meanings_together():
    with serve_embeddings(print) as model, openai.OpenAI(base_url=model.base_url, api_key="none") as client:
        texts = ["How do I stop a job?", "Cancelling a running task", "Lentil soup " * 500]
        question, near, far = (
            np.array(e.embedding) for e in client.embeddings.create(model=model.name, input=texts).data
        )
    assert np.linalg.norm(question) == pytest.approx(1, abs=1e-5)
    assert question @ near > question @ far + 0.2


def test_the_embeddings_server_refuses_bad_requests():
    with serve_embeddings(print) as model:
        url = f"{model.base_url}/embeddings"
        assert httpx2.post(url, content=b"{").status_code == 400
        assert httpx2.post(url, json={"input": [1]}).status_code == 400
        assert httpx2.post(url, json={"input": "a", "model": "other"}).status_code == 404
        assert httpx2.post(url, json={"input": "a"}, headers={"Origin": "https://example.com"}).status_code == 403


def test_a_server_dies_with_its_parent():
    program = (
        "from runwire_cli.localmodel import serve_embeddings\n"
        "with serve_embeddings(len) as model: print(model.base_url, flush=True); input()"
    )
    with subprocess.Popen([sys.executable, "-c", program], stdin=subprocess.PIPE, stdout=subprocess.PIPE) as parent:
        port = urlsplit(parent.stdout.readline().decode().strip()).port

        def listening():
            with socket.socket() as probe:
                return probe.connect_ex(("127.0.0.1", port)) == 0

        assert listening()
        parent.kill()
    eventually(lambda: not listening())
