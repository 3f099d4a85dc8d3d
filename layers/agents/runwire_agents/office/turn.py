"""The state of one run. It is rebuilt from the journal on every resume."""

from collections.abc import Callable
from dataclasses import dataclass, field
from datetime import date
from typing import Any
from zoneinfo import ZoneInfo

from runwire import Run
from runwire_agents.office import wording
from runwire_agents.office.context import Context
from runwire_agents.office.fields import clip
from runwire_agents.office.schemas import AnyDraft, EmailDraft, Preferences
from runwire_agents.office.settings import Settings
from runwire_agents.office.when import When, read_when

# These are no fault of one tool: they end the run, so that the client learns of them by their code.
FATAL = frozenset({"auth_expired", "budget_exceeded", "tool_limit"})


@dataclass
class Turn:
    run: Run
    message: str
    settings: Settings
    context: Context
    drafts: dict[str, AnyDraft]
    preferences: Preferences
    assumptions: list[str] = field(default_factory=list)
    problems: list[str] = field(default_factory=list)
    away: bool = False
    """A question has gone unanswered, so no other is put."""

    @property
    def zone(self) -> ZoneInfo:
        return ZoneInfo(self.context.timezone or self.settings.timezone)

    @property
    def today(self) -> date:
        return self.run.started_at.astimezone(self.zone).date()

    @property
    def usual_minutes(self) -> int:
        return self.preferences.meeting_minutes or self.settings.meeting_minutes

    def when(self, text: str | None) -> When | None:
        return read_when(text, self.today) if text else None

    async def tool(self, function: Callable[..., Any], **arguments: Any) -> Any:
        given = {name: value for name, value in arguments.items() if value is not None}
        return await self.run.tool(function.__name__, function, **given)

    def situation(self) -> str:
        """What a model must know besides the conversation."""
        lines = [f"Today is {self.today:%A %Y-%m-%d}, time zone {self.zone.key}."]
        if preferred := wording.preferred(self.preferences):
            lines.append(f"The user prefers {preferred}.")
        for kind, draft in self.drafts.items():
            lines.append(f"Current {wording.DRAFT_NAMES[kind]} draft: {clip(wording.describe(draft, self.zone), 600)}")
            if isinstance(draft, EmailDraft) and (body := self.context.email_text or draft.body):
                lines.append(f"Its body: {clip(body, 1900)}")
        if self.context.seen:
            lines += ["Last shown:", *self.context.seen]
        return "\n".join(lines)
