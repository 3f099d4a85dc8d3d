"""An office service over HTTP, called with the user's own token."""

from dataclasses import fields
from datetime import date
from typing import Any, TypeVar
from zoneinfo import ZoneInfo

from pydantic import ValidationError

from runwire import Caller, Failed, Service
from runwire_agents.office.records import Document, Email, Event, Note, Person, Record
from runwire_agents.office.sources.base import Filters

Item = TypeVar("Item", bound=Record)


def _parameters(filters: Filters) -> dict[str, Any]:
    given = {field.name: getattr(filters, field.name) for field in fields(filters) if field.name != "zone"}
    return {name: value for name, value in given.items() if value}


class OfficeService:
    def __init__(self, service: Service, caller: Caller) -> None:
        self._service = service
        self._caller = caller

    async def events(self, first: date, last: date, zone: ZoneInfo) -> list[Event]:
        found = await self._get("events", Event, {"start_date": first, "end_date": last, "user_timezone": zone.key})
        return [event.within(zone) for event in found]

    async def emails(self, filters: Filters) -> list[Email]:
        return await self._get("emails", Email, _parameters(filters))

    async def notes(self, filters: Filters) -> list[Note]:
        return await self._get("notes", Note, _parameters(filters))

    async def documents(self, filters: Filters) -> list[Document]:
        return await self._get("documents", Document, _parameters(filters))

    async def people(self, word: str) -> list[Person]:
        return []

    async def _get(self, name: str, kind: type[Item], parameters: dict[str, Any]) -> list[Item]:
        response = await self._service.request(self._caller, "GET", name, params=parameters)
        try:
            items = response.json()[name]
            if isinstance(items, list):
                return [kind.model_validate(item) for item in items[: parameters.get("max_results")]]
        except ValidationError as error:
            field = ".".join(map(str, error.errors()[0]["loc"])) or "shape"
            raise Failed("service_failed", f"The office service sent {name} without a valid {field}.") from None
        except (ValueError, KeyError, TypeError):
            pass
        raise Failed("service_failed", f"The office service's answer has no list named {name}.")
