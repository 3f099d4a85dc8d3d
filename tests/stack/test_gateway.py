"""The gateway on a real port, with functions that each test supplies."""

import asyncio
import base64
import contextlib
import json
import socket
import threading
import time
from concurrent.futures import ThreadPoolExecutor
from types import SimpleNamespace

import boto3
import httpx2
import jwt
import pytest
from aws_lambda_powertools.utilities.parser.models import (
    APIGatewayProxyEventV2Model,
    APIGatewayWebSocketConnectEventModel,
    APIGatewayWebSocketDisconnectEventModel,
    APIGatewayWebSocketMessageEventModel,
)
from botocore.config import Config
from websockets.exceptions import ConnectionClosed, InvalidStatus
from websockets.sync.client import connect

from runwire_cli.local.aws import listen, run_server, url_of
from runwire_cli.local.compute.pool import Outcome
from runwire_cli.local.control import Control
from runwire_cli.local.gateway import aids
from runwire_cli.local.gateway.routes import Api
from runwire_cli.local.gateway.server import Gateway
from runwire_cli.local.options import KB, MB, Limits
from runwire_cli.local.tokens import Signer
from tests.support import eventually

SECRET = "s" * 32
FRONTEND = "http://localhost:5173"
ROUTES = {"GET /items/{id}": "query", "GET /items/new": "apps", "POST /items": "process", "GET /u/{user_id}": "apps"}


@pytest.fixture
def gateway(on_loop):
    """Starts a gateway. `handlers` maps a function's name to its body; any other answers 200."""
    stops = []

    def start(handlers=None, *, require_auth=False, post_latency=0, **limits):
        events = []

        async def invoke(function, event):
            events.append((function, json.loads(json.dumps(event))))
            try:
                handler = (handlers or {}).get(function, lambda _: {"statusCode": 200})
                return Outcome(json.dumps(await asyncio.to_thread(handler, event)))
            except LookupError as error:
                return Outcome.failure("LookupError", str(error))

        server = Gateway(invoke, Limits(**limits), require_auth=require_auth, say=print)
        server.api = Api(ROUTES, ["/v1/socket", "/ws/{userId}"], [FRONTEND], Signer(SECRET, "roles", {}))
        control = Control(None, None, server.connections, Limits(**limits), post_latency)
        front, back = listen(), listen()
        url = url_of(front)
        runners = [
            on_loop(run_server(server.app([*aids.console_routes(), aids.token_route(server)]), front)),
            on_loop(run_server(control.app("testing"), back)),
        ]
        stops.extend([server.stop, *(runner.cleanup for runner in runners)])

        def seen(function):
            return [event for name, event in events if name == function]

        once = Config(retries={"total_max_attempts": 1})
        return SimpleNamespace(
            http=httpx2.Client(base_url=url, timeout=60, verify=False),
            socket=lambda path="/v1/socket", **options: connect(url.replace("http", "ws") + path, **options),
            sockets=boto3.client("apigatewaymanagementapi", endpoint_url=url_of(back), config=once),
            seen=seen,
            events=events,
            connection=lambda: seen("connect")[-1]["requestContext"]["connectionId"],
            port=front.getsockname()[1],
        )

    yield start
    for stop in stops:
        on_loop(stop())


def subject(authorization):
    return jwt.decode(authorization.removeprefix("Bearer "), SECRET, ["HS256"])["sub"]


def close_code(client):
    with pytest.raises(ConnectionClosed) as closed:
        client.recv(60)
    return closed.value.rcvd.code


