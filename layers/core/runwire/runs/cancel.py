"""Cancel sets a flag and wakes the run. Its holder does the rest."""

from runwire.backend import Backend
from runwire.runs import dispatch
from runwire.runs.control import Control, wake_up


def cancel_run(backend: Backend, user: str, run_id: str) -> Control | None:
    """The run as it stands afterwards, or None if there is none."""
    item = backend.table.try_write(wake_up(backend, user, run_id, cancel=True))
    if item is None:
        return Control.read(backend, user, run_id)
    control = Control(item)
    dispatch.wake(backend, control)
    return control
