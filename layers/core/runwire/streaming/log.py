"""Reading a run's event log: batches, each keyed by the `seq` of its first event."""

from runwire.backend import Backend
from runwire.protocol.events import StoredEvent
from runwire.runs.control import RunRef
from runwire.store import keys


def read_events(backend: Backend, ref: RunRef, after: int = 0) -> list[StoredEvent]:
    prefix = keys.batches(ref.user, ref.run_id)
    if after == 0:
        batches = list(backend.table.query(prefix))
    else:
        # The batch that holds a given `seq` has no key of its own, and most readers are near the end: walk backwards.
        batches = []
        for item in backend.table.query(prefix, reverse=True, page=4):
            if item["last"] <= after:
                break
            batches.insert(0, item)
    return [event for item in batches for event in backend.blobs.unpack(item) if event["seq"] > after]


def last_seq(backend: Backend, ref: RunRef) -> int:
    tail = next(backend.table.query(keys.batches(ref.user, ref.run_id), reverse=True, page=1), None)
    return tail["last"] if tail else 0
