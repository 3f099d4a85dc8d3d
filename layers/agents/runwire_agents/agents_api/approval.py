"""Deciding a session's pending action, over HTTP or the socket."""

from typing import Any, Literal

from pydantic import BaseModel, Field, StrictBool

from runwire import ApiError, Pause, Request, RunInfo
from runwire_agents.agents_api.exchange import SessionId, Strict
from runwire_agents.agents_api.outcome import Outcome
from runwire_agents.agents_api.sessions import Sessions


class Approval(Strict):
    session_id: SessionId
    action: str = Field(min_length=1, max_length=128)
    approved: StrictBool
    comment: str | None = Field(default=None, max_length=500)


class Settled(BaseModel):
    session_id: str
    action: str
    status: Literal["executed", "rejected"]
    result: dict[str, Any] | None


def pending(request: Request, approval: Approval) -> tuple[RunInfo, Pause]:
    """The open pause that the approval names."""
    run = Sessions(request).get_live(approval.session_id, request.agent).latest
    pauses = request.runs.pauses(run.run_id)
    if not pauses:
        raise ApiError("conflict", "The session has no pending action.")
    pause = pauses[-1]
    if pause.status in ("approved", "rejected"):
        raise ApiError("conflict", f"The session has no pending action: {pause.name} was already {pause.status}.")
    if pause.status != "open":
        raise _lapsed(pause.name, pause.status)
    if pause.name != approval.action:
        raise ApiError("conflict", f"The pending action is {pause.name}, not {approval.action!r}.")
    return run, pause


def decide(request: Request, pause: Pause, approval: Approval) -> None:
    request.runs.decide(
        pause.run_id, pause.pause_id, "approve" if approval.approved else "reject", comment=approval.comment
    )


def settled(outcome: Outcome, pause_id: str) -> Settled | ApiError | None:
    """What became of a pause's action, or `None` if that is not known yet."""
    if (action := outcome.actions.get(pause_id)) is None or action.decision == "open":
        return None
    if action.decision == "rejected":
        return Settled(session_id=outcome.session_id, action=action.name, status="rejected", result=None)
    if action.decision != "approved":
        return _lapsed(action.name, action.decision)
    if action.error:
        return ApiError("conflict", action.error)
    if action.result is None:
        moved_on = outcome.status in ("completed", "awaiting_approval")
        return ApiError("conflict", f"{action.name} was approved, but was not carried out.") if moved_on else None
    return Settled(session_id=outcome.session_id, action=action.name, status="executed", result=action.result)


def _lapsed(action: str, status: str) -> ApiError:
    cause = "was cancelled" if status == "cancelled" else "expired"
    return ApiError("expired", f"The request for {action} {cause} before anyone decided it.")
