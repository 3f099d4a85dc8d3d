"""Keeps figures and ids that the model made up away from the user."""

import re
from collections.abc import Iterable

_ID = re.compile(r"\b[0-9a-f]{32}\b")
_NUMBER = re.compile(r"(?:\d{1,3}(?:,\d{3})+(?!\d)|\d+)(?:\.\d+)?")


def is_supported(text: str, evidence: Iterable[str]) -> bool:
    """Whether every id in the text stands in the evidence, and every number too, perhaps rounded."""
    known = " ".join(evidence)
    if not set(_ID.findall(text)) <= set(_ID.findall(known)):
        return False
    values = {float(number) for number in re.findall(r"\d+(?:\.\d+)?", _ID.sub(" ", known))}
    for number in _NUMBER.findall(_ID.sub(" ", text)):
        rounding = 0.5 * 10 ** -len(number.partition(".")[2])
        if not any(abs(float(number.replace(",", "")) - value) <= rounding for value in values):
            return False
    return True
