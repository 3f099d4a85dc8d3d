"""Step 2: questions. Each answer is checked in code and goes straight back to the call that waits for it."""

import re
from collections.abc import Callable, Sequence
from datetime import timedelta
from functools import partial
from typing import Annotated, Any, TypeVar

from pydantic import Field

from runwire import Expired, Failed, Rejected
from runwire_agents.office.calls import Call, Missing, Remember
from runwire_agents.office.fields import as_address, clip, one_line
from runwire_agents.office.people import candidates, people_in, words
from runwire_agents.office.reading import get_emails, source_of
from runwire_agents.office.records import Event, Person, Record
from runwire_agents.office.schemas import Preferences
from runwire_agents.office.turn import Turn
from runwire_agents.office.when import HINT, read_minutes
from runwire_agents.office.wording import line, preferred

T = TypeVar("T")

MOST_CHOICES = 8
_ORDINALS = ("first", "second", "third", "fourth", "fifth", "sixth", "seventh", "eighth")
_FILLER = {"the", "one", "please", "i", "mean", "meant", "it", "s", "is", "number", "option", "at", "on", "from", "my"}
_GIVING_UP = re.compile(r"(?i)(cancel|stop|never ?mind|forget it)[.! ]*")
_MAIL_SEARCHED = timedelta(days=365)


class Stopped(Failed):
    """A call cannot go on without an answer. The message is for the user."""

    def __init__(self, message: str) -> None:
        super().__init__("stopped", message)


class Unanswered(Stopped):
    pass


async def ask(turn: Turn, topic: str, question: str, read: Callable[[str], T], examples: Sequence[str] = ()) -> T:
    """Ask until `read` accepts an answer. It refuses one by raising `ValueError` with advice."""
    answer_type: Any = Annotated[str, Field(examples=list(examples))] if examples else str
    asked = question.partition("\n")[0]
    advice = ""
    for _ in range(turn.settings.question_rounds):
        try:
            if turn.away:
                raise Expired(topic)
            answer = await turn.run.ask(topic, advice + question, answer_type, expires=turn.settings.question_seconds)
        except Expired:
            turn.away = True
            raise Unanswered(f'I had no answer in time to "{asked}", so I stopped there. Ask again any time.') from None
        except Rejected:
            answer = "cancel"
        if _GIVING_UP.fullmatch(answer.strip()):
            raise Stopped("I stopped there, as you asked.")
        try:
            return read(answer.strip())
        except ValueError as error:
            advice = f"I could not use that answer. {error}\n"
    raise Stopped(f'I could not use the answers to "{asked}", so I stopped there. Ask again any time.')


async def fill(turn: Turn, call: Call, gap: Missing) -> None:
    """Ask for a field of the call. One that has a default may go unanswered."""
    try:
        setattr(call, gap.field, await ask(turn, gap.field, gap.question, partial(_read_field, turn, gap.field)))
    except Unanswered:
        if gap.field not in ("minutes", "when", "title", "subject", "location") or "change" in call.tool:
            raise
        turn.assumptions.append(f'I had no answer in time to "{gap.question}", so I went on without it.')


def _read_field(turn: Turn, field: str, answer: str) -> Any:
    if field == "minutes":
        if minutes := read_minutes(answer):
            return minutes
        raise ValueError("Give a length from 5 minutes to a day, such as 45 minutes.")
    if field == "when" and not turn.when(answer):
        raise ValueError(HINT)
    longest = 20_000 if field == "body" else 500
    if not words(answer) or len(answer) > longest:
        raise ValueError(f"Answer in words, with at most {longest} characters.")
    if field not in ("to", "attendees"):
        return answer
    people = [one_line(part) for part in re.split(r"[,;\n]|\band\b", answer) if words(part)]
    if broken := [person for person in people if "@" in person and not as_address(person)]:
        raise ValueError(f"{clip(broken[0], 60)} is not an email address.")
    return people


def was_said(turn: Turn, call: Remember) -> bool:
    """Whether the message itself holds each value. A preference lasts, so a model's reading of it is not enough."""
    said = one_line(turn.message).lower()
    minutes = call.meeting_minutes in (None, read_minutes(said)) or str(call.meeting_minutes) in words(said)
    return minutes and call.tone in (None, *words(said)) and one_line(call.signature or "").lower() in said


async def confirm(turn: Turn, call: Remember) -> None:
    def read(answer: str) -> bool:
        if (word := next(iter(words(answer)), "")) in ("yes", "y", "ok", "sure", "no", "n"):
            return not word.startswith("n")
        raise ValueError("Say yes or no.")

    wishes = preferred(Preferences.model_validate(call.model_dump()))
    if not await ask(turn, "preference", f"Shall I use {wishes} from now on?", read, ["Yes", "No"]):
        raise Stopped("I left your preferences as they were.")


