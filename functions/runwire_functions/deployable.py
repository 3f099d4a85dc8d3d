"""What a stage must get right before it may be deployed."""

import re
from collections.abc import Collection, Iterator

from runwire.config.loading import Config
from runwire.config.schema import Auth, Stage
from runwire.errors import ConfigError
from runwire_functions.catalog import FUNCTIONS

_MODEL_KEYS = {"anthropic": "ANTHROPIC_API_KEY", "openai": "OPENAI_API_KEY"}


def check_stage(config: Config) -> None:
    problems = [*_auth_problems(config.stage.auth), *_other_problems(config.stage)]
    if problems:
        path = config.folder / "stages" / f"{config.stage_name}.yaml"
        raise ConfigError("\n".join(f"{path}: {problem}" for problem in problems))


def _auth_problems(auth: Auth) -> Iterator[str]:
    if not (auth.issuer or auth.secret or auth.cognito):
        yield "auth: a deployed stage needs authentication; set issuer and audiences, secret, or cognito: true"
    if auth.cognito and (auth.issuer or auth.audiences):
        yield "auth.cognito: the new pool is the issuer and its client the audience; remove issuer and audiences"
    elif auth.issuer and not auth.audiences:
        yield "auth.audiences: name at least one, or a token that the issuer made for any other app would pass"
    if auth.issuer and not auth.secret and not auth.issuer.startswith("https://"):
        yield "auth.issuer: its keys must come over https://"


def _other_problems(stage: Stage) -> Iterator[str]:
    for key, sizes in (("concurrency", stage.concurrency), ("memory", stage.memory)):
        for name in sorted(sizes.keys() - FUNCTIONS.keys()):
            yield f"{key}.{name}: no such function; there are {', '.join(FUNCTIONS)}"
    if stage.domain and not re.match(r"arn:[\w-]+:acm:us-east-1:\d{12}:certificate/", stage.domain.certificate_arn):
        yield "domain.certificate_arn: CloudFront needs the ARN of an ACM certificate in us-east-1"
    if stage.auth.secret in stage.secrets.values():
        yield "auth.secret: it is also under secrets, where agents could read it and edge functions a model key"
    yield from environment_problems(stage.environment)


def environment_problems(names: Collection[str]) -> Iterator[str]:
    for name in names:
        if name in _MODEL_KEYS.values():
            yield f"environment.{name}: it would stand in the template as plain text; list it under secrets"
        elif name.startswith("RUNWIRE_"):
            yield f"environment.{name}: the stack sets the RUNWIRE_ variables itself"


def missing_keys(config: Config, secrets: Collection[str]) -> list[str]:
    """The keys that the stage's hosted models need and the worker would not have."""
    stage = config.stage
    models = [model for agent in config.agents.values() for model in stage.force_models or agent.models or stage.models]
    needed = {_MODEL_KEYS.get(model.partition(":")[0]) for model in models}
    return sorted(key for key in needed if key and key not in secrets)
