"""Plain edits, made in code: exact, free and instant. Anything that is not wholly understood here goes to the model."""

import re
from collections.abc import Callable, Iterable
from typing import Any

from runwire_agents.coach import notation
from runwire_agents.coach.schemas import Exercise, Food, Meal, Preview, Template, Workouts
from runwire_agents.coach.understanding import Said, checking, when_eaten

_FILLER = set(
    notation.words(
        "make change set use do put update please actually no it that was were the a an my to at of on for with "
        "instead should be only just i had ate load weight each"
    )
)
_REMOVE = re.compile(r"(?:please )?(?:remove|drop|skip|take out|no) (.+)")
_RENAME = re.compile(
    r"(?:please )?(?:rename|call|name) (it|the program|.+?(?= to ))(?: to| as)? [\"“']?(.+?)[\"”']?\.?", re.I
)
_WHEN = re.compile(r"\b(?:yesterday(?:'s)?|today|breakfast|lunch|dinner|snack|\d days ago|\d\d?(?::\d\d)? ?[ap]m)\b")
_CANCEL = re.compile(
    r"(?:no,? )?(?:no|no thanks|cancel|reject|discard|stop|never ?mind|forget)(?: it| that| this)?[.!]*"
)
_ASSENT = re.compile(r"(?:(?:yes|yep|ok|okay|sure|approved?|please|save it|do it|go ahead|looks good)[ ,.!]*)+")


def cancels(message: str) -> bool:
    return bool(_CANCEL.fullmatch(notation.plain(message)))


def edit(draft: Preview, said: Said) -> Preview | None:
    """The changed preview, or `None` if this takes a model. Raises `Unclear` for an impossible value."""
    if _ASSENT.fullmatch(notation.plain(said.message)):
        return draft  # Only a decision approves, since only that names the preview it is about.
    if renaming := _RENAME.fullmatch(said.message.strip()):
        return _renamed(draft, renaming[1], renaming[2])
    changed: Preview | None = draft
    for clause in notation.clauses(said.message):
        if isinstance(changed, Workouts):
            changed = _edit_workouts(changed, clause)
        elif isinstance(changed, Meal):
            changed = _edit_meal(changed, Said(clause, said.now, draft=changed))
    return changed


def _named(text: str, names: Iterable[str]) -> str | None:
    """The one name that the text means, in whole or in part, and says nothing more than."""
    wanted = [word for word in notation.words(text) if word not in _FILLER]
    keys = {name: [word for word in notation.words(name) if word not in _FILLER] for name in names}
    exact = [name for name, key in keys.items() if "".join(key) == "".join(wanted)]
    matches = exact or [name for name, key in keys.items() if set(wanted) <= set(key)]
    return matches[0] if wanted and len(matches) == 1 else None


def _only_filler(text: str) -> bool:
    return set(notation.words(text)) <= _FILLER


def _renamed(draft: Preview, what: str, name: str) -> Preview | None:
    whole = what.lower() in ("it", "the program")
    with checking("the name"):
        if isinstance(draft, Meal):
            return draft.changed(name=name) if whole else None
        if whole and (draft.program_name or len(draft.templates) > 1):
            return draft.changed(program_name=name)
        old = draft.templates[0].name if whole else _named(what, (it.name for it in draft.templates))
        templates = [it.changed(name=name) if it.name == old else it for it in draft.templates]
        return draft.changed(templates=templates) if old and what.lower() != "the program" else None


def _edit_workouts(draft: Workouts, clause: str) -> Workouts | None:
    names = {it.name for template in draft.templates for it in template.exercises}
    if (removal := _REMOVE.fullmatch(clause)) and not notation.numbers(clause):
        gone = _named(removal[1], names)
        return _rewritten(draft, gone, lambda _: None) if gone else None
    details = notation.read_details(clause)
    name = next(iter(names)) if len(names) == 1 and _only_filler(details.rest) else _named(details.rest, names)
    # In "make squats 100" a bare number might be anything.
    bare = details.fields.keys() == {"reps"} and not re.search(r"rep|times", clause)
    # The 1 of "one-arm row" is no count, and "+5 kg" is not the new load.
    if not name or not details.fields or bare or notation.numbers(name) or "+" in clause:
        return None
    if "load" in details.fields and "load_unit" not in details.fields and not _has_unit(draft, name):
        return None
    return _rewritten(draft, name, lambda exercise: _changed(exercise, details.fields))


def _has_unit(draft: Workouts, name: str) -> bool:
    return all(it.load for template in draft.templates for it in template.exercises if it.name == name)


def _changed(exercise: Exercise, fields: dict[str, Any]) -> Exercise:
    efforts = dict.fromkeys(("reps", "duration_seconds", "distance_meters"))
    with checking(exercise.name):
        return exercise.changed(**(efforts | fields if efforts.keys() & fields.keys() else fields))


def _rewritten(draft: Workouts, name: str, change: Callable[[Exercise], Exercise | None]) -> Workouts:
    def rewrite(template: Template) -> Template:
        exercises = [change(it) if it.name == name else it for it in template.exercises]
        with checking(template.name):
            return template.changed(exercises=[it for it in exercises if it])

    return draft.changed(templates=[rewrite(it) for it in draft.templates])


def _edit_meal(draft: Meal, said: Said) -> Meal | None:
    clause, names = said.message, [it.name for it in draft.foods]
    if _WHEN.search(clause) and _only_filler(_WHEN.sub("", clause)):
        eaten_at, meal_type = when_eaten(said)
        name = meal_type.title() if draft.name == draft.meal_type.title() else draft.name
        return draft.changed(name=name, meal_type=meal_type, eaten_at=eaten_at)
    if (removal := _REMOVE.fullmatch(clause)) and (gone := _named(removal[1], names)):
        with checking(draft.name):
            return draft.changed(foods=[it for it in draft.foods if it.name != gone])
    if len(notation.numbers(clause)) != 1 or not (amount := notation.read_amount(clause)):
        return None
    chosen = _named(notation.without_amount(clause), names)
    food = next((it for it in draft.foods if it.name == chosen), None)
    if food is None or amount[1] != food.unit:
        return None
    return draft.changed(foods=[_scaled(it, amount[0]) if it is food else it for it in draft.foods])


def _scaled(food: Food, amount: float) -> Food:
    nutrition = {key: round(value * amount / food.amount, 1) for key, value in food.nutrition.items()}
    with checking(food.name):
        return food.changed(amount=amount).changed(**nutrition)
