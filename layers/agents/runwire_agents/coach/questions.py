"""Answers from the read tools. Code lists what is stored; a model takes every other question."""

from collections.abc import Mapping
from datetime import UTC, datetime
from typing import Any

from pydantic_ai import Agent, RunContext
from pydantic_ai.exceptions import ToolFailed
from pydantic_ai.toolsets import CombinedToolset, ToolsetTool, WrapperToolset

from runwire import Caller, Run
from runwire_agents.coach import dates
from runwire_agents.coach.reading import QuestionReading
from runwire_agents.coach.schemas import CoachReply, Meal, Template, Workouts, mutation_key
from runwire_agents.coach.settings import CoachSettings, ServiceName
from runwire_agents.coach.understanding import Said, Unclear
from runwire_agents.coach.wording import literal

LONGEST_LIST = 50

_WRITTEN: list[tuple[str, str, Any]] = [
    ("create_workout_template", "Save a workout template, once it is approved.", Template),
    ("create_program", "Save several templates and a program of them, once they are approved.", Workouts),
    ("log_meal", "Log a meal, and create the foods that do not exist yet.", Meal),
]

advisor = Agent(name="advisor", deps_type=Caller)


class Recorded(WrapperToolset[Caller]):
    """Keeps what came of each mutation, so that its workflow's status is not the model's word."""

    async def call_tool(
        self, name: str, tool_args: dict[str, Any], ctx: RunContext[Caller], tool: ToolsetTool[Caller]
    ) -> Any:
        def record(**outcome: Any) -> None:
            if tool.tool_def.kind == "unapproved":
                outcome["completed_at"] = datetime.now(UTC).isoformat()
                ctx.deps.session_store.put(mutation_key(ctx.deps.run_id, name, tool_args), outcome)

        try:
            result = await super().call_tool(name, tool_args, ctx, tool)
        except ToolFailed as failure:
            record(status="failed", error=f"service_failed: {failure.message}")
            raise
        record(status="completed", result_data={name: result})
        return result


def generated_tools(settings: CoachSettings, schemas: Mapping[str, str]) -> Recorded:
    """A service whose schema is not given is asked for it."""
    return Recorded(CombinedToolset([it.toolset(schema=schemas.get(name)) for name, it in settings.services.items()]))


async def answer(run: Run, settings: CoachSettings, question: QuestionReading, said: Said) -> CoachReply:
    # While a preview waits, this is not the run's output, so only `say` puts it among the session's messages.
    aside = said.draft is not None
    if question.about == "other":

        async def introspect() -> dict[str, str]:
            return {name: await service.introspect(run.caller) for name, service in settings.services.items()}

        # A step, so that a resume takes the same path whether or not the services are up by then.
        schemas = await run.step("introspect", introspect, repeatable=True)
        text = await run.agent(
            "answer",
            advisor,
            said.text,
            history=True,
            stream=False if aside else None,
            deps=run.caller,
            toolsets=[generated_tools(settings, schemas)],
            instructions=f"{settings.prompts.answer.strip()}\nToday is {said.now:%A %Y-%m-%d}.",
            model_settings={"max_tokens": settings.answer_tokens},
        )
        if aside:
            await run.say(text)
        return CoachReply(response=text, outcome="answered")

    if question.about == "meals":
        try:
            first, last = dates.read_days(said.message, said.now.date())
        except (ValueError, OverflowError):
            raise Unclear("There is no such date. Which day do you mean?") from None
        days = {"startDate": first.isoformat(), "endDate": last.isoformat()}
        found = await _read(run, settings, "meals", "mealsByUserAndDateRange", "id_ name type date", **days)
        what = f"meals on {first}" if first == last else f"meals from {first} to {last}"
        lines = [f"{it['date'][:10]}: {literal(it['name'])}" for it in found]
    else:
        operation, label = ("programs", "name") if question.about == "programs" else ("practiceTemplates", "title")
        found = await _read(run, settings, "practices", operation, f"id_ {label}")
        what, lines = question.about, [literal(it[label]) for it in found]
    if len(lines) > LONGEST_LIST:
        lines[LONGEST_LIST:] = [f"and {len(lines) - LONGEST_LIST} more"]
    text = f"Your {what}:\n\n" + "\n".join(f"- {it}" for it in lines) if lines else f"You have no {what}."
    await run.say(text)
    return CoachReply(response=text, outcome="answered", result={question.about: found})


async def _read(
    run: Run, settings: CoachSettings, service: ServiceName, operation: str, select: str, **arguments: str
) -> list[dict[str, Any]]:
    async def read(caller: Caller, arguments: dict[str, str]) -> list[dict[str, Any]]:
        return await settings.service(service).call(caller, operation, arguments, select=select) or []

    found: list[dict[str, Any]] = await run.tool(operation, read, arguments=arguments)
    return found


async def list_tools(run: Run, settings: CoachSettings) -> CoachReply:
    async def introspect() -> list[dict[str, Any]]:
        return await _tools(run.caller, settings)

    tools = await run.step("introspect", introspect, repeatable=True)
    text = "\n".join(f"- `{it['name']}`: {literal(it['description'])}" for it in tools)
    await run.say(text)
    return CoachReply(response=text, outcome="answered", result={"tools": tools})


async def _tools(caller: Caller, settings: CoachSettings) -> list[dict[str, Any]]:
    """In the shape of `GET /tools`."""
    tools = [_listed(name, text, model.model_json_schema(), "workflow", "written") for name, text, model in _WRITTEN]
    for name, service in settings.services.items():
        for it in await service.tools(caller):
            category = "mutation" if it["mutation"] else "query"
            tools.append(_listed(it["name"], it["description"], it["input_schema"], category, f"graphql:{name}"))
    return tools


def _listed(name: str, description: str, schema: dict[str, Any], category: str, source: str) -> dict[str, Any]:
    annotations = {"category": category, "source": source}
    return {"name": name, "description": description, "inputSchema": schema, "annotations": annotations}
