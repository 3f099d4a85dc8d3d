"""Knows what a run's code is doing, and so when it can be stopped.

A call that cannot go on (an open pause, no time left, a cancel) does not raise through the agent's code, where a
`gather` or an `except` could come between. It parks. Once everything is parked, the code is cancelled as a whole.
"""

import asyncio
import contextlib
from collections.abc import Awaitable, Callable, Iterator
from contextvars import ContextVar
from dataclasses import dataclass
from typing import Any, NoReturn, TypeVar

T = TypeVar("T")

# Code between two calls is invisible to us, and gets this long to reach the next one.
_SETTLE = 0.02
# On a replay, it gets this long to come back to what the journal holds.
_PATIENCE = 5


@dataclass(eq=False)
class _Scope:
    parked: int = 0


_enclosing: ContextVar[tuple[_Scope, ...]] = ContextVar("enclosing", default=())


class Scheduler:
    def __init__(self) -> None:
        self.closed = False
        self._scopes: set[_Scope] = set()
        self._tasks: set[asyncio.Future[Any]] = set()
        self._parked: set[asyncio.Future[None]] = set()
        self._changed = asyncio.Event()

    def notify(self) -> None:
        self._changed.set()

    @contextlib.contextmanager
    def busy(self) -> Iterator[None]:
        """The run is not idle while this block runs, unless something within it is parked."""
        scope = _Scope()
        self._scopes.add(scope)
        token = _enclosing.set((*_enclosing.get(), scope))
        self.notify()
        try:
            yield
        finally:
            _enclosing.reset(token)
            self._scopes.discard(scope)
            self.notify()

    async def protect(self, work: Awaitable[T]) -> T:
        """Run `work` to its end, even if whoever awaits it is cancelled."""
        task = asyncio.ensure_future(work)
        self._tasks.add(task)
        task.add_done_callback(self._tasks.discard)
        task.add_done_callback(lambda _: self.notify())
        self.notify()
        return await asyncio.shield(task)

    async def park(self, seconds: float | None = None) -> None:
        """Wait for `unpark`, or for `seconds`."""
        if self.closed:
            raise asyncio.CancelledError
        waiter: asyncio.Future[None] = asyncio.get_running_loop().create_future()
        self._parked.add(waiter)
        self._count(+1)
        try:
            await asyncio.wait([waiter], timeout=seconds)
        finally:
            self._parked.discard(waiter)
            self._count(-1)

    async def park_for_good(self) -> NoReturn:
        while True:
            await self.park()

    def unpark(self) -> None:
        for waiter in self._parked:
            waiter.set_result(None)
        self._parked.clear()
        self.notify()

    async def watch(self, code: asyncio.Task[Any], stopping: Callable[[], bool], replaying: Callable[[], bool]) -> None:
        """Return once `code` has ended, or cannot go on. Then cancel what is left of it."""
        code.add_done_callback(lambda _: self.notify())
        while not code.done() and not (stopping() and not self._tasks and not replaying()):
            self._changed.clear()
            patience: float | None = None
            if not self._tasks and self._parked and all(scope.parked for scope in self._scopes):
                patience = _PATIENCE if replaying() and not stopping() else _SETTLE
            elif not self._tasks and stopping():
                patience = _PATIENCE
            with contextlib.suppress(TimeoutError):
                await asyncio.wait_for(self._changed.wait(), patience)
            if not self._changed.is_set():
                break
        self.closed = True
        code.cancel()
        self.unpark()
        await asyncio.wait([code], timeout=_PATIENCE)

    async def drain(self) -> None:
        while self._tasks:
            await asyncio.wait(self._tasks)

    def _count(self, change: int) -> None:
        for scope in _enclosing.get():
            scope.parked += change
        self.notify()
