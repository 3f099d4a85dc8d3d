"""Reads dates, times and lengths from words, so that no model does calendar arithmetic."""

import calendar
import re
from datetime import date, time, timedelta

from pydantic import BaseModel

HINT = "Write it in local time, like next week, Friday 3pm, Tuesday afternoon or 2027-03-08 to 2027-03-12."

_DAY = timedelta(days=1)
_WEEKDAYS = ("mon", "tue", "wed", "thu", "fri", "sat", "sun")
_MONTHS = ("jan", "feb", "mar", "apr", "may", "jun", "jul", "aug", "sep", "oct", "nov", "dec")
_WEEKDAY = r"\b(mon|tues?|wed(?:nes)?|thu(?:rs?)?|fri|sat(?:ur)?|sun)(?:day)?\b"
_MONTH = r"(jan|feb|mar|apr|may|jun|jul|aug|sep|oct|nov|dec)(?:uary|ruary|ch|il|e|y|ust|t|tember|ober|ember)?\b"
_NTH = r"(\d{1,2})(?:st|nd|rd|th)?\b"
_SHIFT = {"this": 0, "next": 1, "last": -1}
_NUMBERS = {"a": 1, "an": 1, "one": 1, "two": 2, "three": 3, "four": 4, "five": 5, "six": 6, "ten": 10}
_NUMBER = rf"(\d+(?:\.\d+)?|{'|'.join(_NUMBERS)})"
_CLOCK = r"(\d{1,2})(?:[:.](\d\d))?(?::\d\d)? ?(?:([ap])\.?m\b\.?)?"
_OTHER_ZONE = r"\d(?:z|:\d\d:\d\d[+-]\d\d:?\d\d)\b|\b(?:utc|gmt|bst|ist|jst|ces?t|[ecmp][sd]?t)\b"
_PARTS = {"morning": (None, time(12)), "afternoon": (time(12), None), "evening": (time(17), time(21))}

Days = tuple[date, date]


class When(BaseModel):
    days: Days | None = None
    """The first and the last."""
    at: time | None = None
    earliest: time | None = None
    latest: time | None = None


def read_when(text: str, today: date) -> When | None:
    """None if the text names no day or time, or an impossible one. Weeks start on Monday."""
    text = re.sub(r"(?<=\d)t(?=\d)", " ", " ".join(text.lower().split()))
    if re.search(rf"\d/\d|{_OTHER_ZONE}", text):  # 03/04 is March to some and April to others
        return None
    text = re.sub(rf"\b{_NTH} ?(?:-|to) ?{_NTH} {_MONTH}", r"\1 \3 to \2 \3", text)
    text = re.sub(rf"\b{_MONTH} {_NTH} ?(?:-|to) ?{_NTH}(?! ?(?:[ap]m|:|{_MONTH}))", r"\1 \2 to \1 \3", text)
    text = re.sub(r"(?<=\d) in the (?:(morning)|afternoon|evening)", lambda half: "am" if half[1] else "pm", text)
    try:
        days = _dates(text, today) or _weekdays(text, today) or _relative(text, today) or _month(text, today)
        when = _times(re.sub(r"\d{4}-\d\d-\d\d", "", text))
    except (ValueError, OverflowError):
        return None
    if days and not (days[0] <= days[1] and days[0].year >= 1900 and days[1].year <= 2200):
        return None
    when.days = days
    return None if when == When() else when


def read_minutes(text: str) -> int | None:
    """A length from five minutes to a day."""
    text = re.sub(r"half an? hour", "30 min", text.lower().strip().rstrip("."))
    text = re.sub(r"(?<=hour)s? and a half", " 30 min", text)
    parts = re.findall(rf"(?<![a-z\d.-]){_NUMBER}[ -]?(h|m)(?:ours?|rs?|inutes?|ins?)?(?![a-z])", text)
    minutes = sum(_number(amount) * (60 if unit == "h" else 1) for amount, unit in parts)
    if re.fullmatch(r"\d{1,4}", text):
        minutes = int(text)
    return round(minutes) if 5 <= minutes <= 24 * 60 else None


def _number(word: str) -> float:
    return _NUMBERS.get(word) or float(word)


def _dates(text: str, today: date) -> Days | None:
    if found := re.findall(r"\d{4}-\d\d-\d\d", text):
        return date.fromisoformat(found[0]), date.fromisoformat(found[-1])
    days = []
    for match in re.finditer(rf"\b(?:{_NTH} (?:of )?{_MONTH}|{_MONTH} {_NTH})(?:,? (\d{{4}}))?", text):
        month, day = _MONTHS.index(match[2] or match[3]) + 1, int(match[1] or match[4])
        # Without a year, the coming one; but a date of the last two months is more likely meant as it was.
        since = (today - 60 * _DAY).timetuple()[:3]
        days.append(date(int(match[5] or since[0] + ((month, day) < since[1:])), month, day))
    return (days[0], days[-1]) if days else None


