"""`runwire token`."""

import click

from runwire.config.schema import seconds
from runwire_cli.local.tokens import DEFAULT_LIFETIME
from runwire_cli.target import Target, target_options


def _duration(text: str) -> float:
    return float(text if text.isdecimal() else seconds(text))


@click.command()
@click.argument("user")
@click.option("--group", "groups", multiple=True, help="A group of the user. Repeat it for several.")
@click.option("--expires", type=_duration, metavar="DURATION", help="Such as 30s, 5m or 2h.  [default: 7d]")
@target_options
def command(user: str, groups: tuple[str, ...], expires: float | None, target: Target) -> None:
    """Print a token that the local stack accepts as USER. The stack need not be running."""
    if not user:
        raise click.BadParameter("it is empty", param_hint="USER")
    click.echo(target.token(user, groups, DEFAULT_LIFETIME if expires is None else expires))
