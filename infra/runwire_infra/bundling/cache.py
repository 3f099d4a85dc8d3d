"""Keeps built folders between runs, under a hash of all that went into them."""

import hashlib
import os
import shutil
import tempfile
import time
from collections.abc import Callable, Iterable
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

KEEP_UNUSED_SECONDS = 14 * 86_400


@dataclass(frozen=True)
class Built:
    folder: Path

    @property
    def hash(self) -> str:
        return self.folder.name

    @cached_property
    def size(self) -> int:
        return size_of(self.folder)


def size_of(path: Path) -> int:
    if path.is_file():
        return path.stat().st_size
    return sum(file.stat().st_size for file in path.rglob("*") if file.is_file())


def cached(inputs: Iterable[str | bytes], build: Callable[[Path], None]) -> Built:
    root = Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache") / "runwire" / "builds"
    recipe = [file.read_bytes() for file in sorted(Path(__file__).parent.glob("*.py"))]
    digest = hashlib.sha256()
    for part in (*recipe, *inputs):
        digest.update(hashlib.sha256(part.encode() if isinstance(part, str) else part).digest())
    folder = root / digest.hexdigest()

    if not folder.is_dir():
        root.mkdir(parents=True, exist_ok=True)
        _drop_unused(root)
        # Built aside and then renamed, so that an interrupted or parallel build never shows half a folder.
        with tempfile.TemporaryDirectory(dir=root) as scratch:
            draft = Path(scratch, "draft")
            draft.mkdir()
            build(draft)
            try:
                draft.rename(folder)
            except OSError:
                if not folder.is_dir():
                    raise
    os.utime(folder)
    return Built(folder)


def _drop_unused(root: Path) -> None:
    for folder in root.iterdir():
        if folder.is_dir() and folder.stat().st_mtime < time.time() - KEEP_UNUSED_SECONDS:
            shutil.rmtree(folder, ignore_errors=True)
