"""The stack's handle on the process that imports everything once, and forks a copy of itself for each job."""

import socket
from collections.abc import Mapping
from contextlib import suppress
from typing import Any, Self

from runwire_cli.local.channel import Channel
from runwire_cli.local.child import Child, Log

LOOPBACK = "127.0.0.1,localhost"


class Zygote:
    def __init__(self, child: Child, forks: socket.socket) -> None:
        self._child = child
        self._forks = forks

    @classmethod
    async def start(cls, variables: Mapping[str, str], log: Log) -> Self:
        bypass = ",".join(filter(None, [variables.get("no_proxy") or variables.get("NO_PROXY"), LOOPBACK]))
        # On macOS a forked process is aborted if it is the first to use an Objective-C class, or asks the system for
        # its proxies. Python does not ask once any proxy variable is set.
        fork_safe = {"OBJC_DISABLE_INITIALIZE_FORK_SAFETY": "YES", "no_proxy": bypass, "NO_PROXY": bypass}
        ours, theirs = socket.socketpair()
        with theirs:
            child = await Child.start("runwire_cli.local.compute.forking", {**variables, **fork_safe}, log, [theirs])
        return cls(child, ours)

    def prepare(self, job: str, **arguments: Any) -> Channel:
        """Run one job in the zygote itself. Forks wait until it has ended."""
        self._child.channel.send({"job": job, "arguments": arguments, "variables": {}})
        return self._child.channel

    async def fork(self, job: str, variables: Mapping[str, str], **arguments: Any) -> Channel:
        """Run `job(parent, **arguments)` in a new process. If none can be made, the channel is closed."""
        ours, theirs = socket.socketpair()
        with theirs, suppress(ConnectionError):
            socket.send_fds(self._forks, [b"!"], [theirs.fileno()])
            channel = await Channel.over(ours)
            channel.send({"job": job, "arguments": arguments, "variables": dict(variables)})
            return channel
        return await Channel.over(ours)

    async def ended(self) -> None:
        await self._child.ended()

    async def stop(self) -> None:
        await self._child.stop()
        self._forks.close()
