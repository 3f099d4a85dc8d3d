"""Takes a held run through one pass of its code, to an outcome or to a suspension."""

import asyncio
import contextlib
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from typing import Any

from pydantic import ValidationError

from runwire import jsontext
from runwire.auth.identity import Identity
from runwire.engine import values
from runwire.engine.caller import Caller, readable_back
from runwire.engine.execution import Execution, error_result
from runwire.engine.pauses import Pauses
from runwire.engine.program import Program
from runwire.engine.run import Memory, Run
from runwire.errors import Failed
from runwire.models import history
from runwire.models.providers import Providers
from runwire.protocol.validation import describe
from runwire.runs.journal import ENDING, INPUT, Entry
from runwire.sessions.messages import Accepted, Outcome, as_text
from runwire.telemetry import log_error


@dataclass(frozen=True)
class Suspension:
    wake: int
    until: float | None
    """The earliest expiry. None if it is only out of time."""
    waits_on_others: bool = False


class Driver:
    def __init__(
        self, execution: Execution, accepted: Accepted, turns: Sequence[Outcome], providers: Providers
    ) -> None:
        self._execution, self._accepted = execution, accepted
        self._pauses = Pauses(execution)
        self._memory = Memory({}, [])
        self._plain = False
        ref = execution.holder.ref
        identity = Identity(ref.user, tuple(accepted.groups), accepted.claims)
        caller = Caller(execution.backend, ref, identity, execution.report)
        self._make_run: Callable[[], Run] = lambda: Run(execution, self._pauses, self._memory, caller, turns, providers)

    async def drive(self, load: Callable[[], Program]) -> Outcome | Suspension:
        execution, holder = self._execution, self._execution.holder
        loop = asyncio.get_running_loop()
        holder.on_change = lambda: loop.call_soon_threadsafe(execution.notice)
        execution.notice()
        code = asyncio.ensure_future(self._outcome_of(load))
        await execution.scheduler.watch(code, lambda: execution.stopping, lambda: execution.replaying)
        if code.done() and not code.cancelled():
            execution.stop(code.result())
        else:
            execution.fail_if_diverged()
            if not (self._pauses.waiting or execution.out_of_time or execution.stopping):
                execution.fail("agent_error", "The agent's code cancelled itself.")
        await execution.scheduler.drain()
        if holder.error:
            raise holder.error
        if execution.ending is None:
            return self._suspension()
        if execution.ending.status == "completed":
            return execution.ending
        return await self.wind_up(execution.ending)

    async def wind_up(self, ending: Outcome) -> Outcome | Suspension:
        """Undo the finished steps of a run that did not complete, latest first."""
        execution, entries = self._execution, self._execution.journal.entries
        execution.out_of_time = False
        undos = sorted(self._memory.undos.items(), key=lambda undo: -entries[undo[0]].order)
        if undos and ENDING not in entries:
            await execution.record(
                Entry(ENDING, "", "", 0, {"ending": {"status": ending.status, "error": ending.error}})
            )
        for _, undo in undos:
            entry = entries.get(undo.path)
            if entry is None or (entry.result is None and undo.repeatable):
                if not execution.fits(undo.timeout):
                    return Suspension(execution.wake, None)
                await execution.attempt(undo, undoing=True)
        if execution.holder.error:
            raise execution.holder.error
        return self._remembering(ending)

    async def _outcome_of(self, load: Callable[[], Program]) -> Outcome:
        try:
            program = load()
            self._plain = program.agent is not None
            output = await program.code(self._make_run(), self._input(program))
            return self._completed(output, program)
        except Exception as error:
            if failure := _failure_in(error):
                return Outcome("failed", **error_result(failure.code, failure.message))
            log_error("The agent's code raised", error)
            return Outcome("failed", **error_result("agent_error", f"The agent raised {type(error).__name__}."))

    def _input(self, program: Program) -> Any:
        """The defaults that the first pass filled in, such as a fresh id or today's date, hold for every later one."""
        kind, given = values.adapter(program.input_type), self._accepted.input
        pinned = self._execution.journal.entries.get(INPUT)
        try:
            valid = kind.validate_json(jsontext.dumps(pinned.result["input"] if pinned and pinned.result else given))
        except ValidationError as error:
            code = "agent_changed" if self._execution.journal.entries else "invalid_input"
            raise Failed(code, describe(error, "input")) from None
        with contextlib.suppress(ValueError):
            whole = values.with_defaults(given, kind.dump_python(valid, mode="json", by_alias=True, round_trip=True))
            if not pinned and whole != given and kind.validate_json(jsontext.dumps(whole)) == valid:
                self._execution.with_first_record.append(Entry(INPUT, "", "", 0, {"input": whole}))
        return valid

    def _completed(self, output: Any, program: Program) -> Outcome:
        try:
            output = values.adapter(program.output_type).validate_python(output)
        except ValidationError as error:
            raise Failed(
                "agent_error", f"The output does not fit its annotation: {describe(error, 'output')}"
            ) from None
        stored, text = readable_back(output, "The output"), values.readable(output)
        content = None if text == as_text(stored) else text
        return self._remembering(Outcome("completed", stored, content, said=text == self._memory.last_said or None))

    def _remembering(self, outcome: Outcome) -> Outcome:
        """Add what later runs are shown of this one, where its input and output do not say it."""
        steps, completed = self._memory.remembered, outcome.status == "completed"
        # An unfinished turn is kept if it had effects, or if it was a chat's and the user only stopped it. What a
        # model failed on is not, lest it fail on it again.
        stopped_chat = self._plain and outcome.status == "cancelled"
        if not (completed or stopped_chat or any(step.calls.results for step in steps)):
            return outcome
        closing = outcome.text if completed else history.INTERRUPTED
        turn = [message for step in steps for message in history.whole_turn(step.messages, step.calls.results, closing)]
        pair = history.as_pair(turn)
        if completed and pair and pair[1] == outcome.text:
            return replace(outcome, prompt=None if pair[0] == self._accepted.text else pair[0])
        return replace(outcome, turn=history.dump(turn) or None)

    def _suspension(self) -> Suspension:
        execution, waiting = self._execution, self._pauses.waiting.values()
        if execution.out_of_time:
            return Suspension(execution.wake, None)
        return Suspension(
            execution.wake, min(item["expires"] for item in waiting), all("by" in item for item in waiting)
        )


def _failure_in(error: BaseException) -> Failed | None:
    """A task group wraps what its tasks raise."""
    if isinstance(error, BaseExceptionGroup):
        return next(filter(None, map(_failure_in, error.exceptions)), None)
    return error if isinstance(error, Failed) else None
