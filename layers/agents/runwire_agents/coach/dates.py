"""Reads when a meal was, on the user's own calendar and clock."""

import re
from datetime import date, datetime, time, timedelta

from runwire_agents.coach.notation import plain
from runwire_agents.coach.schemas import MealType

_WEEKDAYS = ("monday", "tuesday", "wednesday", "thursday", "friday", "saturday", "sunday")
_MONTHS = ("jan", "feb", "mar", "apr", "may", "jun", "jul", "aug", "sep", "oct", "nov", "dec")
_MONTH = (
    r"(jan(?:uary)?|feb(?:ruary)?|mar(?:ch)?|apr(?:il)?|may|june?|july?|aug(?:ust)?|sep(?:t(?:ember)?)?|oct(?:ober)?"
    r"|nov(?:ember)?|dec(?:ember)?)"
)
_DAYS_AGO = {
    r"\bday before yesterday\b|前天": 2,
    r"\b(?:yesterday|last night|last evening)\b|昨天|昨晚": 1,
    r"\b(?:tomorrow)\b|明天": -1,
    r"\b(?:today|tonight|this (?:morning|afternoon|evening)|just now)\b|今天|今晚": 0,
}
# In order: a meal's own name says more than a time of day does.
_MEAL_WORDS: list[tuple[str, MealType]] = [
    (r"\b(?:breakfast|brunch)\b|早[餐饭]", "breakfast"),
    (r"\blunch|午[餐饭]", "lunch"),
    (r"\b(?:dinner|supper)\b|晚[餐饭]", "dinner"),
    (r"\bsnack|零食|夜宵", "snack"),
    (r"\bmorning\b", "breakfast"),
    (r"\b(?:noon|midday)\b", "lunch"),
    (r"\bafternoon\b", "snack"),
    (r"\b(?:tonight|night|evening)\b|[昨今]晚", "dinner"),
]
_USUAL: dict[MealType, time] = {"breakfast": time(8), "lunch": time(12, 30), "snack": time(15, 30), "dinner": time(19)}


def read_day(text: str, today: date) -> date | None:
    """The day that the text names. Raises `ValueError` for one that no calendar has."""
    text = re.sub(r"(?:leftovers?|left over) from \w+(?: night)?|\w+'s leftovers?", "", plain(text))
    if found := re.search(r"\b(\d{4})-(\d\d)-(\d\d)", text):
        return date(int(found[1]), int(found[2]), int(found[3]))
    if named := _named_date(text, today):
        return named
    if found := re.search(r"\b(\d{1,4}|a) (day|night|week)s? ago\b", text):
        return today - timedelta(days=(1 if found[1] == "a" else int(found[1])) * (7 if found[2] == "week" else 1))
    for pattern, days in _DAYS_AGO.items():
        if re.search(pattern, text):
            return today - timedelta(days=days)
    if found := re.search(rf"\b(last |next )?({'|'.join(_WEEKDAYS)})\b", text):
        back = (today.weekday() - _WEEKDAYS.index(found[2])) % 7
        return today - timedelta(days={"last ": back or 7, "next ": back - 7}.get(found[1], back))
    return None


def _named_date(text: str, today: date) -> date | None:
    day, year = r"(\d\d?)(?:st|nd|rd|th)?\b", r"(?:,? ((?:19|20)\d\d)\b)?"
    if found := re.search(rf"\b{day} (?:of )?{_MONTH}\b{year}", text):
        number, month, given = found.groups()
    elif found := re.search(rf"\b{_MONTH}\.? {day}{year}", text):
        month, number, given = found.groups()
    else:
        return None
    when = (_MONTHS.index(month[:3]) + 1, int(number))
    return date(int(given) if given else today.year - (when > (today.month, today.day)), *when)


def read_days(text: str, today: date) -> tuple[date, date]:
    """The first and last day that a question is about. Without any, the last seven."""
    lowered, monday = plain(text), today - timedelta(days=today.weekday())
    if found := re.search(r"\b(?:last|past) ([1-9]\d{0,2}) (day|week)s?\b", lowered):
        return today - timedelta(days=int(found[1]) * (7 if found[2] == "week" else 1) - 1), today
    first = today.replace(day=1)
    spans = {
        "last week": (monday - timedelta(days=7), monday - timedelta(days=1)),
        "this week": (monday, today),
        "last month": ((first - timedelta(days=1)).replace(day=1), first - timedelta(days=1)),
        "this month": (first, today),
    }
    for name, span in spans.items():
        if name in lowered:
            return span
    if day := read_day(text, today):
        return day, today if "since" in lowered else day
    return today - timedelta(days=6), today


def read_meal_type(text: str) -> MealType | None:
    text = plain(text)
    # In "a breakfast burrito for dinner" the word after `for` decides.
    for each in (*re.findall(r"\b(?:for|as|as an?) (\w+)", text), text):
        for pattern, meal_type in _MEAL_WORDS:
            if re.search(pattern, each):
                return meal_type
    return None


def read_clock(text: str, meal_type: MealType | None = None) -> time | None:
    """Raises `ValueError` for a time that no clock shows."""
    text = plain(text)
    if found := re.search(r"\b(\d\d?)(?:[:.](\d\d))? ?([ap])\.?m\b", text):
        if not 1 <= int(found[1]) <= 12:
            raise ValueError("hour must be in 1..12")
        return time(int(found[1]) % 12 + (12 if found[3] == "p" else 0), int(found[2] or 0))
    if found := re.search(r"\b(\d\d?):(\d\d)\b", text):
        hour = int(found[1])
        afternoon = not found[1].startswith("0") and hour < {"dinner": 12, "lunch": 6, "snack": 6}.get(
            meal_type or "", 0
        )
        return time(hour + 12 * afternoon, int(found[2]))
    return None


def meal_time(now: datetime, day: date | None, clock: time | None, named: MealType | None) -> tuple[datetime, MealType]:
    """Fill in what was not said. `now` is in the user's time zone."""
    day = day or now.date()
    if clock is None and named:
        clock = min(_USUAL[named], now.time()) if day == now.date() else _USUAL[named]
    when = datetime.combine(day, now.time() if clock is None else clock, now.tzinfo).replace(second=0, microsecond=0)
    by_hour: list[tuple[range, MealType]] = [
        (range(4, 11), "breakfast"),
        (range(11, 15), "lunch"),
        (range(17, 22), "dinner"),
    ]
    return when, named or next((meal for hours, meal in by_hour if when.hour in hours), "snack")


def names_a_time(text: str) -> bool:
    try:
        return bool(read_meal_type(text) or read_clock(text) or read_day(text, date(2000, 12, 31)))
    except ValueError:
        return True
