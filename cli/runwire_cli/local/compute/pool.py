"""The processes of one function: started on demand, frozen between invokes, and reused while they are warm."""

import asyncio
import json
import os
import signal
import time
from collections import deque
from collections.abc import Awaitable, Callable
from contextlib import suppress
from dataclasses import dataclass
from typing import Any, Self

from runwire.errors import ConfigError
from runwire_cli.local.channel import Channel, Closed
from runwire_cli.local.child import Tasks

# Starting a process takes a core, so more at once would be no sooner.
STARTS_AT_ONCE = 2
# A burst of short invokes is served as fast by a few warm processes as by many new ones, in far less memory. So a pool
# grows past this many only while none of its invokes has ended for a moment, as with streams and long polls.
FEW = min(os.cpu_count() or 1, 4)
MOMENT = 0.15
IDLE_SECONDS = 60


@dataclass(frozen=True)
class Outcome:
    payload: str
    """JSON: what the handler returned, or Lambda's account of its failure."""
    error_type: str | None = None

    @classmethod
    def failure(cls, error_type: str, message: str) -> Self:
        return cls(json.dumps({"errorType": error_type, "errorMessage": message}), error_type)


class _Process:
    def __init__(self, channel: Channel, pid: int) -> None:
        self.channel = channel
        self.pid = pid
        self.idle_since = time.monotonic()

    def signal(self, number: int) -> None:
        if not self.channel.closed:  # The id of a process that has ended may be another's by now.
            with suppress(ProcessLookupError):
                os.kill(self.pid, number)

    def kill(self) -> None:
        self.signal(signal.SIGKILL)
        self.channel.close()


class Pool:
    def __init__(self, fork: Callable[[], Awaitable[Channel]], *, timeout: float, size: int, tasks: Tasks) -> None:
        self._fork, self._timeout, self._size, self._tasks = fork, timeout, size, tasks
        self._idle: list[_Process] = []
        self._busy: set[_Process] = set()
        self._waiting: deque[asyncio.Future[_Process]] = deque()
        self._starting = 0
        self._last_ended = -MOMENT
        self._look_again: asyncio.TimerHandle | None = None

    @property
    def unused(self) -> bool:
        return not (self._busy or self._waiting or self._starting)

    async def invoke(self, request_id: str, event: Any) -> Outcome:
        try:
            process = await self._acquire()
        except ConfigError as error:
            return Outcome.failure("Runtime.InitError", str(error))
        reply = None
        try:
            process.signal(signal.SIGCONT)
            process.channel.send({"id": request_id, "event": event, "timeout": self._timeout})
            async with asyncio.timeout(self._timeout):
                reply = await process.channel.receive()
        except TimeoutError:
            return Outcome.failure("Sandbox.Timedout", f"Task timed out after {self._timeout:.2f} seconds")
        except Closed:
            return Outcome.failure("Runtime.ExitError", "The process ended before it answered")
        finally:
            self._busy.discard(process)
            if reply is None:
                process.kill()
                self._grow()
            else:
                self._last_ended = time.monotonic()
                self._release(process)
        return Outcome(reply["payload"]) if "payload" in reply else Outcome(json.dumps(reply), reply["errorType"])

    async def warm(self) -> None:
        """Have a process ready for the next invoke."""
        if not self._idle and not self._starting and len(self._busy) < self._size:
            self._starting += 1
            await self._start()

    def kill_busy(self) -> int:
        for process in self._busy:
            process.signal(signal.SIGKILL)
        return len(self._busy)

    def shrink(self, keep: int = 1, idle_for: float = IDLE_SECONDS) -> None:
        while len(self._idle) > keep and time.monotonic() - self._idle[0].idle_since >= idle_for:
            self._idle.pop(0).kill()

    async def _acquire(self) -> _Process:
        while self._idle:
            process = self._idle.pop()  # The one used last, so that the others grow old and go.
            if not process.channel.closed:
                self._busy.add(process)
                return process
            process.kill()
        turn: asyncio.Future[_Process] = asyncio.get_running_loop().create_future()
        self._waiting.append(turn)
        self._grow()
        return await turn

    def _release(self, process: _Process) -> None:
        if turn := self._next_turn():
            self._busy.add(process)
            turn.set_result(process)
        else:
            process.signal(signal.SIGSTOP)
            process.idle_since = time.monotonic()
            self._idle.append(process)

    def _next_turn(self) -> asyncio.Future[_Process] | None:
        while self._waiting:
            if not (turn := self._waiting.popleft()).cancelled():
                return turn
        return None

    def _grow(self) -> None:
        while self._starting < min(len(self._waiting), STARTS_AT_ONCE, self._size - len(self._busy)):
            patience = self._last_ended + MOMENT - time.monotonic()
            if patience > 0 and len(self._busy) + self._starting >= FEW:
                if self._look_again:
                    self._look_again.cancel()
                self._look_again = asyncio.get_running_loop().call_later(patience, self._grow)
                return
            self._starting += 1
            self._tasks.start(self._start())

    async def _start(self) -> None:
        channel = await self._fork()
        try:
            self._release(_Process(channel, (await channel.answer("runs the function"))["pid"]))
        except ConfigError as error:
            channel.close()
            if turn := self._next_turn():
                turn.set_exception(error)
        finally:
            self._starting -= 1
        self._grow()
