"""Turns what a call says of time into days to read and a slot to propose."""

from collections.abc import Sequence
from dataclasses import dataclass
from datetime import datetime, timedelta

from runwire import Failed
from runwire_agents.office import wording
from runwire_agents.office.calls import DraftEvent
from runwire_agents.office.freetime import Slot, clashes, free_time, minutes_between
from runwire_agents.office.reading import get_calendar_events
from runwire_agents.office.records import Event
from runwire_agents.office.schemas import EventDraft
from runwire_agents.office.turn import Turn
from runwire_agents.office.when import Days, When

_WEEK = timedelta(days=7)


@dataclass(frozen=True)
class Wish:
    days: Days
    when: When
    minutes: int
    keep: datetime | None = None
    """A start to stay with, if it is still free."""

    @property
    def read(self) -> Days:
        """The days whose events matter: a late meeting may run into the next."""
        return self.days[0], self.days[1] + timedelta(days=1 if self.when.at else 0)


def coming_week(turn: Turn) -> Days:
    return turn.today, turn.today + _WEEK


def wish(when: When, minutes: int | None, *, days: Days, usual: int, keep: datetime | None = None) -> Wish:
    """Fill what was not said with `days` and `usual`. "2pm to 4pm" says its own length."""
    days = when.days or days
    if when.at and when.latest and when.at < when.latest:
        usual = (when.latest.hour - when.at.hour) * 60 + when.latest.minute - when.at.minute
    return Wish(days, when.model_copy(update={"days": days}), minutes or usual, keep)


def event_wish(turn: Turn, call: DraftEvent) -> Wish | None:
    """None if the call leaves the draft's times as they are."""
    old, when = turn.drafts.get("calendar_event"), turn.when(call.when)
    if not isinstance(old, EventDraft):
        return wish(when or When(), call.minutes, days=coming_week(turn), usual=turn.usual_minutes)
    booking = turn.context.booking or When()
    if not (old.start_time and old.end_time):
        usual = turn.context.minutes or turn.usual_minutes
        return wish(when or booking, call.minutes, days=booking.days or coming_week(turn), usual=usual)
    if not (when or call.minutes):
        return None
    day = old.start_time.astimezone(turn.zone).date()
    usual = minutes_between(old.start_time, old.end_time)
    if when and not (when.at or when.earliest or when.latest) and when.days and when.days[0] == when.days[1]:
        when.at = booking.at  # "make it Thursday" keeps a time that the user chose
    return wish(when or booking, call.minutes, days=(day, day), usual=usual, keep=old.start_time)


async def read_calendar(turn: Turn, days: Days) -> list[Event]:
    found: list[Event] = await turn.tool(
        get_calendar_events, start_date=days[0], end_date=days[1], user_timezone=turn.zone.key
    )
    return found


async def free_slots(turn: Turn, wanted: Wish, events: Sequence[Event]) -> list[Slot]:
    def clock() -> datetime:
        return datetime.now(turn.zone)

    # Not the run's start: a question may have waited for an hour since.
    now = await turn.run.step("clock", clock, repeatable=True)
    when = wanted.when
    if when.at:
        when = when.model_copy(update={"earliest": when.at})
    return free_time(events, when, wanted.minutes, hours=turn.settings.working_hours, zone=turn.zone, now=now)


async def propose(turn: Turn, wanted: Wish, events: Sequence[Event] | Failed) -> Slot | None:
    """A free slot, or the very time that the user named. What stands in the way goes to the turn's problems."""
    zone, (first, last), at = turn.zone, wanted.days, wanted.when.at
    if at and first == last:
        slot = Slot.lasting(datetime.combine(first, at, zone), wanted.minutes, zone)
        if isinstance(events, Failed):
            turn.problems.append("Without your calendar I could not check that the time is free.")
        elif taken := clashes(slot, events):
            turn.problems.append(f"That time overlaps {wording.joined(event.title for event in taken[:3])}.")
        if slot.start_time < turn.run.started_at:
            turn.problems.append("That time has passed.")
        return slot
    if isinstance(events, Failed):
        turn.problems.append("Without your calendar I cannot tell when you are free. Name a time, or ask again.")
        return None

    free = await free_slots(turn, wanted, events)
    starts = [datetime.combine(s.start_time.date(), at, zone) if at else s.start_time for s in free]
    for start in [*filter(None, [None if at else wanted.keep]), *starts]:
        slot = Slot.lasting(start, wanted.minutes, zone)
        if any(stretch.holds(slot) for stretch in free):
            if wanted.keep and start.timestamp() != wanted.keep.timestamp():
                turn.assumptions.append(f"I took the first free {wanted.minutes} minutes {wording.days(first, last)}.")
            return slot
    turn.problems.append(f"You have no free {wanted.minutes} minutes {wording.days(first, last)}. Name another time.")
    return None
