"""Lines of JSON over a socket pair, between the stack and its children.

When either side dies, the other reads the end of the stream. That is how no child outlives the stack.
"""

import asyncio
import json
import socket
import sys
import threading
from typing import Any, Self

from runwire.errors import ConfigError

Message = dict[str, Any]
_LONGEST_LINE = 256 * 1024 * 1024


class Closed(Exception):
    """The other process has ended."""


def _line(message: Message) -> bytes:
    return json.dumps(message).encode() + b"\n"


def _parsed(line: bytes) -> Message:
    if not line.endswith(b"\n"):
        raise Closed
    message: Message = json.loads(line)
    return message


class Channel:
    """The stack's end."""

    def __init__(self, reader: asyncio.StreamReader, writer: asyncio.StreamWriter) -> None:
        self._reader, self._writer = reader, writer

    @classmethod
    async def over(cls, end: socket.socket) -> Self:
        return cls(*await asyncio.open_unix_connection(sock=end, limit=_LONGEST_LINE))

    @property
    def closed(self) -> bool:
        return self._reader.at_eof() or self._writer.is_closing()

    def send(self, message: Message) -> None:
        self._writer.write(_line(message))

    async def receive(self) -> Message:
        try:
            return _parsed(await self._reader.readline())
        except ConnectionError:
            raise Closed from None

    async def answer(self, what: str) -> Message:
        """The reply of a child that was asked to do `what` at start-up. Its failure is the operator's to mend."""
        try:
            reply = await self.receive()
        except Closed:
            raise ConfigError(f"The process that {what} ended unexpectedly.") from None
        if "mistake" in reply:
            raise ConfigError(reply["mistake"])
        return reply

    def finish(self) -> None:
        """Tell the child to end, but keep listening."""
        if not self.closed:
            self._writer.write_eof()

    def close(self) -> None:
        self._writer.transport.abort()


class Parent:
    """A child's end. Any thread may send."""

    def __init__(self, descriptor: int) -> None:
        self.socket = socket.socket(fileno=descriptor)
        self.socket.set_inheritable(False)
        self._lines = self.socket.makefile("rb")
        self._sending = threading.Lock()

    @classmethod
    def inherited(cls) -> Self:
        """The channel of a process that `Child.start` started."""
        for stream in (sys.stdout, sys.stderr):
            # Many processes share one pipe. With one write for each line, their lines do not mix.
            stream.reconfigure(line_buffering=True, write_through=False)  # type: ignore[union-attr]
        return cls(int(sys.argv[1]))

    def send(self, message: Message) -> None:
        try:
            with self._sending:
                self.socket.sendall(_line(message))
        except ConnectionError:
            raise Closed from None

    def receive(self) -> Message:
        try:
            return _parsed(self._lines.readline())
        except ConnectionError:
            raise Closed from None

    def close(self) -> None:
        self._lines.close()
        self.socket.close()
