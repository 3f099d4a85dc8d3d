"""API Gateway limits a WebSocket frame as well as a message. aiohttp shows only messages, so this watches the bytes."""

import asyncio

_FINAL, _CONTROL, _MASKED = 0x80, 0x08, 0x80
_LONGER_LENGTH = {126: 2, 127: 8}


class FrameWatch(asyncio.Protocol):
    """Stands between a transport and its protocol, and reads each frame's header (RFC 6455, section 5.2)."""

    def __init__(self, transport: asyncio.Transport, limit: int) -> None:
        self.last_heard = asyncio.get_running_loop().time()
        self.first_too_large: int | None = None
        """The number, from 0, of the first message with a frame over the limit."""
        self._limit = limit
        self._messages = 0
        self._header = b""
        self._payload_left = 0
        inner = transport.get_protocol()
        assert isinstance(inner, asyncio.Protocol)
        self._inner = inner
        transport.set_protocol(self)

    def data_received(self, data: bytes) -> None:
        self.last_heard = asyncio.get_running_loop().time()
        position = 0
        while position < len(data):
            if self._payload_left:
                taken = min(self._payload_left, len(data) - position)
                self._payload_left -= taken
                position += taken
            else:
                self._header += data[position : position + 1]
                position += 1
                self._read_header()
        self._inner.data_received(data)

    def _read_header(self) -> None:
        header = self._header
        if len(header) < 2:
            return
        length = header[1] & 0x7F
        extra = _LONGER_LENGTH.get(length, 0)
        if len(header) < 2 + extra + (4 if header[1] & _MASKED else 0):
            return
        self._header = b""
        self._payload_left = int.from_bytes(header[2 : 2 + extra]) if extra else length
        if self._payload_left > self._limit and self.first_too_large is None:
            self.first_too_large = self._messages
        if header[0] & _FINAL and not header[0] & _CONTROL:
            self._messages += 1

    def eof_received(self) -> bool | None:
        return self._inner.eof_received()

    def connection_lost(self, exc: Exception | None) -> None:
        self._inner.connection_lost(exc)

    def pause_writing(self) -> None:
        self._inner.pause_writing()

    def resume_writing(self) -> None:
        self._inner.resume_writing()
