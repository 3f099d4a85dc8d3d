from concurrent.futures import ThreadPoolExecutor
from functools import partial

import pytest

from runwire.testing import LocalStack, Reply, ScriptedModel
from tests.e2e.people import PROVIDERS, SLOW_CALL_SECONDS, Person, Script
from tests.support import ROOT, eventually, shipped_config

CHAT = "tests.e2e.agents:chat"


def agents(entry, prefix=""):
    return {f"{prefix}{name}": {"entry": entry, "models": [f"{name}:scripted"]} for name in PROVIDERS}


def serve(folder, model, entries, stage, *shipped, **options):
    config = shipped_config(folder, *shipped, entries=entries, stage=stage)
    return LocalStack(config, data_dir=folder / "data", env=model.environment, require_auth=True, cwd=ROOT, **options)


@pytest.fixture(scope="package")
def model():
    with ScriptedModel() as model:
        yield model


@pytest.fixture(scope="package")
def script(model):
    return Script(model)


@pytest.fixture(scope="package")
def stack(tmp_path_factory, model):
    entries = agents(CHAT) | agents("tests.e2e.agents:cite", "cite-") | agents("tests.e2e.agents:weather", "weather-")
    entries["fallback"] = {"entry": CHAT, "models": ["anthropic:first", "openai:second"]}
    entries["shop"] = {"entry": "tests.e2e.agents:shop", "tools": {"price": {"show_args": True, "show_result": True}}}
    entries["order"] = {"entry": "tests.e2e.agents:order"}
    stage = {
        "models": ["anthropic:scripted"],
        "limits": {"moving_runs": 12, "starts_per_minute": 1000, "model_backoff": "10ms"},
        "timing": {"lease": "10s"},
    }
    folder = tmp_path_factory.mktemp("stack")
    with serve(folder, model, entries, stage, "writer", "planner", "smoke", post_latency_ms=20) as stack:
        yield stack


@pytest.fixture(scope="package")
def strict_stack(tmp_path_factory, model):
    """Has low limits. No test kills its workers, so the slow calls run here."""
    limits = {"sockets": 2, "moving_runs": 3, "starts_per_minute": 5}
    with serve(tmp_path_factory.mktemp("strict"), model, agents(CHAT), {"limits": limits}) as stack:
        yield stack


@pytest.fixture
def people(request, script, model):
    """Makes users. Afterwards, checks that the model refused nothing that they caused."""
    made, refused_before = [], len(model.refusals)

    def person(stack=None):
        made.append(Person(stack or request.getfixturevalue("stack"), script))
        return made[-1]

    yield person
    for each in made:
        each.close()
    assert model.refusals[refused_before:] == []


@pytest.fixture
def user(people):
    return people()


@pytest.fixture(scope="package")
def slow_calls(strict_stack, script):
    """For each provider: a user, a socket, a run whose model is silent for long, and its long polls' statuses."""

    def poll(person, run):
        statuses, page = [], {"lastSeq": 0, "status": "queued"}
        while page.get("status") in ("queued", "running"):
            response = person.http.get(f"/v1/runs/{run.run_id}/events?after={page['lastSeq']}&wait=25", timeout=60)
            statuses.append(response.status_code)
            page = response.json()
        return statuses

    calls = {}
    with ThreadPoolExecutor() as pool:
        for provider in PROVIDERS:
            person = Person(strict_stack, script)
            socket, run = person.socket(), person.start(Reply("At last.", delay=SLOW_CALL_SECONDS), agent=provider)
            calls[provider] = person, socket, run, pool.submit(poll, person, run)
            eventually(partial(person.requests, run))
        yield calls
    for person, *_ in calls.values():
        person.close()


@pytest.fixture(scope="package", autouse=True)
def _start_slow_calls_first(request):
    """Their wait then overlaps the other tests."""
    if any("slow_calls" in item.fixturenames for item in request.session.items):
        request.getfixturevalue("slow_calls")
