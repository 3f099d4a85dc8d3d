"""Step 3: the model's calls become tasks, with the reads and questions that they need, and run in groups."""

from collections.abc import Awaitable, Callable, Iterable, Mapping
from functools import partial
from typing import Any, cast

from runwire import Failed, Plan
from runwire_agents.office import clarifying, drafting, reading, scheduling, wording
from runwire_agents.office.calls import (
    Call,
    DeleteDraft,
    DraftChange,
    DraftEmail,
    DraftEvent,
    FindTime,
    Missing,
    OfficePlan,
    Read,
    ReadCalendar,
    ReadMail,
    ReadNotes,
    Remember,
)
from runwire_agents.office.clarifying import Stopped
from runwire_agents.office.records import Event, Record
from runwire_agents.office.schemas import ChangeDraft
from runwire_agents.office.settings import Activity
from runwire_agents.office.turn import Turn
from runwire_agents.office.when import Days, When

Results = Mapping[str, Any]
Work = Callable[[Results], Awaitable[Any]]

TITLES = {"get_calendar_events": "Calendar", "get_emails": "Mail", "get_notes": "Notes", "get_documents": "Documents"}
_MOST_SLOTS = 8


def _gaps(turn: Turn, call: Call) -> Iterable[Missing]:
    """What a draft cannot do without, whether or not the model noticed."""
    needed = {}
    if isinstance(call, DraftEmail) and "email" not in turn.drafts:
        needed = {"to": "Who is the email for?", "body": "What should the email say?"}
    elif isinstance(call, DraftChange) and "calendar_change" not in turn.drafts:
        needed = {} if call.on else {"event": "Which event do you mean?"}
        if call.change_type == "reschedule" and not call.minutes:
            needed["when"] = "When should it be instead?"
    for field, question in needed.items():
        if not getattr(call, field):
            yield Missing.model_validate({"call": call.id, "field": field, "question": question})


def _names(call: Call) -> list[str]:
    return [name for field in ("to", "cc", "bcc", "attendees") for name in getattr(call, field, None) or ()]


