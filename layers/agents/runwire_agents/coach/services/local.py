"""Starts the example services for `runwire dev`."""

import json
import os
import secrets
import socket
import subprocess
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from runwire import Workspace

NAMES = ("practices", "meals", "users")
KEY_FILE = "signing.key"
URLS_FILE = "services.json"


@contextmanager
def example_services(workspace: "Workspace", folder: Path) -> Iterator[dict[str, Any] | None]:
    """The `local` hook. It stands in for each service that the settings give no URL."""
    wanted = [name for name in NAMES if name not in workspace.settings.services]
    if not wanted:
        yield None
        return
    with running(folder, os.environ.get("RUNWIRE_JWT_SECRET", "")) as services:
        yield {"services": {name: services[name] for name in wanted}}


@contextmanager
def running(folder: Path, jwt_secret: str = "") -> Iterator[dict[str, dict[str, str]]]:
    """Each service's `url` and signing `key`, at once: the socket listens before the process behind it is ready."""
    folder.mkdir(parents=True, exist_ok=True)
    key = secrets.token_urlsafe(32)
    (folder / KEY_FILE).touch(mode=0o600)
    (folder / KEY_FILE).write_text(key)
    with socket.create_server(("127.0.0.1", 0)) as listener:
        urls = {name: f"http://127.0.0.1:{listener.getsockname()[1]}/{name}/graphql" for name in NAMES}
        command = [sys.executable, "-P", "-m", "runwire_agents.coach.services", str(folder), str(listener.fileno())]
        environment = {**os.environ, "RUNWIRE_JWT_SECRET": jwt_secret}
        process = subprocess.Popen(
            command, env=environment, stdin=subprocess.PIPE, pass_fds=[listener.fileno()], start_new_session=True
        )
    with process:
        try:
            (folder / URLS_FILE).write_text(json.dumps(urls, indent=2))
            yield {name: {"url": url, "key": key} for name, url in urls.items()}
        finally:
            process.terminate()
