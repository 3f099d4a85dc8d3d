"""Foods, and meals made of them."""

# Given a description, Strawberry's field decorators are typed as Any.
# mypy: disable-error-code="untyped-decorator"
# The schema names arguments `id` and `input`.
# ruff: noqa: A002

from datetime import date, datetime
from enum import Enum

import strawberry
from graphql import GraphQLError
from strawberry import ID

from runwire_agents.coach.services.records import Records

Info = strawberry.Info[Records, None]


@strawberry.enum
class MealType(Enum):
    BREAKFAST = "BREAKFAST"
    LUNCH = "LUNCH"
    DINNER = "DINNER"
    SNACK = "SNACK"


@strawberry.input
class FoodItemCreateInput:
    name: str
    serving_size: float
    serving_unit: str
    calories: float
    protein: float
    carbohydrates: float
    fat: float
    user_id: str | None = None


@strawberry.type
class FoodItem(FoodItemCreateInput):
    id_: ID


@strawberry.input
class MealFoodInput:
    food_item_id: ID
    quantity: float
    serving_unit: str


@strawberry.type
class MealFood(MealFoodInput):
    food_item: FoodItem


@strawberry.type
class MealFields:
    user_id: str
    name: str
    type: MealType
    date: datetime
    notes: str | None = None


@strawberry.input
class MealCreateInput(MealFields):
    meal_foods_data: list[MealFoodInput] | None = None


@strawberry.type
class Meal(MealFields):
    id_: ID
    meal_foods: list[MealFood]


@strawberry.type
class Query:
    @strawberry.field(description="Search the user's and the public foods by name.")
    def food_items_for_user_with_public(
        self, info: Info, user_id: str, search_term: str | None = None, limit: int | None = 50, offset: int | None = 0
    ) -> list[FoodItem]:
        info.context.require_user(user_id)
        if (limit or 0) < 0 or (offset or 0) < 0:
            raise GraphQLError("limit and offset cannot be negative")
        found = [it for it in info.context.all(FoodItem) if (search_term or "").casefold() in it.name.casefold()]
        return found[offset:][:limit]

    @strawberry.field(description="The user's meals from one day to another, both included.")
    def meals_by_user_and_date_range(self, info: Info, user_id: str, start_date: date, end_date: date) -> list[Meal]:
        info.context.require_user(user_id)
        # A meal keeps its offset, so its day is the one on the eater's own calendar.
        found = [it for it in info.context.all(Meal) if start_date <= it.date.date() <= end_date]
        return sorted(found, key=lambda it: it.date.replace(tzinfo=None))


@strawberry.type
class Mutation:
    @strawberry.mutation(description="Create a food. Its nutrition is for one serving.")
    def create_food_item(self, info: Info, input: FoodItemCreateInput) -> FoodItem:
        info.context.require_user(input.user_id)
        return info.context.put(FoodItem, input, user_id=info.context.user_id)

    @strawberry.mutation(description="Log a meal of existing foods.")
    def create_meal(self, info: Info, input: MealCreateInput) -> Meal:
        info.context.require_user(input.user_id)
        foods = []
        for food in input.meal_foods_data or ():
            if not (item := info.context.get(FoodItem, food.food_item_id)):
                raise GraphQLError(f"There is no food {food.food_item_id}")
            foods.append(MealFood(**vars(food), food_item=item))
        return info.context.put(Meal, input, meal_foods=foods)

    @strawberry.mutation(description="Delete a logged meal.")
    def delete_meal(self, info: Info, id: ID) -> bool:
        return info.context.delete(Meal, id)

    @strawberry.mutation(description="Delete one of the user's foods that no meal uses.")
    def delete_food_item(self, info: Info, id: ID) -> bool:
        if any(food.food_item_id == id for meal in info.context.all(Meal) for food in meal.meal_foods):
            raise GraphQLError("A meal uses this food")
        return info.context.delete(FoodItem, id)


schema = strawberry.Schema(Query, Mutation)
