"""An agent's entry, plain or workflow, in one shape."""

import inspect
from collections.abc import Awaitable, Callable
from dataclasses import dataclass
from types import UnionType
from typing import Annotated, Any, Union, get_args, get_origin, get_type_hints

from pydantic import BaseModel, Field
from pydantic_ai import DeferredToolRequests
from pydantic_ai.agent import AbstractAgent

from runwire.config.manifest import import_entry
from runwire.engine import values
from runwire.engine.run import Run
from runwire.models.providers import placeholder_keys


class Prompt(BaseModel):
    message: Annotated[str, Field(pattern=r"\S")]


@dataclass(frozen=True)
class Program:
    code: Callable[[Run, Any], Awaitable[Any]]
    input_type: Any
    output_type: Any
    output_schema: Callable[[], dict[str, Any]]
    description: str
    agent: AbstractAgent[Any, Any] | None = None
    """The entry itself, if it is a plain agent."""


def load_program(name: str, entry: str) -> Program:
    with placeholder_keys():
        target = import_entry(entry)
    return _plain(name, target) if isinstance(target, AbstractAgent) else _workflow(target)


def _plain(name: str, agent: AbstractAgent[Any, Any]) -> Program:
    async def code(run: Run, prompt: Prompt) -> Any:
        return await run.agent(name, agent, prompt.message, history=True, remember=True)

    def output_schema() -> dict[str, Any]:
        """Deferred calls become pauses, so they are never the output."""
        kinds = agent.output_type if isinstance(agent.output_type, list | tuple) else [agent.output_type]
        if get_origin(agent.output_type) in (Union, UnionType):
            kinds = list(get_args(agent.output_type))
        return agent.output_json_schema([kind for kind in kinds if kind is not DeferredToolRequests])

    description = agent.description if isinstance(agent.description, str) else ""
    return Program(code, Prompt, Any, output_schema, description, agent)


def _workflow(function: Any) -> Program:
    if not inspect.iscoroutinefunction(function) or len(inspect.signature(function).parameters) != 2:
        raise TypeError("it must be a pydantic_ai.Agent, or an async function that takes (run, input)")
    hints = get_type_hints(function, localns={"Run": Run}, include_extras=True)
    input_type = hints.get(list(inspect.signature(function).parameters)[1], Any)
    output_type = hints.get("return", Any)
    description = " ".join((inspect.getdoc(function) or "").partition("\n\n")[0].split())

    def output_schema() -> dict[str, Any]:
        return values.adapter(output_type).json_schema(mode="serialization")

    return Program(function, input_type, output_type, output_schema, description)
