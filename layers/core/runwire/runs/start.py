"""Accepting a run: one read, one transaction, one invoke."""

import math
from dataclasses import dataclass

from boto3.dynamodb.conditions import Attr

from runwire import jsontext
from runwire.approvals import decisions, records
from runwire.auth.identity import Identity
from runwire.auth.vault import keep_token
from runwire.backend import Backend
from runwire.config.schema import DAY
from runwire.errors import ApiError
from runwire.models import budgets
from runwire.protocol.resources import RunInfo, StartRun
from runwire.protocol.validation import check_schema, check_size
from runwire.runs import dispatch, views
from runwire.runs.control import Control, RunRef, due_soon, encode_subscribers, wake_up
from runwire.sessions.messages import Accepted, put_input
from runwire.sessions.state import SessionState
from runwire.store import keys
from runwire.store.keys import Key
from runwire.store.writes import ABSENT, Item, Put, Refused, Update, Write
from runwire.streaming import registry
from runwire.telemetry import logger

IDEMPOTENCY_SECONDS = DAY
_TITLE_LENGTH = 60
_MOST_INTERRUPTED = 20


def start_run(backend: Backend, identity: Identity, request: StartRun, idempotency_key: str | None = None) -> RunInfo:
    agent = backend.agent(request.agent)
    check_size(backend.limits, request.input, "input")
    check_size(backend.limits, request.metadata, "metadata")
    check_schema(agent.input_schema, request.input, "input")
    keep_token(backend, identity, request.agent)
    start = _Start(
        backend,
        identity,
        request,
        Accepted.of(identity, request.input, agent.text_field, request.metadata or {}),
        session_id=request.session_id or backend.new_id("ses"),
        if_busy=request.if_busy or agent.config.if_busy,
        receipt=keys.idempotency(identity.user, idempotency_key) if idempotency_key else None,
    )
    for _ in backend.table.attempts():
        if run := start.attempt():
            logger.append_keys(run_id=run.run_id, session_id=run.session_id)
            return run
    raise AssertionError


