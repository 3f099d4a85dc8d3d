"""Fills a route's parameters from the path, the query and the body, by their names and annotations."""

import inspect
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from functools import cache
from typing import Any, Literal, get_type_hints

from pydantic import TypeAdapter
from pydantic.fields import FieldInfo

from runwire.errors import ApiError
from runwire.protocol.validation import parse_json, validate


@dataclass(frozen=True)
class Parameter:
    name: str
    wire_name: str
    """The name, or the alias of an `Annotated[..., Field(alias=...)]`."""
    source: Literal["path", "query", "body"]
    annotation: Any
    adapter: TypeAdapter[Any]
    default: Any

    @property
    def required(self) -> bool:
        return self.default is inspect.Parameter.empty


@cache
def parameters(function: Callable[..., Any], path: str) -> list[Parameter]:
    """All but the first, which is the request."""
    hints = get_type_hints(function, include_extras=True)
    found = []
    for name, declared in list(inspect.signature(function).parameters.items())[1:]:
        annotation = hints.get(name, Any)
        wire_name = name
        if aliases := [m for m in getattr(annotation, "__metadata__", ()) if isinstance(m, FieldInfo) and m.alias]:
            wire_name, annotation = str(aliases[0].alias), annotation.__origin__
        source: Any = "body" if name == "body" else "path" if f"{{{wire_name}}}" in path else "query"
        found.append(Parameter(name, wire_name, source, annotation, TypeAdapter(annotation), declared.default))
    return found


def bind(wanted: list[Parameter], path: Mapping[str, str], query: Mapping[str, str], body: bytes) -> dict[str, Any]:
    arguments = {}
    for parameter in wanted:
        given = path if parameter.source == "path" else query
        if parameter.source == "body" and (body or parameter.required):
            arguments["body"] = validate(parameter.adapter, parse_json(body, "The body"))
        elif parameter.wire_name in given:
            arguments[parameter.name] = validate(parameter.adapter, given[parameter.wire_name], parameter.wire_name)
        elif parameter.required:
            raise ApiError("invalid_request", f"{parameter.wire_name}: Field required")
    return arguments
