"""Two model steps. Each is journalled, so a crash in the second does not repeat the first."""

from pydantic_ai import Agent

from runwire import Run
from runwire_agents.planner.schemas import Outcome, Prompts, Step, Task

assistant = Agent()


async def plan_and_execute(run: Run, request: Task) -> Outcome:
    """Plans a task, then carries the plan out."""
    prompts: Prompts = run.caller.settings

    async def take(name: str, step: Step, percent: int, **values: str) -> str:
        run.progress(step.progress, percent)
        return await run.agent(name, assistant, step.render(**values), instructions=step.instructions, show=True)

    plan = await take("planner", prompts.planner, 0, task=request.task)
    # For `GET /api/tasks/{task_id}`, which shows the plan also of a task that never completes.
    run.caller.session_store.put(run.caller.run_id, plan)
    result = await take("executor", prompts.executor, 50, task=request.task, plan=plan)
    return Outcome(plan=plan, result=result)
