"""What code makes of a model's reading: units, dates, impossible values and edits."""

from datetime import UTC, datetime
from zoneinfo import ZoneInfo

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from runwire_agents.coach import edits, wording
from runwire_agents.coach.dates import read_days
from runwire_agents.coach.reading import Parsed
from runwire_agents.coach.schemas import Exercise
from runwire_agents.coach.understanding import Said, Unclear, understand
from tests.coach.readings import SPLIT, SPLIT_MESSAGE, food, meal, workout

NOW = datetime(2026, 3, 9, 3, 30, tzinfo=UTC)  # A Monday; in Los Angeles, the Sunday on which clocks went forward.


def understood(reading, message, zone="UTC", **said):
    return understand(Parsed(**reading).reading, Said(message, NOW.astimezone(ZoneInfo(zone)), **said), 0.7)


def exercise(details):
    return understood(workout({"A": {"squat": details}}), f"squat {details}").templates[0].exercises[0]


def edited(preview, message):
    return edits.edit(preview, Said(message, NOW, draft=preview))


@pytest.mark.parametrize(
    ("details", "expected"),
    [
        ("3x8", {"sets": 3, "reps": 8}),
        ("5 sets of 5", {"sets": 5, "reps": 5}),
        ("five sets of twenty-five", {"sets": 5, "reps": 25}),
        ("3×8 @ 62,5kg", {"sets": 3, "reps": 8, "load": 62.5, "load_unit": "kg"}),
        ("3x8x60kg", {"sets": 3, "reps": 8, "load": 60, "load_unit": "kg"}),
        ("225lbs 5x3", {"sets": 5, "reps": 3, "load": 225, "load_unit": "lb"}),
        ("100 kg x 5", {"sets": 1, "reps": 5, "load": 100, "load_unit": "kg"}),
        ("3x5 at a hundred and ten pounds", {"sets": 3, "reps": 5, "load": 110, "load_unit": "lb"}),
        ("2x10 at 1,000 lb", {"sets": 2, "reps": 10, "load": 1000, "load_unit": "lb"}),
        ("8 reps x 3 sets", {"sets": 3, "reps": 8}),
        ("8 reps x 3", {"sets": 3, "reps": 8}),
        ("3 sets x 8", {"sets": 3, "reps": 8}),
        ("4x6 BW, 2 min rest", {"sets": 4, "reps": 6, "load_unit": "bodyweight", "rest_seconds": 120}),
        ("3x8-12 RPE 8 rest 1:30", {"sets": 3, "reps": 8, "rest_seconds": 90}),
        ("3x8 rest 2m", {"sets": 3, "reps": 8, "rest_seconds": 120}),
        ("3x45s rest 15s", {"sets": 3, "duration_seconds": 45, "rest_seconds": 15}),
        ("3x8 90s rest", {"sets": 3, "reps": 8, "rest_seconds": 90}),
        ("20 minutes", {"sets": 1, "duration_seconds": 1200}),
        ("5x400m", {"sets": 5, "distance_meters": 400}),
    ],
)
def test_gym_shorthand(details, expected):
    assert exercise(details).model_dump(exclude_none=True, exclude={"name"}) == expected


@settings(max_examples=60, derandomize=True, deadline=None)
@given(
    sets=st.integers(1, 50),
    effort=st.dictionaries(
        st.sampled_from(["reps", "duration_seconds", "distance_meters"]), st.integers(1, 1000), min_size=1, max_size=1
    ),
    load=st.sampled_from([{}, {"load_unit": "bodyweight"}, {"load": 62.5, "load_unit": "kg"}]),
    rest=st.none() | st.integers(0, 3600),
)
def test_an_exercise_shown_to_a_model_and_copied_back_is_unchanged(sets, effort, load, rest):
    original = Exercise(name="squat", sets=sets, rest_seconds=rest, **effort, **load)
    assert exercise(wording.details(original)) == original


@settings(max_examples=150, derandomize=True, deadline=None)
@given(st.lists(st.sampled_from([*"0139x-.,:/@ \n½٣", "kg", "sets", "rest", "pm", "days ago", "may ", "egg", "no "])))
def test_any_words_give_a_preview_or_a_question(parts):
    text = "".join(parts)[:100]
    for reading in (workout({"A": {"squat": text}}), meal([food(text, "egg")], when=text)):
        try:
            preview = understood(reading, f"egg {text}")
            reply = wording.describe(edited(preview, text) or preview)
        except Unclear as question:
            reply = str(question)
        assert "**" in reply or "?" in reply


