"""Writes an approved preview to the services. Each record is a step, whose undo deletes it."""

import asyncio
from collections.abc import Awaitable, Callable
from dataclasses import dataclass
from typing import Any

from pydantic import BaseModel

from runwire import Caller, Failed, GraphQLService, Run
from runwire_agents.coach.foods import known_foods, portion
from runwire_agents.coach.schemas import Exercise, Food, Meal, Preview, Template, Workouts
from runwire_agents.coach.settings import CoachSettings

_LOAD_UNITS = {"kg": "kilograms", "lb": "pounds", "bodyweight": "bodyweight", None: None}

Fields = dict[str, Any]


class Record(BaseModel):
    id: str
    created: bool = True
    """False for a food that was there already, which an undo must leave."""


async def save(run: Run, settings: CoachSettings, preview: Preview) -> Fields:
    if isinstance(preview, Meal):
        return await _save_meal(run, Writer(run.caller, settings.service("meals")), preview)
    return await _save_workouts(run, Writer(run.caller, settings.service("practices")), preview)


async def _save_workouts(run: Run, writer: "Writer", workouts: Workouts) -> Fields:
    undo = writer.deleting("deletePracticeTemplate")
    ids = [(await run.step("create_workout_template", writer.template, it, undo=undo)).id for it in workouts.templates]
    if workouts.program_name is None:
        return {"template_ids": ids, "program_id": None}
    undo = writer.deleting("deleteProgram")
    program = await run.step("create_program", writer.program, workouts.program_name, ids, undo=undo)
    return {"template_ids": ids, "program_id": program.id}


async def _save_meal(run: Run, writer: "Writer", meal: Meal) -> Fields:
    undo = writer.deleting("deleteFoodItem")
    ids = [(await run.step("find_or_create_food", writer.food, it, undo=undo)).id for it in meal.foods]
    logged = await run.step("log_meal", writer.meal, meal, ids, undo=writer.deleting("deleteMeal"))
    return {"meal_id": logged.id, "food_item_ids": ids}


@dataclass(frozen=True)
class Writer:
    caller: Caller
    service: GraphQLService

    async def template(self, template: Template) -> Record:
        movements = [_movement(position, it) for position, it in enumerate(template.exercises, 1)]
        workout = {"name": "Workout", "position": 1, "block": "workout", "prescribedRounds": 1, "movements": movements}
        fields = {
            "title": template.name,
            "description": template.description,
            "duration": template.duration_minutes,
            "prescriptions": [workout],
        }
        return await self._create("createPracticeTemplate", fields, "title", "practiceTemplates", {})

    async def program(self, name: str, template_ids: list[str]) -> Record:
        links = [
            {"practiceTemplateId": id_, "sequenceOrder": order, "intervalDaysAfter": 1}
            for order, id_ in enumerate(template_ids)
        ]
        return await self._create("createProgram", {"name": name, "practiceLinks": links}, "name", "programs", {})

    async def food(self, food: Food) -> Record:
        for known in await known_foods(self.caller, self.service, food):
            # Only one that gives the approved figures, to the rounding, may stand in.
            if all(abs(value - food.nutrition[key]) < 0.5 for key, value in portion(known, food).items()):
                return Record(id=known["id_"], created=False)
        fields = {"name": food.name, "servingSize": food.amount, "servingUnit": food.unit, **food.nutrition}
        search = {"searchTerm": food.name}
        return await self._create("createFoodItem", fields, "name", "foodItemsForUserWithPublic", search)

    async def meal(self, meal: Meal, food_ids: list[str]) -> Record:
        fields = {
            "name": meal.name,
            "type": meal.meal_type.upper(),
            "date": meal.eaten_at.isoformat(),
            "notes": "Nutrition is estimated.",
            "mealFoodsData": [
                {"foodItemId": id_, "quantity": food.amount, "servingUnit": food.unit}
                for id_, food in zip(food_ids, meal.foods, strict=True)
            ],
        }
        day = dict.fromkeys(("startDate", "endDate"), meal.eaten_at.date().isoformat())
        return await self._create("createMeal", fields, "name", "mealsByUserAndDateRange", day)

    def deleting(self, mutation: str) -> Callable[[Record], Awaitable[None]]:
        async def delete(record: Record) -> None:
            if record.created:
                await self.service.call(self.caller, mutation, {"id": record.id}, select="__typename", repeatable=True)

        return delete

    async def _create(self, mutation: str, fields: Fields, label: str, listing: str, arguments: Fields) -> Record:
        """The services take no idempotency key, so after an unclear answer this looks for the record first."""

        async def namesakes() -> set[str]:
            found = await self.service.call(self.caller, listing, arguments, select=f"id_ {label}")
            return {str(it["id_"]) for it in found or () if it[label] == fields[label]}

        before, attempt = await namesakes(), 0
        while True:
            attempt += 1
            try:
                created = await self.service.call(self.caller, mutation, {"input": fields}, select="id_")
            except Failed as failure:
                if failure.code not in ("outcome_unknown", "service_unavailable"):
                    raise
                await asyncio.sleep(self.service.backoff * 2 ** (attempt - 1))
                try:
                    new = await namesakes() - before
                except Failed:
                    raise failure from None
                if len(new) == 1:
                    return Record(id=new.pop())
                # After a timeout the write may yet land. Only a 503 says that the service has finished with it.
                if new or failure.code != "service_unavailable" or attempt == self.service.tries:
                    raise
            else:
                if not created:
                    raise Failed("service_failed", f"The {self.service.name} service created nothing.")
                return Record(id=str(created["id_"]))


def _movement(position: int, exercise: Exercise) -> Fields:
    metrics = {"iterative": exercise.reps, "other": exercise.distance_meters, "temporal": exercise.duration_seconds}
    unit = next(unit for unit, value in metrics.items() if value)
    each = {
        "reps": exercise.reps,
        "duration": exercise.duration_seconds,
        "restDuration": exercise.rest_seconds,
        "loadValue": exercise.load,
        "loadUnit": _LOAD_UNITS[exercise.load_unit],
    }
    return {
        "name": exercise.name,
        "position": position,
        "metricUnit": unit,
        "metricValue": metrics[unit],
        "movementClass": "strength" if exercise.reps else "conditioning",
        "prescribedSets": exercise.sets,
        "restDuration": exercise.rest_seconds,
        "sets": [{"position": number, **each} for number in range(1, exercise.sets + 1)],
    }
