"""The routes that belong to neither agent alone. Both list this object, so it is served while either is enabled."""

from datetime import datetime
from typing import Any

from pydantic import BaseModel

from runwire import ApiError, Request, Routes, RunInfo
from runwire_agents.agents_api.dialects import dialect_of
from runwire_agents.agents_api.exchange import AgentType
from runwire_agents.agents_api.outcome import Outcome, SessionStatus
from runwire_agents.agents_api.sessions import Sessions
from runwire_agents.agents_api.stream import Stream

routes = Routes()
routes.socket("/agents/stream")(Stream)


class PendingAction(BaseModel):
    action: str
    args: Any
    expires_at: datetime


class Status(BaseModel):
    session_id: str
    agent_type: AgentType
    status: SessionStatus
    created_at: datetime
    last_activity: datetime
    pending_action: PendingAction | None
    tool_calls_count: int
    tokens_used: int
    result: dict[str, Any] | None
    """The HTTP answer to the session's latest query, as things stand now."""


@routes.get("/agents/status/{session_id}")
def status(request: Request, session_id: str) -> Status:
    session = Sessions(request).get(session_id)
    dialect = dialect_of(session.latest.agent)
    outcome = _outcome(request, session.latest)
    # Read after the events, so that a pause which they show as open is here unless it was decided since.
    runs = list(request.runs.of_session(session_id)) or [session.latest]
    pending = [
        PendingAction(action=pause.name, args=pause.payload, expires_at=pause.expires_at) for pause in runs[0].pauses
    ]
    if outcome and outcome.status == "awaiting_approval" and not pending:
        outcome.status = "active"
    state: SessionStatus = "expired" if session.expired or outcome is None else outcome.status
    return Status(
        session_id=session_id,
        agent_type=dialect.agent_type,
        status=state,
        created_at=runs[-1].created_at,
        last_activity=session.last_activity,
        pending_action=pending[0] if state == "awaiting_approval" else None,
        tool_calls_count=sum(run.usage.tool_calls for run in runs),
        tokens_used=sum(run.usage.input_tokens + run.usage.output_tokens for run in runs),
        result=dialect.result(outcome) if outcome else None,
    )


def _outcome(request: Request, run: RunInfo) -> Outcome | None:
    """`None` once the run's events are no longer kept."""
    try:
        return Outcome.read(request, run)
    except ApiError as error:
        if error.code != "expired":
            raise
        return None
