"""Gets a worker to a run. Any of this may be lost or doubled: the lease decides, and the sweep repeats."""

from typing import Any

from boto3.dynamodb.conditions import Attr
from botocore.exceptions import BotoCoreError, ClientError

from runwire import jsontext
from runwire.backend import Backend
from runwire.runs.control import UNHELD, Control, RunRef, due_at
from runwire.store.writes import Condition, Update
from runwire.telemetry import log_error, logger, measure

MAX_RESTARTS = 3


def invoke(backend: Backend, function: str, payload: dict[str, Any]) -> None:
    environment = backend.environment
    name = f"{environment.function_prefix}-{function}"
    if environment.function_qualifier:
        name += f":{environment.function_qualifier}"
    backend.clients.functions.invoke(FunctionName=name, InvocationType="Event", Payload=jsontext.dumps(payload))


def try_invoke(backend: Backend, function: str, payload: dict[str, Any]) -> None:
    """For work that is in the sweep's index already, so that a failure here only delays it."""
    try:
        invoke(backend, function, payload)
    except (BotoCoreError, ClientError) as error:
        log_error("An invoke failed; the sweep will repeat it", error, function=function)


def dispatch(backend: Backend, ref: RunRef) -> None:
    try_invoke(backend, "worker", ref.payload())


def wake(backend: Backend, control: Control) -> None:
    """Have the run look at a cancel flag or decision that was just stored."""
    if control.holder:
        revive(backend, control)  # A live holder sees it on its next tick.
    elif not (control.ended or (control.task_token and return_token(backend, control.task_token))):
        dispatch(backend, control.ref)


def return_token(backend: Backend, token: str) -> bool:
    try:
        backend.clients.machines.send_task_success(taskToken=token, output="{}")
    except (BotoCoreError, ClientError):
        return False  # Used, timed out or forgotten.
    return True


def revive(backend: Backend, control: Control) -> None:
    """Restart the run if it has stalled. Once its restarts are used up, only the sweep can end it."""
    if not control.stalled(backend.now()):
        return
    if control.restarts >= MAX_RESTARTS:
        try_invoke(backend, "sweep", control.ref.payload())
    elif restart(backend, control):
        dispatch(backend, control.ref)


def restart(backend: Backend, control: Control) -> bool:
    """Take the lease from its lost holder and count one restart. Of those who saw the same stall, one succeeds."""
    patience = backend.timing.dispatch * 2 ** (control.restarts + 1)
    changes: dict[str, Any] = {"holder": None, "sleep_until": None, "restarts": control.restarts + 1}
    changes |= due_at(control.ref.run_id, backend.now() + patience)
    if backend.table.try_write(Update(control.ref.control, changes, when=still_stalled(control))) is None:
        return False
    logger.warning("Restarting a stalled run", run_id=control.ref.run_id, restarts=control.restarts + 1)
    measure(Stalls=1)
    return True


def still_stalled(control: Control) -> Condition:
    """Nobody has claimed, renewed, released or restarted it since it was read."""
    lease = (
        Attr("holder").eq(control.holder) & Attr("lease_until").eq(control.lease_until) if control.holder else UNHELD
    )
    return (
        lease & Attr("epoch").eq(control.epoch) & Attr("restarts").eq(control.restarts) & Attr("settled").not_exists()
    )
