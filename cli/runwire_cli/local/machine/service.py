"""Step Functions as its callers see it. The interpreter is slow to import, so the first execution starts it."""

import asyncio
import itertools
import os
from collections.abc import Callable
from contextlib import suppress

from runwire_cli.local import names
from runwire_cli.local.channel import Closed, Message
from runwire_cli.local.child import Child, Log, Tasks
from runwire_cli.local.compute.host import LambdaHost


class StateMachine:
    def __init__(self, definition: str, lambdas: LambdaHost, log: Log, warn: Callable[[str], None]) -> None:
        self.executions = 0
        self.transitions = 0
        """Of the executions that have ended."""
        self._definition, self._lambdas, self._log, self._warn = definition, lambdas, log, warn
        self._tasks = Tasks()
        self._child: Child | None = None
        self._starting = asyncio.Lock()
        self._inputs: dict[str, str | None] = {}
        """The input of each execution, or None once it has ended."""
        self._wakes: dict[int, asyncio.Future[str | None]] = {}
        self._ids = itertools.count()
        self._has_invoked = False

    async def start(self, name: str, state: str) -> str | None:
        """Start an execution, or return AWS's error code. A repeat is harmless while it runs with the same input."""
        if name in self._inputs:
            return None if self._inputs[name] == state else "ExecutionAlreadyExists"
        self._inputs[name] = state
        self.executions += 1
        (await self._interpreter()).channel.send({"kind": "start", "name": name, "input": state})
        return None

    async def wake(self, token: str, output: str) -> str | None:
        """Return a task token, or return AWS's error code. No execution or token outlasts the stack."""
        if self._child is None or not self._has_invoked:
            return "InvalidToken"
        number = next(self._ids)
        self._wakes[number] = asyncio.get_running_loop().create_future()
        self._child.channel.send({"kind": "wake", "id": number, "token": token, "output": output})
        return await asyncio.shield(self._wakes[number])

    async def stop(self) -> None:
        await self._tasks.cancel()
        if self._child:
            await self._child.stop()

    async def _interpreter(self) -> Child:
        async with self._starting:
            if self._child is None:
                self._child = await Child.start("runwire_cli.local.machine.interpreter", os.environ, self._log)
                self._child.channel.send({"definition": self._definition})
                self._tasks.start(self._listen(self._child))
            return self._child

    async def _listen(self, child: Child) -> None:
        with suppress(Closed):
            while True:
                self._handle(child, await child.channel.receive())
        self._warn("The Step Functions interpreter ended. Decisions and the sweep take its runs on.")
        self._child, self._has_invoked = None, False
        self._inputs = dict.fromkeys(self._inputs)
        while self._wakes:
            self._wakes.popitem()[1].set_result("InvalidToken")
        await child.stop()

    def _handle(self, child: Child, message: Message) -> None:
        match message["kind"]:
            case "invoke":
                self._has_invoked = True
                self._tasks.start(self._invoke(child, message))
            case "woken":
                self._wakes.pop(message["id"]).set_result(message["error"])
            case "ended":
                self._inputs[message["name"]] = None
                self.transitions += message["transitions"]
                if message["failure"]:
                    self._warn(f"The execution {message['name']} failed. {message['failure']}")

    async def _invoke(self, child: Child, request: Message) -> None:
        outcome = await self._lambdas.invoke(names.catalog_name(request["function"]), request["event"])
        failed = outcome.error_type is not None
        child.channel.send({"kind": "invoked", "id": request["id"], "payload": outcome.payload, "failed": failed})
