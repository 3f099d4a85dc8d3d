"""The writer's own routes and frames."""

import pytest
from websockets.exceptions import ConnectionClosed, InvalidStatus

from runwire.config.loading import read_yaml
from runwire.testing import Reply
from tests.e2e.people import PATIENCE, numbered
from tests.support import ROOT, eventually

BUTTONS = read_yaml(ROOT / "config/prompts.yaml")["buttons"]


@pytest.fixture
def socket(user):
    return user.socket(f"/ws/{user.name}")


def process(user, text="Hello", **changes):
    body = {"text": text, "buttonId": "polish", "roleId": "work_email", "userId": user.name}
    return user.http.post("/api/process", json=body | changes)


def request(user, *replies, text=None, **changes):
    return process(user, user.script.message(*replies, text=text), **changes).json()["requestId"]


def cancel(user, request_id):
    return user.http.post("/api/cancel", json={"userId": user.name, "requestId": request_id})


def kinds(socket, request_id):
    return [frame["type"] for frame in socket.frames if frame["requestId"] == request_id]


def test_a_rewrite_streams_in_frames_with_exactly_these_keys(user, socket):
    response = process(user, user.script.message(Reply(numbered(30), interval=0.01)))

    request_id = response.json()["requestId"]
    assert (response.status_code, request_id[:4]) == (200, "req_")
    assert response.json() == {"status": "ok", "requestId": request_id, "message": "Processing started"}
    socket.until("done")
    start, *chunks, done = socket.frames
    assert (start, done) == ({"type": "start", "requestId": request_id}, {"type": "done", "requestId": request_id})
    assert "".join(chunk.pop("content") for chunk in chunks) == "".join(numbered(30))
    assert chunks == [{"type": "chunk", "requestId": request_id, "seq": n + 1} for n in range(len(chunks))]


def test_each_of_the_nine_templates_reaches_the_model_with_the_last_five_runs(user, socket):
    turns = []
    for button in ("polish", "expand", "translate"):
        for role in ("work_email", "social_chat", "tech_writing"):
            text = f"{{text}} {{role}} {{{{ {user.name} {button} {role}"
            request(user, f"Answer {len(turns)}", text=text, buttonId=button, roleId=role)
            socket.until("done")

            prompt = BUTTONS[button]["prompts"][role].replace("{text}", text)
            seen = [message["content"] for message in user.script.requests(text)[0].messages]
            assert seen == [*turns[-10:], prompt]
            turns += [prompt, f"Answer {len(turns)}"]
    assert len(set(turns)) == 18


@pytest.mark.parametrize(
    ("text", "language"),
    [("这个 API 的响应太慢了", "zh"), ("Please ask 王伟 about the plan", "en"), ("会議は明日です", "en")],
)
def test_chinese_text_gets_the_chinese_instructions(user, socket, text, language):
    request(user, "Done", text=text)
    socket.until("done")
    assert user.script.requests(text)[-1].system == BUTTONS["polish"]["instructions"][language]


def test_refusals(user, people):
    assert process(user, buttonId="sing").status_code == 409
    user.socket()  # not the writer's
    assert process(user).status_code == 409
    user.socket(f"/ws/{user.name}")
    refusals = [
        process(user, buttonId="sing"),
        process(user, roleId="pirate"),
        process(user, userId="someone-else"),
        process(user, text=" "),
        user.http.post("/api/process", json={}),
        user.http.get("/api/prompts", headers={"Authorization": "Bearer no"}),
        cancel(user, "req_unknown"),
    ]
    assert [refusal.status_code for refusal in refusals] == [404, 404, 403, 422, 422, 401, 404]
    assert all(list(refusal.json()) == ["detail"] for refusal in refusals)
    with pytest.raises(InvalidStatus, match="403"):
        people().socket(f"/ws/{user.name}")


@pytest.mark.parametrize("by", ["route", "frame", "next request"])
def test_a_cancelled_request_closes_the_model_and_gets_no_closing_frame(user, people, socket, by):
    text = user.script.message(Reply("Half an answer", hold_after=1))
    first = process(user, text).json()["requestId"]
    socket.until("chunk")
    assert cancel(people(), first).status_code == 404

    if by == "route":
        assert cancel(user, first).json() == {"status": "ok"}
    elif by == "frame":
        socket.send(type="cancel", requestId=first)
    else:
        request(user, "Whole.")
        socket.until("done")

    assert eventually(lambda: user.script.requests(text)[0].closed_at)
    assert cancel(user, first).status_code == 404
    socket.send(type="cancel", requestId=first)
    last = request(user, "Whole.")
    socket.until("done")
    assert (kinds(socket, first), kinds(socket, last)) == (["start", "chunk"], ["start", "chunk", "done"])
    assert kinds(socket, None) == []


def test_a_restart_after_the_first_chunk_ends_in_error_and_one_before_it_is_unseen(user, socket):
    broken = request(user, Reply("Half an answer", cut_after=1), "Whole.")
    error = socket.until("error")
    assert error == {"type": "error", "requestId": broken, "code": "PROCESSING_ERROR", "message": error["message"]}
    user.client.wait(broken.replace("req_", "run_"), timeout=PATIENCE)

    retried = request(user, Reply(status=503), "Whole.")
    socket.until("done")
    failed = request(user, *[Reply(status=503)] * 3)
    socket.until("error")

    assert kinds(socket, broken) == ["start", "chunk", "error"]
    assert kinds(socket, retried) == ["start", "chunk", "done"]
    assert kinds(socket, failed) == ["start", "error"]


def test_a_killed_worker_ends_in_error_without_repeating_a_chunk(user, stack, socket):
    request_id = request(user, Reply("Half an answer", hold_after=1), "Whole.")
    socket.until("chunk")

    stack.kill_workers()

    user.client.wait(request_id.replace("req_", "run_"), timeout=PATIENCE)
    socket.until("error")
    assert kinds(socket, request_id) == ["start", "chunk", "error"]


def test_a_new_socket_closes_the_older_and_a_bad_frame_does_not(user, socket):
    newer = user.socket(f"/ws/{user.name}")
    with pytest.raises(ConnectionClosed):
        socket.receive()
    newer.send(type="dance")
    assert newer.receive()["requestId"] is None
    request_id = request(user, "Whole.")
    assert newer.until("done")["requestId"] == request_id


@pytest.mark.parametrize(
    ("accepted", "name"),
    [
        ("", "Polish"),
        ("zh-CN,zh;q=0.9,en;q=0.8", "润色"),
        ("fr, en;q=0.2, ZH;q=0.5", "润色"),
        ("zh;q=0, ;;q=x", "Polish"),
    ],
)
def test_prompts_are_named_in_the_accepted_language(user, accepted, name):
    labels = user.http.get("/api/prompts", headers={"Accept-Language": accepted}).json()

    assert labels["buttons"][0] == {"id": "polish", "name": name}
    assert [list(role) for role in labels["roles"]] == [["id", "name", "description"]] * 3


def test_the_native_api_offers_the_buttons_and_roles_as_enums(user):
    (writer,) = (agent for agent in user.client.agents() if agent.name == "writer")
    assert writer.input_schema["properties"]["buttonId"]["enum"] == ["polish", "expand", "translate"]

    given = {"text": user.script.message("Polished."), "buttonId": "polish", "roleId": "social_chat"}
    run = user.finish(user.client.start("writer", given))

    assert user.said(run.session_id) == [("user", given["text"]), ("assistant", "Polished.")]
    assert user.http.post("/v1/runs", json={"agent": "writer", "input": given | {"roleId": "x"}}).status_code == 422
