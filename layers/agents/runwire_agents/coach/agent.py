"""The coach's workflow: read, preview, edit until approved, save."""

import json
import re
from dataclasses import dataclass, replace
from typing import Any, Literal
from zoneinfo import ZoneInfo

from pydantic import BaseModel, ValidationError
from pydantic_ai.toolsets import DynamicToolset

from runwire import Caller, Expired, Failed, Rejected, Run
from runwire_agents.coach import edits, foods, outline, questions, reader, saving, wording
from runwire_agents.coach.reading import QuestionReading
from runwire_agents.coach.schemas import (
    LONGEST_MESSAGE,
    TOOLS_COMMAND,
    CoachInput,
    CoachReply,
    Meal,
    Preview,
    read_preview,
    time_zones,
    unasked_key,
)
from runwire_agents.coach.settings import CoachSettings
from runwire_agents.coach.understanding import Said, Unclear, understand

_OPEN_QUESTION = "v1/open-question"

# `runwire tool` finds the generated tools through this name.
tools = DynamicToolset[Caller](lambda ctx: questions.generated_tools(ctx.deps.settings, {}), per_run_step=False)


class OpenQuestion(BaseModel):
    """A message that the coach had to ask about. The session's next one is read together with it."""

    earlier: str = ""
    asked: str = ""


async def coach(run: Run, request: CoachInput) -> CoachReply:
    """Workouts, programs and meals from plain language, with a preview to edit and approve."""
    settings: CoachSettings = run.caller.settings
    if request.message.strip() == TOOLS_COMMAND:
        return await questions.list_tools(run, settings)
    return await Turn(run, settings, request).take()


@dataclass
class Turn:
    run: Run
    settings: CoachSettings
    request: CoachInput

    async def take(self) -> CoachReply:
        before = await self.run.step("recall", self._recall, repeatable=True)
        said = Said(self.request.message, self.run.started_at, before.earlier, before.asked)
        try:
            found = await self._understand(said)
            if isinstance(found, QuestionReading):
                return await questions.answer(self.run, self.settings, found, await self._localised(said))
        except Unclear as question:
            kept = OpenQuestion(earlier=said.text[-LONGEST_MESSAGE:], asked=str(question))
            await self.run.step("remember", self._remember, kept, repeatable=True)
            return await self._reply(str(question), "asked")
        if self.settings.thresholds.skips_approval(found):
            await self.run.step("record", self._record, found, repeatable=True)
            return await self._save(found)
        return await self._review(found)

    async def _review(self, preview: Preview) -> CoachReply:
        """Each version is a pause of its own, so an approval can only be of the one that was shown."""
        said = Said("", self.run.started_at)
        await self.run.say(f"{wording.describe(preview)}\n\n{wording.CHOICES}")
        while True:
            try:
                expires = self.settings.approval_seconds
                approved = await self.run.approve(preview.tool, preview, editable=True, expires=expires)
            except Expired:
                return await self._reply("The preview expired, and nothing was saved.", "expired")
            except Rejected as rejection:
                if not (message := (rejection.comment or "").strip()) or edits.cancels(message):
                    return await self._reply("Cancelled. Nothing was saved.", "rejected")
                preview, said = await self._follow_up(preview, replace(said, message=message, draft=preview))
            else:
                return await self._save(approved)

    async def _follow_up(self, preview: Preview, said: Said) -> tuple[Preview, Said]:
        """The next preview, and what to remember of this message. Whatever goes wrong, the old preview stays."""
        settled, problem = Said("", said.now), ""
        try:
            found = await self._edited(preview, said)
            if not isinstance(found, QuestionReading):
                await self.run.say(f"{wording.describe(found)}\n\n{wording.CHOICES}")
                return found, settled
            await questions.answer(self.run, self.settings, found, await self._localised(said))
        except Unclear as question:
            problem = f"{question}\n\n"
            settled = replace(settled, earlier=said.message, asked=str(question))
        except Failed as failure:
            if failure.code not in ("model_failed", "invalid_output", "service_failed", "service_unavailable"):
                raise
            problem = f"That did not work. {failure.message}\n\n"
        await self.run.say(f"{problem}The preview has not changed. {wording.CHOICES}")
        return preview, settled

    async def _edited(self, preview: Preview, said: Said) -> Preview | QuestionReading:
        if said.message.startswith("{"):
            try:
                return read_preview(json.loads(said.message))
            except ValidationError as error:
                raise Unclear(f"That preview is not valid: {wording.literal(wording.problem(error))}.") from None
            except (ValueError, RecursionError):
                raise Unclear("That preview is not valid JSON.") from None
        if len(said.message) > LONGEST_MESSAGE:
            raise Unclear(f"Please keep a message under {LONGEST_MESSAGE:,} characters.")
        if isinstance(preview, Meal):
            said = await self._localised(said)
        return edits.edit(preview, said) or await self._understand(said)

    async def _understand(self, said: Said) -> Preview | QuestionReading:
        if question := outline.plain_question(said.message, drafting=said.draft is not None):
            return question
        parsed = await self.run.agent(
            "read", reader.reader, reader.prompt(said), stream=False, **reader.options(self.settings)
        )
        if parsed.reading.kind == "meal":
            said = await self._localised(said)
        found = understand(parsed.reading, said, self.settings.thresholds.ask_below)
        if isinstance(found, Meal) and not said.draft and not re.search(r"cal(?:orie)?s?\b", said.text, re.I):
            return await self.run.step("look_up_foods", self._with_known_nutrition, found, repeatable=True)
        return found

    async def _save(self, preview: Preview) -> CoachReply:
        result = await saving.save(self.run, self.settings, preview)
        return await self._reply(wording.saved(preview), "saved", result)

    async def _reply(
        self, text: str, outcome: Literal["saved", "asked", "rejected", "expired"], result: dict[str, Any] | None = None
    ) -> CoachReply:
        await self.run.say(text)
        return CoachReply(response=text, outcome=outcome, result=result)

    async def _localised(self, said: Said) -> Said:
        zone = self.request.timezone or await self.run.step("timezone", self._time_zone, repeatable=True)
        return replace(said, now=said.now.astimezone(ZoneInfo(zone)))

    async def _time_zone(self) -> str:
        caller, zone = self.run.caller, self.run.caller.claims.get("zoneinfo")
        if not zone and (users := self.settings.services.get("users")):
            try:
                zone = (await users.call(caller, "user", select="timezone") or {}).get("timezone")
            except Failed:
                zone = None  # The preview and the reply show the date, and the profile is only a hint.
        return zone if isinstance(zone, str) and zone in time_zones() else self.settings.timezone

    async def _with_known_nutrition(self, meal: Meal) -> Meal:
        try:
            return await foods.with_known_nutrition(self.run.caller, self.settings.service("meals"), meal)
        except Failed:
            return meal  # If the service is still down at the approval, that is reported then.

    def _recall(self) -> OpenQuestion:
        store = self.run.caller.session_store
        if (kept := store.get(_OPEN_QUESTION)) is None:
            return OpenQuestion()
        store.delete(_OPEN_QUESTION)
        return OpenQuestion.model_validate(kept)

    def _remember(self, question: OpenQuestion) -> None:
        self.run.caller.session_store.put(_OPEN_QUESTION, question, ttl=self.settings.approval_seconds)

    def _record(self, preview: Preview) -> None:
        self.run.caller.session_store.put(unasked_key(self.run.caller.run_id), preview)
