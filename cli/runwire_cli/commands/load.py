"""`runwire load`."""

import click

from runwire.config.manifest import import_entry
from runwire.errors import ConfigError
from runwire_cli import project
from runwire_cli.target import Target, target_options


@click.command(context_settings={"ignore_unknown_options": True}, add_help_option=False)
@click.argument("kind", required=False)
@click.argument("arguments", nargs=-1, type=click.UNPROCESSED)
@click.option("-h", "--help", "wants_help", is_flag=True, help="Show this message, or that of KIND, and exit.")
@target_options
@click.pass_context
def command(ctx: click.Context, kind: str | None, arguments: tuple[str, ...], wants_help: bool, target: Target) -> None:
    """Load data for an agent. Each agent's `load:` key in agents.yaml names its kinds."""
    loaders = _loaders(target)
    known = f"The enabled agents load: {', '.join(loaders)}." if loaders else "No enabled agent has a `load:` key."
    if kind is None and wants_help:
        click.echo(f"{ctx.get_help()}\n\n{known}")
        return
    if kind not in loaders:
        raise click.UsageError(f"{'KIND is missing' if kind is None else f'There is no kind {kind!r}'}. {known}")

    agent, entry = loaders[kind]
    loader = _imported(entry, f"agents.{agent}.load.{kind}")
    # Its arguments are parsed first, so that a mistake in them is reported before a stack starts.
    words = ["--help"] if wants_help else list(arguments)
    with loader.make_context(f"load {kind}", words, parent=ctx.parent) as inner, target.running(model=False):
        from runwire.workspace import Workspace

        inner.obj = Workspace(target.backend(), agent)
        loader.invoke(inner)


def _loaders(target: Target) -> dict[str, tuple[str, str]]:
    """Each kind, with its agent and its entry."""
    manifest = target.manifest()
    agents = {name: agent.config for name, agent in manifest.agents.items()} if manifest else target.config.agents
    return {kind: (name, entry) for name, agent in agents.items() for kind, entry in agent.load.items()}


def _imported(entry: str, key: str) -> click.Command:
    project.import_from_working_directory()
    try:
        loader = import_entry(entry)
    except (ImportError, AttributeError) as error:
        raise ConfigError(f"agents.yaml: {key}: cannot import {entry}: {error}") from None
    if not isinstance(loader, click.Command):
        raise ConfigError(f"agents.yaml: {key}: {entry} is not a click command")
    return loader
