"""Previews and results in words. No model writes these, so they say what is stored and nothing else."""

import re

from pydantic import ValidationError

from runwire_agents.coach.schemas import GRAMS, Exercise, Food, Meal, Preview, Template

CHOICES = "Approve it, cancel it, or tell me what to change."
_ESTIMATE = "Estimated: {calories:.0f} kcal, {protein:.0f} g protein, {carbohydrates:.0f} g carbs, {fat:.0f} g fat."


def literal(name: str) -> str:
    """A name stays text in Markdown."""
    return re.sub(r"([\\`*_\[\]<>])", r"\\\1", " ".join(name.split()))


def problem(error: ValidationError) -> str:
    first = error.errors()[0]
    return f"{'.'.join(['preview', *map(str, first['loc'])])}: {first['msg'].removeprefix('Value error, ')}"


def span(seconds: int) -> str:
    return f"{seconds // 60} min" if seconds >= 120 and seconds % 60 == 0 else f"{seconds}s"


def details(exercise: Exercise) -> str:
    """In the notation that `read_details` reads."""
    efforts = [
        str(exercise.reps or ""),
        f"{exercise.distance_meters} m" if exercise.distance_meters else "",
        span(exercise.duration_seconds) if exercise.duration_seconds else "",
    ]
    text = f"{exercise.sets} x {', '.join(filter(None, efforts))}"
    if exercise.load:
        text += f" at {exercise.load:g} {exercise.load_unit}"
    elif exercise.load_unit == "bodyweight":
        text += ", bodyweight"
    return text if exercise.rest_seconds is None else f"{text}, rest {span(exercise.rest_seconds)}"


def amount(food: Food) -> str:
    if food.unit == "piece":
        return f"{food.amount:g}"
    plural = food.amount > 1 and food.unit not in (*GRAMS, "tbsp", "tsp") and not food.unit.endswith("s")
    return f"{food.amount:g} {food.unit}{'s' * plural}"


def describe(preview: Preview) -> str:
    if isinstance(preview, Meal):
        foods = [f"- {literal(it.name)}: {literal(amount(it))}, {it.calories:.0f} kcal" for it in preview.foods]
        total = {key: sum(it.nutrition[key] for it in preview.foods) for key in preview.foods[0].nutrition}
        title = f"**{literal(preview.name)}**, {preview.eaten_at:%A %Y-%m-%d at %H:%M}"
        return "\n\n".join([title, "\n".join(foods), _ESTIMATE.format(**total)])
    title = f"Program **{literal(preview.program_name)}**\n\n" if preview.program_name else ""
    return title + "\n\n".join(map(_template, preview.templates))


def _template(template: Template) -> str:
    minutes = f" ({template.duration_minutes} min)" if template.duration_minutes else ""
    lines = "\n".join(f"- {literal(it.name)}: {details(it)}" for it in template.exercises)
    parts = (f"**{literal(template.name)}**{minutes}", literal(template.description), lines)
    return "\n\n".join(filter(None, parts))


def saved(preview: Preview) -> str:
    if isinstance(preview, Meal):
        return f"Logged {describe(preview)}"
    names = ", ".join(f"**{literal(it.name)}**" for it in preview.templates)
    if preview.program_name:
        return f"Saved the program **{literal(preview.program_name)}**, with {names}."
    return f"Saved {names}."
