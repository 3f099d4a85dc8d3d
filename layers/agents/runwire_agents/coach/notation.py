"""Reads gym and kitchen shorthand: `3x8 @ 60kg, rest 90s`, `five sets of five`, `1 1/2 cups`."""

import re
import unicodedata
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

from runwire_agents.coach.schemas import GRAMS

_SMALL = "zero one two three four five six seven eight nine ten eleven twelve thirteen fourteen fifteen sixteen"
_UNITS = {word: value for value, word in enumerate(f"{_SMALL} seventeen eighteen nineteen".split())}
_TENS = dict(
    zip(("twenty", "thirty", "forty", "fifty", "sixty", "seventy", "eighty", "ninety"), range(20, 100, 10), strict=True)
)
_WORD = "|".join([*_UNITS, *_TENS, "hundred", "thousand", "dozen"])
_SPELT = re.compile(rf"\b(?:an? (?=hundred|thousand|dozen))?(?:{_WORD})(?:(?:(?<=hundred) and |[ -])(?:{_WORD}))*\b")

# A hyphen is a minus sign only where it cannot be a dash or part of a range. Twelve digits keep floats exact.
NUMBER = r"(?:(?<![^\s@(x])-)?(?<![\d.])(?:\d{1,12}(?:\.\d{1,6})?|\.\d{1,6})(?!\d)"
_COUNT = rf"({NUMBER})(?: ?(?:-|to) ?\d+)?"
"""Of a range, the lower end."""
_TIME = r"(?:seconds?|secs?|s|minutes?|mins?|hours?|hrs?|h)(?![a-z])"
_SPAN = (
    rf"(?:\d+:\d\d|{NUMBER}(?: ?(?:-|to) ?\d+)?[ -]?{_TIME}(?: ?(?:and )?\d+ ?(?:seconds?|secs?|s|minutes?|mins?)\b)?)"
)
_REST = rf"(?:{_SPAN}|{NUMBER} ?m\b)"
_METERS = {"km": 1000, "k": 1000, "kilomet": 1000, "mi": 1609.344, "m": 1, "y": 0.9144}


def plain(text: str) -> str:
    """Lower case, with single spaces and every number in ASCII digits."""
    text = re.sub(r"(?<=\d)(?=[¼½¾⅓⅔])", " ", text)
    text = unicodedata.normalize("NFKC", text).casefold().translate(str.maketrans("×*–—−⁄’", "xx---/'"))
    text = re.sub(r"[^\S\n]+", " ", text).strip()
    text = re.sub(r"(?<![\d,])[1-9]\d{0,2}(?:,\d{3})+(?![\d,])", lambda found: found[0].replace(",", ""), text)
    text = re.sub(r"(?<![\d,])(\d+),(\d\d?)(?= ?(?:k|lb|g\b|l\b|min|oz))", r"\1.\2", text)
    return _SPELT.sub(lambda found: str(_spelt(found[0])), text)


def _spelt(words: str) -> str:
    totals = [0]
    for word in re.findall(rf"\b(?:{_WORD})\b", words):
        if scale := {"hundred": 100, "thousand": 1000, "dozen": 12}.get(word):
            totals[-1] = (totals[-1] or 1) * scale
        elif totals[-1] % (100 if word in _TENS else 10) or totals[-1] == 10:
            totals.append({**_UNITS, **_TENS}[word])  # "two ten minute runs" holds two numbers.
        else:
            totals[-1] += {**_UNITS, **_TENS}[word]
    return " ".join(map(str, totals))


def numbers(text: str) -> set[float]:
    return {abs(float(found)) for found in re.findall(NUMBER, plain(text))}


def words(text: str) -> list[str]:
    """For comparing names: `Pull-ups` and `pull up` give the same."""
    found = re.findall(r"[^\W_]+", plain(text))
    return [re.sub(r"(?:(?<=ch|sh|ss|to)es|(?<!s)s)$", "", re.sub("ies$", "y", word)) or word for word in found]


def _seconds(span: str) -> int:
    if clock := re.fullmatch(r"(\d+):(\d\d)", span):
        return int(clock[1]) * 60 + int(clock[2])
    parts = re.findall(rf"{_COUNT}[ -]?([smh])", span)
    return round(sum(float(value) * {"s": 1, "m": 60, "h": 3600}[unit] for value, unit in parts))


def _meters(found: re.Match[str]) -> int:
    return round(float(found[1]) * next(size for start, size in _METERS.items() if found[2].startswith(start)))


def _load(found: re.Match[str]) -> dict[str, Any]:
    return {"load": float(found[1]), "load_unit": "kg" if found[2].startswith("k") else "lb"}


