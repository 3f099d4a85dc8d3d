"""A query on an `/agents` route: start a run in a live session, wait for it, and answer in the agent's own shape."""

from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Annotated, Any, Literal

from pydantic import BaseModel, ConfigDict, Field

from runwire import ApiError, Request, Response, RunInfo
from runwire_agents.agents_api.outcome import Outcome
from runwire_agents.agents_api.sessions import Sessions

AgentType = Literal["rag_assistant", "experiment_orchestrator"]
SessionId = Annotated[str, Field(min_length=1, max_length=128)]

AGENTS: dict[AgentType, str] = {"rag_assistant": "librarian", "experiment_orchestrator": "forecaster"}

_REFUSALS = {
    "invalid_input": "invalid_request",
    "forbidden": "forbidden",
    "budget_exceeded": "budget_exceeded",
    "cancelled": "conflict",
}


class Strict(BaseModel):
    model_config = ConfigDict(extra="forbid")


class Query(Strict):
    """The body that starts a run."""

    session_id: SessionId | None = None

    def run_input(self) -> Any:
        return self.model_dump(mode="json", exclude={"session_id"})

    def run_metadata(self) -> dict[str, Any]:
        return {}


class Running(BaseModel):
    session_id: str
    run_id: str
    status: Literal["running"] = "running"


@dataclass(frozen=True)
class Dialect:
    """How one agent speaks on these routes."""

    agent_type: AgentType
    query: type[Query]
    answer: Callable[[Outcome], BaseModel]
    refusals: dict[str, str] = field(default_factory=dict)
    """Error codes of the agent's runs that are the client's to mend, each with its `ApiError` code."""
    answers_unfinished: bool = False
    """Whether `answer` can also describe a run that waits for approval or has failed."""

    @property
    def agent(self) -> str:
        return AGENTS[self.agent_type]

    def refusal(self, outcome: Outcome) -> ApiError | None:
        return outcome.refusal(_REFUSALS | self.refusals)

    def result(self, outcome: Outcome) -> dict[str, Any] | None:
        if outcome.status == "completed" or (self.answers_unfinished and outcome.status != "active"):
            return self.answer(outcome).model_dump(mode="json")
        return None


def start(request: Request, query: Query) -> RunInfo:
    """The caller then makes room for the run's session."""
    sessions = Sessions(request)
    if query.session_id is not None:
        sessions.get_live(query.session_id, request.agent)
    run = request.runs.start(
        query.run_input(), session_id=query.session_id, if_busy="reject", metadata=query.run_metadata()
    )
    sessions.admit(run)
    return run


def ask(request: Request, dialect: Dialect, query: Query) -> Response:
    request = request.of(dialect.agent)
    run = request.runs.wait(start(request, query).run_id)
    outcome = Outcome.read(request, run)
    if refusal := dialect.refusal(outcome):
        if query.session_id is None:
            Sessions(request).withdraw(run)  # The client never learns its id, so it must not cost a real session.
        raise refusal
    Sessions(request).make_room(run)
    result = dialect.result(outcome)
    return still_running(run) if result is None else Response(result)


def still_running(run: RunInfo) -> Response:
    body = Running(session_id=run.session_id, run_id=run.run_id)
    return Response(body.model_dump(), status=202, headers={"Location": f"/v1/runs/{run.run_id}"})
