"""The agent's input and output, its drafts and its preferences."""

from typing import Annotated, ClassVar, Literal, Self

from pydantic import AwareDatetime, BaseModel, ConfigDict, Field, computed_field, model_validator
from pydantic.json_schema import SkipJsonSchema

from runwire_agents.office.fields import Addresses, Line, Minutes, Text, Zone
from runwire_agents.office.records import Event
from runwire_agents.office.settings import Tone

DraftType = Literal["email", "calendar_event", "calendar_change"]
ChangeType = Literal["reschedule", "update", "cancel"]
Message = Annotated[str, Field(min_length=1, max_length=20_000, pattern=r"\S")]


class Model(BaseModel):
    model_config = ConfigDict(defer_build=True)


class OfficeRequest(Model):
    message: Message
    timezone: Zone | None = Field(default=None, description="An IANA name, such as Europe/Berlin.")
    plain: SkipJsonSchema[bool] = False
    """Set by `POST /chat` for users outside the rollout."""


class Preferences(Model):
    meeting_minutes: Minutes | None = None
    tone: Tone | None = None
    signature: Annotated[Text, Field(max_length=500)] | None = None


class _Draft(Model):
    required: ClassVar[tuple[str, ...]]

    id: str
    version: int
    updated_at: AwareDatetime

    @computed_field  # type: ignore[prop-decorator]
    @property
    def missing(self) -> list[str]:
        """What the draft still needs. Empty once it is complete."""
        return self._missing()

    @computed_field  # type: ignore[prop-decorator]
    @property
    def download(self) -> str:
        return f"/office/drafts/{self.id}"

    def _missing(self) -> list[str]:
        return [name for name in self.required if not getattr(self, name)]


def _check_order(start: AwareDatetime | None, end: AwareDatetime | None) -> None:
    if start and end and end.timestamp() <= start.timestamp():
        raise ValueError("the end must be after the start")


class EmailDraft(_Draft):
    required = ("to", "subject", "body")

    type: Literal["email"] = "email"
    to: Addresses = []
    cc: Addresses = []
    bcc: Addresses = []
    subject: Line | None = None
    body: Text | None = None


class EventDraft(_Draft):
    required = ("title", "start_time", "end_time")

    type: Literal["calendar_event"] = "calendar_event"
    title: Line | None = None
    start_time: AwareDatetime | None = None
    end_time: AwareDatetime | None = None
    attendees: Addresses = []
    location: Line | None = None
    description: Text | None = None

    @model_validator(mode="after")
    def _ordered(self) -> Self:
        _check_order(self.start_time, self.end_time)
        return self


class ChangeDraft(_Draft):
    required = ("new_start_time", "new_end_time")

    type: Literal["calendar_change"] = "calendar_change"
    event_id: str
    event: Event
    """The event as it stands in the calendar."""
    change_type: ChangeType = "update"
    new_title: Line | None = None
    new_start_time: AwareDatetime | None = None
    new_end_time: AwareDatetime | None = None
    new_attendees: Addresses | None = None
    new_location: Line | None = None
    new_description: Text | None = None

    @model_validator(mode="after")
    def _ordered(self) -> Self:
        _check_order(self.new_start_time or self.event.start_time, self.new_end_time)
        return self

    def _missing(self) -> list[str]:
        if self.change_type == "reschedule":
            return super()._missing()
        changes = [value for name, value in self if name.startswith("new_") and value is not None]
        return [] if changes or self.change_type == "cancel" else ["changes"]


AnyDraft = EmailDraft | EventDraft | ChangeDraft
Draft = Annotated[AnyDraft, Field(discriminator="type")]


class OfficeResult(Model):
    reply: str
    status: Literal["completed", "partial", "stopped"]
    drafts: list[Draft]
    assumptions: list[str] = []
    problems: list[str] = []
    found: list[str] = []
    """The first results that the reply is about, in code's words, to check a model's against."""

    def __str__(self) -> str:
        return self.reply
