"""The forecaster alone on a stage: loading sales, calling tools, and settings that an operator changes."""

from datetime import date, timedelta

import pytest

from runwire.testing import LocalStack, Reply, ToolCall
from runwire.workspace import Workspace
from runwire_agents.forecaster.sales.series import Sales
from tests.support import eventually, shipped_config


@pytest.fixture(scope="module")
def stack(scripted, tmp_path_factory):
    folder = tmp_path_factory.mktemp("forecaster")
    tools = {"create_alias": {"approval": False}, "archive_run": {"approval": {"by": "managers", "expires": "1h"}}}
    config = shipped_config(
        folder,
        "forecaster",
        stage={"limits": {"approval_expiry": "2s"}, "agents": {"forecaster": {"settings": {"groups": ["planners"]}}}},
        entries={"forecaster": {"tools": tools}},
    )
    with LocalStack(config=config, data_dir=folder / "data", model=scripted) as running:
        rows = [f"{date(2024, 1, 1) + timedelta(days=day):%d.%m.%Y};7;{day},5" for day in range(100)]
        (folder / "sales.csv").write_text("\n".join(["Tag;Store;Quantity", *rows]))
        loaded = running.run("load", "sales", str(folder / "sales.csv"), "--date-column", "tag")
        assert "store 7, product 1: 2024-01-01 to 2024-04-09, total 5,000" in loaded.stdout, loaded.stderr
        yield running


def sales(stack):
    return Sales(Workspace(stack.backend(), "forecaster").store)


def test_real_sales_replace_the_sample(stack):
    assert sales(stack).get(1, 1) is None
    assert sales(stack).get(7, 1).quantities[:2] == [0.5, 1.5]


def test_a_refused_file_loads_nothing(stack, tmp_path):
    (tmp_path / "bad.csv").write_text("date,store,quantity\n2024-01-01,7,1\n2024-01-01,8,1\n2024-01-03,8,1\n")
    refused = stack.run("load", "sales", str(tmp_path / "bad.csv"))
    assert refused.returncode == 1
    assert "row 4: 2024-01-02 is missing" in refused.stderr
    assert (len(sales(stack).get(7, 1).quantities), sales(stack).get(8, 1)) == (100, None)


def test_only_the_listed_groups_use_the_sales(new_user):
    assert new_user().post(store_id=7).status_code == 403


def test_auto_deploy_asks_whatever_the_configuration_says_and_the_request_expires(new_user):
    user = new_user(groups=["planners"])
    answer = user.experiment(store_id=7, auto_deploy=True)
    eventually(lambda: user.status(answer)["status"] == "completed")
    assert "Nobody approved" in user.status(answer)["result"]["report"]["recommendation"]
    assert user.decide(answer).status_code == 410
    assert user.aliases() == {}


def test_another_group_can_be_given_the_decision(new_user, model):
    owner, manager = new_user(groups=["planners"]), new_user(groups=["managers"])
    run_id = owner.experiment(store_id=7)["report"]["best_run"]["run_id"]
    model.script(Reply(tool_calls=[ToolCall("archive_run", {"run_id": run_id})]))
    answer = owner.experiment(store_id=7)
    assert owner.decide(answer, action="archive_run").status_code == 403
    (pause,) = eventually(manager.client.pauses)
    manager.client.decide(pause.run_id, pause.pause_id, "approve")
    eventually(lambda: owner.status(answer)["status"] == "completed")
    assert owner.registry().get(run_id).status == "archived"


def test_the_socket_says_that_the_librarian_is_off(user):
    with user.socket() as socket:
        (frame,) = socket.send("query", {"query": "Anyone there?"}, "rag_assistant").frames()
    assert frame == {"type": "error", "content": "rag_assistant is switched off on this stage."}
    assert user.http.post("/agents/rag/query", json={"query": "Anyone there?"}).status_code == 404
