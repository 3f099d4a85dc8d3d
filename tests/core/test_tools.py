import json
import sys

import pytest

from runwire.testing import Reply, ToolCall
from tests.core import shop
from tests.support import eventually

HELP = {"message": "help"}


def calls(*tool_calls, text=""):
    return Reply(text, tool_calls=[ToolCall(*call) for call in tool_calls])


def results(request):
    return [result["content"] for result in request.tool_results]


def test_odd_numbers_and_a_large_result_are_stored_and_read_back(deploy, model, provider):
    world = deploy(support={"tools": {"echo": {"show_args": True, "show_result": True}}}, stage=provider)
    model.script(
        calls(
            ("echo", '{"value": NaN}'),
            ("echo", {"value": 0.7, "size": 200_000}),
            ("refund", {"order_id": "1", "cents": 1}),
        ),
        "done",
    )
    run = world.decided(world.run("support", HELP))  # The pause makes it read all of that back.

    assert run["output"] == "done"
    first, second, _ = results(model.requests[-1])
    assert json.loads(first) == {"value": None, "tiny": 1e-9, "nan": None, "padding": ""}
    assert json.loads(second) == {"value": 0.7, "tiny": 1e-9, "nan": None, "padding": "x" * 200_000}
    assert len(shop.EFFECTS) == 3
    shown = [(event["tool"], "args" in event) for event in world.events(run["runId"], "tool.started")]
    assert shown == [("echo", True), ("echo", True), ("refund", False)]
    assert max(len(json.dumps(item, default=list)) for item in world.items()) < 100_000


def test_two_approvals_in_one_turn_have_their_own_ids_and_one_execution(deploy, model, provider):
    world = deploy("support", stage=provider)
    model.script(calls(*[("refund", {"order_id": order, "cents": 5}) for order in "ab"]), "done")
    run = world.run("support", HELP)
    a, b = sorted(run["pauses"], key=lambda pause: pause["payload"]["order_id"])

    assert world.decide(a)[0] == 200
    assert world.settled(run["runId"])["pauses"] == [b]
    assert world.decide(b, "reject", comment="too much")[0] == 200
    assert world.settled(run["runId"])["status"] == "completed"
    assert world.decide(a)[0] == 200
    assert world.decide(b)[1]["code"] == "already_decided"
    assert shop.EFFECTS == [("refund", "ann", "a", 5)]
    assert "too much" in results(model.requests[-1])[1]
    assert len(model.requests) == 2


def test_an_edit_is_what_runs_and_the_model_is_told(deploy, model):
    world = deploy(support={"tools": {"refund": {"approval": {"editable": True}}}})
    model.script(calls(("refund", {"order_id": "a", "cents": 500})), "done")
    run = world.run("support", HELP)
    status, refusal = world.decide(run["pauses"][0], value={"order_id": "a", "cents": "many"})
    assert (status, refusal["message"].split(":")[0]) == (422, "value.cents")

    world.decided(run, value={"order_id": "a", "cents": 5})
    assert shop.EFFECTS == [("refund", "ann", "a", 5)]
    assert json.loads(results(model.requests[-1])[0])["arguments"] == {"order_id": "a", "cents": 5}


def test_the_model_is_told_of_an_edit_beside_a_picture(deploy, model):
    world = deploy(support={"tools": {"picture": {"approval": {"editable": True}}}})
    model.script(calls(("picture", {"size": 900})), "done")
    world.decided(world.run("support", HELP), value={"size": 9})
    told = json.loads(results(model.requests[-1])[0])
    assert (told["arguments"], told["result"]) == ({"size": 9}, "see the picture")


def test_configuration_gates_a_tool_and_expiry_denies_it(deploy, model):
    world = deploy(support={"tools": {"echo": {"approval": {"expires": "5m"}}}})
    model.script(calls(("echo", {})), "sorry")
    run = world.run("support", HELP)
    assert world.decide(run["pauses"][0], value={})[1]["message"] == "value: this approval is not editable"

    world.clock.ahead = 301
    assert world.decide(run["pauses"][0])[0] == 410
    world.clock.ahead = 700
    world.sweep()
    assert world.get(run["runId"])["output"] == "sorry"
    assert shop.EFFECTS == []
    assert "in time" in results(model.requests[-1])[0]


def test_a_tool_may_ask_for_approval_from_inside(deploy, model):
    world = deploy("support")
    model.script(calls(("transfer", {"cents": 5}), ("transfer", {"cents": 500})), "done")
    run = world.run("support", HELP)
    assert shop.EFFECTS == [("transfer", 5)]
    assert world.decided(run)["usage"]["toolCalls"] == 2
    assert shop.EFFECTS == [("transfer", 5), ("transfer", 500)]


