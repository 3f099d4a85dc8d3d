"""Notices that code or configuration has changed.

It looks only at what the agents import, so a home folder or a huge node_modules costs nothing, and it compares
snapshots, so a file saved during a reload is not missed.
"""

import asyncio
import os
from collections.abc import Iterable, Iterator
from contextlib import suppress
from pathlib import Path

from runwire_cli.project import DOTENV

_SUFFIXES = (".py", ".yaml", ".yml")
_INTERVAL = 0.4

Snapshot = dict[Path, tuple[int, int]]


class Watch:
    def __init__(self, config: Path, data_dir: Path) -> None:
        self._roots = {config}
        self._data_dir = data_dir.resolve()
        self._seen = self._snapshot(self._roots)

    def add(self, sources: Iterable[str]) -> None:
        new = set(map(Path, sources)) - self._roots
        self._seen = self._snapshot(new) | self._seen
        self._roots = self._roots | new

    async def changed(self) -> list[Path]:
        """Wait for a change, and then until the files have stopped changing."""
        latest = self._seen
        while True:
            await asyncio.sleep(_INTERVAL)
            before, latest = latest, await asyncio.to_thread(self._snapshot, self._roots)
            if latest == before != self._seen:
                paths = sorted({path for path, _ in latest.items() ^ self._seen.items()})
                self._seen = latest
                return paths

    def _snapshot(self, roots: Iterable[Path]) -> Snapshot:
        found = {}
        for path in (DOTENV, *Path().glob("*.py"), *(file for root in roots for file in self._files(root))):
            with suppress(OSError):
                status = path.stat()
                found[path.absolute()] = (status.st_mtime_ns, status.st_size)
        return found

    def _files(self, root: Path) -> Iterator[Path]:
        if root.is_file():
            yield root
        for parent, folders, files in os.walk(root.absolute()):
            folders[:] = [name for name in folders if self._worth_a_look(Path(parent, name))]
            yield from (Path(parent, name) for name in files if name.endswith(_SUFFIXES) and not name.startswith("."))

    def _worth_a_look(self, folder: Path) -> bool:
        skipped = folder.name.startswith(".") or folder.name in (
            "__pycache__",
            "node_modules",
            "site-packages",
            "cdk.out",
        )
        return not skipped and folder != self._data_dir
