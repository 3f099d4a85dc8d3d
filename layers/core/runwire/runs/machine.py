"""The run's side of the state machine. Its state is a stored format: executions outlive deploys."""

import math
from typing import Any, Literal

from boto3.dynamodb.conditions import Attr
from botocore.exceptions import BotoCoreError, ClientError

from runwire import jsontext
from runwire.backend import Backend
from runwire.runs import dispatch
from runwire.runs.control import RunRef
from runwire.store.writes import Update
from runwire.telemetry import log_error

Next = Literal["work", "wait", "retry", "done"]
State = dict[str, Any]

# An execution may have 25,000 history events, and a round makes about 20.
MOST_ROUNDS = 1000


def state(
    backend: Backend, ref: RunRef, generation: int, next_: Next, until: float | None = None, rounds: int = 0
) -> State:
    timeout = max(1, math.ceil((until or 0) - backend.now()))
    return {**ref.payload(), "generation": generation, "next": next_, "timeout": timeout, "rounds": rounds}


def start_execution(backend: Backend, first: State) -> None:
    """If this is lost, a decision invokes the worker directly, and the sweep sees to an expiry."""
    try:
        backend.clients.machines.start_execution(
            stateMachineArn=backend.environment.state_machine,
            name=f"{first['run']['run_id']}-{first['generation']}",
            input=jsontext.dumps(first),
        )
    except (BotoCoreError, ClientError) as error:
        log_error("An execution did not start; the sweep will see to the run", error)


def park(backend: Backend, current: State, token: str) -> None:
    """Store the task token, or hand it straight back if the run was woken on the way here."""
    asleep = Attr("sleep_until").exists() & Attr("generation").eq(current["generation"])
    if (
        backend.table.try_write(Update(RunRef.from_payload(current).control, {"task_token": token}, when=asleep))
        is None
    ):
        dispatch.return_token(backend, token)