def test_http_events_have_payload_format_2(gateway):
    api = gateway()
    api.http.get("/items/a%2Fb%20中?x=1&x=2&y=%26", headers=[("X-Tag", "a"), ("X-Tag", "b"), ("Cookie", "c=1; d=2")])
    [event] = api.seen("query")
    APIGatewayProxyEventV2Model.model_validate(event)
    assert (event["routeKey"], event["pathParameters"]) == ("GET /items/{id}", {"id": "a/b 中"})
    assert (event["rawQueryString"], event["queryStringParameters"]) == ("x=1&x=2&y=%26", {"x": "1,2", "y": "&"})
    assert (event["headers"]["x-tag"], event["cookies"]) == ("a,b", ["c=1", "d=2"])
    assert "body" not in event

    api.http.get("/items/new")
    assert api.seen("apps")[0].keys().isdisjoint({"pathParameters", "queryStringParameters", "cookies"})
    api.http.post("/items", json={"text": "你好"})
    api.http.post("/items", content=b"\xff\x00")
    text, binary = api.seen("process")
    assert (json.loads(text["body"]), text["isBase64Encoded"]) == ({"text": "你好"}, False)
    assert (base64.b64decode(binary["body"]), binary["isBase64Encoded"]) == (b"\xff\x00", True)


def test_what_no_route_serves(gateway):
    api = gateway()
    for method, path in [("GET", "/nowhere"), ("DELETE", "/items/1"), ("GET", "/items/"), ("POST", "/")]:
        response = api.http.request(method, path)
        assert (response.status_code, response.json()) == (404, {"message": "Not Found"})
    assert api.http.get("/v1/socket").status_code == 426
    with pytest.raises(InvalidStatus, match="404"):
        api.socket("/elsewhere")
    assert api.events == []


@pytest.mark.parametrize(
    ("answer", "status", "content"),
    [
        ({"statusCode": 201, "body": "好"}, 201, "好".encode()),
        ({"statusCode": 200, "body": "/wA=", "isBase64Encoded": True}, 200, b"\xff\x00"),
        ({"plain": 1}, 200, b'{"plain": 1}'),
        ({"statusCode": 200, "body": {"not": "text"}}, 500, b'{"message": "Internal Server Error"}'),
        ({"statusCode": 200, "headers": {"X": "a\r\nY: b"}}, 500, b'{"message": "Internal Server Error"}'),
        ({"statusCode": 200, "body": "x" * 2000}, 500, b'{"message": "Internal Server Error"}'),
    ],
)
def test_a_functions_answer(gateway, answer, status, content):
    response = gateway({"query": lambda _: answer}, payload_bytes=2000).http.get("/items/1")
    assert (response.status_code, response.content) == (status, content)


def test_http_limits(gateway):
    done = threading.Event()
    api = gateway({"query": lambda _: done.wait(60), "apps": lambda event: event["absent"]}, http_timeout=1)
    assert api.http.get("/items/1").status_code == 503
    done.set()
    assert api.http.get("/items/new").status_code == 500
    for size in (6 * MB + 1, 10 * MB + 1):  # Lambda's limit, then the gateway's own.
        assert api.http.post("/items", content=b"x" * size, headers={"Content-Type": "text/plain"}).status_code == 413
    assert api.seen("process") == []


def test_a_request_without_a_token_acts_as_the_user_it_names(gateway):
    api = gateway()
    api.http.get("/u/path?user=query")
    api.http.post("/items?user=query", json={"userId": "body"})
    api.http.post("/items?user=query", json={"user_id": 7})
    api.http.post("/items", content="[" * 100_000)
    assert [subject(event["headers"]["authorization"]) for _, event in api.events] == ["path", "body", "query", "dev"]
    with api.socket("/ws/%E6%9D%8E"):
        assert subject(api.seen("connect")[0]["headers"]["Authorization"]) == "李"

    api.http.get("/items/1", headers={"Authorization": "Bearer wrong"})
    api.http.get("/items/1?token=wrong")
    assert [event["headers"].get("authorization") for event in api.seen("query")] == ["Bearer wrong", None]


def test_the_console_gets_tokens_unless_they_are_required(gateway):
    http = gateway().http
    token = http.post("/_local/token", json={"user": "ann", "groups": ["managers"]}).json()["token"]
    assert jwt.decode(token, SECRET, ["HS256"])["roles"] == ["managers"]
    for body in ("", "[]", '{"user": ""}', '{"user": "ann", "groups": "managers"}'):
        assert http.post("/_local/token", content=body).status_code == 422

    strict = gateway(require_auth=True)
    assert strict.http.post("/_local/token", json={"user": "ann"}).status_code == 403
    strict.http.get("/u/ann")
    assert "authorization" not in strict.seen("apps")[0]["headers"]


