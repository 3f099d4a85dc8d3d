"""What the stack prints, and the file that keeps its functions' logs whole."""

import json
import logging
import logging.handlers
import time
from contextlib import suppress
from pathlib import Path
from typing import Any

import click

from runwire_cli.local import names
from runwire_cli.local.options import MB

_COLOURS = {"WARNING": "yellow", "ERROR": "red", "CRITICAL": "red"}
# Powertools adds these to every line. They are in the file, and would drown the rest on a terminal.
_ROUTINE = (
    "level",
    "location",
    "message",
    "timestamp",
    "service",
    "cold_start",
    "function_",
    "xray_",
    "sampling_",
    "request_id",
    "session_id",
)


class Output:
    def __init__(self, file: Path, *, quiet: bool) -> None:
        self._quiet = quiet
        self._file = logging.handlers.RotatingFileHandler(file, maxBytes=20 * MB, backupCount=1, encoding="utf-8")

    def close(self) -> None:
        self._file.close()

    def say(self, text: str) -> None:
        with suppress(OSError, UnicodeError):  # The terminal may be gone, and the stack must still stop in order.
            click.echo(text)

    def note(self, text: str) -> None:
        if not self._quiet:
            self._stamped(text)

    def warn(self, text: str) -> None:
        self._stamped(click.style(text, fg="yellow"))

    def child(self, line: str) -> None:
        """A line that a child printed: a log record, a metric, or an agent's own `print` or traceback."""
        self._file.emit(logging.makeLogRecord({"msg": line}))
        match _record(line):
            case {"_aws": _} | {"message": "Answered"}:  # The gateway prints its own line for each request.
                pass
            case {"level": str(level), "message": _} as record if level in _COLOURS:
                self._stamped(click.style(readable(record), fg=_COLOURS[level]))
            case {"level": _, "message": _} as record:
                self.note(readable(record))
            case _:
                self.say(line)

    def _stamped(self, text: str) -> None:
        self.say(f"{click.style(time.strftime('%H:%M:%S'), dim=True)} {text}")


def readable(record: dict[str, Any]) -> str:
    """A Powertools record as one line, with its stack frames below."""
    function = names.catalog_name(str(record.get("function_name", "")))
    keys = {name: value for name, value in record.items() if not name.startswith(_ROUTINE)}
    frames = keys.pop("frames") if isinstance(keys.get("frames"), list) else []
    words = [
        f"{function}:" if function else "",
        str(record["message"]),
        *(f"{name}={value}" for name, value in keys.items()),
    ]
    return "\n    ".join([" ".join(filter(None, words)), *map(str, frames)])


def _record(line: str) -> Any:
    try:
        return json.loads(line) if line.startswith("{") else None
    except ValueError:
        return None
