"""What the model returns. It sorts the user's words into slots; code turns them into numbers, units and dates.

Every list and string is bounded, which stops a small model that has begun to repeat itself.
"""

from typing import Annotated, Literal

from pydantic import BaseModel, Field

from runwire_agents.coach.schemas import Confidence

Phrase = Annotated[str, Field(max_length=100)]
Sentence = Annotated[str, Field(max_length=300)]


class ExerciseWords(BaseModel):
    name: Phrase
    details: Phrase


class TemplateWords(BaseModel):
    name: Phrase
    exercises: list[ExerciseWords] = Field(max_length=20)
    minutes: int | None
    description: Sentence


class WorkoutReading(BaseModel):
    kind: Literal["workout"]
    templates: list[TemplateWords] = Field(max_length=14)
    program_name: Phrase | None
    confidence: Confidence


class FoodWords(BaseModel):
    amount: Phrase
    name: Phrase
    calories: float
    protein: float
    carbohydrates: float
    fat: float


class MealReading(BaseModel):
    kind: Literal["meal"]
    when: Phrase
    foods: list[FoodWords] = Field(max_length=20)
    confidence: Confidence


class QuestionReading(BaseModel):
    kind: Literal["question"]
    about: Literal["templates", "programs", "meals", "other"]
    confidence: Confidence


class UnclearReading(BaseModel):
    kind: Literal["unclear"]
    ask: Sentence
    confidence: Confidence


Reading = WorkoutReading | MealReading | QuestionReading | UnclearReading


class Parsed(BaseModel):
    # Providers want an object at the top of a schema, not a union.
    reading: Reading
