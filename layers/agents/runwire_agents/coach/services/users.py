"""Profiles. The coach only reads them."""

# Given a description, Strawberry's field decorators are typed as Any.
# mypy: disable-error-code="untyped-decorator"

from zoneinfo import available_timezones

import strawberry
from graphql import GraphQLError
from strawberry import ID

from runwire_agents.coach.services.records import Records

Info = strawberry.Info[Records, None]


@strawberry.input
class ProfileInput:
    name: str | None = None
    timezone: str | None = None


@strawberry.type
class User(ProfileInput):
    id_: ID


@strawberry.type
class Query:
    @strawberry.field(description="The user's profile.")
    def user(self, info: Info, user_id: str) -> User:
        info.context.require_user(user_id)
        return info.context.get(User, user_id) or User(id_=ID(user_id))


@strawberry.type
class Mutation:
    @strawberry.mutation(description="Replace the user's profile.")
    def save_profile(self, info: Info, input: ProfileInput) -> User:  # noqa: A002
        if input.timezone is not None and input.timezone not in available_timezones():
            raise GraphQLError("timezone is not an IANA time zone")
        return info.context.put(User, input, id_=info.context.user_id)


schema = strawberry.Schema(Query, Mutation)
