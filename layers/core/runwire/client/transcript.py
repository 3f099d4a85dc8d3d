"""The text of a run, put together from its events."""

from collections.abc import Iterable

from runwire.protocol.events import StoredEvent


class Transcript:
    """Joins `text.delta` events, and takes back the parts that a `text.discarded` names."""

    def __init__(self, events: Iterable[StoredEvent] = ()) -> None:
        self._parts: dict[str, tuple[str, list[str]]] = {}
        for event in events:
            self.add(event)

    def add(self, event: StoredEvent) -> None:
        if event["type"] == "text.delta":
            _, deltas = self._parts.setdefault(event["partId"], (event["step"], []))
            deltas.append(event["text"])
        elif event["type"] == "text.discarded":
            self._parts.pop(event["partId"], None)

    @property
    def text(self) -> str:
        """Every part, in the order they began."""
        return "".join("".join(deltas) for _, deltas in self._parts.values())

    def text_of(self, step: str) -> str:
        return "".join("".join(deltas) for name, deltas in self._parts.values() if name == step)
