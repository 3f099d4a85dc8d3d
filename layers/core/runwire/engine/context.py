"""Where in a run the present task stands."""

from contextvars import ContextVar

branch: ContextVar[str] = ContextVar("branch", default="")
"""The path of the enclosing `run.parallel` branch."""

current_call: ContextVar[str | None] = ContextVar("current_call", default=None)
"""The path of the enclosing tool, step or model call."""
