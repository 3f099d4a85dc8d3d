"""From the model's reading to a preview, or to the question that must be answered first.

The model's confidence is only a ceiling: what code cannot find in the user's own words lowers it.
"""

import re
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from datetime import datetime
from typing import Any

from pydantic import ValidationError

from runwire_agents.coach import dates, notation, outline
from runwire_agents.coach.reading import (
    ExerciseWords,
    FoodWords,
    MealReading,
    QuestionReading,
    Reading,
    TemplateWords,
    UnclearReading,
    WorkoutReading,
)
from runwire_agents.coach.schemas import GRAMS, Exercise, Food, Meal, MealType, Preview, Template, Workouts
from runwire_agents.coach.wording import literal

GUESSED = 0.8
"""The most that a reading earns when part of it is not in the message: with the shipped thresholds, a preview."""
WHAT_WORKOUT = "Which exercises, and how many sets and reps of each?"
WHAT_MEAL = "What did you eat, and how much of each?"
WHAT_ANYTHING = "Tell me a workout with its sets and reps, or a meal with its amounts."
_FIELDS = {"duration_seconds": "seconds", "distance_meters": "meters", "rest_seconds": "seconds of rest"}


class Unclear(Exception):
    """Its text is the question to ask."""


@dataclass(frozen=True)
class Said:
    message: str
    now: datetime
    """In the user's time zone."""
    earlier: str = ""
    """What the user wrote before, if the coach had to ask about it."""
    asked: str = ""
    draft: Preview | None = None
    """The preview that is waiting."""

    @property
    def text(self) -> str:
        return f"{self.earlier}\n{self.message}".strip()


def understand(reading: Reading, said: Said, ask_below: float) -> Preview | QuestionReading:
    """Raises `Unclear` rather than guess."""
    found: Preview | QuestionReading
    reading = outline.plain_question(said.message, drafting=said.draft is not None) or reading
    match reading:
        case UnclearReading():
            raise Unclear(literal(reading.ask) if reading.ask.rstrip().endswith(("?", "？")) else WHAT_ANYTHING)
        case WorkoutReading():
            found, question = _workouts(reading, said), WHAT_WORKOUT
        case MealReading():
            found, question = _meal(reading, said), WHAT_MEAL
        case QuestionReading():
            found, question = reading, "Would you like to see your templates, your programs or your meals?"
    if found.confidence < ask_below:
        raise Unclear(f"I am not sure that I understood. {question}")
    return found


@contextmanager
def checking(name: str) -> Iterator[None]:
    """Turns a value that a preview refuses into a question about it."""
    try:
        yield
    except ValidationError as error:
        problem = error.errors()[0]
        field, value = str(problem["loc"][-1]) if problem["loc"] else "", problem["input"]
        if isinstance(value, int | float):
            cause = f"{value:g} {_FIELDS.get(field, field.replace('_', ' '))} cannot be right"
            if field in ("load", "amount"):
                cause = f"the {field} cannot be {value:g}"
        elif problem["type"] == "value_error":
            cause = problem["msg"].removeprefix("Value error, ")
        else:
            cause = f"the {field.replace('_', ' ')} cannot be that {'long' if 'long' in problem['type'] else 'empty'}"
        raise Unclear(f"For {literal(name)}, {cause}. What should it be?") from None


def _workouts(read: WorkoutReading, said: Said) -> Workouts:
    reading = read if said.draft else outline.checked_workouts(read, said.message, alone=not said.earlier)
    if not reading.templates or not all(it.exercises for it in reading.templates):
        raise Unclear(WHAT_WORKOUT)
    _refuse_impossible_loads_and_sets(said.message)
    with checking("this workout"):
        templates = [_template(it, said) for it in reading.templates]
        name = (reading.program_name or "").strip() or None
        if len(templates) == 1 and not said.draft and not re.search(r"program|plan\b|split|计划", said.text, re.I):
            name = None
        if len(templates) > 1 and not name and not re.search(r"\b(?:templates|separate)\b", said.text, re.I):
            name = f"{len(templates)}-day program"
        stated = notation.numbers(said.text)
        guessed = reading != read or any(
            it.reps and it.reps not in stated for each in templates for it in each.exercises
        )
        confidence = min(reading.confidence, GUESSED) if guessed and not said.draft else reading.confidence
        return Workouts(templates=templates, program_name=name, confidence=confidence)


def _refuse_impossible_loads_and_sets(message: str) -> None:
    """A model may quietly mend `500 sets` to 5. The user is asked instead."""
    for clause in notation.clauses(message):
        if re.search(r"\b(?:not|instead|than|total)\b", clause):
            continue
        fields = notation.read_details(clause).fields
        wanted = ["sets"] * bool(re.search(r"sets?\b|\d ?x ?\d", clause)) + ["load", "load_unit"] * (
            "load_unit" in fields
        )
        with checking(f'"{clause[:60]}"'):
            Exercise.model_validate(
                {"name": "-", "sets": 1, "reps": 1} | {it: fields[it] for it in wanted if it in fields}
            )


def _template(given: TemplateWords, said: Said) -> Template:
    timed = said.draft or re.search(r"min|hour|\bhr|分钟|小时", said.text, re.I)
    return Template(
        name=given.name.strip() or "Workout",
        description=given.description.strip(),
        duration_minutes=(given.minutes or None) if timed else None,
        exercises=[_exercise(it, said) for it in given.exercises],
    )


