import random
from datetime import UTC, date, datetime, time, timedelta
from zoneinfo import ZoneInfo

import pytest

from runwire_agents.office.freetime import Slot, free_time
from runwire_agents.office.records import Event
from runwire_agents.office.settings import WorkingHours
from runwire_agents.office.when import When, read_minutes, read_when
from tests.office.builders import SETTINGS

FRIDAY = date(2026, 12, 25)
LONG_AGO = datetime(2000, 1, 1, tzinfo=UTC)
BERLIN = ZoneInfo("Europe/Berlin")


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("next week", "12-28 01-03"),
        ("this week", "12-21 12-27"),
        ("next month", "01-01 01-31"),
        ("last 3 days", "12-22 12-25"),
        ("the day after tomorrow", "12-27 12-27"),
        ("Tuesday at 3", "12-29 12-29 15:00"),
        ("Friday", "12-25 12-25"),
        ("next Friday 9:30am", "01-01 01-01 09:30"),
        ("last Friday", "12-18 12-18"),
        ("since Monday", "12-21 12-25"),
        ("Monday to Wednesday", "12-28 12-30"),
        ("Thursday next week at noon", "12-31 12-31 12:00"),
        ("Mon 4 January, 2-4pm", "01-04 01-04 14:00"),
        ("March 3rd", "03-03 03-03"),
        ("2027-03-08T14:30:00", "03-08 03-08 14:30"),
        ("2027-03-08 to 2027-03-12", "03-08 03-12"),
        ("tomorrow afternoon", "12-26 12-26"),
        ("12am", "00:00"),
        ("4-8 January", "01-04 01-08"),
        ("Jan 4 to 8", "01-04 01-08"),
        ("Jan 30 to 2 Feb", "01-30 02-02"),
        ("in November", "11-01 11-30"),
        ("8 in the evening", "20:00"),
    ],
)
def test_words_become_days_and_times(text, expected):
    when = read_when(text, FRIDAY)
    assert " ".join([f"{day:%m-%d}" for day in when.days or ()] + ([f"{when.at:%H:%M}"] if when.at else [])) == expected


@pytest.mark.parametrize(
    "text", ["soon", "Monday 10am PST", "03/04", "30 February", "2027-03-12 to 2027-03-08", "at 25:00", "9999-01-01"]
)
def test_unclear_times_are_refused(text):
    assert read_when(text, FRIDAY) is None


def test_lengths():
    texts = [
        "45",
        "an hour",
        "half an hour",
        "1.5 hours",
        "1h 15m",
        "an hour and a half",
        "banana",
        "0",
        "-30 min",
        "9 am",
    ]
    assert list(map(read_minutes, texts)) == [45, 60, 30, 90, 75, 90, None, None, None, None]


def test_working_hours_follow_the_clock_change():
    days = When(days=(date(2026, 3, 27), date(2026, 3, 30)))
    slots = free_time([], days, 30, hours=SETTINGS.working_hours, zone=BERLIN, now=LONG_AGO)
    assert [slot.start_time.isoformat() for slot in slots] == ["2026-03-27T09:00:00+01:00", "2026-03-30T09:00:00+02:00"]


@pytest.mark.parametrize(("day", "real_minutes"), [(date(2026, 3, 29), 120), (date(2026, 10, 25), 240)])
def test_the_night_of_the_change_has_its_real_length(day, real_minutes):
    hours = WorkingHours(days=["sun"], start=time(1), end=time(4))
    fits = [
        free_time([], When(days=(day, day)), real_minutes + n, hours=hours, zone=BERLIN, now=LONG_AGO) for n in (0, 15)
    ]
    assert [len(slots) for slots in fits] == [1, 0]
    assert f"{Slot.lasting(fits[0][0].start_time, real_minutes, BERLIN).end_time:%H:%M}" == "04:00"


@pytest.mark.parametrize("zone", [BERLIN, ZoneInfo("Australia/Lord_Howe"), ZoneInfo("Asia/Kathmandu")], ids=str)
def test_free_time_agrees_with_trying_every_quarter_hour(zone):
    rng, origin, half_hour = random.Random(6), datetime(2026, 3, 26, tzinfo=UTC), timedelta(minutes=30)
    begins = [origin + timedelta(minutes=rng.randrange(15_000)) for _ in range(60)]
    events = [
        Event(id="e", start_time=at, end_time=at + timedelta(minutes=rng.randrange(5, 200)), busy=rng.random() < 0.8)
        for at in begins
    ]
    now, days = origin + timedelta(hours=34, minutes=7), When(days=(date(2026, 3, 26), date(2026, 4, 6)))
    slots = free_time(events, days, 30, hours=SETTINGS.working_hours, zone=zone, now=now)

    for start in (origin + timedelta(minutes=15 * step) for step in range(1100)):
        local = start.astimezone(zone)
        working = local.weekday() < 5 and time(9) <= local.time() <= time(16, 30) and local.date() <= days.days[1]
        taken = any(e.busy and e.start_time < start + half_hour and start < e.end_time for e in events)
        offered = any(slot.holds(Slot.lasting(start, 30, zone)) for slot in slots)
        assert offered == (working and start >= now and not taken), local
