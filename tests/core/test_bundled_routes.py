"""What the bundled agents' routes do as time passes, which only a clock that moves can show."""

import pytest

from runwire.config.loading import load_config
from runwire.testing import Reply
from tests.support import ROOT
from tests.world import World


@pytest.fixture
def bundled(model):
    worlds = []

    def make(name):
        entry = load_config(ROOT / "config", "local").agents[name].model_dump(exclude_unset=True)
        worlds.append(World({name: entry}))
        return worlds[-1]

    yield make
    for world in worlds:
        world.close()


def test_a_failed_task_keeps_its_plan_after_its_events_expire(bundled, model):
    world = bundled("planner")
    model.script("1. Think.", *[Reply(status=503)] * 3)
    task_id = world.http("POST", "/api/tasks", {"task": "Think"})[1]["task_id"]
    world.idle()

    world.clock.ahead = 8 * 86_400
    world.sweep()

    assert world.http("GET", f"/v1/runs/run_{task_id.replace('-', '')}/events")[0] == 410
    task = world.http("GET", f"/api/tasks/{task_id}")[1]
    assert (task["status"], task["plan"]) == ("failed", "1. Think.")


def test_an_experiment_that_outlasts_the_wait_answers_202_and_says_where_it_goes_on(bundled):
    world = bundled("forecaster")
    world.holding = True
    world.clock.sleep = lambda seconds: setattr(world.clock, "ahead", world.clock.ahead + 5)

    status, body = world.http(
        "POST", "/agents/experiment/run", {"objective": "Find the best model", "store_id": 1, "product_id": 1}
    )

    assert (status, body["status"], 25 <= world.clock.ahead <= 30) == (202, "running", True)
    run = world.http("GET", world.last_headers["Location"])[1]
    assert (run["runId"], run["sessionId"], run["status"]) == (body["run_id"], body["session_id"], "queued")
    assert world.http("GET", f"/agents/status/{body['session_id']}")[1]["status"] == "active"
