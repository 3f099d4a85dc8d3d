"""What the stack says when it is ready."""

import json
import os
import shlex
import shutil
import sys
from pathlib import Path

import click

from runwire.config.manifest import Manifest
from runwire_cli.local.options import Options


def banner(url: str, manifest: Manifest, options: Options, seconds: float) -> str:
    rows = {
        "Console": f"{url}/",
        "API": f"{url}/v1, {url.replace('http', 'ws', 1)}/v1/socket",
        "Agents": ", ".join(manifest.agents) or f"none is enabled in {options.config / 'agents.yaml'}",
        "Tokens": "required: `runwire token USER` prints one" if options.require_auth else "optional",
        "Data": str(options.data_dir),
    }
    lines = ["", click.style(f"Runwire is ready, in {seconds:.1f} s. Ctrl-C stops it.", bold=True)]
    lines += [f"  {name:<8} {value}" for name, value in rows.items()]
    if manifest.agents:
        lines += [
            "",
            "Try this in another terminal:",
            f"  {click.style(_example(manifest, options.data_dir), fg='cyan')}",
        ]
    return "\n".join([*lines, ""])


def _example(manifest: Manifest, data_dir: Path) -> str:
    name, agent = next(iter(manifest.agents.items()))
    example = next(iter(agent.config.examples), "Hello")
    if isinstance(example, dict) and agent.text_field in example:
        example = example[agent.text_field]
    text = example if isinstance(example, str) else json.dumps(example, ensure_ascii=False)
    folder = [] if data_dir == Path(".runwire") else ["--data-dir", str(data_dir)]
    return shlex.join([*_program(), "chat", name, text, *folder])


def _program() -> list[str]:
    """`runwire` as a shell finds it, whether or not the virtual environment is active."""
    script = Path(sys.executable).with_name("runwire")
    if not script.exists():
        return ["runwire"] if shutil.which("runwire") else [sys.executable, "-m", "runwire_cli"]
    if script.is_relative_to(Path.cwd()):
        return [os.path.relpath(script)]
    return ["runwire" if shutil.which("runwire") == str(script) else str(script)]
