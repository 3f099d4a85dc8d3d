"""What a user has asked the assistant to remember. It outlives sessions."""

from typing import Any

from runwire import Store
from runwire_agents.office.schemas import Preferences

FORMAT = 1
_KEY = "preferences"


def recall(store: Store) -> Preferences:
    return Preferences.model_validate(store.get(_KEY) or {})


def learn(store: Store, new: Preferences) -> Preferences:
    def change(old: dict[str, Any] | None) -> dict[str, Any]:
        return {**(old or {}), **new.model_dump(exclude_none=True), "v": FORMAT}

    return Preferences.model_validate(store.update(_KEY, change))


def forget(store: Store) -> None:
    store.delete(_KEY)
