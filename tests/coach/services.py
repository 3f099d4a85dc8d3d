"""A caller, and a proxy that records and spoils calls on their way to the example services."""

import json
import re
import threading
from contextlib import contextmanager
from dataclasses import dataclass, field
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import httpx2

JWT_SECRET = "a-secret-for-the-coach-tests-only-0123456789"


@dataclass
class FakeCaller:
    user_id: str
    token: str = ""
    secrets: dict = field(default_factory=dict)

    def secret(self, name):
        return self.secrets[name]

    def bearer_token(self):
        return self.token


@dataclass
class Call:
    operation: str
    path: str
    headers: dict
    body: bytes

    @property
    def json(self):
        return json.loads(self.body)


@dataclass
class Fault:
    """Status 0 drops the connection. With `lands`, the service gets the call first."""

    status: int = 200
    lands: bool = False
    until: threading.Event | None = None
    headers: dict = field(default_factory=dict)
    body: bytes = b'{"data": null, "errors": [{"message": "out of order"}]}'


class Proxy(ThreadingHTTPServer):
    def __init__(self, upstream):
        super().__init__(("127.0.0.1", 0), Forward)
        self.upstream = httpx2.Client(base_url=upstream, timeout=120)
        self.url = f"http://127.0.0.1:{self.server_port}"
        self.calls = []
        self.faults = {}

    def spoil(self, user, operation, *faults):
        """One for each next call; `None` lets a call through."""
        self.faults[user, operation] = list(faults)

    def seen(self, user, operation=""):
        return [
            it for it in self.calls if it.headers.get("x-internal-id") == user and it.operation.startswith(operation)
        ]


class Forward(BaseHTTPRequestHandler):
    def do_POST(self):
        body = self.rfile.read(int(self.headers["content-length"]))
        headers = {name.lower(): value for name, value in self.headers.items()}
        call = Call(re.search(r"\{\s*(\w+)", json.loads(body)["query"])[1], self.path, headers, body)
        self.server.calls.append(call)
        faults = self.server.faults.get((headers.get("x-internal-id"), call.operation))
        fault = faults.pop(0) if faults else None
        if fault and fault.until:
            fault.until.wait(60)
        if fault is None or fault.lands:
            response = self.server.upstream.post(self.path, content=body, headers=headers)
        fault = fault or Fault(response.status_code, body=response.content)
        if fault.status:
            self.send_response(fault.status)
            for name, value in {**fault.headers, "content-length": len(fault.body)}.items():
                self.send_header(name, value)
            self.end_headers()
            self.wfile.write(fault.body)

    def log_message(self, *_):
        pass


@contextmanager
def proxy_to(url):
    with Proxy(url.rsplit("/", 2)[0]) as proxy, proxy.upstream:
        threading.Thread(target=proxy.serve_forever, args=(0.05,), daemon=True).start()
        yield proxy
        proxy.shutdown()
