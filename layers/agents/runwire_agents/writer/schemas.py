"""The writer's input, and the shape of `config/prompts.yaml`."""

from collections.abc import Iterable
from typing import Annotated, Any, Self

from pydantic import AfterValidator, BaseModel, BeforeValidator, ConfigDict, Field, model_validator
from pydantic.alias_generators import to_camel

_PLACEHOLDER = "{text}"


def _by_language(value: Any) -> Any:
    if isinstance(value, dict):
        return {str(language).lower(): text for language, text in value.items()}
    return {"en": value} if isinstance(value, str) else value


def _has_placeholder(template: str) -> str:
    if _PLACEHOLDER not in template:
        raise ValueError(f"the template has no {_PLACEHOLDER}")
    return template


Localized = Annotated[dict[str, str], BeforeValidator(_by_language), Field(min_length=1)]
Template = Annotated[str, AfterValidator(_has_placeholder)]


def localized(texts: Localized, languages: Iterable[str]) -> str:
    """The text in the first of these languages that it has, where `zh-cn` falls back to `zh`; else its first."""
    candidates = (tag for language in languages for tag in (language, language.partition("-")[0]))
    return next((texts[tag] for tag in candidates if tag in texts), next(iter(texts.values())))


class CamelCase(BaseModel):
    model_config = ConfigDict(alias_generator=to_camel, validate_by_name=True, serialize_by_alias=True)


class Rewrite(CamelCase):
    text: str = Field(pattern=r"\S", description="The text to rewrite.")
    button_id: str = Field(description="What to do with it.")
    role_id: str = Field(description="The setting that it is written for.")


class _Section(BaseModel):
    model_config = ConfigDict(extra="forbid", frozen=True)


class Role(_Section):
    name: Localized
    description: Localized = {"en": ""}


class Button(_Section):
    name: Localized
    prompts: dict[str, Template] = Field(min_length=1)
    instructions: Localized | None = None
    """The system prompt. Chinese text gets the `zh` one: a small model tends to answer in its prompt's language."""


class Prompts(_Section):
    roles: dict[str, Role] = Field(min_length=1)
    buttons: dict[str, Button] = Field(min_length=1)

    @model_validator(mode="after")
    def _templates_name_known_roles(self) -> Self:
        for button_id, button in self.buttons.items():
            if unknown := sorted(button.prompts.keys() - self.roles.keys()):
                raise ValueError(f"buttons.{button_id}.prompts.{unknown[0]}: there is no such role")
        return self

    def input_schema(self, schema: dict[str, Any]) -> dict[str, Any]:
        properties = dict(schema["properties"])
        for field, choices in (("buttonId", self.buttons), ("roleId", self.roles)):
            properties[field] = properties[field] | {"enum": list(choices)}
        return schema | {"properties": properties}

    def why_not(self, request: Rewrite) -> str | None:
        """Why there is no template for this request, if there is none."""
        if request.button_id not in self.buttons:
            return f"Unknown buttonId. The buttons are: {', '.join(self.buttons)}."
        if request.role_id not in (roles := self.buttons[request.button_id].prompts):
            return f"Unknown roleId for the button {request.button_id}. Its roles are: {', '.join(roles)}."
        return None

    def render(self, request: Rewrite) -> str:
        # Not str.format: other braces, in the template or the text, stay as they are.
        return self.buttons[request.button_id].prompts[request.role_id].replace(_PLACEHOLDER, request.text)