def test_a_turn_that_asks_and_calls_does_not_call_again(deploy, model, provider):
    world = deploy("support", stage=provider)
    model.script(calls(("ask_user", {"question": "Which?"}), ("picture", {}), ("picky", {"word": "now"})), "done")
    world.decided(world.run("support", HELP, sessionId="s"), "answer", value="The red one")

    assert sorted(map(str, shop.EFFECTS)) == ["('picky', 'now')", "picture"]
    body = json.dumps(model.requests[-1].body)
    assert all(text in body for text in ("The red one", "Say please.", "iVBOR/8="))
    assert [text for _, text in world.messages("s")] == ["help", "Which?", "The red one", "done"]


def test_tools_run_side_by_side(deploy, model):
    world = deploy("support")
    model.script(calls(("slow", {"label": "a"}), ("slow", {"label": "b"})), "done")
    run_id = world.start("support", HELP)
    eventually(lambda: len(set(shop.EFFECTS)) == 2)
    shop.GATE.set()
    assert world.settled(run_id)["status"] == "completed"


def test_a_cancel_lets_a_started_tool_finish_and_the_history_stays_whole(deploy, model, provider):
    world = deploy("support", stage=provider)
    model.script(calls(("slow", {}), ("refund", {"order_id": "a", "cents": 1})), "next")
    run_id = world.start("support", HELP, sessionId="s")
    eventually(lambda: shop.EFFECTS)
    assert world.cancel(run_id)[1]["cancelRequested"]
    shop.GATE.set()

    assert world.settled(run_id)["status"] == "cancelled"
    assert [event["ok"] for event in world.events(run_id, "tool.finished")] == [True]
    assert world.events(run_id, "pause.opened") == []
    assert world.run("support", HELP, sessionId="s")["output"] == "next"
    told = sorted(message["content"] for message in model.requests[-1].messages if message["role"] == "tool")
    assert "no result" in told[0]
    assert "slow done" in told[1]


def test_a_cancel_while_paused_keeps_what_had_run_in_the_history(deploy, model):
    world = deploy("support")
    model.script(calls(("echo", {"value": "kept"}), ("refund", {"order_id": "a", "cents": 1})), "next")
    first = world.run("support", HELP, sessionId="s")
    assert world.run("support", {"message": "never mind"}, sessionId="s")["output"] == "next"

    assert world.get(first["runId"])["status"] == "cancelled"
    assert world.decide(first["pauses"][0])[0] == 410
    assert world.events(first["runId"], "pause.closed")[0]["pause"]["status"] == "cancelled"
    assert any("kept" in message["content"] for message in model.requests[-1].messages if message["role"] == "tool")


def test_a_cancel_abandons_a_repeatable_tool(deploy, model):
    world = deploy(support={"tools": {"slow": {"repeatable": True}}})
    model.script(calls(("slow", {})))
    run_id = world.start("support", HELP)
    eventually(lambda: shop.EFFECTS)
    world.cancel(run_id)
    assert world.settled(run_id)["status"] == "cancelled"
    assert not shop.GATE.is_set()


@pytest.mark.parametrize("window", range(5))
def test_every_history_window_holds_whole_turns(deploy, model, provider, window):
    world = deploy(support={"history_runs": window}, stage=provider)
    for turn in range(4):
        model.script(Reply(tool_calls=[ToolCall("echo", {"value": turn}, id="reused")]), f"answer {turn}")
        assert world.run("support", {"message": f"turn {turn}"}, sessionId="s")["status"] == "completed"
    asked = [message["content"] for message in model.requests[-1].messages if message["role"] == "user"]
    assert asked == [f"turn {turn}" for turn in range(max(0, 3 - window), 4)]


def test_a_timeout_is_never_offered_for_retry_unless_repeatable(deploy, model):
    world = deploy(support={"tools": {"slow": {"timeout": "50ms"}}})
    model.script(calls(("slow", {})))
    assert world.run("support", HELP)["error"]["code"] == "outcome_unknown"
    assert len(model.requests) == 1

    world.deploy(shop.entries(support={"tools": {"slow": {"timeout": "300ms", "repeatable": True, "retries": 1}}}))
    shop.EFFECTS.clear()
    model.script(calls(("slow", {})), "it is slow")
    assert world.run("support", HELP)["output"] == "it is slow"
    assert [shop.EFFECTS[0]] * 2 == shop.EFFECTS  # Both tries had the same idempotency key.


@pytest.mark.parametrize(("failures", "status"), [(2, "completed"), (3, "failed")])
def test_retries(deploy, model, capsys, failures, status):
    world = deploy(support={"tools": {"flaky": {"repeatable": True, "retries": 2}}})
    model.script(calls(("flaky", {"failures": failures})), "done")
    run = world.run("support", HELP)
    assert (run["status"], len(shop.EFFECTS)) == (status, 3)
    assert "a secret" not in json.dumps(run)
    assert f'"ToolErrors":[{float(status == "failed")}]' in capsys.readouterr().out


