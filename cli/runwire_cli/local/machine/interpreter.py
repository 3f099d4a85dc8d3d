"""The process that runs executions. moto interprets the ASL; the stack invokes the functions that it calls for."""

import io
import itertools
import json
import threading
from concurrent.futures import Future
from contextlib import suppress
from datetime import UTC, datetime
from typing import Any

from moto.stepfunctions.parser.api import StateMachineType
from moto.stepfunctions.parser.asl.component.state.exec.state_task import lambda_eval_utils
from moto.stepfunctions.parser.asl.eval import evaluation_details as details
from moto.stepfunctions.parser.asl.eval.callback.callback import CallbackOutcomeSuccess
from moto.stepfunctions.parser.asl.parse.asl_parser import AmazonStateLanguageParser
from moto.stepfunctions.parser.backend.execution_worker import ExecutionWorker
from moto.stepfunctions.parser.utils import TMP_THREADS

from runwire_cli.local import names
from runwire_cli.local.channel import Closed, Message, Parent

_ROLE = f"arn:aws:iam::{names.ACCOUNT}:role/{names.PREFIX}"


class _Execution(ExecutionWorker):
    def __init__(self, machine: "Interpreter", name: str, state: Any) -> None:
        self._machine, self._name = machine, name
        described = details.EvaluationDetails(
            details.AWSExecutionDetails(names.ACCOUNT, names.REGION, _ROLE),
            details.ExecutionDetails(names.execution_arn(name), name, _ROLE, state, datetime.now(UTC).isoformat()),
            details.StateMachineDetails(names.STATE_MACHINE, names.PREFIX, StateMachineType.STANDARD, ""),
        )
        super().__init__(described, self, None, {})  # type: ignore[arg-type]

    def _get_evaluation_entrypoint(self) -> Any:
        return self._machine.program  # moto would parse the definition again for each execution.

    def terminated(self) -> None:
        assert self.env is not None
        history = self.env.event_manager.get_event_history()
        failure = history[-1].get("executionFailedEventDetails")
        transitions = sum(event["type"].endswith("StateEntered") for event in history) + 2  # Start and end count too.
        self._machine.ended(
            self._name, transitions, f"{failure.get('error')}: {failure.get('cause')}" if failure else None
        )

    def wake(self, token: str, output: str) -> bool | None:
        """Whether the task was still waiting, or None if the token is not this execution's."""
        task = self.env and self.env.callback_pool_manager.get(token)
        if not task:
            return None
        if task._notify_event.is_set():  # moto itself would accept a token that is used or timed out.
            return False
        task.notify(CallbackOutcomeSuccess(token, output))
        return True


class Interpreter:
    def __init__(self, parent: Parent, definition: str) -> None:
        self.program = AmazonStateLanguageParser.parse(definition)[0]
        self._parent = parent
        self._executions: dict[str, _Execution] = {}
        self._invokes: dict[int, Future[Message]] = {}
        self._ids = itertools.count()

    def handle(self, message: Message) -> None:
        match message["kind"]:
            case "start":
                execution = _Execution(self, message["name"], json.loads(message["input"]))
                self._executions[message["name"]] = execution
                threading.Thread(target=execution._execution_logic, daemon=True).start()
            case "wake":
                answers = (each.wake(message["token"], message["output"]) for each in list(self._executions.values()))
                woken = next((answer for answer in answers if answer is not None), None)
                error = {True: None, False: "TaskTimedOut", None: "InvalidToken"}[woken]
                self._parent.send({"kind": "woken", "id": message["id"], "error": error})
            case "invoked":
                self._invokes.pop(message["id"]).set_result(message)

    def ended(self, name: str, transitions: int, failure: str | None) -> None:
        del self._executions[name]
        TMP_THREADS.clear()  # moto lists every thread that it starts, and never reads the list.
        self._parent.send({"kind": "ended", "name": name, "transitions": transitions, "failure": failure})

    def invoke(self, **request: Any) -> dict[str, Any]:
        """What moto calls in place of a boto3 client's `invoke`."""
        number = next(self._ids)
        answer = self._invokes[number] = Future()
        event = json.loads(request.get("Payload") or "{}")
        self._parent.send({"kind": "invoke", "id": number, "function": request["FunctionName"], "event": event})
        outcome = answer.result()
        failed = {"FunctionError": "Unhandled"} if outcome["failed"] else {}
        return {"StatusCode": 200, "Payload": io.BytesIO(outcome["payload"].encode()), **failed}


def main() -> None:
    parent = Parent.inherited()
    interpreter = Interpreter(parent, parent.receive()["definition"])
    lambda_eval_utils.boto_client_for = lambda **_: interpreter  # type: ignore[attr-defined, assignment]
    while True:
        interpreter.handle(parent.receive())


if __name__ == "__main__":
    with suppress(Closed):
        main()
