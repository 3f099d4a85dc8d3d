"""The events that API Gateway gives a function, and what it makes of the function's answer."""

import base64
import json
import secrets
import time
from collections.abc import Iterable, Mapping
from typing import Any

from aiohttp import web

from runwire_cli.local import names
from runwire_functions.catalog import SOCKET_PATH_PARAMETER

Event = dict[str, Any]
_API_ID = "local"
_TEXT_TYPES = ("text/", "application/json", "application/xml", "application/javascript")
# The gateway sets these itself, and its CORS configuration replaces a function's own.
_NOT_FORWARDED = ("content-length", "transfer-encoding", "connection", "access-control-")


def new_id() -> str:
    """An id in API Gateway's form. Its `=` must survive every URL that it is put in."""
    return base64.urlsafe_b64encode(secrets.token_bytes(11)).decode()


def http_event(
    request: web.Request, route_key: str, parameters: dict[str, str], body: bytes, added: Mapping[str, str]
) -> Event:
    """Payload format 2.0."""
    given = _grouped((name.lower(), value) for name, value in (*request.headers.items(), *added.items()))
    cookies = [cookie.strip() for header in given.pop("cookie", []) for cookie in header.split(";")]
    path, _, query = request.raw_path.partition("?")
    now = time.time()
    event: Event = {
        "version": "2.0",
        "routeKey": route_key,
        "rawPath": path,
        "rawQueryString": query,
        "headers": {name: ",".join(values) for name, values in given.items()} | _forwarded(request),
        "requestContext": {
            "accountId": names.ACCOUNT,
            "apiId": _API_ID,
            "domainName": request.host,
            "domainPrefix": _API_ID,
            "http": {"method": request.method, "path": request.path, "protocol": "HTTP/1.1", **_client(request)},
            "requestId": new_id(),
            "routeKey": route_key,
            "stage": "$default",
            "time": _clock(now),
            "timeEpoch": int(now * 1000),
        },
        "isBase64Encoded": False,
    }
    optional = {
        "cookies": cookies,
        "pathParameters": parameters,
        "queryStringParameters": {name: ",".join(values) for name, values in _grouped(request.query.items()).items()},
    }
    return event | {name: value for name, value in optional.items() if value} | _body(request, body)


def http_response(payload: str) -> web.Response:
    """Raises ValueError for an answer that API Gateway would call malformed."""
    answer = json.loads(payload)
    if not isinstance(answer, dict) or "statusCode" not in answer:
        return web.json_response(text=payload)
    body, status = answer.get("body") or "", answer["statusCode"]
    if not isinstance(body, str) or not isinstance(status, int) or not 200 <= status <= 599:
        raise ValueError("the body must be a string, and statusCode a status")
    headers = [(name, str(value)) for name, value in (answer.get("headers") or {}).items()]
    headers = [(name, value) for name, value in headers if not name.lower().startswith(_NOT_FORWARDED)]
    headers += [("Set-Cookie", cookie) for cookie in answer.get("cookies") or ()]
    if any(char in name + value for name, value in headers for char in "\r\n\0"):
        raise ValueError("a header holds a line break")
    content = base64.b64decode(body) if answer.get("isBase64Encoded") else body.encode(errors="replace")
    return web.Response(status=status, headers=headers, body=content)


class SocketEvents:
    """The events of one connection. As on AWS, only the first has the query, and messages have no headers."""

    def __init__(self, request: web.Request) -> None:
        self.connection_id = new_id()
        self._request = request
        self._connected_at = int(time.time() * 1000)

    def connect(self, added: Mapping[str, str]) -> Event:
        headers = _grouped((*self._request.headers.items(), *added.items()))
        query = _grouped(self._request.query.items()) | {SOCKET_PATH_PARAMETER: [self._request.rel_url.raw_path]}
        return self._event("$connect", "CONNECT") | {
            "headers": {name: values[-1] for name, values in headers.items()},
            "multiValueHeaders": headers,
            "queryStringParameters": {name: values[-1] for name, values in query.items()},
            "multiValueQueryStringParameters": query,
        }

    def message(self, text: str) -> Event:
        return self._event("$default", "MESSAGE", messageId=new_id()) | {"body": text}

    def disconnect(self, code: int, reason: str) -> Event:
        return self._event("$disconnect", "DISCONNECT", disconnectStatusCode=code, disconnectReason=reason) | {
            "headers": {"Host": self._request.host},
            "multiValueHeaders": {"Host": [self._request.host]},
        }

    def _event(self, route_key: str, event_type: str, **more: object) -> Event:
        now, request_id = time.time(), new_id()
        context = {
            "routeKey": route_key,
            "eventType": event_type,
            "connectionId": self.connection_id,
            "connectedAt": self._connected_at,
            "requestId": request_id,
            "extendedRequestId": request_id,
            "requestTime": _clock(now),
            "requestTimeEpoch": int(now * 1000),
            "messageDirection": "IN",
            "stage": "local",
            "identity": _client(self._request),
            "domainName": self._request.host,
            "apiId": _API_ID,
        }
        return {"requestContext": context | more, "isBase64Encoded": False}


def _body(request: web.Request, body: bytes) -> Event:
    if not body:
        return {}
    if request.content_type.startswith(_TEXT_TYPES):
        return {"body": body.decode(errors="replace")}
    return {"body": base64.b64encode(body).decode(), "isBase64Encoded": True}


def _grouped(pairs: Iterable[tuple[str, str]]) -> dict[str, list[str]]:
    groups: dict[str, list[str]] = {}
    for name, value in pairs:
        groups.setdefault(str(name), []).append(value)
    return groups


def _client(request: web.Request) -> dict[str, str]:
    return {"sourceIp": "127.0.0.1", "userAgent": request.headers.get("User-Agent", "")}


def _forwarded(request: web.Request) -> dict[str, str]:
    return {"x-forwarded-for": "127.0.0.1", "x-forwarded-proto": request.scheme}


def _clock(now: float) -> str:
    return time.strftime("%d/%b/%Y:%H:%M:%S +0000", time.gmtime(now))
