"""The plan that a model writes. It names people and times in words: code turns those into addresses and dates."""

from typing import Annotated, Literal

from pydantic import BaseModel, Field

from runwire_agents.office.fields import Minutes
from runwire_agents.office.schemas import ChangeType
from runwire_agents.office.settings import Tone

# Everything is bounded: a small model may otherwise never close a string or a list.
Id = Annotated[str, Field(min_length=1, max_length=30)]
Words = Annotated[str, Field(max_length=160)]
Names = Annotated[list[Words], Field(max_length=20)]
Prose = Annotated[str, Field(max_length=1900)]
Askable = Literal["when", "minutes", "to", "attendees", "subject", "body", "title", "location", "event", "search_query"]


class _Call(BaseModel):
    id: Id
    tool: str
    after: list[Id] = Field(default=[], max_length=8)


class ReadCalendar(_Call):
    tool: Literal["get_calendar_events"]
    when: Words | None = None


class ReadMail(_Call):
    tool: Literal["get_emails"]
    when: Words | None = None
    search_query: Words | None = None
    unread_only: bool = False
    folder: Words | None = None


class ReadNotes(_Call):
    tool: Literal["get_notes"]
    search_query: Words | None = None
    notebook: Words | None = None
    tags: Names | None = None


class ReadDocuments(_Call):
    tool: Literal["get_documents"]
    when: Words | None = None
    search_query: Words | None = None
    document_type: Words | None = None


class FindTime(_Call):
    tool: Literal["find_free_time"]
    when: Words | None = None
    minutes: Minutes | None = None


class DraftEmail(_Call):
    tool: Literal["create_draft_email"]
    to: Names | None = None
    subject: Words | None = None
    body: Prose | None = None
    cc: Names | None = None
    bcc: Names | None = None


class DraftEvent(_Call):
    tool: Literal["create_draft_calendar_event"]
    attendees: Names | None = None
    when: Words | None = None
    minutes: Minutes | None = None
    title: Words | None = None
    location: Words | None = None
    description: Prose | None = None


class DraftChange(_Call):
    tool: Literal["create_draft_calendar_change"]
    change_type: ChangeType
    event: Words | None = None
    on: Words | None = None
    when: Words | None = None
    minutes: Minutes | None = None
    title: Words | None = None
    attendees: Names | None = Field(default=None, description="People to add.")
    without: Names | None = Field(default=None, description="People to remove.")
    location: Words | None = None
    description: Prose | None = None


class DeleteDraft(_Call):
    tool: Literal["delete_draft_email", "delete_draft_calendar_event", "delete_draft_calendar_change"]


class Remember(_Call):
    tool: Literal["remember_preferences"]
    meeting_minutes: Minutes | None = None
    tone: Tone | None = None
    signature: Words | None = None


Read = ReadCalendar | ReadMail | ReadNotes | ReadDocuments
Call = Read | FindTime | DraftEmail | DraftEvent | DraftChange | DeleteDraft | Remember


class Missing(BaseModel):
    call: Id
    field: Askable
    question: Words


class OfficePlan(BaseModel):
    """The tool calls that fulfil the request."""

    calls: list[Annotated[Call, Field(discriminator="tool")]] = Field(max_length=8)
    missing: list[Missing] = Field(default=[], max_length=4)
    assumptions: list[Words] = Field(default=[], max_length=4)
    confidence: float = Field(ge=0, le=1)


def draft_type(call: Call) -> str | None:
    """The type of draft that the call writes or deletes."""
    return call.tool.partition("_draft_")[2] or None