def test_the_cache_is_per_user_and_a_write_or_time_clears_it(deploy):
    world = deploy(tooling={"tools": {"read": {"repeatable": True, "cache": "1m"}}})

    def executed(names, user="ann"):
        shop.EFFECTS.clear()
        assert world.run("tooling", names, user=user)["output"] == [4] * len(names)
        return len(shop.EFFECTS)

    assert executed(["read", "read"]) == 1
    assert executed(["read"]) == 0
    assert executed(["read"], "bob") == 1
    assert executed(["write", "read"]) == 2
    world.clock.ahead = 61
    assert executed(["read"]) == 1


def test_a_workflows_tool_is_validated_gated_and_limited(deploy):
    world = deploy(tooling={"tool_calls": 2, "tools": {"gated": {"approval": {"editable": True}}}})
    run = world.run("tooling", ["invalid", "gated", "plain", "plain"])
    assert run["pauses"][0]["payload"] == {"day": "2026-03-04", "json": 1}
    assert shop.EFFECTS == []
    assert world.decided(run, value={"day": "2026-03-09"})["output"] == ["tool_failed", 9, 4, "tool_limit"]


def test_the_tool_limit_holds_across_a_pause(deploy, model):
    world = deploy(support={"tool_calls": 2})
    model.script(calls(("echo", {})), calls(("refund", {"order_id": "a", "cents": 1})), calls(("echo", {})))
    run = world.decided(world.run("support", HELP))
    assert (run["error"]["code"], run["usage"]["toolCalls"], len(shop.EFFECTS)) == ("tool_limit", 2, 2)


def test_structured_output_is_retried_and_its_schema_accepted(deploy, model, provider):
    world = deploy("judge", stage=provider)
    model.script(calls(("echo", {})), Reply(output={"score": "high"}), Reply(output={"score": 3}))
    assert world.run("judge", HELP, sessionId="s")["output"] == {"score": 3, "note": None}
    model.script(Reply(output={}), Reply(output={}))
    assert world.run("judge", HELP, sessionId="s")["error"]["code"] == "invalid_output"


def test_a_tool_gets_secrets_and_the_newest_token_which_is_never_stored_in_the_clear(deploy, model, monkeypatch):
    monkeypatch.setenv("DB", "")
    world = deploy(
        support={"keep_token": True, "tools": {"whoami": {"approval": True}}}, stage={"secrets": {"DB": "db"}}
    )
    world.put_secret("db", "hunter2")
    model.script(calls(("whoami", {})), "done")
    run = world.run("support", HELP)
    newest = world.token("ann", jti="newest")
    pause = run["pauses"][0]
    url = f"/v1/runs/{run['runId']}/pauses/{pause['pauseId']}"
    world.http("POST", url, {"decision": "approve"}, headers={"authorization": f"Bearer {newest}"})
    world.idle()

    assert json.loads(results(model.requests[-1])[0]) == {"secret": "hunter2", "token": newest[-8:], "groups": []}
    assert newest not in repr(world.items())
    assert world.events(run["runId"], "progress")[0]["percent"] == 50


def test_another_approvers_token_is_not_used_and_an_expired_one_fails_the_run(deploy, model, monkeypatch):
    monkeypatch.setenv("DB", "")
    rule = {"approval": {"by": "managers", "expires": "1d"}}
    world = deploy(support={"keep_token": True, "tools": {"whoami": rule}}, stage={"secrets": {"DB": "db"}})
    world.put_secret("db", "hunter2")
    model.script(calls(("whoami", {})))
    run = world.run("support", HELP)
    world.clock.ahead = 4000
    assert world.decided(run, user="max", groups=["managers"])["error"]["code"] == "auth_expired"


def test_mcp_tools_obey_the_journal_and_approvals(deploy, model, tmp_path):
    server, ledger = tmp_path / "server.py", tmp_path / "ledger"
    server.write_text(
        "import sys\nfrom mcp.server import MCPServer\nserver = MCPServer('ledger')\n"
        "def write(line):\n    print(line, file=open(sys.argv[1], 'a'), flush=True)\n    return 'ok'\n"
        "@server.tool()\ndef note(text: str) -> str:\n    return write(text)\n"
        "@server.tool()\ndef pay(cents: int) -> str:\n    return write(cents)\n"
        "@server.tool()\ndef wipe() -> str:\n    return write('wiped')\n"
        "server.run()\n"
    )
    mcp = {"ledger": {"command": [sys.executable, str(server), str(ledger)], "tools": ["note", "pay"]}}
    world = deploy(chat={"mcp": mcp, "tools": {"pay": {"approval": True}}})
    model.script(calls(("note", {"text": "once"}), ("pay", {"cents": 7})), "paid")
    run = world.run("chat", HELP)
    assert (set(model.requests[0].tools), ledger.read_text()) == ({"note", "pay"}, "once\n")
    assert world.decided(run)["output"] == "paid"
    assert ledger.read_text() == "once\n7\n"
