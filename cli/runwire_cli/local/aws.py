"""What the local AWS endpoints share: their guard, and the form of their errors."""

import hmac
import re
import socket

from aiohttp import web
from aiohttp.typedefs import Handler, Middleware

_ACCESS_KEY = re.compile(r"Credential=(\w+)/", re.ASCII)


def listen(port: int = 0) -> socket.socket:
    """A listening socket on loopback. Clients may connect at once, and are answered when a server takes it over."""
    return socket.create_server(("127.0.0.1", port), backlog=1024)


def url_of(listener: socket.socket) -> str:
    return f"http://127.0.0.1:{listener.getsockname()[1]}"


async def run_server(app: web.Application, listener: socket.socket, **options: int) -> web.AppRunner:
    runner = web.AppRunner(app, access_log=None, shutdown_timeout=0.2, **options)  # type: ignore[arg-type]
    await runner.setup()
    await web.SockSite(runner, listener, backlog=1024).start()
    return runner


def aws_error(status: int, code: str, message: str) -> web.Response:
    return web.json_response({"__type": code, "message": message}, status=status, headers={"x-amzn-ErrorType": code})


def require_key(access_key: str) -> Middleware:
    """Answer only requests signed with this stack's random access key, which no web page can know."""

    @web.middleware
    async def guard(request: web.Request, handler: Handler) -> web.StreamResponse:
        given = _ACCESS_KEY.search(request.headers.get("Authorization", ""))
        if "Origin" in request.headers or not given or not hmac.compare_digest(given[1], access_key):
            return aws_error(403, "UnrecognizedClientException", "Use the credentials in the data folder's stack.json.")
        return await handler(request)

    return guard
