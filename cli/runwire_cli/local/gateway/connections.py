"""One open WebSocket, under API Gateway's limits."""

import asyncio
import itertools
import sys
from collections.abc import AsyncIterator
from contextlib import suppress

from aiohttp import WSCloseCode, WSMsgType, web

from runwire_cli.local.gateway.frames import FrameWatch
from runwire_cli.local.options import Limits

_CLOSE_SECONDS = 2


class Connection:
    def __init__(self, transport: asyncio.Transport, limits: Limits) -> None:
        # A post never waits for the client: once too much is unsent, further ones are refused.
        self.response = web.WebSocketResponse(
            compress=False, max_msg_size=limits.message_bytes + 1, writer_limit=sys.maxsize, timeout=_CLOSE_SECONDS
        )
        self._transport, self._limits = transport, limits
        self._frames = FrameWatch(transport, limits.frame_bytes)
        self._clock = asyncio.get_running_loop().time
        self._opened = self._last_sent = self._clock()
        self._closing: asyncio.Future[tuple[int, str]] = asyncio.get_running_loop().create_future()

    @property
    def unsent_bytes(self) -> int:
        return self._transport.get_write_buffer_size()

    @property
    def ending(self) -> tuple[int, str]:
        """The close code and reason."""
        return self._closing.result()

    async def send(self, data: bytes) -> bool:
        if self._closing.done():
            return False
        self._last_sent = self._clock()
        try:
            await self.response.send_frame(data, WSMsgType.TEXT if _is_text(data) else WSMsgType.BINARY)
        except ConnectionError:
            return False
        return True

    def close(self, code: int, reason: str) -> None:
        if not self._closing.done():
            self._closing.set_result((code, reason))

    async def messages(self) -> AsyncIterator[str]:
        """The client's messages, until either side closes or a limit is passed."""
        keeper = asyncio.create_task(self._close_in_time())
        try:
            for number in itertools.count():
                message = await self.response.receive()
                if message.type is WSMsgType.BINARY:
                    self.close(WSCloseCode.UNSUPPORTED_DATA, "Binary is not supported")
                elif message.type is not WSMsgType.TEXT:
                    self.close(self.response.close_code or WSCloseCode.ABNORMAL_CLOSURE, message.extra or "")
                elif number == self._frames.first_too_large:
                    self.close(
                        WSCloseCode.MESSAGE_TOO_BIG,
                        f"Max frame length of {self._limits.frame_bytes} has been exceeded.",
                    )
                if self._closing.done():
                    return
                yield message.data
        finally:
            self.close(WSCloseCode.ABNORMAL_CLOSURE, "")
            await keeper

    async def _close_in_time(self) -> None:
        while not self._closing.done():
            idle_at = max(self._frames.last_heard, self._last_sent) + self._limits.socket_idle
            left = min(idle_at, self._opened + self._limits.socket_lifetime) - self._clock()
            if left > 0:
                await asyncio.wait([self._closing], timeout=left)
            else:
                self.close(WSCloseCode.GOING_AWAY, "Going away")
        code, reason = self.ending
        with suppress(TimeoutError):
            async with asyncio.timeout(_CLOSE_SECONDS):
                await self.response.close(code=code, message=reason.encode())
                return
        self._transport.abort()


def _is_text(data: bytes) -> bool:
    try:
        data.decode()
    except UnicodeDecodeError:
        return False
    return True
