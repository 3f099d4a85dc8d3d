"""Plays one reply on one connection: its pace, its hold and its faults."""

import json
import selectors
import socket
import time
from collections.abc import Iterator
from http.client import responses

from runwire.testing.answers import answer_to
from runwire.testing.formats import FORMATS, Event
from runwire.testing.replies import Reply
from runwire.testing.requests import ModelRequest

# How soon a hold sees its release. A hang-up is seen at once.
_HOLD_POLL_SECONDS = 0.01


class Exchange:
    def __init__(self, connection: socket.socket, request: ModelRequest) -> None:
        self._connection = connection
        self._request = request
        self._format = FORMATS[request.provider]
        self._selector = selectors.DefaultSelector()
        self._selector.register(connection, selectors.EVENT_READ)

    def play(self, reply: Reply, message: str = "A scripted failure.") -> bool:
        """Returns whether the connection can serve another request. `message` is for a status other than 200."""
        try:
            self._wait_until(self._request.started_at + reply.delay)
            if reply.status != 200:
                self._hold_if_due(reply)
                self._fail(reply.status, message, reply.retry_after)
                reusable = True
            else:
                reusable = self._stream(reply) if self._request.stream else self._whole(reply)
        except OSError:
            self._request.closed_at = time.monotonic()
            return False
        finally:
            self._request.held = False
            self._selector.close()
        self._request.finished_at = time.monotonic()
        return reusable

    def _stream(self, reply: Reply) -> bool:
        self._head(200, {"Content-Type": "text/event-stream", "Transfer-Encoding": "chunked"})
        for event in self._paced(reply):
            self._chunk(event.encode())
        if self._request.deltas_sent == reply.drop_after:
            return False
        if self._request.deltas_sent == reply.error_after:
            self._chunk(self._format.overload().encode())
        self._chunk(b"")
        return True

    def _whole(self, reply: Reply) -> bool:
        """Takes as long as the stream would, and fails in the nearest way that a whole response can."""
        for _ in self._paced(reply):
            pass
        if self._request.deltas_sent in (reply.cut_after, reply.drop_after):
            return False
        if self._request.deltas_sent == reply.error_after:
            self._fail(529 if self._request.provider == "anthropic" else 500, "Overloaded", None)
        else:
            self._json(200, self._format.whole(answer_to(self._request, reply)), {})
        return True

    def _paced(self, reply: Reply) -> Iterator[Event]:
        """The answer's events, each when it is due, up to the first fault."""
        request = self._request
        due = time.monotonic()
        for index, event in enumerate(self._format.stream(answer_to(request, reply), request)):
            if index:  # the opening event always goes out
                if self._hold_if_due(reply):
                    due = time.monotonic()
                if request.deltas_sent in (reply.cut_after, reply.drop_after, reply.error_after):
                    return
            if event.is_delta:
                self._wait_until(due)
                due += reply.interval
                request.first_delta_at = request.first_delta_at or time.monotonic()
                request.deltas_sent += 1
            yield event

    def _hold_if_due(self, reply: Reply) -> bool:
        if self._request.deltas_sent != reply.hold_after:
            return False
        self._request.held = True
        reply.held.set()
        waited = not reply.released.is_set()
        while not reply.released.is_set():
            self._wait_until(time.monotonic() + _HOLD_POLL_SECONDS)
        self._request.held = False
        return waited

    def _wait_until(self, deadline: float) -> None:
        """A client that awaits its answer sends nothing, so a readable connection is one that has been closed."""
        if self._selector.select(max(0, deadline - time.monotonic())):
            raise ConnectionResetError

    def _fail(self, status: int, message: str, retry_after: float | None) -> None:
        headers = {} if retry_after is None else {"Retry-After": f"{retry_after:g}"}
        self._json(status, self._format.error(status, message), headers)

    def _json(self, status: int, body: object, headers: dict[str, str]) -> None:
        content = json.dumps(body).encode()
        self._head(status, headers | {"Content-Type": "application/json", "Content-Length": str(len(content))})
        self._connection.sendall(content)

    def _head(self, status: int, headers: dict[str, str]) -> None:
        lines = [f"HTTP/1.1 {status} {responses.get(status, 'Error')}", *(f"{k}: {v}" for k, v in headers.items())]
        self._connection.sendall("\r\n".join([*lines, "", ""]).encode())

    def _chunk(self, data: bytes) -> None:
        self._connection.sendall(b"%x\r\n%b\r\n" % (len(data), data))