@pytest.mark.parametrize(
    ("details", "question"),
    [
        ("3x8 at 5000 kg", "cannot be 5000"),
        ("3x8 at 900 kg", "900 kg is more than anyone lifts"),
        ("3x8 at -20 kg", "cannot be -20"),
        ("500 sets of 5", "500 sets cannot be right"),
        ("0x5", "0 sets"),
        ("2.5 sets of 5", "2.5 sets"),
        ("3x9000", "9000 reps"),
        ("5x5 at 140", "kg or lb"),
        ("3 sets", "How many reps"),
        ("", "How many sets and reps"),
        ("12, 10, 8", "could not read"),
    ],
)
def test_impossible_or_missing_values_are_asked_about(details, question):
    with pytest.raises(Unclear, match=question):
        exercise(details)


def test_an_impossible_value_that_the_model_mended_is_still_asked_about():
    with pytest.raises(Unclear, match="5000"):
        understood(workout({"A": {"squat": "3x8 50 kg"}}), "I'd like to see squats in there, going for 3x8 at 5000 kg")
    with pytest.raises(Unclear, match="more than anyone eats"):
        understood(meal([food("9", "eggs")]), "900 eggs")


def test_a_day_that_the_model_dropped_is_restored_and_must_be_approved():
    short = workout({"Push": {"bench press": "3x8 at 60 kg"}}, program="Split")
    found = understood(short, SPLIT_MESSAGE)
    assert found.templates == understood(SPLIT, SPLIT_MESSAGE).templates
    assert found.confidence < 0.9


def test_a_load_or_rest_that_the_model_made_up_is_dropped():
    (found,) = understood(workout({"A": {"squat": "3x8 at 8 kg rest 3s"}}), "squat 3x8").templates[0].exercises
    assert (found.load, found.rest_seconds) == (None, None)


@pytest.mark.parametrize(
    "message",
    [
        "squat 3x8, no wait, 4x8, then dips 2x9",
        "Warm-up: squat 4x8. Main: dips 2x9",
        "A 45 minute session, squat 4x8, dips 2x9",
        "Legs\n-4x8 squat\n-2x9 dips",
    ],
)
def test_a_right_reading_of_a_message_that_is_no_plain_list_stands(message):
    (found,) = understood(workout({"A": {"squat": "4x8", "dips": "2x9"}}), message).templates
    assert [(it.name, it.sets) for it in found.exercises] == [("squat", 4), ("dips", 2)]


@pytest.mark.parametrize(
    ("words", "zone", "eaten_at", "meal_type"),
    [
        ("yesterday's lunch", "UTC", "2026-03-08T12:30:00+00:00", "lunch"),
        ("yesterday’s lunch", "America/Los_Angeles", "2026-03-07T12:30:00-08:00", "lunch"),
        ("lunch", "America/Los_Angeles", "2026-03-08T12:30:00-07:00", "lunch"),
        ("yesterday's lunch", "Pacific/Kiritimati", "2026-03-08T12:30:00+14:00", "lunch"),
        ("just now", "Asia/Kolkata", "2026-03-09T09:00:00+05:30", "breakfast"),
        ("last night", "UTC", "2026-03-08T19:00:00+00:00", "dinner"),
        ("last Monday at 7:15pm", "UTC", "2026-03-02T19:15:00+00:00", "dinner"),
        ("dinner at 8:30 two days ago", "UTC", "2026-03-07T20:30:00+00:00", "dinner"),
        ("breakfast on 31 December", "UTC", "2025-12-31T08:00:00+00:00", "breakfast"),
        ("leftovers from yesterday for lunch", "Australia/Sydney", "2026-03-09T12:30:00+11:00", "lunch"),
        ("昨天午餐", "Asia/Shanghai", "2026-03-08T12:30:00+08:00", "lunch"),
    ],
)
def test_days_are_on_the_users_own_calendar(words, zone, eaten_at, meal_type):
    found = understood(meal([food("2", "eggs")]), f"{words}: 2 eggs", zone)
    assert (found.eaten_at.isoformat(), found.meal_type, found.confidence) == (eaten_at, meal_type, 0.95)


@pytest.mark.parametrize("words", ["tomorrow", "February 30", "2026-13-01", "at 25:00", "2031-01-01"])
def test_impossible_dates_are_asked_about(words):
    with pytest.raises(Unclear, match="When did you eat"):
        understood(meal([food("2", "eggs")]), f"2 eggs {words}")


@pytest.mark.parametrize(
    ("amount", "expected"),
    [
        ("200g", (200, "g")),
        ("1½ cups", (1.5, "cup")),
        ("half a cup", (0.5, "cup")),
        ("a couple of slices", (2, "slice")),
        ("8 fl oz", (8, "fl oz")),
        ("2 bowls (300 g)", (300, "g")),
        ("a dozen", (12, "piece")),
    ],
)
def test_kitchen_amounts(amount, expected):
    found = understood(meal([food(amount, "rice")]), f"rice, {amount}").foods[0]
    assert (found.amount, found.unit) == expected


