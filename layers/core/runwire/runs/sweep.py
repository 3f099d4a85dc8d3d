"""Finds runs that should be moving and are not, and chores that have come due."""

from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor

from runwire.backend import Backend
from runwire.runs import dispatch, lease
from runwire.runs.control import Control, RunRef
from runwire.runs.ending import end_run
from runwire.runs.holder import Holder, retire_execution
from runwire.sessions.erasure import erase_session, erase_trace
from runwire.sessions.messages import Outcome
from runwire.sessions.state import SessionState
from runwire.store import keys
from runwire.store.writes import EXISTS, Item, Update, key_of
from runwire.telemetry import log_error

_STALLED = {"code": "stalled", "message": f"The run was restarted {dispatch.MAX_RESTARTS} times without progress."}


def sweep(backend: Backend, request_id: str, has_time: Callable[[], bool] = lambda: True) -> None:
    def shard(partition: str) -> None:
        due = [key_of(entry) for entry in backend.table.lookup(partition, before=keys.moment(backend.now()))]
        # Runs come first: a chore can wait for the next sweep.
        for item in sorted(
            backend.table.get_many(due).values(), key=lambda item: "run" not in item or "settled" in item
        ):
            if not has_time():
                return
            try:
                _attend(backend, item, request_id)
            except Exception as error:
                log_error("The sweep could not attend to an item", error, run_id=item.get("run"))

    with ThreadPoolExecutor(keys.DUE_SHARDS) as pool:
        list(pool.map(shard, keys.due_partitions()))


def rescue(backend: Backend, ref: RunRef, request_id: str, failed_request: str | None = None) -> None:
    """One run, at once. If Lambda says that its holder's invoke failed, the lease need not lapse first."""
    control = Control.read(backend, ref.user, ref.run_id)
    if control is None:
        return
    holder_died = control.holder is not None and control.holder.partition("/")[0] == failed_request
    never_claimed = failed_request is not None and control.status == "queued" and (control.head or control.cancel)
    if holder_died or never_claimed or control.stalled(backend.now()):
        _restart_or_end(backend, control, request_id)


def _attend(backend: Backend, item: Item, request_id: str) -> None:
    if "run" not in item:
        erase_session(backend, SessionState.of(key_of(item).user, item["session"], item))
        return
    control = Control(item)
    if control.stalled(backend.now()):
        _restart_or_end(backend, control, request_id)
    elif control.settled and control.events_expired(backend):
        erase_trace(backend, control.ref)
        backend.table.try_write(Update(control.ref.control, {"ipk": None, "isk": None, "kept": None}, when=EXISTS))


def _restart_or_end(backend: Backend, control: Control, request_id: str) -> None:
    if control.restarts < dispatch.MAX_RESTARTS:
        if dispatch.restart(backend, control):
            dispatch.dispatch(backend, control.ref)
        return
    try:
        control = lease.claim(backend, control.ref, request_id, seize=dispatch.still_stalled(control))
    except lease.NotClaimed:
        return
    with Holder(backend, control) as holder:
        outcome = Outcome("cancelled") if control.cancel else Outcome("failed", error=_STALLED)
        ended = None if control.ended else end_run(holder, outcome)
        if ended and ended.next_run:
            dispatch.dispatch(backend, ended.next_run)
        holder.settle()
    retire_execution(backend, control)
