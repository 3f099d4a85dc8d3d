"""The planner's input and output, and the shape of `config/planner.yaml`."""

import re
from typing import Self

from pydantic import BaseModel, ConfigDict, Field, model_validator

_PLACEHOLDER = re.compile(r"\{(task|plan)\}")


class Task(BaseModel):
    task: str = Field(pattern=r"\S", description="What to get done.")


class Outcome(BaseModel):
    plan: str
    result: str

    def __str__(self) -> str:
        return self.result


class Step(BaseModel):
    model_config = ConfigDict(extra="forbid", frozen=True)

    instructions: str
    prompt: str
    progress: str
    """What the user is told while the step runs."""

    def render(self, **values: str) -> str:
        # In one pass, so that a task that holds `{plan}` keeps it.
        return _PLACEHOLDER.sub(lambda found: values.get(found[1], found[0]), self.prompt)


class Prompts(BaseModel):
    model_config = ConfigDict(extra="forbid", frozen=True)

    planner: Step
    executor: Step

    @model_validator(mode="after")
    def _prompts_have_their_placeholders(self) -> Self:
        for name, placeholder in (("planner", "{task}"), ("executor", "{task}"), ("executor", "{plan}")):
            if placeholder not in getattr(self, name).prompt:
                raise ValueError(f"{name}.prompt has no {placeholder}")
        return self