def _weekdays(text: str, today: date) -> Days | None:
    named = [_WEEKDAYS.index(name[:3]) for name in re.findall(_WEEKDAY, text)]
    if not named:
        return None
    week = re.search(r"\b(this|next|last) week\b", text) or re.search(r"\b(next) ", text)
    if week:
        first = today + (7 * _SHIFT[week[1]] + named[0] - today.weekday()) * _DAY
    elif re.search(r"\b(last|since) ", text):
        first = today - ((today.weekday() - named[0]) % 7 or 7) * _DAY
    else:
        first = today + (named[0] - today.weekday()) % 7 * _DAY
    if re.search(r"\bsince ", text):
        return first, today
    return today if re.search(r"^(by|until) ", text) else first, first + (named[-1] - named[0]) % 7 * _DAY


def _relative(text: str, today: date) -> Days | None:
    monday = today - today.weekday() * _DAY
    if match := re.search(rf"\b(next|last|past|in) {_NUMBER} (day|week)s?\b", text):
        span = round(_number(match[2]) * (7 if match[3] == "week" else 1)) * _DAY
        return {"next": (today, today + span), "in": (today + span, today + span)}.get(match[1], (today - span, today))
    if match := re.search(r"\b(recent|upcoming)", text):
        return (today - 7 * _DAY, today) if match[1] == "recent" else (today, today + 7 * _DAY)
    if "week after next" in text:
        return monday + 14 * _DAY, monday + 20 * _DAY
    if match := re.search(r"\b(this|next|last) (weekend|week|month)\b", text):
        shift = _SHIFT[match[1]]
        if match[2] == "month":
            return _whole_month(today.year * 12 + today.month - 1 + shift)
        monday += 7 * shift * _DAY
        return monday + (5 if match[2] == "weekend" else 0) * _DAY, monday + 6 * _DAY
    offsets = {"day after tomorrow": 2, "tomorrow": 1, "yesterday": -1, "today": 0}
    named = [offsets.get(word, 0) for word in re.findall(rf"{'|'.join(offsets)}|this (?:{'|'.join(_PARTS)})", text)]
    if named and re.search(r"\bsince ", text):
        named.append(0)
    return (today + min(named) * _DAY, today + max(named) * _DAY) if named else None


def _month(text: str, today: date) -> Days | None:
    """A month alone is the nearest of that name."""
    if not (match := re.fullmatch(rf"(?:in )?{_MONTH}(?: (\d{{4}}))?", text)):
        return None
    month, now = _MONTHS.index(match[1]), today.year * 12 + today.month - 1
    return _whole_month(int(match[2]) * 12 + month if match[2] else now + (month - now + 6) % 12 - 6)


def _whole_month(months_since_year_0: int) -> Days:
    year, month = divmod(months_since_year_0, 12)
    return date(year, month + 1, 1), date(year, month + 1, calendar.monthrange(year, month + 1)[1])


def _times(text: str) -> When:
    text = re.sub(r"\b(noon|midday)\b", "12:00", text)
    if match := re.search(rf"\bbetween {_CLOCK} ?and {_CLOCK}(?![\w ]*{_MONTH})", text):
        return When(earliest=_clock(*match.group(1, 2, 3)), latest=_clock(*match.group(4, 5, 6)))
    match = re.search(rf"(?<![\d:]){_CLOCK} ?(?:-|to) ?{_CLOCK}", text)
    if match and (match[3] or match[6] or (match[2] and match[5])):
        return When(at=_clock(*match.group(1, 2, 3)), latest=_clock(*match.group(4, 5, 6)))
    when = When()
    for part, bounds in _PARTS.items():
        if part in text:
            when.earliest, when.latest = bounds
    for match in re.finditer(rf"(?:\b(at|after|before) |(?<![\d:+-])){_CLOCK}(?!\d)", text):
        if match[3] or match[4] or (match[1] and not re.match(rf"\w* ?{_MONTH}", text[match.end() :])):
            half = match[4] or ("p" if "evening" in text and int(match[2]) < 12 else None)
            field = {"after": "earliest", "before": "latest"}.get(match[1], "at")
            setattr(when, field, _clock(match[2], match[3], half))
    return when


def _clock(hour: str, minute: str | None, half: str | None) -> time:
    hours = int(hour)
    if half and hours <= 12:
        hours = hours % 12 + (12 if half == "p" else 0)
    elif 1 <= hours <= 6 and not hour.startswith("0"):  # in an office, "at 3" is in the afternoon
        hours += 12
    return time(hours, int(minute or 0))
