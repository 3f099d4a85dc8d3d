"""DynamoDB's capacity units, by its published rules."""

import math
from typing import Any

from runwire.store.schema import INDEX_PARTITION_KEY, INDEX_SORT_KEY

Item = dict[str, Any]


def item_bytes(item: Item | None) -> int:
    return sum(_text_bytes(name) + _value_bytes(value) for name, value in (item or {}).items())


def write_units(old: Item | None, new: Item | None, *, transaction: bool) -> int:
    """A unit for each KB of the larger form, twice that in a transaction, and one for each index write."""
    units = max(1, math.ceil(max(item_bytes(old), item_bytes(new)) / 1024)) * (2 if transaction else 1)
    before, after = _index_entry(old), _index_entry(new)
    return units + (0 if before == after else (before is not None) + (after is not None))


def read_units(items: list[Item], *, consistent: bool) -> float:
    """A unit for each 4 KB, and half that without consistency. What a projection or filter dropped is not seen here."""
    return max(1, math.ceil(sum(map(item_bytes, items)) / 4096)) * (1 if consistent else 0.5)


def _index_entry(item: Item | None) -> tuple[Any, Any] | None:
    if item and INDEX_PARTITION_KEY in item and INDEX_SORT_KEY in item:
        return item[INDEX_PARTITION_KEY], item[INDEX_SORT_KEY]
    return None


def _text_bytes(text: str) -> int:
    return len(text.encode(errors="replace"))


def _value_bytes(value: dict[str, Any]) -> int:
    [(kind, content)] = value.items()
    match kind:
        case "S":
            return _text_bytes(content)
        case "N":
            return (len(content.lstrip("-").replace(".", "").strip("0")) + 1) // 2 + 1
        case "B":
            return len(content.rstrip("=")) * 3 // 4
        case "SS" | "NS" | "BS":
            return sum(_value_bytes({kind[0]: member}) for member in content)
        case "L":
            return 3 + sum(1 + _value_bytes(member) for member in content)
        case "M":
            return 3 + len(content) + item_bytes(content)
    return 1
