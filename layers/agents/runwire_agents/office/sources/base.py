"""The interface that both sources have."""

from dataclasses import dataclass
from datetime import date
from typing import Protocol
from zoneinfo import ZoneInfo

from runwire_agents.office.records import Document, Email, Event, Note, Person


@dataclass(frozen=True, kw_only=True)
class Filters:
    """The read tools' arguments. Dates are inclusive, and are days in `zone`."""

    zone: ZoneInfo
    start_date: date | None = None
    end_date: date | None = None
    search_query: str | None = None
    max_results: int | None = None
    unread_only: bool = False
    folder: str | None = None
    notebook: str | None = None
    tags: tuple[str, ...] = ()
    document_type: str | None = None

    def __post_init__(self) -> None:
        for day in (self.start_date, self.end_date):
            if day and not 1900 <= day.year <= 2200:
                raise ValueError(f"{day} is not between the years 1900 and 2200")
        if self.start_date and self.end_date and self.start_date > self.end_date:
            raise ValueError(f"start_date {self.start_date} is after end_date {self.end_date}")


class Source(Protocol):
    async def events(self, first: date, last: date, zone: ZoneInfo) -> list[Event]: ...

    async def emails(self, filters: Filters) -> list[Email]: ...

    async def notes(self, filters: Filters) -> list[Note]: ...

    async def documents(self, filters: Filters) -> list[Document]: ...

    async def people(self, word: str) -> list[Person]:
        """Correspondents with a name that has a word which starts so, if the source keeps a directory."""
        ...