def _exercise(given: ExerciseWords, said: Said) -> Exercise:
    name = given.name.strip()
    if not name:
        raise Unclear(WHAT_WORKOUT)
    details = notation.read_details(given.details)
    fields: dict[str, Any] = {"sets": 1, **details.fields}
    if re.search(r"\d", details.rest):
        raise Unclear(
            f'I could not read "{literal(given.details)}" for {literal(name)}. How many sets and reps, at what load?'
        )
    if not fields.keys() & {"reps", "duration_seconds", "distance_meters"}:
        raise Unclear(f"How many {'reps' if 'sets' in details.fields else 'sets and reps'} of {literal(name)}?")
    if fields.get("load") and "load_unit" not in fields:
        units = {notation.read_details(it).fields.get("load_unit") for it in notation.clauses(said.text)} & {"kg", "lb"}
        if len(units) != 1:
            raise Unclear(f"Is {fields['load']:g} for {literal(name)} in kg or lb?")
        fields["load_unit"] = units.pop()
    with checking(name):
        return Exercise(name=name, **fields)


def _meal(reading: MealReading, said: Said) -> Meal:
    if not reading.foods or not all(it.name.strip() for it in reading.foods):
        raise Unclear(WHAT_MEAL)
    known = set(notation.words(said.text))
    named = [bool(known & set(notation.words(it.name))) or it.name in said.text for it in reading.foods]
    if not any(named) and not said.draft:
        raise Unclear(WHAT_MEAL)
    checked = reading.foods if said.draft else [outline.checked_food(it, said.message) for it in reading.foods]
    foods = [_food(it) for it in checked]
    eaten_at, meal_type = when_eaten(said)
    sure = checked == reading.foods and all(named) and _covers(foods, said)
    sure = sure and all(_stated(it, said) and _plausible(it) for it in foods)
    if dates.names_a_time(said.earlier) and dates.names_a_time(said.message):
        sure = False  # This may be another meal than the one that was asked about.
    if (eaten_at, meal_type) != (models := _models_time(reading, said)) and models:
        sure = False
        if not said.draft and not dates.names_a_time(said.text):
            eaten_at, meal_type = models  # Code reads English and some Chinese; the model reads the rest.
    confidence = reading.confidence if sure else min(reading.confidence, GUESSED)
    with checking("this meal"):
        return Meal(name=meal_type.title(), meal_type=meal_type, eaten_at=eaten_at, foods=foods, confidence=confidence)


def when_eaten(said: Said) -> tuple[datetime, MealType]:
    """What the newest words leave unsaid comes from the earlier ones, or from the waiting preview."""
    today, texts = said.now.date(), (said.message, said.earlier)
    try:
        named = next(filter(None, map(dates.read_meal_type, texts)), None)
        day = next(filter(None, (dates.read_day(it, today) for it in texts)), None)
        clock = next(filter(None, (dates.read_clock(it, named) for it in texts)), None)
    except (ValueError, OverflowError):
        raise Unclear("There is no such date or time. When did you eat this?") from None
    if isinstance(said.draft, Meal):
        before = said.draft.eaten_at.astimezone(said.now.tzinfo)
        day = day or before.date()
        if named in (None, said.draft.meal_type):
            named, clock = said.draft.meal_type, clock or before.time()
    if day and day > today:
        raise Unclear(f"{day:%A %Y-%m-%d} is still to come. When did you eat this?")
    return dates.meal_time(said.now, day, clock, named)


def _models_time(reading: MealReading, said: Said) -> tuple[datetime, MealType] | None:
    if not dates.names_a_time(reading.when):
        return None
    try:
        return when_eaten(Said(reading.when, said.now, earlier=said.text, draft=said.draft))
    except Unclear:
        return None


def _food(given: FoodWords) -> Food:
    name = given.name.strip()
    if (read := notation.read_amount(given.amount)) is None:
        raise Unclear(f"How much {literal(name)} did you have?")
    with checking(name):
        return Food(name=name, amount=read[0], unit=read[1], **given.model_dump(exclude={"name", "amount"}))


def _covers(foods: list[Food], said: Said) -> bool:
    """Whether each amount in the message belongs to one of these foods, to their nutrition, or to a date."""
    known = {word for it in foods for word in notation.words(it.name)}
    known |= set(notation.words("ago am pm meal kcal calories protein carbs fat"))
    for clause in notation.clauses(said.message):
        for after in re.split(rf"(?<![\w:-]){notation.AMOUNT} (?=[^\W\d])", clause)[1:]:
            named = notation.words(re.split(r"\b(?:with|for|as|at|on)\b", after)[0])
            if named and not known & set(named) and not dates.names_a_time(" ".join(["1", *named[:2]])):
                return False
    return True


def _stated(food: Food, said: Said) -> bool:
    return (food.amount <= 1 and food.unit not in GRAMS) or food.amount in notation.numbers(said.text)


def _plausible(food: Food) -> bool:
    """Whether the estimate agrees with itself: 4 kcal a gram of protein or carbohydrate, and 9 of fat."""
    from_nutrients = 4 * (food.protein + food.carbohydrates) + 9 * food.fat
    too_heavy = food.unit in GRAMS and food.protein + food.carbohydrates + food.fat > food.amount * GRAMS[food.unit]
    return not too_heavy and abs(from_nutrients - food.calories) <= max(40, 0.5 * food.calories)