@dataclass(frozen=True)
class _Start:
    backend: Backend
    identity: Identity
    request: StartRun
    accepted: Accepted
    session_id: str
    if_busy: str
    receipt: Key | None

    def attempt(self) -> RunInfo | None:
        """None if another request changed what this one read."""
        backend, user = self.backend, self.identity.user
        allowances = budgets.budgets(backend, user)
        wanted = [keys.account(user), keys.sockets(user), keys.session(user, self.session_id), self.receipt]
        found = backend.table.get_many([*filter(None, wanted), *(budget.key for budget in allowances)])

        earlier = found.get(self.receipt) if self.receipt else None
        if earlier and (run := self._same_run(earlier)):
            return run
        session = SessionState.of(user, self.session_id, found.get(keys.session(user, self.session_id)))
        if session.deleted:
            raise ApiError("session_deleting", "sessionId: this session is being erased.", retry_after=1)
        if session.queue and self.if_busy == "reject":
            raise ApiError("session_busy", f"The session is busy with {session.queue[0].run_id}.")
        if session.queue and self.if_busy == "reply" and (waiting := self._waiting_on_owner(session.queue[0])):
            return self._reply(*waiting, earlier)
        if budget := budgets.exhausted(allowances, found):
            raise ApiError("budget_exceeded", budget.refusal, retry_after=math.ceil(budget.renews - backend.now()))
        return self._enqueue(session, found, earlier)

    def _enqueue(self, session: SessionState, found: dict[Key, Item], earlier: Item | None) -> RunInfo | None:
        backend, user, agent = self.backend, self.identity.user, self.request.agent
        ref = RunRef(user, backend.new_id("run"), self.session_id, session.next_slot(), agent)
        interrupted = [queued.run_id for queued in session.queue] if self.if_busy == "interrupt" else []
        admission = self._admit(ref, found.get(keys.account(user), {}), interrupted)
        control = {
            **ref.control._asdict(),
            "run": ref.run_id,
            "session": ref.session_id,
            "slot": ref.slot,
            "agent": agent,
            "created": backend.now(),
            "head": not session.queue,
            **dict.fromkeys(("epoch", "restarts", "wake", "generation", "subscriptions"), 0),
            "subscribers": encode_subscribers(registry.followers(backend, found.get(keys.sockets(user)), agent)),
            **due_soon(backend, ref.run_id),
        }
        session.queue.append(ref)
        session.agent, session.title = agent, session.title or self.accepted.text[:_TITLE_LENGTH]
        try:
            backend.table.transact(
                [
                    Put(ref.control, control, ABSENT),
                    put_input(backend, ref, self.accepted),
                    session.save(backend),
                    admission,
                    *self._receipt(ref.run_id, earlier),
                    *(wake_up(backend, user, run_id, cancel=True) for run_id in interrupted),
                ]
            )
        except Refused:
            return None
        if control["head"]:
            dispatch.dispatch(backend, ref)
        for cancelled in Control.read_many(backend, user, interrupted):
            dispatch.wake(backend, cancelled)
        return views.run_info(Control(control), self.accepted)

    def _admit(self, ref: RunRef, account: Item, interrupted: list[str]) -> Update:
        """Check the user's limits. The conditions hold them also against starts that race this one."""
        limits = self.backend.limits
        minute, into_minute = divmod(int(self.backend.now()), 60)
        counting = account.get("minute", 0) >= minute
        if counting and account["starts"] >= limits.starts_per_minute:
            message = f"You have started {limits.starts_per_minute} runs this minute, which is the limit."
            raise ApiError("rate_limited", message, retry_after=60 - into_minute)
        moving = account.get("moving", set())
        # Runs that this one cancels are on their way out. The cap bounds a queue that does not drain.
        room = limits.moving_runs + min(len(moving.intersection(interrupted)), _MOST_INTERRUPTED)
        if len(moving) >= room:
            raise ApiError("too_many_runs", f"You may have {limits.moving_runs} runs going at once.", retry_after=1)
        if len(account.get("paused", ())) >= limits.paused_runs:
            message = f"You have {limits.paused_runs} paused runs. Decide or cancel one first."
            raise ApiError("too_many_runs", message, retry_after=60)

        key, joins = keys.account(ref.user), {"moving": {ref.run_id}}
        has_room = Attr("moving").not_exists() | Attr("moving").size().lt(room)
        if counting:
            within_rate = Attr("minute").eq(account["minute"]) & Attr("starts").lt(limits.starts_per_minute)
            return Update(key, add={**joins, "starts": 1}, when=has_room & within_rate)
        new_minute = Attr("minute").not_exists() | Attr("minute").lt(minute)
        return Update(key, {"minute": minute, "starts": 1}, add=joins, when=has_room & new_minute)

    def _waiting_on_owner(self, head: RunRef) -> tuple[Control, Item] | None:
        """The pause that a reply settles: the oldest question, or else the oldest approval."""
        control = Control.read(self.backend, head.user, head.run_id)
        if control is None:
            return None
        items = [item for item in records.pause_items(self.backend, control) if "by" not in item]
        waiting = [item for item in items if records.status_of(self.backend, item, control) == "open"]
        waiting.sort(key=lambda item: records.as_pause(self.backend, item).kind != "question")
        return (control, waiting[0]) if waiting else None

    def _reply(self, control: Control, item: Item, earlier: Item | None) -> RunInfo | None:
        decision = decisions.as_reply(records.as_pause(self.backend, item), self.accepted.text)
        receipt = self._receipt(control.ref.run_id, earlier)
        if decisions.apply(self.backend, self.identity, control, item, decision, receipt):
            return views.read_run(self.backend, self.identity.user, control.ref.run_id)
        return None

    @property
    def _fingerprint(self) -> str:
        return jsontext.digest([getattr(self.request, field) for field in StartRun.model_fields])

    def _same_run(self, earlier: Item) -> RunInfo | None:
        """The run that this key started, unless the key has expired or the run was erased."""
        if earlier["expires"] <= self.backend.now():
            return None
        if earlier["fingerprint"] != self._fingerprint:
            raise ApiError("idempotency_mismatch", "Idempotency-Key: this key was used with a different request.")
        controls = Control.read_many(self.backend, self.identity.user, [earlier["run"]])
        return next(views.run_infos(self.backend, controls), None)

    def _receipt(self, run_id: str, earlier: Item | None) -> list[Write]:
        if self.receipt is None:
            return []
        expires = int(self.backend.now()) + IDEMPOTENCY_SECONDS
        item = {"run": run_id, "fingerprint": self._fingerprint, "expires": expires, "ttl": expires}
        unchanged = Attr("run").eq(earlier["run"]) & Attr("expires").eq(earlier["expires"]) if earlier else ABSENT
        return [Put(self.receipt, item, unchanged)]
