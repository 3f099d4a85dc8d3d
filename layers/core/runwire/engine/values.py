"""Python values on their way into the journal and back."""

import asyncio
import functools
import inspect
import json
from collections.abc import Callable
from typing import Any, get_type_hints

from pydantic import PydanticUserError, TypeAdapter, ValidationError
from pydantic_core import to_jsonable_python

from runwire import jsontext
from runwire.errors import Failed
from runwire.protocol.validation import describe


def hints(function: Callable[..., Any]) -> dict[str, Any]:
    """Annotations that cannot be resolved count as absent."""
    while isinstance(function, functools.partial):
        function = function.func
    if inspect.isclass(function):
        return {"return": function}
    try:
        return get_type_hints(function if inspect.isroutine(function) else type(function).__call__, include_extras=True)
    except (NameError, TypeError):
        return {}


def adapter(annotation: Any) -> TypeAdapter[Any]:
    try:
        return _cached_adapter(annotation)
    except TypeError:  # Unhashable.
        return TypeAdapter(annotation)


@functools.lru_cache(maxsize=256)
def _cached_adapter(annotation: Any) -> TypeAdapter[Any]:
    return TypeAdapter(annotation)


def result_adapter(function: Callable[..., Any]) -> TypeAdapter[Any]:
    """Raises before the function has had any effect, if what it returns could not be stored."""
    annotation = hints(function).get("return", Any)
    try:
        return adapter(annotation)
    except PydanticUserError:
        raise Failed("agent_error", f"A result of the type {annotation} cannot be stored as JSON.") from None


def freeze(value: Any) -> str:
    """JSON text, but with NaN and the infinities kept, which is why it is stored as a string."""
    if isinstance(value, str | dict | list):
        value = jsontext.mended(value, keep_nan=True)
    return jsontext.clean(json.dumps(to_jsonable_python(value, round_trip=True), ensure_ascii=False))


def thaw(kind: TypeAdapter[Any], text: str, name: str, code: str) -> Any:
    try:
        return kind.validate_json(text, by_name=True)
    except ValidationError as error:
        raise Failed(code, f"The value of {name!r} does not fit its type: {describe(error, 'value')}") from None


def as_json(frozen: str) -> Any:
    return jsontext.mended(json.loads(frozen))


def type_of(value: Any) -> Any:
    """Its class, or for a list of one class, that list."""
    if isinstance(value, list) and len(kinds := {type(item) for item in value}) == 1:
        return list[kinds.pop()]  # type: ignore[misc]
    return type(value)


def bound_arguments(function: Callable[..., Any]) -> Any:
    return [function.args, function.keywords] if isinstance(function, functools.partial) else None


def fingerprint(value: Any) -> str:
    """The same in every process. An object with no JSON form, such as a client or the Caller, counts by its type."""

    def ordered(item: Any) -> Any:
        if isinstance(item, set | frozenset):
            return sorted(map(fingerprint, item))
        if isinstance(item, dict):
            return {str(key): ordered(inner) for key, inner in item.items()}
        if isinstance(item, list | tuple):
            return [ordered(inner) for inner in item]
        if isinstance(item, str | int | float | None):
            return item
        dumped = adapter(Any).dump_python(item, fallback=lambda other: type(other).__name__)
        if isinstance(dumped, dict):
            return ordered(dumped)
        return to_jsonable_python(dumped, bytes_mode="base64", fallback=lambda other: type(other).__name__)

    return jsontext.digest(ordered(value))


def readable(value: Any) -> str:
    """A string itself, the words of a class that has its own, and otherwise JSON."""
    if isinstance(value, str):
        return jsontext.clean(value)
    own = next(kind for kind in type(value).__mro__ if "__str__" in vars(kind))
    return (
        jsontext.dumps(value)
        if own.__module__.partition(".")[0] in ("builtins", "pydantic")
        else jsontext.clean(str(value))
    )


async def call(function: Callable[..., Any], /, *args: Any, **kwargs: Any) -> Any:
    """A sync function gets a thread, so that it cannot hold up the text of a parallel model call."""
    if inspect.iscoroutinefunction(function):
        return await function(*args, **kwargs)
    result = await asyncio.to_thread(function, *args, **kwargs)
    return await result if inspect.isawaitable(result) else result
