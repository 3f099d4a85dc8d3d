"""Deleting a session: a tombstone at once, and erasure when no worker holds any of its runs."""

from boto3.dynamodb.conditions import Attr
from botocore.exceptions import BotoCoreError, ClientError

from runwire.backend import Backend
from runwire.errors import ApiError
from runwire.runs.cancel import cancel_run
from runwire.runs.control import Control, RunRef
from runwire.sessions.state import SessionState
from runwire.store import keys
from runwire.store.table import Busy
from runwire.store.writes import Delete, Item, Update, key_of
from runwire.telemetry import log_error

# One eraser works at a time, or a slow one could erase a new session of the same id. It stops at half its term.
_ERASER_TERM = 40


def delete_session(backend: Backend, user: str, session_id: str) -> None:
    for _ in backend.table.attempts():
        session = SessionState.read(backend, user, session_id)
        if not session.visible:
            raise ApiError("not_found", "There is no such session.")
        session.deleted, session.title = True, ""
        if backend.table.try_write(session.save(backend)) is not None:
            break
    try:
        erase_session(backend, SessionState.read(backend, user, session_id))  # Saving gave it a new revision.
    except (BotoCoreError, ClientError, Busy) as error:
        log_error("An erasure was cut short; the sweep will finish it", error)


def erase_session(backend: Backend, session: SessionState) -> bool:
    """Take a tombstone as far as it can go now. The last worker to leave it, or the sweep, does the rest."""
    if not session.deleted:
        return False
    if unfinished := session.queue + session.aside:
        for ref in reversed(unfinished):
            cancel_run(backend, ref.user, ref.run_id)
        return False

    head, started = keys.session(session.user, session.session_id), backend.now()
    same = Attr("revision").eq(session.revision)
    free = Attr("erasing_until").not_exists() | Attr("erasing_until").lt(started)
    if backend.table.try_write(Update(head, {"erasing_until": started + _ERASER_TERM}, when=same & free)) is None:
        return False
    if _erase_contents(backend, session, deadline=started + _ERASER_TERM / 2):
        backend.table.try_write(Delete(head, when=same))
        return True
    backend.table.try_write(Update(head, {"erasing_until": None}, when=same))
    return False


def _erase_contents(backend: Backend, session: SessionState, deadline: float) -> bool:
    """An item goes only after those that are found through it, so that an erasure cut short can be taken up again."""
    prefix = keys.in_session(session.user, session.session_id)
    head = keys.session(session.user, session.session_id)
    items = [item for item in backend.table.query(prefix) if key_of(item) != head]
    run_ids = [item["run"] for item in items if item.get("kind") == "input"]
    controls = Control.read_many(backend, session.user, run_ids)
    if not all(control.settled for control in controls):
        return False
    for control in controls:
        if backend.now() > deadline:
            return False
        erase_trace(backend, control.ref, bodies=control.kept)
        backend.table.write(Delete(control.ref.control))
    backend.table.delete_many(pointers_of(items))
    backend.blobs.delete_under(prefix)
    backend.table.delete_many(map(key_of, items))
    return True


def erase_trace(backend: Backend, ref: RunRef, *, bodies: bool = True) -> None:
    prefix = keys.trace(ref.user, ref.run_id)
    backend.table.delete_many(key_of(item) for item in backend.table.query(prefix))
    if bodies:
        backend.blobs.delete_under(prefix)


def pointers_of(items: list[Item]) -> list[keys.Key]:
    return [keys.pause_pointer(item["pause"]) for item in items if item.get("kind") == "pause" and "by" in item]