@pytest.mark.parametrize(
    ("reading", "message"),
    [
        (meal([food("2", "eggs"), food("1", "toast")]), "2 eggs"),
        (meal([food("2", "eggs")]), "2 eggs and a banana"),
        (meal([food("2", "eggs")]), "lunch on March 3: a burrito and 2 eggs"),
        (meal([food("2", "eggs")]), "I had a muffin with 2 eggs"),
        (meal([food("150 g", "rice")]), "some rice"),
        (meal([food("2", "eggs") | {"calories": 2000}]), "2 eggs"),
        (meal([food("2", "oeufs")], when="yesterday"), "2 oeufs hier"),
    ],
)
def test_a_meal_with_a_guess_in_it_is_not_sure_enough_to_log(reading, message):
    assert 0.7 <= understood(reading, message).confidence < 0.9


def test_a_meal_that_the_model_made_up_or_doubts_is_a_question():
    with pytest.raises(Unclear, match="What did you eat"):
        understood(meal([food("1", "salad")]), "I ate something")
    with pytest.raises(Unclear, match="What did you eat"):
        understood(meal([food("2", "eggs")], confidence=0.69), "2 eggs")


@pytest.mark.parametrize(
    ("message", "change"),
    [
        ("make bench press 5 sets", {"sets": 5}),
        ("Bench 4x6 at 155 lb", {"sets": 4, "reps": 6, "load": 155, "load_unit": "lb"}),
        ("change the bench press to ten reps, and bench at 65", {"reps": 10, "load": 65}),
        ("rest 2 minutes on bench", {"rest_seconds": 120}),
    ],
)
def test_a_plain_edit_changes_that_and_nothing_else(message, change):
    before = understood(SPLIT, SPLIT_MESSAGE)
    expected = before.model_dump()
    expected["templates"][0]["exercises"][0] |= change
    assert edited(before, message).model_dump() == expected


@pytest.mark.parametrize(
    "message",
    [
        *("make press 5 sets", "add 2 sets to bench press", "don't make bench 5 sets", "swap squat for lunges"),
        *("bench 100", "bench press +5 kg", "squat +1 set"),
    ],
)
def test_any_other_edit_is_left_to_the_model(message):
    assert edited(understood(SPLIT, SPLIT_MESSAGE), message) is None


def test_deleting_from_a_waiting_preview_is_an_edit_and_not_a_deletion_of_saved_records():
    message, shorter = "delete the pull day from the program", workout({"Legs": {"squat": "4x6"}}, program="Split")
    assert understood(shorter, message).about == "other"
    assert [it.name for it in understood(shorter, message, draft=understood(SPLIT, SPLIT_MESSAGE)).templates] == [
        "Legs"
    ]


def test_a_length_of_zero_from_the_model_is_no_length():
    reading = workout({"A": {"squat": "3x8 rest 2 min"}})
    reading["reading"]["templates"][0]["minutes"] = 0
    assert understood(reading, "squat 3x8 rest 2 min").templates[0].duration_minutes is None


def test_removing_and_renaming():
    before = understood(SPLIT, SPLIT_MESSAGE)
    assert [it.name for it in edited(before, "remove pull ups").templates[1].exercises] == ["deadlift"]
    assert edited(before, "call it Road to 100").program_name == "Road to 100"
    assert edited(before, "rename Legs to Lower Body").templates[2].name == "Lower Body"
    with pytest.raises(Unclear, match="Legs"):
        edited(before, "remove squat")


def test_editing_a_meal_scales_its_nutrition_and_moves_its_day():
    before = understood(meal([food("2", "eggs"), food("1 slice", "toast")]), "2 eggs and 1 slice toast for lunch")
    after = edited(before, "it was 3 eggs, no toast, and it was yesterday's dinner")
    assert [(it.name, it.amount, it.calories) for it in after.foods] == [("eggs", 3, 210)]
    assert (after.name, after.eaten_at.isoformat()) == ("Dinner", "2026-03-08T19:00:00+00:00")


@pytest.mark.parametrize(
    ("asked", "first", "last"),
    [
        ("How much protein lately?", "03-03", "03-09"),
        ("What did I eat yesterday?", "03-08", "03-08"),
        ("Calories since Friday", "03-06", "03-09"),
        ("The past 2 weeks", "02-24", "03-09"),
        ("Last 3 days", "03-07", "03-09"),
        ("Last week", "03-02", "03-08"),
        ("This week", "03-09", "03-09"),
        ("Last month", "02-01", "02-28"),
        ("This month", "03-01", "03-09"),
    ],
)
def test_the_days_that_a_question_is_about(asked, first, last):
    assert [str(day) for day in read_days(asked, NOW.date())] == [f"2026-{first}", f"2026-{last}"]
