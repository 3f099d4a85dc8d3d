"""The keys of `config/coach.yaml`."""

from typing import Any, Literal, Self

from pydantic import BaseModel, ConfigDict, Field, ValidationInfo, field_validator, model_validator

from runwire import Failed, GraphQLService
from runwire_agents.coach.reading import Reading
from runwire_agents.coach.schemas import Confidence, Meal, Preview, TimeZone

ServiceName = Literal["practices", "meals", "users"]
NEEDED: tuple[ServiceName, ...] = ("practices", "meals")


class Section(BaseModel):
    model_config = ConfigDict(extra="forbid", frozen=True)


class Thresholds(Section):
    ask_below: Confidence = 0.7
    log_meal_at: Confidence | None = 0.9
    save_workouts_at: Confidence | None = None

    @model_validator(mode="after")
    def _in_order(self) -> Self:
        if any(at is not None and at < self.ask_below for at in (self.log_meal_at, self.save_workouts_at)):
            raise ValueError("log_meal_at and save_workouts_at cannot be lower than ask_below")
        return self

    def skips_approval(self, preview: Preview) -> bool:
        at = self.log_meal_at if isinstance(preview, Meal) else self.save_workouts_at
        return at is not None and preview.confidence >= at


class Example(Section):
    message: str
    reading: Reading


class Prompts(Section):
    read: str
    examples: list[Example] = []
    answer: str


class CoachSettings(Section):
    thresholds: Thresholds = Thresholds()
    approval_seconds: float = Field(default=3600, gt=0, le=30 * 86_400)
    timezone: TimeZone = "UTC"
    reading_tokens: int = Field(default=2000, ge=1)
    answer_tokens: int = Field(default=600, ge=1)
    services: dict[ServiceName, GraphQLService] = {}
    """Those that have a URL."""
    prompts: Prompts

    @field_validator("services", mode="before")
    @classmethod
    def _those_with_a_url(cls, services: Any) -> Any:
        if not isinstance(services, dict) or not all(isinstance(it, dict) for it in services.values()):
            return services
        return {name: {"name": name, **it} for name, it in services.items() if it.get("url")}

    @model_validator(mode="after")
    def _deployed_stage_has_services(self, info: ValidationInfo) -> Self:
        if (info.context or {}).get("stage", "local") != "local":
            for name in NEEDED:
                if name not in self.services:
                    raise ValueError(f"set services.{name}.url for this stage, or switch the coach off in it")
        return self

    def service(self, name: ServiceName) -> GraphQLService:
        if name not in self.services:
            raise Failed("service_failed", f"The coach's settings have no services.{name}.url.")
        return self.services[name]
