"""Errors, split by who must act: the operator, the client, or the agent's code."""

# Codes are stable. Each has its HTTP status and what it means.
REQUEST_ERRORS = {
    "unauthorized": (401, "There is no token, or it is not valid."),
    "token_expired": (401, "The token has expired. A socket is closed after this."),
    "forbidden": (403, "The caller may see this, but not do it."),
    "not_found": (404, "There is no such route, run, session or pause, or it is someone else's."),
    "unknown_agent": (404, "No agent of that name is enabled."),
    "session_busy": (409, "The session has an unfinished run, and `ifBusy` is `reject`."),
    "session_deleting": (409, "The session is being erased. Its id is free again in a moment."),
    "already_decided": (409, "The pause already has a different decision."),
    "conflict": (409, "The request does not fit the present state."),
    "expired": (410, "The pause has expired or was cancelled, or the run's events are no longer kept."),
    "too_large": (413, "The input is over the size limit."),
    "invalid_request": (422, "The request is malformed. The message names the field."),
    "idempotency_mismatch": (422, "The idempotency key was used with another body."),
    "rate_limited": (429, "The user has started too many runs this minute."),
    "too_many_runs": (429, "The user has too many moving or paused runs."),
    "budget_exceeded": (429, "The user's or the stage's token budget is used up."),
    "internal_error": (500, "A fault of ours. The request id finds it in the logs."),
    "upstream_failed": (502, "The model or a downstream service failed."),
    "unavailable": (503, "A service behind the API is busy or unreachable. Try again."),
}

RUN_ERRORS = {
    "invalid_input": "The input fits the agent's JSON schema, but its own validators refused it.",
    "model_failed": "Every model failed, after retries.",
    "invalid_output": "The model did not produce valid output or tool arguments, after retries.",
    "budget_exceeded": "A token budget was used up during the run.",
    "tool_limit": "The run asked for more tool calls than its limit.",
    "tool_failed": "A tool raised an exception.",
    "step_failed": "A step raised an exception or timed out, and the workflow did not catch it.",
    "rejected": "An approval was rejected, and the workflow did not catch it.",
    "expired": "An approval or a question expired, and the workflow did not catch it.",
    "outcome_unknown": "A tool or step that is not repeatable was cut off. It may or may not have taken effect.",
    "agent_changed": "A deploy removed the agent, or changed the input of a step or approval of this run.",
    "auth_expired": "The run needed its owner's bearer token, and the newest one has expired.",
    "service_failed": "A downstream service refused a call, or could not be reached.",
    "service_unavailable": "A downstream service answered 503.",
    "agent_error": "The agent's own code raised an exception.",
    "stalled": "The run was restarted three times without progress.",
}


class ConfigError(Exception):
    """The operator must mend a file or a setting. The message says which."""


class ApiError(Exception):
    """A refused request. The code decides the HTTP status."""

    def __init__(self, code: str, message: str, *, retry_after: int | None = None) -> None:
        super().__init__(message)
        self.code = code
        self.message = message
        self.status = REQUEST_ERRORS.get(code, (500, ""))[0]
        self.retry_after = retry_after


class Failed(Exception):
    """Ends a run with this code and message, unless the workflow catches it. The client sees both."""

    def __init__(self, code: str, message: str) -> None:
        super().__init__(message)
        self.code = code
        self.message = message


class Rejected(Failed):
    """A person rejected an approval, or declined a question."""

    def __init__(self, name: str, comment: str | None = None, decided_by: str | None = None) -> None:
        super().__init__("rejected", f"{name!r} was rejected.")
        self.comment = comment
        self.decided_by = decided_by


class Expired(Failed):
    """Nobody decided an approval or answered a question in time."""

    def __init__(self, name: str) -> None:
        super().__init__("expired", f"{name!r} expired before anyone decided it.")
