"""Step 4: drafts, from the templates and from what was read."""

from collections.abc import Mapping, Sequence
from typing import Any

from pydantic_ai import Agent

from runwire import Failed
from runwire_agents.office import wording, writing
from runwire_agents.office.calls import DeleteDraft, DraftChange, DraftEmail, DraftEvent, Remember
from runwire_agents.office.clarifying import known_person
from runwire_agents.office.fields import as_address, clip, one_line
from runwire_agents.office.freetime import Slot, minutes_between
from runwire_agents.office.people import candidates, first_name, people_in
from runwire_agents.office.records import Event, Record
from runwire_agents.office.scheduling import event_wish, propose, read_calendar, wish
from runwire_agents.office.schemas import AnyDraft, ChangeDraft, EmailDraft, EventDraft
from runwire_agents.office.turn import Turn
from runwire_agents.office.when import When

composer = Agent(model_settings={"max_tokens": 600})


async def draft_email(turn: Turn, call: DraftEmail, results: Mapping[str, Sequence[Record] | Failed], news: str) -> str:
    """`results` and `news` are what the calls that it waited for found and did. With them, a model words the body."""
    old = turn.drafts.get("email")
    old = old if isinstance(old, EmailDraft) else None
    tone = turn.preferences.tone or turn.settings.tone
    text = call.body or (turn.context.email_text if old else None)
    if call.body and (results or news):
        facts = "\n".join(filter(None, [wording.digest(results, turn.zone, turn.settings.result_chars), news]))
        prompt = f"Facts:\n{facts}\n\nTone: {tone}\nThe email should say: {call.body}"
        instructions = turn.settings.prompts.compose
        text = await turn.run.agent("compose", composer, prompt, stream=False, instructions=instructions)
    body = None
    if text:
        names = _first_names(turn, call.to or (old.to if old else []))
        body = turn.settings.templates.email[tone].format(
            names=names, text=text.strip(), signature=turn.preferences.signature or ""
        )
    subject = call.subject
    if text and not subject and not (old and old.subject):
        subject = clip(one_line(text), 60)
        turn.assumptions.append("I took the subject from the email's first words.")
    draft = await turn.tool(
        writing.create_draft_email,
        to=_addresses(turn, call.to),
        cc=_addresses(turn, call.cc),
        bcc=_addresses(turn, call.bcc),
        subject=subject,
        body=body,
    )
    turn.context.email_text = text
    return _report(turn, draft)


async def draft_event(turn: Turn, call: DraftEvent, events: Sequence[Event] | Failed) -> str:
    old = turn.drafts.get("calendar_event")
    old = old if isinstance(old, EventDraft) else None
    wanted = event_wish(turn, call)
    slot = await propose(turn, wanted, events) if wanted else None
    if wanted and not old and not call.when:
        turn.assumptions.append(f"I looked for a time {wording.days(*wanted.days)}.")
    if wanted and not old and not call.minutes and wanted.minutes == turn.usual_minutes:
        turn.assumptions.append(f"I made it {wanted.minutes} minutes long.")

    templates = turn.settings.templates

    def default_title(people: Sequence[str]) -> str:
        return templates.event_title.format(names=_first_names(turn, people)) if people else templates.event_title_alone

    people = call.attendees if call.attendees is not None else old.attendees if old else []
    chosen = old.title if old and old.title != default_title(old.attendees) else None
    title = call.title or chosen or default_title(people)
    text = call.description or (turn.context.event_text if old else None)
    description = templates.event_description.format(names=_first_names(turn, people), title=title, text=text or "")
    draft = await turn.tool(
        writing.create_draft_calendar_event,
        title=title,
        start_time=slot and slot.start_time,
        end_time=slot and slot.end_time,
        attendees=_addresses(turn, call.attendees),
        location=call.location,
        description=description if text or not old else None,
    )
    turn.context.event_text = text
    if wanted and (slot or not draft.start_time):
        turn.context.booking, turn.context.minutes = wanted.when, wanted.minutes
    return _report(turn, draft)


