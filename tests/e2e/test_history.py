"""A session never jams. The `people` fixture fails any test in which a provider would have refused a request."""

import json

import pytest

from runwire.testing import Reply, ToolCall
from tests.e2e.people import PROVIDERS, every_provider, text_of


@every_provider
@pytest.mark.parametrize("blank", [[" ", "\n"], []], ids=["white space", "nothing"])
def test_a_blank_answer_never_reaches_the_provider(user, provider, blank):
    first = user.finish(user.start(*[Reply(blank)] * 5, agent=provider))

    assert user.turn("Words.", agent=provider, session_id=first.session_id).output == "Words."


@every_provider
def test_a_blank_message_is_refused(user, provider):
    response = user.http.post("/v1/runs", json={"agent": provider, "input": {"message": " \n"}})
    assert response.status_code == 422
    assert "message" in response.json()["message"]


@every_provider
def test_a_lone_surrogate_is_replaced_and_a_split_emoji_joined(user, provider):
    socket = user.socket()
    user.script.message(Reply(["Hi \ud83d", "\ude00", " and \ud83d"], interval=0.15), text="Odd \ufffd text")

    run = user.finish(user.client.start(provider, {"message": "Odd \ud83d text"}))

    assert run.output == text_of(socket.events(run.run_id)) == "Hi 😀 and \ufffd"
    following = user.turn("Fine.", agent=provider, session_id=run.session_id)
    assert user.history(following) == ["Odd \ufffd text", "Hi 😀 and \ufffd"]


@every_provider
def test_braces_and_control_characters_stay_as_they_are(user, provider):
    odd = '{text} {{0}} %s ${x} \\n "quoted" \x00 \u2028 <b>'
    first = user.turn(f"Echo {odd}", agent=provider, text=odd)

    assert user.history(user.turn("Fine.", agent=provider, session_id=first.session_id)) == [odd, f"Echo {odd}"]


def test_one_session_moves_between_providers(user):
    turns = [user.turn(f"From {name}.", agent=name, session_id="mixed") for name in (*PROVIDERS, *PROVIDERS)]

    assert user.history(turns[-1]) == [text for run in turns[:-1] for text in (run.input["message"], run.output)]


@every_provider
def test_optional_tool_arguments_with_structured_output_are_accepted(user, provider):
    call = Reply(tool_calls=[ToolCall("look_up", {"city": "Oslo"})])

    run = user.turn(call, Reply(output={"summary": "Cold", "degrees": 0.7}), agent=f"weather-{provider}")

    assert run.output == {"summary": "Cold", "degrees": 0.7}
    assert user.requests(run)[1].tool_results[0]["content"] == "Oslo 1 None"


def test_after_two_hundred_cited_turns_no_item_is_large_and_a_turn_costs_the_same(user, stack):
    socket = user.socket()

    def cost_of_turn(number):
        before = stack.stats()
        run = user.start("An answer. " * 20, agent=f"cite-{PROVIDERS[number % 3]}", session_id="long")
        assert socket.events(run.run_id)[-1]["type"] == "run.completed"
        socket.frames.clear()
        after = stack.stats()
        prompt = len("".join(user.history(run)))
        return prompt, after["tableReads"] - before["tableReads"], after["tableWrites"] - before["tableWrites"]

    costs = [cost_of_turn(number) for number in range(200)]

    # A slow turn has more ticks and batches, so the cheapest of several shows what a turn needs.
    for early, late in zip(zip(*costs[25:55], strict=True), zip(*costs[-30:], strict=True), strict=True):
        assert min(late) <= max(early)
    assert len(user.client.messages("long")) == 400
    backend = stack.backend()
    pages = backend.clients.dynamodb.get_paginator("query").paginate(
        TableName=backend.environment.table,
        KeyConditionExpression="pk = :user",
        ExpressionAttributeValues={":user": {"S": f"U#{user.name}"}},
    )
    assert max(len(json.dumps(item, default=str)) for page in pages for item in page["Items"]) < 20_000
