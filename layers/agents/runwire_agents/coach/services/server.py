"""Serves each service at `/NAME/graphql`, to callers who prove who they are."""

import logging
from dataclasses import dataclass
from pathlib import Path
from urllib.parse import unquote

import jwt
import strawberry
from aiohttp import web
from aiohttp.typedefs import Handler

from runwire import ApiError, verify_request
from runwire_agents.coach.services import meals, practices, users
from runwire_agents.coach.services.records import Records, connect

SCHEMAS = {"practices": practices.schema, "meals": meals.schema, "users": users.schema}


@dataclass(frozen=True)
class Gate:
    signing_key: str
    jwt_secret: str | None

    def user(self, request: web.Request, body: bytes) -> str:
        """`x-internal-id` counts only with a signature over it, or with that same user's token."""
        scheme, _, token = request.headers.get("authorization", "").partition(" ")
        if scheme.lower() != "bearer" or not self.jwt_secret:
            return verify_request(self.signing_key, request.method, request.raw_path, request.headers, body)
        try:
            claims = jwt.decode(token, self.jwt_secret, ["HS256"], {"require": ["sub", "exp"], "verify_aud": False})
        except jwt.InvalidTokenError as error:
            raise ApiError("unauthorized", f"The token is not valid: {error}") from None
        user: str = claims["sub"]
        if not user or unquote(request.headers.get("x-internal-id", "")) not in ("", user):
            raise ApiError("forbidden", "x-internal-id is not the token's user.")
        return user


def application(folder: Path, gate: Gate) -> web.Application:
    # Strawberry logs each refused query with its text. The caller is told, and logs hold no content.
    logging.getLogger("strawberry.execution").disabled = True
    app = web.Application()
    for name, schema in SCHEMAS.items():
        app.router.add_post(f"/{name}/graphql", _endpoint(schema, folder / f"{name}.sqlite3", gate))
    return app


def _endpoint(schema: strawberry.Schema, path: Path, gate: Gate) -> Handler:
    database = connect(path)

    async def handle(request: web.Request) -> web.Response:
        try:
            user = gate.user(request, await request.read())
            body = await request.json()
        except ApiError as error:
            return _refusal(error.status, error.message)
        except ValueError:
            return _refusal(400, "The body is not JSON.")
        if not isinstance(body, dict) or not body.get("query") or not isinstance(body["query"], str):
            return _refusal(400, "The body has no query.")
        if not isinstance(variables := body.get("variables") or {}, dict):
            return _refusal(400, "The variables are not an object.")
        context = Records(database, user)
        result = schema.execute_sync(body["query"], variables, context, operation_name=body.get("operationName"))
        errors = {"errors": [error.formatted for error in result.errors]} if result.errors else {}
        return web.json_response({"data": result.data, **errors})

    return handle


def _refusal(status: int, message: str) -> web.Response:
    return web.json_response({"errors": [{"message": message}]}, status=status)
