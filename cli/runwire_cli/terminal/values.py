"""Turns typed text into the JSON that a schema asks for."""

import copy
import json
from collections.abc import Iterable
from typing import Any

from runwire.protocol.resources import AgentInfo

Schema = dict[str, Any]

_YES_NO = {"y": True, "yes": True, "n": False, "no": False}


def _refuse(constant: str) -> None:
    raise ValueError(f"{constant} is not JSON")


def parsed(text: str, schema: Schema) -> Any:
    """Text stays text where the schema takes a string. Otherwise it is read as JSON, if it is JSON."""
    kinds = {option.get("type") for option in (schema, *schema.get("anyOf", ())) if isinstance(option.get("type"), str)}
    if "string" in kinds:
        return text
    if "boolean" in kinds and text.lower() in _YES_NO:
        return _YES_NO[text.lower()]
    try:
        return json.loads(text, parse_constant=_refuse)
    except ValueError:
        return text


def assigned(document: Any, assignment: str, schema: Schema) -> Any:
    """A copy of the document after `FIELD=VALUE`. A field may be a path, such as `items.0.name`."""
    path, equals, text = assignment.partition("=")
    if not equals or not path.strip():
        raise ValueError(f"{assignment!r} is not FIELD=VALUE")
    *parents, last = path.strip().split(".")
    result = holder = copy.deepcopy(document)
    try:
        for name in parents:
            holder = holder[int(name)] if isinstance(holder, list) else holder.setdefault(name, {})
        key: Any = int(last) if isinstance(holder, list) else last
        old = holder[key] if isinstance(holder, list) else holder.get(key)
    except (AttributeError, IndexError, ValueError):
        raise ValueError(f"There is no field {path.strip()}") from None
    field = {} if parents else schema.get("properties", {}).get(last, {})
    holder[key] = text.strip() if isinstance(old, str) else parsed(text.strip(), field)
    return result


class InputForm:
    """An agent's input but for its text: the given fields, and the first example's values for other required ones."""

    def __init__(self, agent: AgentInfo, assignments: Iterable[str]) -> None:
        self._agent = agent
        self._fields: dict[str, Any] = {}
        schema = agent.input_schema
        known = schema.get("properties", {})
        for assignment in assignments:
            self._fields = assigned(self._fields, assignment, schema)
        if known and (unknown := sorted(self._fields.keys() - known.keys())):
            raise ValueError(f"{agent.name} has no field {unknown[0]}. Its fields are: {', '.join(known)}")
        example = agent.examples[0] if agent.examples and isinstance(agent.examples[0], dict) else {}
        wanted = [name for name in schema.get("required", ()) if name not in (*self._fields, agent.text_field)]
        self.borrowed = {name: example[name] for name in wanted if name in example}
        if agent.text_field and (missing := [name for name in wanted if name not in example]):
            raise ValueError(f"{agent.name} also needs {' '.join(f'--set {name}=VALUE' for name in missing)}")

    def filled(self, text: str) -> Any:
        """An agent with no text field takes its input as JSON."""
        if self._agent.text_field:
            return self.borrowed | self._fields | {self._agent.text_field: text}
        given = parsed(text, self._agent.input_schema)
        return self.borrowed | self._fields | given if isinstance(given, dict) else given
