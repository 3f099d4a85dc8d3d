"""A server that misbehaves on demand, as no real stack can be made to."""

import asyncio
import threading

import pytest
from aiohttp import web

from runwire.client import Client


class UnreliableServer:
    """`answers` are given to HTTP requests in turn. After them the events route serves `log`.

    Each socket is served by the next coroutine function of `sockets`; without one, the handshake is refused.
    """

    def __init__(self):
        self.answers, self.sockets, self.log = [], [], []
        self.requests, self.handshakes = [], []

    async def serve(self, request):
        if request.path == "/v1/socket":
            return await self._socket(request)
        self.requests.append((request, await request.read()))
        if self.answers:
            answer = self.answers.pop(0)
            if answer is None:
                request.transport.abort()
                return web.Response()
            return answer if isinstance(answer, web.Response) else web.json_response(answer)
        after = int(request.query["after"])
        status = "completed" if self.log and self.log[-1]["type"] == "run.completed" else "running"
        if not self.log[after:]:
            await asyncio.sleep(0.05)
        return web.json_response({"events": self.log[after:], "lastSeq": max(after, len(self.log)), "status": status})

    async def _socket(self, request):
        self.handshakes.append(request.headers.get("Authorization"))
        if not self.sockets:
            return web.Response(status=502)
        socket = web.WebSocketResponse()
        await socket.prepare(request)
        await self.sockets.pop(0)(socket)
        await socket.close()
        return socket


@pytest.fixture
def server():
    server, loop = UnreliableServer(), asyncio.new_event_loop()
    thread = threading.Thread(target=loop.run_forever)
    thread.start()

    async def start():
        runner = web.ServerRunner(web.Server(server.serve, access_log=None), shutdown_timeout=0.1)
        await runner.setup()
        await web.TCPSite(runner, "127.0.0.1", 0).start()
        return runner

    runner = asyncio.run_coroutine_threadsafe(start(), loop).result()
    server.url = f"http://127.0.0.1:{runner.addresses[0][1]}"
    yield server
    asyncio.run_coroutine_threadsafe(runner.cleanup(), loop).result()
    loop.call_soon_threadsafe(loop.stop)
    thread.join()
    loop.close()


@pytest.fixture
def client(server):
    with Client(server.url, "token") as client:
        yield client
