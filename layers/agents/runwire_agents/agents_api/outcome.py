"""What a run's events add up to. HTTP answers and socket frames are both made from it, so they cannot disagree."""

import json
from dataclasses import dataclass, field
from datetime import datetime
from typing import Any, Literal, Self

from pydantic import BaseModel

from runwire import ApiError, Request, RunInfo

SessionStatus = Literal["active", "awaiting_approval", "completed", "expired", "failed"]

# A tool behind approval emits this `data` event: {action, result}, or {action, error} if it had to refuse.
ACTION_EVENT = "action"
CANCELLED = {"code": "cancelled", "message": "The run was cancelled."}


class ToolCall(BaseModel):
    tool: str
    args: dict[str, Any]
    result_summary: str
    duration_ms: int


@dataclass
class Action:
    """A tool call that needs approval."""

    name: str
    decision: str = "open"
    result: dict[str, Any] | None = None
    error: str | None = None


@dataclass
class Outcome:
    run_id: str
    session_id: str
    metadata: dict[str, Any]
    status: SessionStatus = "active"
    output: Any = None
    error: dict[str, str] | None = None
    actions: dict[str, Action] = field(default_factory=dict)
    """By pause id, oldest first. A run asks for one at a time."""
    data: dict[str, Any] = field(default_factory=dict)
    """The latest value of each `data` event, by name."""
    tool_calls: list[ToolCall] = field(default_factory=list)
    tokens_used: int = 0
    duration_ms: int = 0
    """Time spent working: the wait for an approval does not count."""
    _arguments: dict[str, Any] = field(default_factory=dict)
    _working_since: datetime | None = None

    @classmethod
    def read(cls, request: Request, run: RunInfo) -> Self:
        outcome = cls(run.run_id, run.session_id, run.metadata)
        for event in request.runs.events(run.run_id):
            outcome.add(event)
        return outcome

    @property
    def pending_action(self) -> str | None:
        if self.status != "awaiting_approval":
            return None
        return next(reversed(self.actions.values())).name

    def add(self, event: dict[str, Any]) -> None:
        match event["type"]:
            case "run.started":
                self._start(event)
            case "tool.started":
                self._arguments[event["callId"]] = event.get("args")
            case "tool.finished":
                self._finish_tool(event)
            case "data":
                self._note(event["name"], event["value"])
            case "pause.opened":
                self.actions[event["pause"]["pauseId"]] = Action(event["pause"]["name"])
                self._stop(event, "awaiting_approval")
            case "pause.closed":
                self.actions[event["pause"]["pauseId"]].decision = event["pause"]["status"]
                self._start(event)
            case "run.completed":
                self.output = event["output"]
                self._stop(event, "completed")
            case "run.failed" | "run.cancelled":
                self.error = event.get("error", CANCELLED)
                self._stop(event, "failed")

    def refusal(self, codes: dict[str, str]) -> ApiError | None:
        """The run's failure as a refused request. `codes` maps run errors to request errors; the rest are a 502."""
        if self.error is None:
            return None
        return ApiError(codes.get(self.error["code"], "upstream_failed"), self.error["message"])

    def _note(self, name: str, value: Any) -> None:
        self.data[name] = value
        if name == ACTION_EVENT and self.actions:
            action = next(reversed(self.actions.values()))
            action.result, action.error = value.get("result"), value.get("error")

    def _start(self, event: dict[str, Any]) -> None:
        self.status = "active"
        self._working_since = datetime.fromisoformat(event["at"])

    def _stop(self, event: dict[str, Any], status: SessionStatus) -> None:
        self.status = status
        if self._working_since:
            elapsed = datetime.fromisoformat(event["at"]) - self._working_since
            self.duration_ms += max(0, round(elapsed.total_seconds() * 1000))
            self._working_since = None
        if usage := event.get("usage"):
            self.tokens_used = usage["inputTokens"] + usage["outputTokens"]

    def _finish_tool(self, event: dict[str, Any]) -> None:
        arguments = self._arguments.pop(event["callId"], None)
        self.tool_calls.append(
            ToolCall(
                tool=event["tool"],
                args=arguments if isinstance(arguments, dict) else {},
                result_summary=tool_summary(event),
                duration_ms=event["durationMs"],
            )
        )


def tool_summary(event: dict[str, Any]) -> str:
    """One line for a `tool.started` or `tool.finished` event, from as much as the tool is configured to show."""
    if event["type"] == "tool.started":
        return json.dumps(event["args"], ensure_ascii=False) if event.get("args") else ""
    return event.get("summary") or ("Done." if event["ok"] else "Failed.")
