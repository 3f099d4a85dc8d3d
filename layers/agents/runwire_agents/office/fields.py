"""Validated values: time zones, addresses, and text that is safe in a header or a calendar file."""

import re
from typing import Annotated
from zoneinfo import ZoneInfo

from pydantic import AfterValidator, Field

_ADDRESS = re.compile(r"[A-Za-z0-9_%+'=&#-]+(\.[A-Za-z0-9_%+'=&#-]+)*@[A-Za-z0-9-]+(\.[A-Za-z0-9-]+)*")
_CONTROLS = re.compile(r"[\x00-\x08\x0e-\x1f\x7f]")


def zone_name(name: str) -> str:
    try:
        ZoneInfo(name)
    except (KeyError, ValueError, OSError):
        raise ValueError(f"{name[:60]!r} is not a time zone; use a name such as Europe/Berlin") from None
    return name


def as_address(text: str) -> str | None:
    """The address in `a@b` or `Name <a@b>`, or None if the text is anything else."""
    text = text.strip()
    if named := re.fullmatch(r"[^<>\r\n]*<([^<>]*)>", text):
        text = named[1]
    local, _, domain = text.rpartition("@")
    try:
        text = f"{local}@{domain.encode('idna').decode().lower()}"
    except UnicodeError:
        return None
    return text if len(text) <= 254 and _ADDRESS.fullmatch(text) else None


def _address(text: str) -> str:
    if address := as_address(text):
        return address
    raise ValueError(f"{text[:60]!r} is not an email address")


def one_line(text: str) -> str:
    return " ".join(_CONTROLS.sub("", text).split())


def _lines(text: str) -> str:
    return _CONTROLS.sub("", "\n".join(text.splitlines())).strip()


def clip(text: str, length: int) -> str:
    return text if len(text) <= length else text[: length - 1] + "…"


Zone = Annotated[str, AfterValidator(zone_name)]
Address = Annotated[str, AfterValidator(_address)]
Addresses = Annotated[list[Address], Field(max_length=100), AfterValidator(lambda all_: list(dict.fromkeys(all_)))]
Line = Annotated[str, Field(max_length=500), AfterValidator(one_line)]
Text = Annotated[str, Field(max_length=30_000), AfterValidator(_lines)]
Minutes = Annotated[int, Field(ge=5, le=24 * 60)]
