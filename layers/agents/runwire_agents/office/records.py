"""What the read tools return."""

from datetime import UTC, date, datetime, time, tzinfo
from typing import Any, Self

from pydantic import BaseModel, ConfigDict, Field, model_validator


def moment(value: date, zone: tzinfo) -> datetime:
    """As a time in `zone`. A date is its midnight there, and a time without a zone is a wall time there."""
    if not isinstance(value, datetime):
        value = datetime.combine(value, time.min)
    return (value if value.tzinfo else value.replace(tzinfo=zone)).astimezone(UTC).astimezone(zone)


class Record(BaseModel):
    model_config = ConfigDict(coerce_numbers_to_str=True, defer_build=True)

    id: str

    @model_validator(mode="before")
    @classmethod
    def _null_is_absent(cls, raw: Any) -> Any:
        return {key: value for key, value in raw.items() if value is not None} if isinstance(raw, dict) else raw


class Event(Record):
    title: str = ""
    start_time: datetime
    end_time: datetime
    all_day: bool = False
    location: str | None = None
    attendees: list[str] = []
    busy: bool = Field(default=True, exclude_if=bool)
    """False for an event that is marked as leaving its time free."""
    sequence: int = Field(default=0, exclude_if=lambda sequence: not sequence)
    """iCalendar's revision number. A change must carry a higher one."""

    def within(self, zone: tzinfo) -> Self:
        times = {"start_time": moment(self.start_time, zone), "end_time": moment(self.end_time, zone)}
        return self.model_copy(update=times)


class Email(Record):
    subject: str = ""
    from_address: str = ""
    to_addresses: list[str] = []
    date: datetime | None = None
    body_text: str = ""
    is_read: bool = False
    names: dict[str, str] = {}
    """Everyone in From, To and Cc: the address, and the name shown with it."""
    folders: list[str] = []


class Note(Record):
    title: str = ""
    content: str = ""
    notebook: str | None = None
    tags: list[str] = []


class Document(Record):
    title: str = ""
    content: str = ""
    document_type: str | None = None
    modified: datetime | None = None


class Person(BaseModel):
    model_config = ConfigDict(frozen=True, defer_build=True)

    address: str
    name: str = ""

    def __str__(self) -> str:
        return f"{self.name} <{self.address}>" if self.name else self.address