async def draft_change(turn: Turn, call: DraftChange, event: Event) -> str:
    moving = call.change_type != "cancel" and (call.when or call.minutes)
    slot = await _new_slot(turn, call, event) if moving else None
    draft = await turn.tool(
        writing.create_draft_calendar_change,
        event_id=event.id,
        event_date=event.start_time.date(),
        change_type="reschedule" if moving else call.change_type,
        new_start_time=slot and slot.start_time,
        new_end_time=slot and slot.end_time,
        new_title=call.title,
        new_attendees=_new_attendees(turn, call, event),
        new_location=call.location,
        new_description=call.description,
    )
    return _report(turn, draft)


async def delete_draft(turn: Turn, call: DeleteDraft) -> str:
    kind = call.tool.removeprefix("delete_draft_")
    deleted = await turn.tool(getattr(writing, call.tool))
    turn.drafts.pop(kind, None)
    name = wording.DRAFT_NAMES[kind]
    return f"I discarded the {name} draft." if deleted else f"There is no {name} draft to discard."


async def remember(turn: Turn, call: Remember) -> str:
    wishes: dict[str, Any] = call.model_dump(include={"meeting_minutes", "tone", "signature"})
    turn.preferences = await turn.tool(writing.remember_preferences, **wishes)
    return f"From now on I will use {wording.preferred(turn.preferences) or 'the defaults'}."


def _new_attendees(turn: Turn, call: DraftChange, event: Event) -> list[str] | None:
    """The planner has not seen who is invited, so it names only who joins and who leaves."""
    if not (call.attendees or call.without):
        return None
    old = turn.drafts.get("calendar_change")
    if isinstance(old, ChangeDraft) and old.event_id == event.id and old.new_attendees is not None:
        event = event.model_copy(update={"attendees": old.new_attendees})
    staying = list(people_in([event]))
    for name in call.without or ():
        address = as_address(name)
        leaving = [person for person in staying if person.address == address] if address else candidates(name, staying)
        if len(leaving) == 1:
            staying.remove(leaving[0])
        else:
            turn.problems.append(f"I could not tell which attendee {name} is. Give the address.")
    return [person.address for person in staying] + (_addresses(turn, call.attendees) or [])


async def _new_slot(turn: Turn, call: DraftChange, event: Event) -> Slot | None:
    old = turn.drafts.get("calendar_change")
    start, end = event.start_time, event.end_time
    if isinstance(old, ChangeDraft) and old.event_id == event.id and old.new_start_time and old.new_end_time:
        start, end = old.new_start_time, old.new_end_time
    start = start.astimezone(turn.zone)
    when = turn.when(call.when) or When(at=start.time())
    if event.all_day and not when.at and when.days:
        when = When(days=(when.days[0], when.days[0]), at=start.time())
    same_time = start.combine(when.days[0], start.timetz()) if when.days else None
    wanted = wish(when, call.minutes, days=(start.date(),) * 2, usual=minutes_between(start, end), keep=same_time)
    try:
        others = [other for other in await read_calendar(turn, wanted.read) if other.id != event.id]
    except Failed as failure:
        return await propose(turn, wanted, failure)
    return await propose(turn, wanted, others)


def _addresses(turn: Turn, names: Sequence[str] | None) -> list[str] | None:
    return None if names is None else [known_person(turn, name).address for name in names]


def _first_names(turn: Turn, names: Sequence[str]) -> str:
    return wording.joined(first_name(known_person(turn, name)) for name in names[:5])


def _report(turn: Turn, draft: AnyDraft) -> str:
    old, name = turn.drafts.get(draft.type), wording.DRAFT_NAMES[draft.type]
    turn.drafts[draft.type] = draft
    if draft.missing:
        turn.problems.append(f"The {name} draft still needs: {', '.join(draft.missing).replace('_', ' ')}.")
    if old and old.version == draft.version:
        lead = f"The {name} draft is unchanged"
    else:
        lead = f"I drafted the {name}" if draft.version == 1 else f"Here is version {draft.version} of the {name}"
    return f"{lead}: {wording.describe(draft, turn.zone)}."
