"""The coach's input, previews and output. Previews are stored with their runs, so fields are only ever added."""

import hashlib
import json
from functools import cache
from typing import Annotated, Any, Literal, Self
from zoneinfo import available_timezones

from pydantic import AfterValidator, AwareDatetime, BaseModel, ConfigDict, Field, StringConstraints, model_validator

LONGEST_MESSAGE = 8000
TOOLS_COMMAND = "/tools"
WRITTEN_TOOLS = ("create_workout_template", "create_program", "log_meal")
KILOGRAMS_PER_POUND = 0.45359237
# These bounds are past what any athlete or eater does, so a value beyond them is a slip of the finger.
MOST_SETS = 50
MOST_REPS = 1000
MOST_KILOGRAMS = 700
MOST_PIECES = 100
MOST_GRAMS = 5000
GRAMS = {"g": 1, "kg": 1000, "oz": 28.35, "lb": 453.59, "ml": 1, "l": 1000, "fl oz": 29.57}
"""What one of each unit weighs. Drinks count as water."""

LoadUnit = Literal["kg", "lb", "bodyweight"]
MealType = Literal["breakfast", "lunch", "dinner", "snack"]
Name = Annotated[str, StringConstraints(strip_whitespace=True, min_length=1, max_length=120)]
Confidence = Annotated[float, Field(ge=0, le=1)]
Grams = Annotated[float, Field(ge=0, le=2500)]


@cache
def time_zones() -> frozenset[str]:
    return frozenset(available_timezones())


def _time_zone(name: str) -> str:
    if name != "UTC" and name not in time_zones():
        raise ValueError(f"{name[:60]!r} is not an IANA time zone, such as Europe/Paris")
    return name


TimeZone = Annotated[str, AfterValidator(_time_zone)]
Words = Annotated[str, StringConstraints(max_length=LONGEST_MESSAGE, pattern=r"\S")]


class CoachInput(BaseModel):
    message: Words
    timezone: TimeZone | None = Field(default=None, description="An IANA name, such as Europe/Paris.")


class Part(BaseModel):
    """A misspelt key in an edited preview would otherwise be dropped without a word."""

    model_config = ConfigDict(extra="forbid", frozen=True, allow_inf_nan=False)

    def changed(self, **fields: Any) -> Self:
        """A validated copy."""
        return self.model_validate({**dict(self), **fields})


class Exercise(Part):
    name: Name
    sets: int = Field(ge=1, le=MOST_SETS)
    reps: int | None = Field(default=None, ge=1, le=MOST_REPS)
    duration_seconds: int | None = Field(default=None, ge=1, le=12 * 3600)
    distance_meters: int | None = Field(default=None, ge=1, le=300_000)
    load: float | None = Field(default=None, gt=0, le=round(MOST_KILOGRAMS / KILOGRAMS_PER_POUND))
    load_unit: LoadUnit | None = None
    rest_seconds: int | None = Field(default=None, ge=0, le=3600)

    @model_validator(mode="after")
    def _can_be_done(self) -> Self:
        if not (self.reps or self.duration_seconds or self.distance_meters):
            raise ValueError("an exercise needs reps, a time or a distance")
        if self.load and self.load_unit not in ("kg", "lb"):
            raise ValueError("a load needs its unit, kg or lb")
        if self.load and self.load_unit == "kg" and self.load > MOST_KILOGRAMS:
            raise ValueError(f"{self.load:g} kg is more than anyone lifts")
        return self


class Template(Part):
    name: Name
    description: str = Field(default="", max_length=1000)
    duration_minutes: int | None = Field(default=None, ge=1, le=720)
    exercises: list[Exercise] = Field(min_length=1, max_length=40)


class Workouts(Part):
    """One template, several, or with a `program_name` a program of them."""

    templates: list[Template] = Field(min_length=1, max_length=14)
    program_name: Name | None = None
    confidence: Confidence = 1

    @property
    def tool(self) -> str:
        return "create_program" if self.program_name else "create_workout_template"


class Food(Part):
    """Calories, and grams of each nutrient, are for the whole amount."""

    name: Name
    amount: float = Field(gt=0)
    unit: Name
    calories: float = Field(ge=0, le=20_000)
    protein: Grams
    carbohydrates: Grams
    fat: Grams

    @model_validator(mode="after")
    def _can_be_eaten(self) -> Self:
        if self.amount > (MOST_GRAMS / GRAMS[self.unit] if self.unit in GRAMS else MOST_PIECES):
            raise ValueError("that amount is more than anyone eats at once")
        return self

    @property
    def nutrition(self) -> dict[str, float]:
        return {
            "calories": self.calories,
            "protein": self.protein,
            "carbohydrates": self.carbohydrates,
            "fat": self.fat,
        }


class Meal(Part):
    name: Name
    meal_type: MealType
    eaten_at: AwareDatetime
    foods: list[Food] = Field(min_length=1, max_length=30)
    nutrition_estimated: Literal[True] = True
    confidence: Confidence = 1

    @property
    def tool(self) -> str:
        return "log_meal"


Preview = Workouts | Meal


def read_preview(raw: Any) -> Preview:
    """Picks the type first, so that an error names the fields of that one alone."""
    return (Meal if isinstance(raw, dict) and "foods" in raw else Workouts).model_validate(raw)


def unasked_key(run_id: str) -> str:
    """Where a session keeps a preview that was saved with no approval, since no pause records it."""
    return f"v1/unasked/{run_id}"


def mutation_key(run_id: str, tool: str, arguments: Any) -> str:
    """Where a session keeps what came of a generated mutation, since events expire."""
    digest = hashlib.sha256(json.dumps([tool, arguments], sort_keys=True).encode()).hexdigest()
    return f"v1/mutations/{run_id}/{digest[:32]}"


class CoachReply(BaseModel):
    response: str
    outcome: Literal["saved", "answered", "asked", "rejected", "expired"]
    result: dict[str, Any] | None = None
    """The ids of what was saved, or what the services answered."""

    def __str__(self) -> str:
        return self.response
