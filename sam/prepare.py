"""Points a copy of a synthesized template, and the sample events, at the running local stack, for `sam local`.

SAM's own --env-vars can only change variables that a template declares, and a deployed stage declares no endpoints.
"""

import json
import shutil
from pathlib import Path

import click

from runwire.errors import ConfigError
from runwire_cli.target import Target
from runwire_functions.catalog import SOCKET_ROUTES

EVENTS = Path(__file__).parent / "events"
ASSET_PATH = "aws:asset:path"


@click.command(help=__doc__)
@click.argument("template", type=click.Path(exists=True, dir_okay=False, path_type=Path))
@click.option("--data-dir", type=Path, default=".runwire", show_default=True, help="The local stack's data folder.")
@click.option("--out", type=Path, default=".aws-sam/local", show_default=True)
@click.option("--host", default="host.docker.internal", show_default=True, help="This machine, seen from a container.")
def prepare(template: Path, data_dir: Path, out: Path, host: str) -> None:
    target = Target(data_dir)
    try:
        local = target.variables()
    except ConfigError as error:
        raise click.ClickException(str(error)) from None
    variables = {name: value.replace("//127.0.0.1:", f"//{host}:") for name, value in local.items()}
    variables["RUNWIRE_MANIFEST"] = "manifest.json"

    content = json.loads(template.read_text())
    # SAM serves no sockets, and fails on their route keys.
    content["Resources"] = {
        name: resource
        for name, resource in content["Resources"].items()
        if resource.get("Properties", {}).get("RouteKey") not in SOCKET_ROUTES
    }
    for resource in content["Resources"].values():
        metadata = resource.get("Metadata", {})
        if ASSET_PATH in metadata:
            metadata[ASSET_PATH] = str((template.parent / metadata[ASSET_PATH]).resolve())
        if resource.get("Properties", {}).get("Handler", "").startswith("runwire_functions."):
            code, metadata[ASSET_PATH] = metadata[ASSET_PATH], "code"
            resource["Properties"]["Environment"] = {"Variables": variables}

    shutil.rmtree(out / "code", ignore_errors=True)
    shutil.copytree(code, out / "code")
    shutil.copyfile(target.folder.manifest, out / "code/manifest.json")
    (out / "template.json").write_text(json.dumps(content, indent=1))
    for event in EVENTS.glob("*.json"):
        (out / event.name).write_text(event.read_text().replace("${TOKEN}", target.token("dev")))


if __name__ == "__main__":
    prepare()
