"""Someone else's agent, with the retrieval tool beside one that needs approval."""

from pydantic_ai import Agent, RunContext

from runwire import Caller
from runwire_agents.librarian.retrieval import toolset

support = Agent(deps_type=Caller, toolsets=[toolset])


@support.tool(requires_approval=True)
def refund(ctx: RunContext[Caller], account: str) -> str:
    """Pay a refund."""
    ctx.deps.store.put("refunded", account)
    return "paid"