class Execution:
    def __init__(self, turn: Turn, written: OfficePlan) -> None:
        self.turn = turn
        self.plan = Plan()
        self.tasks: dict[str, dict[str, Any]] = {}
        """Each task as the `plan` event shows it."""
        self.used: set[str] = set()
        """The reads that serve another call. The others answer a question of the user's."""
        self._calls = written.calls
        for call in written.calls:
            if isinstance(call, DeleteDraft):  # so that a draft that follows is planned as a new one
                turn.drafts.pop(call.tool.removeprefix("delete_draft_"), None)
        gaps = [*(gap for call in written.calls for gap in _gaps(turn, call)), *written.missing]
        self.missing = list({(gap.call, gap.field): gap for gap in gaps}.values())
        self._shared: dict[object, str] = {}
        for call in sorted(written.calls, key=lambda call: not isinstance(call, Read)):
            self._add_call(call)

    def _add(self, name: str, tool: str, work: Work, after: Iterable[str] = (), **args: Any) -> str:
        after = list(dict.fromkeys(after))
        phrase = self.turn.settings.phrases[cast(Activity, tool)]

        async def unless_stopped(results: Results) -> Any:
            # A failed read leaves a draft less to go on. A question without an answer leaves it nothing.
            for other, result in results.items():
                if isinstance(result, Stopped) and self.tasks[other]["tool"] != "remember_preferences":
                    raise result
            return await work(results)

        options = {"tolerant": True, "asks": tool == "clarify", "phrase": phrase.text, "seconds": phrase.seconds}
        self.plan.add(name, unless_stopped, after=after, **cast(Any, options))
        self.tasks[name] = {"id": name, "tool": tool, "after": after, "args": args}
        return name

    def _name(self, wanted: str) -> str:
        while wanted in self.tasks or any(call.id == wanted for call in self._calls):
            wanted += "'"
        return wanted

    def _add_call(self, call: Call) -> None:
        gaps = [gap for gap in self.missing if gap.call == call.id]
        asked = [self._add(self._name(f"{call.id}.ask"), "clarify", partial(self._fill, call, gaps))] if gaps else []
        after = [*call.after, *asked]
        work: Work
        if isinstance(call, Read):
            work = partial(self._read, call)
            if not after:
                self._offer(call)
        elif isinstance(call, DeleteDraft):
            work = lambda _: drafting.delete_draft(self.turn, call)  # noqa: E731
        elif isinstance(call, Remember):
            work = lambda _: drafting.remember(self.turn, call)  # noqa: E731
            if not clarifying.was_said(self.turn, call):
                question = self._name(f"{call.id}.confirm")
                after.append(self._add(question, "clarify", lambda _: clarifying.confirm(self.turn, call)))
        else:
            # Only an answer about time, or an earlier version of the invitation, can change which days are read.
            timing = asked if any(gap.field in ("when", "minutes") for gap in gaps) else []
            if isinstance(call, DraftEvent):
                timing = timing + [c.id for c in self._calls if isinstance(c, DraftEvent) and c.id in call.after]
            calendar = self._need_calendar(call, timing)
            lookups = [self._need_mail(name) for name in _names(call) if clarifying.needs_lookup(self.turn, name)]
            evidence = [*filter(None, [calendar]), *lookups]
            self.used.update(call.after, set(evidence) - {planned.id for planned in self._calls})
            settled = []
            if lookups or isinstance(call, DraftChange) or any(gap.field in ("to", "attendees") for gap in gaps):
                settle = partial(self._settle, call, calendar)
                settled = [self._add(self._name(f"{call.id}.which"), "clarify", settle, [*asked, *evidence])]
            work = partial(self._finish, call, calendar, settled)
            after += [*evidence, *settled]
        args = call.model_dump(exclude={"id", "tool", "after"}, exclude_defaults=True)
        self._add(call.id, call.tool, work, after, **args)

    def _offer(self, call: Read) -> None:
        """Let the drafts share a read that the model planned, where it is the one they need."""
        if isinstance(call, ReadCalendar):
            self._shared[self._days(call)] = call.id
        elif isinstance(call, ReadMail) and call.search_query and not (call.when or call.unread_only or call.folder):
            self._shared[call.search_query.lower()] = call.id

    def _need_mail(self, name: str) -> str:
        if name.lower() not in self._shared:
            self._shared[name.lower()] = self._add(
                self._name("mail"), "get_emails", lambda _: clarifying.search_mail(self.turn, name), search_query=name
            )
        return self._shared[name.lower()]

    def _need_calendar(self, call: Call, after: list[str]) -> str | None:
        days = self._days(call)
        if days is None and not (after and isinstance(call, DraftEvent)):
            return None
        if days in self._shared and not after:
            return self._shared[days]

        async def read(_: Results) -> list[Event]:
            wanted = self._days(call) if after else days
            return await scheduling.read_calendar(self.turn, wanted) if wanted else []

        args = {"start_date": str(days[0]), "end_date": str(days[1])} if days and not after else {}
        name = self._add(self._name("calendar"), "get_calendar_events", read, after, **args)
        if not after:
            self._shared[days] = name
        return name

    def _days(self, call: Call) -> Days | None:
        """The days of the calendar that the call needs."""
        turn = self.turn
        if isinstance(call, DraftEvent):
            wanted = scheduling.event_wish(turn, call)
            return wanted.read if wanted else None
        if isinstance(call, DraftChange):
            if not (call.event or call.on) and "calendar_change" in turn.drafts:
                return None
            return (turn.when(call.on) or When()).days or (turn.today, turn.today + reading.DEFAULT_SPAN)
        if isinstance(call, ReadCalendar | FindTime):
            when = turn.when(call.when)
            return (when.days or (turn.today, turn.today)) if when else scheduling.coming_week(turn)
        return None

    async def _fill(self, call: Call, gaps: list[Missing], _: Results) -> None:
        for gap in gaps:
            await clarifying.fill(self.turn, call, gap)

    async def _read(self, call: Read, _: Results) -> Any:
        turn = self.turn
        if isinstance(call, ReadCalendar):
            return await scheduling.read_calendar(turn, self._days(call) or scheduling.coming_week(turn))
        filters = call.model_dump(exclude={"id", "tool", "after", "when"}, exclude_defaults=True)
        if not isinstance(call, ReadNotes) and (days := (turn.when(call.when) or When()).days):
            filters |= {"start_date": days[0], "end_date": days[1], "user_timezone": turn.zone.key}
        return await turn.tool(getattr(reading, call.tool), **filters)

    async def _settle(self, call: Call, calendar: str | None, results: Results) -> Event | None:
        """Find out who each name is and, for a change, which event is meant."""
        turn = self.turn
        evidence: list[Record] = [
            record for result in results.values() if isinstance(result, list) for record in result
        ]
        for name in _names(call):
            if clarifying.needs_lookup(turn, name):
                # A name that came in an answer has not been searched for yet.
                late = [] if name.lower() in self._shared else await _or_nothing(clarifying.search_mail(turn, name))
                await clarifying.identify(turn, name, [*evidence, *late])
        if not isinstance(call, DraftChange):
            return None
        if calendar is None:
            return cast(ChangeDraft, turn.drafts["calendar_change"]).event
        if isinstance(events := results[calendar], Failed):
            raise Stopped("Without your calendar I cannot find the event to change.")
        if at := (turn.when(call.on) or When()).at:
            events = [event for event in events if event.start_time.time() == at] or events
        return await clarifying.choose_event(turn, call.event or "", events)

    async def _finish(self, call: Call, calendar: str | None, settled: list[str], results: Results) -> str:
        turn, events = self.turn, results[calendar] if calendar else []
        if isinstance(call, DraftEvent):
            return await drafting.draft_event(turn, call, events)
        if isinstance(call, DraftChange):
            return await drafting.draft_change(turn, call, results[settled[0]])
        if isinstance(call, DraftEmail):
            told = ("find_free_time", "create_draft_calendar_event", "create_draft_calendar_change")
            news = [results[name] for name in call.after if self.tasks[name]["tool"] in told]
            found = self.titled({name: results[name] for name in call.after})
            return await drafting.draft_email(turn, call, found, "\n".join(n for n in news if isinstance(n, str)))
        return await self._find_time(cast(FindTime, call), events)

    async def _find_time(self, call: FindTime, events: list[Event] | Failed) -> str:
        turn = self.turn
        if isinstance(events, Failed):
            raise Failed("tool_failed", "I need your calendar for that.")
        days = self._days(call) or scheduling.coming_week(turn)
        wanted = scheduling.wish(turn.when(call.when) or When(), call.minutes, days=days, usual=turn.usual_minutes)
        slots = await scheduling.free_slots(turn, wanted, events)
        if not slots:
            return f"You have no free {wanted.minutes} minutes {wording.days(*days)}."
        lines = [f"- {wording.span(slot.start_time, slot.end_time, turn.zone)}" for slot in slots[:_MOST_SLOTS]]
        more = [f"There are {len(slots) - _MOST_SLOTS} more after these."] if len(slots) > _MOST_SLOTS else []
        return "\n".join([f"You are free ({turn.zone.key}):", *lines, *more])

    def titled(self, results: Results) -> dict[str, Any]:
        """The results of reads, each under a title that says what was asked for."""
        found = {}
        for name, result in results.items():
            task = self.tasks[name]
            if task["tool"] in TITLES and not isinstance(result, Stopped):
                asked = ", ".join(key if value is True else str(value) for key, value in task["args"].items())
                found[TITLES[task["tool"]] + (f" ({asked})" if asked else "")] = result
        return found


async def _or_nothing(read: Awaitable[list[Record]]) -> list[Record]:
    try:
        return await read
    except Failed:
        return []
