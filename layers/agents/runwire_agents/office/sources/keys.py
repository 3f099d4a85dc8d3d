"""Where loaded items stand in a user's store. Keys sort by time, so a query reads only the days it asks for."""

from datetime import UTC, datetime, timedelta

FORMAT = 1

LOADED = "loaded/"
MAIL = LOADED + "mail/"
NOTES = LOADED + "notes/"
DOCUMENTS = LOADED + "documents/"
PEOPLE = LOADED + "people/"
"""By each word of the name."""
EVENTS = LOADED + "events/"
"""Single events no longer than `SHORT`, by the day they start."""
SERIES = LOADED + "series/"
"""Recurring and long events, by the day they end."""
LEDGER = LOADED + "ledger/"
"""By id: each item's key and digest."""
SAMPLE = LOADED + "sample"

SHORT = timedelta(days=7)
ENDLESS = "9999-12-31"
UNDATED = "0000"


def stamp(when: datetime | None) -> str:
    return when.astimezone(UTC).replace(tzinfo=None).isoformat(timespec="seconds") if when else UNDATED
