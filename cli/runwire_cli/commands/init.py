"""`runwire init`."""

import importlib.util
import json
import keyword
import re
import shlex
import unicodedata
from importlib import metadata
from pathlib import Path
from string import Template

import click

from runwire.errors import ConfigError
from runwire_cli import project
from runwire_cli.local.models import DEFAULT_MODELS

_TEMPLATE = Path(project.__file__).parent / "template"
# AWS names are built from it, and the shortest limit among them is 63 characters.
_LONGEST_NAME = 24
_OWN_MODULES = ("app", "config", "tests")


@click.command()
@click.argument("folder", metavar="DIR", type=click.Path(file_okay=False, path_type=Path))
def command(folder: Path) -> None:
    """Make a project in DIR, with one agent, its tests and a CDK app. No file is overwritten."""
    name = _project_name(folder.resolve().name)
    package = _package_name(name)
    values = {
        "name": name,
        "package": package,
        "model": DEFAULT_MODELS["anthropic"],
        "runwire": json.dumps(f"runwire{_source()}"),
        "runwire_with_tools": json.dumps(f"runwire[local,infra]{_source()}"),
    }
    files = {
        folder / str(path.relative_to(_TEMPLATE).with_suffix("")).replace("PACKAGE", package): path.read_text("utf-8")
        for path in sorted(_TEMPLATE.rglob("*.tmpl"))
    }
    # A fresh repository often has these two already, and the project works without ours.
    kept = [path for path in files if path.name in ("README.md", ".gitignore") and path.exists()]
    if taken := [str(path) for path in files if path not in kept and (path.exists() or path.is_symlink())]:
        raise ConfigError(f"Nothing was written, because this exists already: {', '.join(taken)}")
    try:
        for path, text in files.items():
            if path not in kept:
                path.parent.mkdir(parents=True, exist_ok=True)
                path.write_text(Template(text).substitute(values), "utf-8")
    except OSError as error:
        raise ConfigError(f"{error.filename}: {error.strerror}") from None

    click.echo(f"Made {folder}. Its agent is {folder / package / 'assistant.py'}.")
    if folder / ".gitignore" in kept:
        click.echo("Your .gitignore is unchanged. Have it ignore .env and cdk.out/.")
    steps = [
        shlex.join(["cd", str(folder)]),
        "python3 -m venv .venv && . .venv/bin/activate && pip install -e '.[dev]'",
        "pytest",
        'runwire chat assistant "Save a note: buy milk"',
    ]
    click.echo("\n  ".join(["Next:", *steps]))


def _project_name(folder_name: str) -> str:
    """A name that a Python distribution, a CloudFormation stack and a secret can all have."""
    plain = unicodedata.normalize("NFKD", folder_name).encode("ascii", "ignore").decode().lower()
    name = "-".join(re.findall(r"[a-z0-9]+", plain))
    if not name[:1].isalpha() or name == "runwire":
        name = f"my-{name or 'agents'}"
    return name[:_LONGEST_NAME].rstrip("-")


def _package_name(name: str) -> str:
    """A name that hides no module which is installed."""
    package = name.replace("-", "_")
    found = importlib.util.find_spec(package)
    taken = keyword.iskeyword(package) or package in _OWN_MODULES or (found is not None and found.origin is not None)
    return f"{package}_agents" if taken else package


def _source() -> str:
    """Where this Runwire was installed from, as the end of a requirement, so that the project gets the same one."""
    distribution = metadata.distribution("runwire")
    if (recorded := distribution.read_text("direct_url.json")) is None:
        return f">={distribution.version}"
    origin = json.loads(recorded)
    if vcs := origin.get("vcs_info"):
        return f" @ {vcs['vcs']}+{origin['url']}@{vcs['commit_id']}"
    return f" @ {origin['url']}"
