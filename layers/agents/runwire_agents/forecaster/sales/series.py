"""One product's daily sales in one store, and where they are kept."""

import hashlib
import json
from collections.abc import Iterable
from datetime import date, timedelta
from typing import Literal

from pydantic import BaseModel

from runwire import Store

_SERIES = "sales/"
_SAMPLE = "sales-sample/"


class Coverage(BaseModel):
    """Which sales a run was tested on."""

    start: date
    end: date
    days: int
    synthetic: bool
    fingerprint: str


class Series(BaseModel):
    version: Literal[1] = 1
    store_id: int
    product_id: int
    start: date
    quantities: list[float]
    """One a day, with no day missing."""
    synthetic: bool = False

    def day(self, index: int) -> date:
        return self.start + timedelta(days=index)

    def coverage(self) -> Coverage:
        days = len(self.quantities)
        fingerprint = hashlib.sha256(json.dumps(self.quantities).encode()).hexdigest()[:12]
        return Coverage(
            start=self.start, end=self.day(days - 1), days=days, synthetic=self.synthetic, fingerprint=fingerprint
        )


class Sales:
    """The stage's sales, shared by its users. A series is one document, so a reader never sees half a load of it."""

    def __init__(self, store: Store) -> None:
        self._store = store

    def get(self, store_id: int, product_id: int) -> Series | None:
        stored = self._store.get(f"{_SERIES}{store_id}/{product_id}")
        if stored is None and not self.loaded():
            stored = self._store.get(f"{_SAMPLE}{store_id}/{product_id}")
        return None if stored is None else Series.model_validate(stored)

    def put(self, series: Iterable[Series]) -> None:
        """Replace these series and keep the others. Synthetic ones are served only until there are real ones."""
        self._store.put_many(
            {f"{_SAMPLE if one.synthetic else _SERIES}{one.store_id}/{one.product_id}": one for one in series}
        )

    def loaded(self) -> bool:
        return any(True for _ in self._store.items(_SERIES, limit=1))
