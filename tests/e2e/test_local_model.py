"""A real model's words, through both SDKs."""

import pytest

from runwire.testing import LocalStack
from runwire_cli.localmodel import serve_chat
from tests.e2e.people import assert_whole, text_of
from tests.support import ROOT, shipped_config

SDKS = ("anthropic", "openai-chat")

pytestmark = pytest.mark.local_model


@pytest.fixture(scope="module")
def client(tmp_path_factory):
    folder = tmp_path_factory.mktemp("real")
    with serve_chat(["HuggingFaceTB/SmolLM2-360M-Instruct"], print) as model:
        entries = {sdk: {"entry": "tests.e2e.agents:brief", "models": [f"{sdk}:{model.name}"]} for sdk in SDKS}
        env = {"ANTHROPIC_BASE_URL": model.anthropic_base_url, "OPENAI_BASE_URL": model.base_url}
        env |= {"ANTHROPIC_API_KEY": "local", "OPENAI_API_KEY": "local"}
        config = shipped_config(folder, entries=entries)
        with LocalStack(config, data_dir=folder / "data", env=env, cwd=ROOT) as stack:
            yield stack.client()


@pytest.mark.parametrize("sdk", SDKS)
def test_the_local_model_streams(client, sdk):
    run = client.start(sdk, {"message": "What is the capital of France? Answer in a full sentence."})

    events = list(client.events(run.run_id, transport="socket"))

    assert_whole(events)
    assert "Paris" in text_of(events)
    assert text_of(events) == events[-1]["output"]
    assert sum(event["type"] == "text.delta" for event in events) > 1
    assert events[-1]["usage"]["outputTokens"] > 1