def needs_lookup(turn: Turn, name: str) -> bool:
    return not as_address(name) and name.lower() not in turn.context.people


async def search_mail(turn: Turn, name: str) -> Any:
    since = turn.today - _MAIL_SEARCHED
    return await turn.tool(get_emails, search_query=name, start_date=since, user_timezone=turn.zone.key)


def known_person(turn: Turn, name: str) -> Person:
    """Who an address is, or a name that `identify` has settled."""
    if address := as_address(name):
        return next((p for p in turn.context.people.values() if p.address == address), Person(address=address))
    return turn.context.people[name.lower()]


async def identify(turn: Turn, name: str, evidence: Sequence[Record]) -> None:
    """Settle who a name is, for the rest of the session. The user is asked unless just one person fits."""

    async def directory(word: str) -> list[Person]:
        return await source_of(turn.run.caller).people(word)

    try:
        listed = await turn.run.step("people", directory, words(name)[0], repeatable=True)
    except Failed:
        listed = []
    found = candidates(name, [*listed, *people_in(evidence)])
    if len(found) == 1:
        person = found[0]
    elif found:
        labels = [str(person) for person in found]
        question = _choices(f"Which {name} do you mean?", labels)
        person = await ask(turn, "person", question, partial(_read_person, name, found), labels[:MOST_CHOICES])
    else:
        question = f"What is {name}'s email address? I found none."
        person = await ask(turn, "person", question, partial(_read_person, name, []))
    turn.context.people[name.lower()] = person


def _read_person(name: str, people: list[Person], answer: str) -> Person:
    addresses = {as_address(word.strip('<>.,()"')) for word in answer.split() if "@" in word}
    if len(addresses) == 1 and (address := addresses.pop()):
        return next((p for p in people if p.address.lower() == address.lower()), Person(address=address, name=name))
    if people and "@" not in answer and (index := _pick([str(person) for person in people], answer)) is not None:
        return people[index]
    raise ValueError("Give a number, a full name or an address." if people else "Give one, like name@example.com.")


async def choose_event(turn: Turn, description: str, events: Sequence[Event]) -> Event:
    """The event that the words describe, by its title or else by all that is shown of it."""
    by_title = _fitting([event.title for event in events], description)
    by_line = _fitting([line(event, turn.zone) for event in events], description)
    found = [events[index] for index in by_title or by_line] or list(events)
    if not found:
        raise Stopped(f'I found no event like "{description}" on those days. Tell me its day.')
    if len(found) == 1 and (by_title or by_line or not set(words(description)) - _FILLER - {"meeting", "event"}):
        return found[0]
    labels = [clip(line(event, turn.zone), 120) for event in found]

    def read(answer: str) -> Event:
        days = (when := turn.when(answer)) and when.days
        on_day = [event for event in found if days and days[0] <= event.start_time.date() <= days[1]]
        if len(on_day) == 1:
            return on_day[0]
        if (index := _pick(labels, answer)) is None:
            raise ValueError("Give its number or its day.")
        return found[index]

    return await ask(turn, "event", _choices("Which event do you mean?", labels), read, labels[:MOST_CHOICES])


def _choices(question: str, labels: Sequence[str]) -> str:
    more = [f"There are {len(labels) - MOST_CHOICES} more."] if len(labels) > MOST_CHOICES else []
    return "\n".join(
        [question, *(f"{number}. {label}" for number, label in enumerate(labels[:MOST_CHOICES], 1)), *more]
    )


def _fitting(labels: Sequence[str], text: str) -> list[int]:
    """The labels that hold every word of the text: whole, or failing that as the start of a word."""
    wanted = set(words(text)) - _FILLER
    own = [words(label) for label in labels]
    whole = [index for index, have in enumerate(own) if wanted <= set(have)]
    begun = [i for i, have in enumerate(own) if all(any(word.startswith(part) for word in have) for part in wanted)]
    return (whole or begun) if wanted else []


def _pick(labels: Sequence[str], answer: str) -> int | None:
    """The one choice that the answer means, by number or in words."""
    said = " ".join(word for word in words(answer) if word not in _FILLER)
    for index in range(min(len(labels), MOST_CHOICES)):
        if said in (str(index + 1), _ORDINALS[index]) or answer == labels[index]:
            return index
    fitting = [] if said.isdecimal() else _fitting(labels, answer)
    return fitting[0] if len(fitting) == 1 else None
