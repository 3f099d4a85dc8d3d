"""Foods that the meals service already has. Their figures beat a model's, and using them keeps its list short."""

import asyncio
from contextlib import suppress
from typing import Any

from pydantic import ValidationError

from runwire import Caller, GraphQLService
from runwire_agents.coach import notation
from runwire_agents.coach.schemas import Food, Meal

_FIELDS = "id_ name servingSize servingUnit calories protein carbohydrates fat"


async def known_foods(caller: Caller, service: GraphQLService, food: Food) -> list[dict[str, Any]]:
    """Those of the same name, measured in the same unit."""
    search = {"searchTerm": food.name.removesuffix("s").removesuffix("e") or food.name, "limit": 100}
    found = await service.call(caller, "foodItemsForUserWithPublic", search, select=_FIELDS)
    return [
        it
        for it in found or ()
        if notation.words(it["name"]) == notation.words(food.name)
        and it["servingUnit"] == food.unit
        and it["servingSize"] > 0
    ]


def portion(known: dict[str, Any], food: Food) -> dict[str, float]:
    return {key: round(known[key] * food.amount / known["servingSize"], 1) for key in food.nutrition}


async def with_known_nutrition(caller: Caller, service: GraphQLService, meal: Meal) -> Meal:
    async def looked_up(food: Food) -> Food:
        if known := await known_foods(caller, service, food):
            with suppress(ValidationError):
                return food.changed(**portion(known[-1], food))
        return food

    return meal.changed(foods=await asyncio.gather(*map(looked_up, meal.foods)))