# In order: each rule blanks out what it has read, so that later and looser rules see only the rest.
_RULES: list[tuple[str, Callable[[re.Match[str]], dict[str, Any]]]] = [
    (
        r"@? ?(?:\b(?:rpe|rir) ?\d+(?:\.\d)?|\d+ ?(?:rpe|rir)\b(?! ?\d)|\d+ ?%(?: (?:of )?1 ?rm)?|tempo [\dx-]+)",
        lambda _: {},
    ),
    (r"\b(?:no|without) rest\b", lambda _: {"rest_seconds": 0}),
    (rf"\brest(?:ing|s)?:?(?: for| of| to| time)* ?({_REST})", lambda it: {"rest_seconds": _seconds(it[1])}),
    (rf"({_REST}) ?(?:of )?(?:rests?|breaks?|between(?: sets)?)\b", lambda it: {"rest_seconds": _seconds(it[1])}),
    (rf"\brest:? ({NUMBER})", lambda it: {"rest_seconds": float(it[1])}),
    (rf"({NUMBER})[ -]?(kgs?|kilos?|kilogram(?:me)?s?|lbs?|pounds?|#)(?![a-wyz])", _load),
    (r"\b(?:body ?-?weight|bw|unweighted|no weights?)\b", lambda _: {"load": None, "load_unit": "bodyweight"}),
    (rf"({_SPAN})", lambda it: {"duration_seconds": _seconds(it[1])}),
    (
        rf"({NUMBER}) ?(km|k|kilomet(?:er|re)s?|mi|miles?|m|met(?:er|re)s?|yds?|yards?)\b",
        lambda it: {"distance_meters": _meters(it)},
    ),
    (
        rf"({NUMBER}) ?(?:x|by) ?{_COUNT}(?: ?reps?\b)?(?! ?sets?\b)",
        lambda it: {"sets": float(it[1]), "reps": float(it[2])},
    ),
    (rf"{_COUNT} ?(?:rep(?:etition)?s?|times)\b", lambda it: {"reps": float(it[1])}),
    (rf"{_COUNT} ?(?:sets?|rounds?)\b", lambda it: {"sets": float(it[1])}),
    (rf"\bsets?(?: to|:) ?({NUMBER})", lambda it: {"sets": float(it[1])}),
    (rf"\breps?(?: to|:) ?({NUMBER})", lambda it: {"reps": float(it[1])}),
    (rf"({NUMBER}) ?x(?![a-z])", lambda it: {"sets": float(it[1])}),
    (rf"(?:@|\bat |\bwith ) ?({NUMBER})", lambda it: {"load": float(it[1])}),
    (rf"(?:(?<![a-z])x ?)?{_COUNT}", lambda it: {"reps": float(it[1])}),
    (rf"(?<![a-z])x ?({NUMBER})", lambda it: {"sets": float(it[1])}),
]


@dataclass(frozen=True)
class Details:
    fields: dict[str, Any]
    """Fields of an `Exercise`, not yet checked."""
    rest: str
    """What was not read."""


def read_details(text: str) -> Details:
    rest, fields = plain(text), dict[str, Any]()
    for pattern, read in _RULES:
        if (found := re.search(pattern, rest)) and not (new := read(found)).keys() & fields.keys():
            fields |= new
            rest = f"{rest[: found.start()]} ; {rest[found.end() :]}"
    # In "3 x 10 min" the time has gone before the `3 x` is read; in "10 min x 3" the bare count is the sets.
    if "sets" not in fields and "reps" in fields and fields.keys() & {"duration_seconds", "distance_meters"}:
        fields["sets"] = fields.pop("reps")
    return Details(fields, rest)


_MEASURES = {
    "g": "g|gr|grams?|grammes?",
    "kg": "kgs?|kilos?|kilograms?",
    "fl oz": r"fl\.? ?oz|fluid ounces?",
    "oz": "oz|ounces?",
    "lb": "lbs?|pounds?",
    "ml": "ml|millilit(?:er|re)s?",
    "l": "l|lit(?:er|re)s?",
    "tbsp": "tbsps?|tablespoons?",
    "tsp": "tsps?|teaspoons?",
    "glass": "glass(?:es)?",
    **{it: f"{it}s?" for it in ("cup", "slice", "bowl", "plate", "scoop", "can", "bottle", "pint", "handful", "piece")},
    "serving": "servings?|portions?",
}
AMOUNT = (
    rf"(?:(?:\d{{1,6}} )?\d/\d|{NUMBER}(?: and a half)?|half(?: an?)?|an?)"
    rf"(?: ?(?:{'|'.join(_MEASURES.values())})\b)?(?: of)?"
)
_QUANTITY = re.compile(
    rf"(?:(\d{{1,6}}) )?(\d{{1,6}})/([1-9]\d?)|({NUMBER})( and a half)?|\b(half|quarter|couple|an?)\b"
)


def read_amount(text: str) -> tuple[float, str] | None:
    """The amount and its unit. A bare count is in pieces."""
    text = plain(text)
    unit = next((it for it, names in _MEASURES.items() if re.search(rf"(?<![a-z])(?:{names})\b", text)), None)
    candidates = list(_QUANTITY.finditer(text))
    if unit in GRAMS:
        # In "2 steaks (400 g)" the number that belongs to the unit is the one just before it.
        candidates = [
            it for it in candidates if re.match(rf" ?(?:{_MEASURES[unit]})\b", text[it.end() :])
        ] or candidates
    if not candidates:
        return (1, unit) if unit and unit not in GRAMS else None
    found = next((it for it in candidates if it[0] not in ("a", "an")), candidates[0])
    if found[2]:
        amount = int(found[1] or 0) + int(found[2]) / int(found[3])
    elif found[4]:
        amount = float(found[4]) + (0.5 if found[5] else 0)
    else:
        amount = {"half": 0.5, "quarter": 0.25, "couple": 2}.get(found[6], 1)
    return round(amount, 3), unit or "piece"


def clauses(text: str) -> list[str]:
    """The text cut where one exercise, food or change usually ends."""
    parts = re.split(r"\n ?-?|;|,(?!\d)|\.(?!\d)|。|、|\b(?:and(?! a half)|then|plus)\b", plain(text))
    return [part.strip() for part in parts if part.strip()]


def without_amount(text: str) -> str:
    return re.sub(rf"{NUMBER}|(?<![a-z])(?:{'|'.join(_MEASURES.values())})\b", " ", plain(text))
