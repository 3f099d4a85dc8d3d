"""The agent behind `runwire smoke`. A model call, an approval and a step touch every part of a deployment."""

from pydantic import BaseModel, Field
from pydantic_ai import Agent

from runwire.engine.run import Run

# The prompt is fixed, so that listing this agent gives users no model of their own to talk to.
_PROMPT = "Say the days of the week, in one line."
# Leaves a reasoning model room to think, and still stops a small one that rambles.
_SETTINGS = {"max_tokens": 1024}
_APPROVAL_SECONDS = 600

speaker = Agent()


class Check(BaseModel):
    label: str = Field(max_length=200)


class Checked(BaseModel):
    text: str
    executions: int
    """How often the approved step ran."""


async def check(run: Run, request: Check) -> Checked:
    """Checks a deployment for `runwire smoke`: a short answer, an approval, then a harmless step."""

    def count(run_id: str) -> int:
        return int(run.caller.session_store.update(f"executions/{run_id}", lambda before: (before or 0) + 1))

    text = await run.agent("speak", speaker, _PROMPT, model_settings=_SETTINGS)
    await run.approve("count", request, expires=_APPROVAL_SECONDS)
    return Checked(text=text, executions=await run.step("count", count, run.caller.run_id))
