"""The right to write a run. Clocks only decide when a lease may be taken; the epoch is what keeps an old holder out."""

import secrets
import threading
from collections.abc import Callable

from boto3.dynamodb.conditions import Attr

from runwire.backend import Backend
from runwire.runs.control import UNHELD, Control, RunRef
from runwire.store.writes import EXISTS, Condition, Refused, Update
from runwire.streaming.writer import LeaseLost


class NotClaimed(Exception):
    def __init__(self, control: Control | None) -> None:
        self.control = control


def claim(
    backend: Backend, ref: RunRef, request_id: str, generation: int | None = None, *, seize: Condition | None = None
) -> Control:
    """Take the lease, or raise NotClaimed.

    The state machine names its `generation`. Any other claim starts a new one, which retires a waiting execution.
    """
    now = backend.now()
    # Lambda may deliver one invoke twice under one request id.
    me = f"{request_id}/{secrets.token_hex(4)}"
    free = UNHELD | Attr("holder").eq(me)
    has_its_turn = Attr("head").eq(True) | Attr("cancel").exists()
    awake = Attr("sleep_until").not_exists() | Attr("sleep_until").lte(now)
    when = EXISTS & Attr("settled").not_exists() & free & has_its_turn & awake
    if generation is not None:
        when &= Attr("generation").eq(generation)
    changes = {"holder": me, "lease_until": now + backend.timing.lease, "sleep_until": None}
    counters = {"epoch": 1, "generation": int(generation is None)}
    try:
        return Control(backend.table.write(Update(ref.control, changes, add=counters, when=seize or when)))
    except Refused as refusal:
        item = refusal.found[ref.control]
        raise NotClaimed(Control(item) if item else None) from None


class Keeper:
    """Reads the control item every tick and renews the lease, on a thread that no blocking tool can starve."""

    def __init__(
        self,
        backend: Backend,
        control: Control,
        on_reading: Callable[[Control], None],
        on_error: Callable[[Exception], None],
    ) -> None:
        self.mine = Attr("epoch").eq(control.epoch) & Attr("holder").eq(control.holder)
        self._backend, self._claimed = backend, control
        self._on_reading, self._on_error = on_reading, on_error
        self._until = control.lease_until
        self._stopped = threading.Event()

    def start(self) -> None:
        threading.Thread(target=self._keep, daemon=True).start()

    def stop(self) -> None:
        self._stopped.set()

    def holds(self, control: Control | None) -> bool:
        return control is not None and (control.epoch, control.holder) == (self._claimed.epoch, self._claimed.holder)

    def _keep(self) -> None:
        while not self._stopped.wait(self._backend.timing.tick):
            try:
                self._tick()
            except Exception as error:
                # The table may be unreachable for a moment: carry on for as long as the lease does.
                if isinstance(error, LeaseLost) or self._backend.now() >= self._until:
                    self._on_error(error)
                    return

    def _tick(self) -> None:
        backend, ref, term = self._backend, self._claimed.ref, self._backend.timing.lease
        if self._until - backend.now() > term * 2 / 3:
            item = backend.table.get(ref.control)
        else:
            item = backend.table.try_write(Update(ref.control, {"lease_until": backend.now() + term}, when=self.mine))
        control = Control(item) if item else None
        if control is None or not self.holds(control):
            raise LeaseLost
        self._until = control.lease_until
        self._on_reading(control)