def test_the_console_serves_its_own_files_only(gateway):
    http = gateway().http
    page = http.get("/")
    assert (page.headers["content-type"], page.headers["x-frame-options"]) == ("text/html; charset=utf-8", "DENY")
    assert http.get("/console/client/index.js").headers["content-type"] == "text/javascript; charset=utf-8"
    for path in ("/console/..%2Fmain.py", "/console/client/..%2Fpackage.json", "/console/absent.js"):
        assert http.get(path).status_code == 404


@pytest.mark.parametrize(
    "headers",
    [
        {"Origin": "https://elsewhere.example"},
        {"Origin": "null"},
        {"Origin": "http://localhost:1"},
        {"Host": "elsewhere.example"},
        {"Host": "localhost.elsewhere.example", "Origin": "http://localhost.elsewhere.example"},
        {"Sec-Fetch-Site": "cross-site", "Sec-Fetch-Dest": "script"},
    ],
)
def test_foreign_pages_are_refused(gateway, headers):
    api = gateway()
    for method, path in [("POST", "/items"), ("POST", "/_local/token"), ("GET", "/")]:
        assert api.http.request(method, path, headers=headers).status_code == 403
    if "Host" not in headers:
        with pytest.raises(InvalidStatus, match="403"):
            api.socket(additional_headers=headers)
    assert api.events == []


def test_cors_for_the_listed_origins(gateway):
    api = gateway({"query": lambda _: {"statusCode": 429, "headers": {"Access-Control-Allow-Origin": "*"}}})
    listed = {"Origin": FRONTEND}
    preflight = api.http.options("/items", headers=listed | {"Access-Control-Request-Method": "POST"})
    assert (preflight.status_code, preflight.headers["access-control-allow-origin"]) == (204, FRONTEND)
    assert "idempotency-key" in preflight.headers["access-control-allow-headers"]
    assert api.events == []
    answer = api.http.get("/items/1", headers=listed)
    assert answer.headers["access-control-allow-origin"] == FRONTEND
    assert "retry-after" in answer.headers["access-control-expose-headers"]

    own = api.http.get("/items/1", headers={"Origin": f"http://127.0.0.1:{api.port}"})
    assert (own.status_code, own.headers.get("access-control-allow-origin")) == (429, None)
    assert api.http.post("/_local/token", json={"user": "ann"}, headers=listed).status_code == 403


def test_a_sockets_events_and_the_management_api(gateway):
    during_connect = []

    def on_connect(event):
        with pytest.raises(api.sockets.exceptions.GoneException):
            api.sockets.post_to_connection(ConnectionId=event["requestContext"]["connectionId"], Data="early")
        during_connect.append("gone")
        return {"statusCode": 200}

    api = gateway({"connect": on_connect, "message": lambda _: {"statusCode": 200, "body": "not for the client"}})
    with api.socket("/ws/a%2Fb?token=t&_path=/v1/socket") as client:
        [opened] = api.seen("connect")
        APIGatewayWebSocketConnectEventModel.model_validate(opened)
        assert opened["queryStringParameters"] == {"token": "t", "_path": "/ws/a%2Fb"}
        assert opened["multiValueQueryStringParameters"]["_path"] == ["/ws/a%2Fb"]
        assert during_connect == ["gone"]

        client.send("你好")
        [message] = eventually(lambda: api.seen("message"))
        assert APIGatewayWebSocketMessageEventModel.model_validate(message).body == "你好"
        api.sockets.post_to_connection(ConnectionId=api.connection(), Data="x" * 128 * KB)
        assert client.recv(60) == "x" * 128 * KB
        with pytest.raises(api.sockets.exceptions.PayloadTooLargeException):
            api.sockets.post_to_connection(ConnectionId=api.connection(), Data="x" * (128 * KB + 1))

        api.sockets.post_to_connection(ConnectionId=api.connection(), Data="last words")
        api.sockets.delete_connection(ConnectionId=api.connection())
        assert client.recv(60) == "last words"
        assert close_code(client) == 1000
    [closed] = eventually(lambda: api.seen("disconnect"))
    assert (
        APIGatewayWebSocketDisconnectEventModel.model_validate(closed).request_context.connection_id == api.connection()
    )
    with pytest.raises(api.sockets.exceptions.GoneException):
        api.sockets.post_to_connection(ConnectionId=api.connection(), Data="late")
    with pytest.raises(api.sockets.exceptions.GoneException):
        api.sockets.delete_connection(ConnectionId=api.connection())


