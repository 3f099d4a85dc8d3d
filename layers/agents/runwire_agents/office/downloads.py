"""Drafts as `.eml` and `.ics` files."""

from datetime import UTC, date, datetime
from email.header import Header
from email.mime.text import MIMEText
from email.policy import compat32
from email.utils import format_datetime

from icalendar import Calendar, Event, vCalAddress

from runwire_agents.office.fields import as_address, one_line
from runwire_agents.office.schemas import ChangeDraft, EmailDraft, EventDraft
from runwire_agents.office.sources.calendars import split_event_id


def eml(draft: EmailDraft, sender: str | None) -> bytes:
    # Not EmailMessage: it decodes a subject that looks like an encoded word, and may then write the line break in it.
    message = MIMEText(draft.body or "", "plain")
    if any(len(line) > 900 for line in (draft.body or "").splitlines()):
        message = MIMEText(draft.body or "", "plain", "utf-8")  # as base64, to keep within SMTP's line length
    for name, addresses in (
        ("From", [sender] if sender else []),
        ("To", draft.to),
        ("Cc", draft.cc),
        ("Bcc", draft.bcc),
    ):
        if addresses:
            message[name] = ", ".join(addresses)
    subject = draft.subject or ""
    plain = subject.isascii() and "=?" not in subject and len(subject) < 69
    message["Subject"] = subject if plain else Header(subject, "utf-8", header_name="Subject").encode()
    message["Date"] = format_datetime(draft.updated_at)
    message["X-Unsent"] = "1"  # mail programs then open it for editing
    return message.as_bytes(policy=compat32.clone(linesep="\r\n"))


def ics(draft: EventDraft | ChangeDraft, organizer: str | None) -> bytes:
    event = _invitation(draft) if isinstance(draft, EventDraft) else _change(draft)
    event.add("dtstamp", draft.updated_at.astimezone(UTC))
    calendar = Calendar()
    calendar.add("version", "2.0")
    calendar.add("prodid", "-//Runwire//Office//EN")
    if organizer:  # a scheduling message must name its organizer; without one this is a file to import
        calendar.add("method", "CANCEL" if event.get("status") == "CANCELLED" else "REQUEST")
        event.add("organizer", vCalAddress(f"mailto:{organizer}"))
    calendar.add_component(event)
    return bytes(calendar.to_ical())


def _invitation(draft: EventDraft) -> Event:
    return _event(
        draft.attendees,
        uid=f"{draft.id}@runwire",
        sequence=draft.version - 1,
        summary=draft.title,
        dtstart=draft.start_time,
        dtend=draft.end_time,
        location=draft.location,
        description=draft.description,
    )


def _change(draft: ChangeDraft) -> Event:
    old = draft.event
    uid, occurrence = split_event_id(draft.event_id)
    whole_days = old.all_day and not (draft.new_start_time or draft.new_end_time)
    return _event(
        old.attendees if draft.new_attendees is None else draft.new_attendees,
        uid=one_line(uid),
        recurrence_id=occurrence,
        sequence=old.sequence + draft.version,
        status="CANCELLED" if draft.change_type == "cancel" else None,
        summary=draft.new_title or one_line(old.title),
        dtstart=old.start_time.date() if whole_days else draft.new_start_time or old.start_time,
        dtend=old.end_time.date() if whole_days else draft.new_end_time or old.end_time,
        location=one_line(old.location or "") if draft.new_location is None else draft.new_location,
        description=draft.new_description,
    )


def _event(attendees: list[str], **properties: str | int | date | None) -> Event:
    event = Event()
    for name, value in properties.items():
        if value not in (None, ""):
            event.add(
                name.replace("_", "-"), value.astimezone(UTC) if isinstance(value, datetime) and value.tzinfo else value
            )
    for address in filter(None, map(as_address, attendees)):
        event.add("attendee", vCalAddress(f"mailto:{address}"), parameters={"RSVP": "TRUE"})
    return event
