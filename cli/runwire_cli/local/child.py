"""A Python module run as a child of the stack."""

import asyncio
import os
import signal
import socket
import sys
from collections.abc import Callable, Coroutine, Mapping, Sequence
from contextlib import suppress
from typing import Any, Self, TypeVar

from runwire_cli.local.channel import Channel

Log = Callable[[str], None]
T = TypeVar("T")


class Child:
    def __init__(self, process: asyncio.subprocess.Process, channel: Channel) -> None:
        self._process = process
        self.channel = channel

    @classmethod
    async def start(
        cls, module: str, variables: Mapping[str, str], log: Log, shared: Sequence[socket.socket] = ()
    ) -> Self:
        """Start `module` with the descriptors of its channel and of `shared` as arguments. Its output goes to `log`."""
        ours, theirs = socket.socketpair()
        descriptors = [end.fileno() for end in (theirs, *shared)]
        output, into_output = os.pipe()
        with theirs:
            # -P keeps a project's own email.py or json.py from standing in for the standard library's. In a session
            # of its own the child does not get the terminal's Ctrl-C, so the stack can stop its parts in order.
            process = await asyncio.create_subprocess_exec(
                *(sys.executable, "-P", "-m", module, *map(str, descriptors)),
                env=variables,
                pass_fds=descriptors,
                stdin=asyncio.subprocess.DEVNULL,
                stdout=into_output,
                stderr=into_output,
                start_new_session=True,
            )
        os.close(into_output)
        await asyncio.get_running_loop().connect_read_pipe(lambda: _Lines(log), os.fdopen(output, "rb", 0))
        return cls(process, await Channel.over(ours))

    async def ended(self) -> None:
        await self._process.wait()

    async def stop(self, grace: float = 0) -> None:
        """End the child and all that it has started. With `grace`, it first gets that long to end by itself."""
        self.channel.close()
        with suppress(TimeoutError):
            await asyncio.wait_for(self._process.wait(), grace)
        # macOS refuses to signal a group that holds only zombies.
        with suppress(ProcessLookupError, PermissionError):
            os.killpg(self._process.pid, signal.SIGKILL)
        await self._process.wait()


class _Lines(asyncio.Protocol):
    def __init__(self, log: Log) -> None:
        self._log = log
        self._rest = b""

    def data_received(self, data: bytes) -> None:
        *lines, self._rest = (self._rest + data).split(b"\n")
        for line in lines:
            self._log(line.decode(errors="replace"))


class Tasks:
    """Background tasks, held so that they are not collected, and cancelled together."""

    def __init__(self) -> None:
        self._running: set[asyncio.Task[Any]] = set()

    def start(self, work: Coroutine[Any, Any, T]) -> asyncio.Task[T]:
        task = asyncio.create_task(work)
        self._running.add(task)
        task.add_done_callback(self._running.discard)
        return task

    async def cancel(self) -> None:
        while self._running:
            tasks = list(self._running)
            for task in tasks:
                task.cancel()
            await asyncio.gather(*tasks, return_exceptions=True)
            self._running.difference_update(tasks)
