"""Turns bad input into an error that names the field."""

from collections.abc import Callable
from datetime import date, datetime, time, timedelta
from typing import Any, TypeVar
from uuid import UUID

from pydantic import AnyUrl, TypeAdapter, ValidationError

from runwire import jsontext
from runwire.config.schema import Limits
from runwire.errors import ApiError

T = TypeVar("T")

_LONGEST_CAUSE = 300


def parse_json(text: str | bytes, what: str) -> Any:
    try:
        return jsontext.parse(text)
    except ValueError as error:
        raise ApiError("invalid_request", f"{what} is not valid JSON: {error}") from None


def describe(error: ValidationError, under: str = "") -> str:
    causes = []
    for problem in error.errors()[:3]:
        field = ".".join(str(part) for part in (under, *problem["loc"]) if part != "") or "body"
        causes.append(f"{field}: {problem['msg']}"[:_LONGEST_CAUSE])
    return "; ".join(causes)


def validate(adapter: TypeAdapter[T], value: Any, under: str = "") -> T:
    try:
        return adapter.validate_python(value)
    except ValidationError as error:
        raise ApiError("invalid_request", describe(error, under)) from None


def check_size(limits: Limits, value: Any, field: str) -> None:
    if jsontext.depth(value) > limits.input_depth:
        raise ApiError("invalid_request", f"{field}: nested more than {limits.input_depth} levels deep")
    if (size := jsontext.size(value)) > limits.input_bytes:
        raise ApiError("too_large", f"{field}: {size:,} bytes is over the limit of {limits.input_bytes:,}")


def _accepted_as(kind: type) -> Callable[[str], bool]:
    def accepts(text: str) -> bool:
        try:
            TypeAdapter(kind).validate_python(text)
        except ValidationError:
            return False
        return True

    return accepts


# As lenient as the agent's own validation will be, which takes a time with no zone and an address with a space in it.
_FORMATS = {
    "date": _accepted_as(date),
    "date-time": _accepted_as(datetime),
    "time": _accepted_as(time),
    "duration": _accepted_as(timedelta),
    "uuid": _accepted_as(UUID),
    "uri": _accepted_as(AnyUrl),
}


def check_schema(schema: dict[str, Any], value: Any, field: str) -> None:
    import jsonschema_rs  # Only the functions that take input pay for this import.

    validator = jsonschema_rs.validator_for(schema, mask="the value", validate_formats=True, formats=_FORMATS)
    problem = next(validator.iter_errors(value), None)
    if problem is not None:
        path = ".".join(str(part) for part in (field, *problem.instance_path))
        cause = "it must not be blank" if problem.message.endswith(('"\\S"', '"\\\\S"')) else problem.message
        raise ApiError("invalid_request", f"{path}: {cause}"[:_LONGEST_CAUSE])
