"""Writes items to a user's store, each once. A ledger tells a new item from a changed one and from a known one."""

import hashlib
import json
from collections import Counter
from datetime import datetime
from typing import Any

from runwire import Store
from runwire_agents.office.loading.calendars import Series
from runwire_agents.office.people import name_words, people_in
from runwire_agents.office.records import Document, Email, Note, Person
from runwire_agents.office.sources import keys

_BATCH = 500


def digest(value: Any) -> str:
    return hashlib.sha256(json.dumps(value, sort_keys=True).encode()).hexdigest()[:24]


def erase(store: Store) -> None:
    """Forget all that was loaded. The ledger goes first, so that an erasure cut short hides nothing from a load."""
    for prefix in (keys.LEDGER, keys.LOADED):
        for key in [key for key, _ in store.items(prefix)]:
            store.delete(key)


class Library:
    """Call `flush` at the end."""

    def __init__(self, store: Store) -> None:
        self.counts: Counter[tuple[str, str]] = Counter()
        """By kind and outcome: new, changed or known."""
        self._store = store
        self._ledger = {key.removeprefix(keys.LEDGER): entry for key, entry in store.items(keys.LEDGER)}
        self._digests = {entry["digest"] for entry in self._ledger.values()}
        self._people = dict(store.items(keys.PEOPLE))
        self._mail_seen: set[str] = set()
        self._items: dict[str, Any] = {}
        self._entries: dict[str, Any] = {}
        self._moved: set[str] = set()

    def add_email(self, mail: Email) -> None:
        if mail.id in self._mail_seen:  # in a second folder of the same export
            self.counts["messages", "known"] += 1
            return
        self._mail_seen.add(mail.id)
        self.add_people(list(people_in([mail])))
        value = mail.model_dump(mode="json")
        self._add("messages", mail.id, keys.MAIL + keys.stamp(mail.date), value, digest(value))

    def add_series(self, series: Series) -> None:
        series_id = digest(series.uid)
        entry = self._ledger.get(series_id)
        if entry and entry["digest"] != digest(series.model_dump()):
            stored = self._items.get(entry["key"]) or self._store.get(entry["key"])
            series = series.over(Series.model_validate(stored)) if stored else series
        value = series.model_dump()
        if digest(value) in self._digests:
            self.counts["events", "known"] += 1
        else:
            self._add("events", series_id, series.place(), value, digest(value))

    def add_paper(self, paper: Note | Document, modified: datetime) -> None:
        """A copy of a file, or one that was only touched, is known."""
        kind, prefix = ("notes", keys.NOTES) if isinstance(paper, Note) else ("documents", keys.DOCUMENTS)
        content = digest(paper.model_dump(exclude={"id", "modified"}))
        self._add(kind, paper.id, prefix + keys.stamp(modified), paper.model_dump(mode="json"), content)

    def add_people(self, people: list[Person]) -> None:
        for person in people:
            for word in name_words(person)[:8]:
                key = f"{keys.PEOPLE}{word[:40]}/{person.address.lower()}"
                if key not in self._people or (person.name and not self._people[key]["name"]):
                    self._people[key] = self._items[key] = {"v": keys.FORMAT, **person.model_dump()}

    def flush(self) -> None:
        # In this order, a load that is cut short is mended by the next.
        self._store.put_many(self._items)
        for key in self._moved - self._items.keys():
            self._store.delete(key)
        self._store.put_many(self._entries)
        self._items, self._entries, self._moved = {}, {}, set()

    def _add(self, kind: str, item_id: str, place: str, value: dict[str, Any], content: str) -> None:
        old = self._ledger.get(item_id)
        if old["digest"] == content if old else content in self._digests:
            self.counts[kind, "known"] += 1
            return
        self.counts[kind, "changed" if old else "new"] += 1
        if old:
            self._digests.discard(old["digest"])
            self._items.pop(old["key"], None)
            self._moved.add(old["key"])
        key = f"{place}/{item_id}"
        self._items[key] = {"v": keys.FORMAT, **value}
        self._ledger[item_id] = self._entries[keys.LEDGER + item_id] = {"v": keys.FORMAT, "key": key, "digest": content}
        self._digests.add(content)
        if len(self._items) >= _BATCH:
            self.flush()
