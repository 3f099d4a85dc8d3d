"""One run of a Pydantic AI agent, as a step."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Any

from pydantic_ai import capture_run_messages
from pydantic_ai.agent import AbstractAgent
from pydantic_ai.capabilities import ReinjectSystemPrompt
from pydantic_ai.exceptions import UnexpectedModelBehavior, UsageLimitExceeded
from pydantic_ai.messages import ModelMessage
from pydantic_ai.models import Model
from pydantic_ai.models.fallback import FallbackModel
from pydantic_ai.usage import UsageLimits

from runwire.config.schema import AgentConfig, Stage
from runwire.errors import Failed
from runwire.models.chain import ModelChain
from runwire.telemetry import log_error
from runwire.tools.capability import Calls, Durable

# The tool limit bounds a run. This only ends a loop of requests that call nothing.
_MOST_REQUESTS = 200


def models_for(stage: Stage, config: AgentConfig, own: Model | str | None) -> Sequence[str | Model]:
    if candidates := stage.force_models or config.models or _own_models(own) or stage.models:
        return candidates
    raise Failed("model_failed", "No model is configured: name one under `models`, for the agent or for the stage.")


def _own_models(own: Model | str | None) -> list[str | Model]:
    if isinstance(own, FallbackModel):
        return [member for model in own.models for member in _own_models(model)]
    if hasattr(client := getattr(own, "client", None), "max_retries"):
        client.max_retries = 0  # type: ignore[union-attr]  # Or each of our tries would be several of the SDK's.
    return [own] if own else []


@dataclass
class AgentStep:
    calls: Calls
    turn_id: str
    _captured: list[ModelMessage] = field(default_factory=list)

    @property
    def messages(self) -> list[ModelMessage]:
        """What this step has added to the conversation, also if it was cut short."""
        return [message for message in self._captured if message.run_id == self.turn_id]

    async def run(self, agent: AbstractAgent[Any, Any], prompt: Any, model: ModelChain, options: dict[str, Any]) -> Any:
        # A stored turn holds no system prompt, and Pydantic AI adds one only to an empty history.
        capabilities = [Durable(self.calls), ReinjectSystemPrompt(), *options.pop("capabilities", ())]
        options.setdefault("usage_limits", UsageLimits(request_limit=_MOST_REQUESTS))
        try:
            with capture_run_messages() as self._captured:
                result = await agent.run(
                    prompt, model=model, run_id=self.turn_id, capabilities=capabilities, infer_name=False, **options
                )
        except UsageLimitExceeded:
            raise Failed("tool_limit", "The agent reached one of its usage limits.") from None
        except UnexpectedModelBehavior as error:
            model.take_back()
            log_error("The model's output was not usable", error)
            raise Failed("invalid_output", f"The model gave no usable answer ({type(error).__name__}).") from None
        self._captured = result.all_messages()
        return result.output
