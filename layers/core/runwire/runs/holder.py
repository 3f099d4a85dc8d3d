"""A claimed run: the only writer of its log, until it suspends, ends, or loses the lease."""

from collections.abc import Callable, Mapping, Sequence
from typing import Any, Self

from boto3.dynamodb.conditions import Attr

from runwire.backend import Backend
from runwire.protocol.events import Event, RunResumed, RunStarted, TextDiscarded
from runwire.runs import dispatch
from runwire.runs.control import NOT_CANCELLED, Control, RunRef, due_at, due_soon
from runwire.runs.journal import Journal
from runwire.runs.lease import Keeper
from runwire.sessions.state import SessionState
from runwire.store import keys
from runwire.store.writes import EXISTS, Condition, Refused, Update, Write, key_of
from runwire.streaming import log
from runwire.streaming.fanout import Fanout
from runwire.streaming.writer import SHORT_RUN, LeaseLost, LogWriter


class Holder:
    log: LogWriter
    journal: Journal

    def __init__(self, backend: Backend, control: Control) -> None:
        self.backend = backend
        self.ref = control.ref
        self.control = control
        """The latest reading."""
        self.usage = control.usage
        self.error: Exception | None = None
        """Why this holder can write no more."""
        self.on_change: Callable[[], object] = lambda: None
        """Called, from another thread, on a cancel, a wake-up or an error."""
        self._keeper = Keeper(backend, control, self._observe, self._fail)
        self._fanout: Fanout | None = None
        self._detached = False
        self._closers: list[Callable[[], None]] = [self._keeper.stop]

    def __enter__(self) -> Self:
        self._keeper.start()
        try:
            self._open(self.control)
        except BaseException:
            self.close()
            raise
        return self

    def __exit__(self, *exception: object) -> None:
        if not self._detached:
            self.close()

    def detach(self) -> Callable[[], None]:
        """Keep the lease beyond the `with` block. Returns what the caller must then call."""
        self._detached = True
        return self.close

    def close(self) -> None:
        for close in self._closers:
            close()

    def commit(
        self,
        events: Sequence[Event] = (),
        writes: Sequence[Write] = (),
        *,
        unless_cancelled: bool = False,
        changes: Mapping[str, Any] | None = None,
    ) -> bool:
        """Write, fenced by the lease. False if a cancel came first. Raises Refused if one of `writes` does."""

        def fenced(last_seq: int) -> list[Write]:
            assign = {"usage": self.usage.model_dump_json(exclude_defaults=True), **(changes or {})}
            if "ended" in assign:
                assign["last_seq"] = last_seq
            when = self._keeper.mine & NOT_CANCELLED if unless_cancelled else self._keeper.mine
            return [Update(self.ref.control, assign, when=when), *writes]

        try:
            self.log.commit(events, fenced)
        except Refused as refusal:
            if self.ref.control not in refusal.found:
                raise
            self._still_mine(refusal)
            return False
        return True

    def suspend(
        self, wake: int, until: float | None, generation: int, aside: bool = False
    ) -> tuple[bool, RunRef | None]:
        """Release the lease, unless the run was woken since `wake`. With no `until` it wants a new worker at once.

        `aside` frees its session. Returns whether it is suspended, and the run that became the session's head.
        """
        backend, ref = self.backend, self.ref
        self.log.commit()
        changes: dict[str, Any] = {"sleep_until": until, "generation": generation, **due_soon(backend, ref.run_id)}
        writes: list[Write] = []
        if until:
            self._outlast(until)
            changes |= due_at(ref.run_id, until + backend.timing.dispatch)
            writes.append(
                Update(keys.account(ref.user), add={"paused": {ref.run_id}}, discard={"moving": {ref.run_id}})
            )
        for _ in backend.table.attempts():
            head, in_session = self._step_aside() if aside else (None, [])
            if self._release(changes, [*writes, *in_session], Attr("wake").eq(wake)):
                return True, head
            if self.control.wake != wake:
                break
        return False, None

    def settle(self) -> None:
        """After the terminal event: send what is left, and give the run up for good."""
        backend, ref = self.backend, self.ref
        changes: dict[str, Any] = {"settled": True, "ipk": None, "isk": None}
        # TTL reaches neither bodies in S3 nor what earlier holders wrote without one.
        if self.log.spilled or self.control.epoch > 1:
            changes |= {"kept": True, **due_at(ref.run_id, backend.now() + backend.limits.event_retention)}
        for _ in backend.table.attempts():
            if self._release(changes, [], EXISTS):
                return

    def _open(self, control: Control) -> None:
        """A first claim writes nothing yet. A later one must get an event in, to fence the holder before it."""
        if control.epoch == 1:
            self._load(control, [])
            self.log.append(RunStarted(agent=self.ref.agent, session_id=self.ref.session_id))
            return
        for _ in self.backend.table.attempts():
            self._load(control, log.read_events(self.backend, self.ref))
            try:
                if not control.ended:
                    self._resume(control)
                return
            except LeaseLost:
                # The old holder may have slipped one more batch in. Only the control item can tell.
                if not self._keeper.holds(Control.read(self.backend, self.ref.user, self.ref.run_id)):
                    raise

    def _load(self, control: Control, events: list[dict[str, Any]]) -> None:
        self.log = LogWriter(self.backend, control, events, self._publish, self._fail)
        self._closers.append(self.log.close)
        self.journal = Journal(self.backend, control, self.log)
        if control.epoch == 1 or control.ended:
            self._start_sending(control, events)

    def _resume(self, control: Control) -> None:
        ref, before = self.ref, list(self.log.events)
        spoken = dict.fromkeys(event["partId"] for event in before if event["type"] == "text.delta")
        settled = self.journal.finished_parts() | {e["partId"] for e in before if e["type"] == "text.discarded"}
        events = [
            RunResumed() if before else RunStarted(agent=ref.agent, session_id=ref.session_id),
            *(TextDiscarded(part_id=part, reason="restart") for part in spoken if part not in settled),
        ]
        moving = Update(keys.account(ref.user), add={"moving": {ref.run_id}}, discard={"paused": {ref.run_id}})
        self.commit(events, [moving], changes={"task_token": None})
        self._start_sending(control, before)
        self._publish(self.log.events[len(before) :])
        self._outlast(self.backend.now())

    def _start_sending(self, control: Control, events: list[dict[str, Any]]) -> None:
        self._fanout = Fanout(self.backend, control, events)
        self._closers.append(self._fanout.close)

    def _publish(self, events: list[dict[str, Any]]) -> None:
        if self._fanout:
            self._fanout.publish(events)

    def _outlast(self, until: float) -> None:
        """Nothing of an unfinished run may expire: if it could outlive its items' TTL, take that off."""
        if self.log.ttl is None or until < self.control.created + SHORT_RUN / 2:
            return
        self.log.ttl = None
        for item in self.backend.table.query(keys.trace(self.ref.user, self.ref.run_id)):
            if "ttl" in item:
                self.backend.table.try_write(Update(key_of(item), {"ttl": None}, when=EXISTS))
        self.commit(changes={"kept": True})

    def _step_aside(self) -> tuple[RunRef | None, list[Write]]:
        session = SessionState.read(self.backend, self.ref.user, self.ref.session_id)
        if self.ref in session.aside:
            return None, []
        head, promotion = session.leave_queue(self.backend, self.ref)
        session.aside.append(self.ref)
        return head, [session.save(self.backend), *promotion]

    def _release(self, changes: Mapping[str, Any], writes: Sequence[Write], when: Condition) -> bool:
        """Send first, then let go only if nobody has subscribed meanwhile, so that nobody is missed."""
        assert self._fanout
        subscriptions, cursors = self._fanout.flush()
        release = Update(
            self.ref.control,
            {**changes, **cursors, "holder": None, "subscriptions": subscriptions + 1},
            when=self._keeper.mine & Attr("subscriptions").eq(subscriptions) & when,
        )
        try:
            if writes:
                self.backend.table.transact([release, *writes])
            else:
                self.backend.table.write(release)
        except Refused as refusal:
            if self.ref.control in refusal.found:
                self._still_mine(refusal)
            return False
        self.close()
        return True

    def _still_mine(self, refusal: Refused) -> None:
        item = refusal.found[self.ref.control]
        control = Control(item) if item else None
        if control is None or not self._keeper.holds(control):
            raise LeaseLost from None
        self._observe(control)

    def _observe(self, control: Control) -> None:
        if self._fanout:
            self._fanout.follow(control)
        if control.wake > self.control.wake:
            self.control = control
            self.on_change()

    def _fail(self, error: Exception) -> None:
        self.error = self.error or error
        self.on_change()


def retire_execution(backend: Backend, control: Control) -> None:
    """Let an execution that still waits for this run find out that it is not needed."""
    if control.task_token:
        dispatch.return_token(backend, control.task_token)
