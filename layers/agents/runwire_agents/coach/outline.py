"""Code's own reading of a message that is a plain list, used to catch what a model dropped or miscopied."""

import re
from collections import Counter
from typing import Any, Literal

from runwire_agents.coach import notation
from runwire_agents.coach.reading import ExerciseWords, FoodWords, QuestionReading, TemplateWords, WorkoutReading
from runwire_agents.coach.schemas import GRAMS

# With any of these a clause depends on another, and only a model can tell how.
_DEPENDENT = re.compile(r"\b(?:no|not|wait|instead|actually|sorry|each|all|both|same|every\w*|or|but)\b")
_LEADING = re.compile(r"^(?:\W|(?:of|at|for|with|do|some)\b)+")
_TRAILING = re.compile(r"(?:\W|\b(?:of|at|for|with|x|reps?|between|sets))+$")
_NOTATION = re.compile(r"[\d@]|\b(?:body ?weight|bw|rest)\b")
_EFFORTS = {"reps", "duration_seconds", "distance_meters"}
_EXTRAS = {"load", "rest_seconds"}
LONGEST_NAME = 4

_SHOW = r"(?:please )?(?:what are|what're|show(?: me)?|list)(?: all)?(?: of)? my(?: saved)?"
_QUESTIONS: dict[Literal["templates", "programs", "meals", "other"], str] = {
    "templates": rf"{_SHOW} (?:workout templates|templates|workouts)",
    "programs": rf"{_SHOW} programs",
    "meals": rf"(?:{_SHOW} meals|what did i (?:eat|have))(?: (?:for|on|this|last|\w+day|week|breakfast|lunch|dinner))*",
    "other": r"(?:please )?delete (?:my|the) [^,.;\n]*(?:template|program|meal)[^,.;\n]*",
}


def plain_question(message: str, *, drafting: bool) -> QuestionReading | None:
    """The commonest questions need no model. While a preview waits, "delete the ..." may as well be an edit of it."""
    text = notation.plain(message).rstrip("?.! ")
    about = next((about for about, pattern in _QUESTIONS.items() if re.fullmatch(pattern, text)), None)
    if about is None or (drafting and about == "other"):
        return None
    return QuestionReading(kind="question", about=about, confidence=1)


def checked_workouts(reading: WorkoutReading, message: str, *, alone: bool) -> WorkoutReading:
    """The reading, unless the message is a plain list and says otherwise. Then the list."""
    listed = _outline(message)
    if not listed:
        return reading
    named = {word for day in reading.templates for it in day.exercises for word in notation.words(it.name)}
    has_names = all(named & set(notation.words(it.name)) for day in listed for it in day.exercises)
    # Elsewhere a heading may be a part of one workout, such as its warm-up.
    by_day = len(listed) > 1 and bool(re.search(r"program|split|day 2", notation.plain(message)))
    ours, theirs = _tally(listed, by_day), _tally(reading.templates, by_day)
    # A model that added exercises was asked to design. A load or a rest added to a lone message is made up.
    same_count = sum(len(it.exercises) for it in listed) == sum(len(it.exercises) for it in reading.templates)
    made_up = alone and same_count and _EXTRAS & ({it[1] for it in theirs} - {it[1] for it in ours})
    if has_names and not made_up and not ours - theirs:
        return reading
    if len(listed) == len(reading.templates):
        listed = [
            read.model_copy(update={"exercises": day.exercises})
            for day, read in zip(listed, reading.templates, strict=True)
        ]
    return reading.model_copy(update={"templates": listed})


def _tally(templates: list[TemplateWords], by_day: bool) -> Counter[Any]:
    return Counter(
        (day if by_day else 0, *fact)
        for day, template in enumerate(templates)
        for it in template.exercises
        for fact in notation.read_details(it.details).fields.items()
    )


def _outline(message: str) -> list[TemplateWords] | None:
    """Headings, each with its exercises. `None` if any part is not plainly one or the other."""
    days: list[tuple[str, list[list[str]]]] = [("Workout", [])]
    if _DEPENDENT.search(notation.plain(message)):
        return None
    for clause in notation.clauses(message):
        *headings, clause = re.split(r"(?<!rest)(?<!sets)(?<!reps):(?!\d\d\b)|(?<=[a-z]) - (?=[a-z])", clause)
        if headings:
            days.append((headings[-1].strip(" -").capitalize(), []))
        details, exercises = notation.read_details(clause), days[-1][1]
        name = " ".join(filter(None, (_TRAILING.sub("", _LEADING.sub("", it)) for it in details.rest.split(";"))))
        whole = "sets" in details.fields and details.fields.keys() & _EFFORTS
        if details.fields and not name and exercises and not whole:
            exercises[-1][1] += f" {clause}"
        elif whole and name in clause and 0 < len(name.split()) <= LONGEST_NAME:
            exercises.append([name, clause.replace(name, "", 1).strip(" -")])
        elif (exercises and name) or _NOTATION.search(re.sub(r"\d+[ -]day", "", clause)):
            return None
    return [
        TemplateWords.model_construct(
            name=heading,
            exercises=[ExerciseWords.model_construct(name=name, details=details) for name, details in exercises],
            minutes=None,
            description="",
        )
        for heading, exercises in days
        if exercises
    ]


def checked_food(food: FoodWords, message: str) -> FoodWords:
    """With the amount that stands right before its name in the message, where the model wrote another."""
    name = notation.plain(food.name)
    if (lead := re.match(rf"{notation.AMOUNT} (?=\w)", name)) and name in notation.plain(message):
        name = name[lead.end() :]
        food = food.model_copy(update={"name": name})
    found = re.findall(rf"(?<![\w.])({notation.AMOUNT}) {re.escape(name)}", notation.plain(message))
    if len(found) != 1 or (theirs := notation.read_amount(food.amount)) == notation.read_amount(found[0]):
        return food
    # For "a banana" a model may well say 120 g. A number that the user typed is another matter.
    if theirs and theirs[1] in GRAMS and not notation.numbers(found[0]) and theirs[0] not in notation.numbers(message):
        return food
    return food.model_copy(update={"amount": found[0]})
