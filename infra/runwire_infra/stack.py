"""A stack that holds Runwire alone."""

from pathlib import Path
from typing import Any

from aws_cdk import Environment, Stack
from constructs import Construct

from runwire.config.loading import load_config
from runwire.errors import ConfigError
from runwire_infra.construct import Runwire


class RunwireStack(Stack):
    """One stage, in its own account and region. Without `stage`, it is the one in `cdk deploy -c stage=NAME`.

    Other options go to the `Runwire` construct, which is `self.runwire`.
    """

    def __init__(self, scope: Construct, *, stage: str | None = None, **options: Any) -> None:
        folder = Path(options.get("project", "."), options.get("config", "config"))
        name = stage or scope.node.try_get_context("stage")
        stages = sorted(path.stem for path in folder.glob("stages/*.yaml") if path.stem != "local")
        if name not in stages:
            raise ConfigError(
                f"Name a stage with -c stage=NAME. {folder / 'stages'} has: {', '.join(stages) or 'none to deploy'}."
            )
        config = load_config(folder, name)
        super().__init__(
            scope,
            config.stack_name,
            env=Environment(account=config.stage.account, region=config.stage.region),
            description=f"Runwire, stage {name}",
        )
        self.runwire = Runwire(self, "Runwire", stage=name, **options)
        # CDK makes every function depend on the role that it also refers to, which cfn-lint calls redundant.
        self.add_metadata("cfn-lint", {"config": {"ignore_checks": ["W3005"]}})