def test_connect_decides_the_handshake(gateway):
    api = gateway(
        {"connect": lambda event: {"statusCode": int(event["queryStringParameters"]["status"]), "body": "no"}}
    )
    with pytest.raises(InvalidStatus) as refused:
        api.socket("/v1/socket?status=401")
    assert (refused.value.response.status_code, refused.value.response.body) == (401, b"no")
    with pytest.raises(InvalidStatus, match="502"):
        api.socket()
    assert api.seen("disconnect") == []


def test_a_failed_or_slow_message_is_answered_by_the_gateway(gateway):
    done = threading.Event()
    api = gateway({"message": lambda event: {"slow": lambda: done.wait(60)}[event["body"]]()}, socket_timeout=1)
    with api.socket() as client:
        client.send("slow")
        client.send("fails")
        answers = {json.loads(client.recv(60))["message"] for _ in range(2)}
    done.set()
    assert answers == {"Internal server error", "Endpoint request timed out"}


@pytest.mark.parametrize(
    ("largest", "too_large", "code"),
    [
        ("x" * 32 * KB, "x" * (32 * KB + 1), 1009),
        ("中" * 10_922, "中" * 10_923, 1009),
        (["x" * 32 * KB] * 3 + ["x" * (32 * KB - 1)], ["x" * 32 * KB] * 4 + ["x"], 1009),
        ("", b"binary", 1003),
    ],
    ids=["frame", "bytes not characters", "message", "binary"],
)
def test_size_limits_close_the_socket(gateway, largest, too_large, code):
    api = gateway()
    with api.socket() as client:
        client.send(largest)
        client.ping()
        eventually(lambda: api.seen("message"))
        with contextlib.suppress(ConnectionClosed):
            client.send(too_large)
        assert close_code(client) == code
    eventually(lambda: api.seen("disconnect"))
    assert [event["body"] for event in api.seen("message")] == ["".join(largest)]


def test_idle_and_total_time_close_the_socket(gateway):
    with gateway(socket_idle=1).socket() as silent:
        assert close_code(silent) == 1001

    began = time.monotonic()
    with gateway(socket_idle=2, socket_lifetime=3).socket(ping_interval=0.05) as busy:
        assert close_code(busy) == 1001
    assert time.monotonic() - began >= 3


def test_a_client_that_does_not_read_gets_posts_refused(gateway):
    api = gateway()
    with socket.create_connection(("127.0.0.1", api.port)) as client:
        headers = f"Host: localhost\r\nUpgrade: websocket\r\nConnection: Upgrade\r\nSec-WebSocket-Key: {'A' * 22}=="
        client.sendall(f"GET /v1/socket HTTP/1.1\r\n{headers}\r\nSec-WebSocket-Version: 13\r\n\r\n".encode())
        assert b" 101 " in client.recv(100)

        def flood():
            for _ in range(400):
                api.sockets.post_to_connection(ConnectionId=api.connection(), Data="x" * 128 * KB)

        with pytest.raises(api.sockets.exceptions.LimitExceededException):
            flood()
    assert eventually(lambda: api.seen("disconnect"))[0]["requestContext"]["disconnectStatusCode"] == 1006


def test_post_latency_delays_each_post(gateway):
    api = gateway(post_latency=0.2)
    with api.socket() as client, ThreadPoolExecutor() as threads:
        began = time.monotonic()
        threads.submit(api.sockets.post_to_connection, ConnectionId=api.connection(), Data="slow")
        assert client.recv(60) == "slow"
        assert time.monotonic() - began >= 0.2
