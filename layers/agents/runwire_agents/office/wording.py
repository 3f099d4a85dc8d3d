"""Times, results and drafts in words, for the user and for a model."""

from collections.abc import Iterable, Mapping, Sequence
from datetime import date, datetime, timedelta
from zoneinfo import ZoneInfo

from runwire import Failed
from runwire_agents.office.fields import clip, one_line
from runwire_agents.office.records import Document, Email, Event, Note, Record, moment
from runwire_agents.office.schemas import AnyDraft, ChangeDraft, EmailDraft, Preferences

DRAFT_NAMES = {"email": "email", "calendar_event": "invitation", "calendar_change": "calendar change"}
_SHORTEST_LINE = 160


def joined(names: Iterable[str]) -> str:
    *most, last = list(names) or [""]
    return f"{', '.join(most)} and {last}" if most else last


def day(value: date) -> str:
    return f"{value:%a} {value.day} {value:%b %Y}"


def days(first: date, last: date) -> str:
    return f"on {day(first)}" if first == last else f"from {day(first)} to {day(last)}"


def span(start: datetime, end: datetime, zone: ZoneInfo) -> str:
    start, end = moment(start, zone), moment(end, zone)
    return f"{day(start)}, {start:%H:%M} to {'' if end.date() == start.date() else f'{day(end)}, '}{end:%H:%M}"


def line(record: Record, zone: ZoneInfo) -> str:
    """The facts that name a result come first, so that clipping takes only its text."""
    match record:
        case Event():
            time = span(record.start_time, record.end_time, zone)
            if record.all_day:
                first = record.start_time.date()
                time = f"All day {days(first, max(first, record.end_time.date() - timedelta(days=1)))}"
            place = f" at {record.location}" if record.location else ""
            text = f"{time}: {record.title}{place}{' with ' if record.attendees else ''}{', '.join(record.attendees)}"
        case Email():
            sender = f"{record.names.get(record.from_address, '')} <{record.from_address}>"
            sent = f" on {day(moment(record.date, zone))}" if record.date else ""
            text = f"{'Email' if record.is_read else 'Unread email'} from {sender}{sent}: {record.subject}: "
            text += record.body_text
        case Note() | Document():
            text = f"{type(record).__name__} {record.title}: {record.content}"
    return one_line(text[:50_000])


def digest(results: Mapping[str, Sequence[Record] | Failed], zone: ZoneInfo, budget: int) -> str:
    """Titled results in about `budget` characters. It says what it leaves out."""
    sections = []
    for title, result in results.items():
        if isinstance(result, Failed):
            sections.append(f"{title}: could not be read.")
            continue
        share = budget // len(results)
        shown = result[: max(1, share // _SHORTEST_LINE)]
        lines = [f"- {clip(line(record, zone), max(_SHORTEST_LINE, share // len(shown)))}" for record in shown]
        more = [f"({len(result) - len(shown)} more are not shown.)"] if len(result) > len(shown) else []
        sections.append("\n".join([f"{title}: {len(result)} found." if result else f"{title}: none.", *lines, *more]))
    return "\n".join(sections)


def describe(draft: AnyDraft, zone: ZoneInfo) -> str:
    if isinstance(draft, EmailDraft):
        lists = (("to", draft.to), ("cc", draft.cc), ("bcc", draft.bcc))
        parts = [_quoted(draft.subject), *(f"{name} {joined(people)}" for name, people in lists if people)]
    elif isinstance(draft, ChangeDraft):
        old, start, end = draft.event, draft.new_start_time, draft.new_end_time
        parts = [
            f"{draft.change_type} {_quoted(old.title)} of {span(old.start_time, old.end_time, zone)}",
            f"to {span(start, end, zone)} ({zone.key})" if start and end else "",
            f"new title {_quoted(draft.new_title)}" if draft.new_title else "",
            *_company(draft.new_attendees, draft.new_location),
        ]
    else:
        start, end = draft.start_time, draft.end_time
        time = f"{span(start, end, zone)} ({zone.key})" if start and end else ""
        parts = [_quoted(draft.title), time, *_company(draft.attendees, draft.location)]
    return ", ".join(filter(None, parts)) or "empty"


def preferred(preferences: Preferences) -> str:
    parts = (
        preferences.meeting_minutes and f"meetings of {preferences.meeting_minutes} minutes",
        preferences.tone and f"a {preferences.tone} tone",
        preferences.signature and f"the signature {_quoted(one_line(preferences.signature))}",
    )
    return joined(str(part) for part in parts if part)


def _quoted(text: str | None) -> str:
    return f'"{text}"' if text else ""


def _company(attendees: list[str] | None, location: str | None) -> list[str]:
    return [f"with {joined(attendees)}" if attendees else "", f"at {location}" if location else ""]
