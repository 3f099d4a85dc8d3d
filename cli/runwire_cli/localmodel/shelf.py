"""Finds a chat model on disk, or fetches it from Hugging Face, once."""

import os
import time
from collections.abc import Callable
from pathlib import Path

import platformdirs
from filelock import FileLock

from runwire.errors import ConfigError
from runwire_cli.localmodel.hub import Hub, HuggingFace, Unavailable

# With a later model on disk, one that could not be had is asked for again only after this many seconds.
RETRY_AFTER = 24 * 3600
# How long the hub may take to answer, in seconds, when there is a model to fall back on and when there is none.
SHORT_WAIT, LONG_WAIT = 3, 15
# Best first: the usual balance of size and quality, then its neighbours.
QUANTISATIONS = ("q4_k_m", "q5_k_m", "q4_k_s", "q4_0", "q6_k", "q8_0", "f16", "fp16")
SOURCE_FILES = ("config.json", "tokenizer.json", "tokenizer_config.json", "chat_template.jinja")


def cache_folder() -> Path:
    return Path(os.environ.get("RUNWIRE_CACHE_DIR") or platformdirs.user_cache_path("runwire")) / "models"


def pick_gguf(files: list[str]) -> list[str]:
    """The files of one quantisation: one, or all of its shards in order. Empty if there is no GGUF model."""
    models = sorted(name for name in files if name.endswith(".gguf") and "mmproj" not in name.lower())
    if not models:
        return []
    best = next((name for kind in QUANTISATIONS for name in models if kind in name.lower()), models[0])
    stem, sharded, _ = best.partition("-00001-of-")
    return [name for name in models if name.startswith(f"{stem}-0") and "-of-" in name] if sharded else [best]


class Shelf:
    """The user's models. Each has a folder, whose file `ready` is written last and names the GGUF file to serve."""

    def __init__(
        self,
        say: Callable[[str], None],
        folder: Path | None = None,
        hub: Hub | None = None,
        clock: Callable[[], float] = time.time,
    ) -> None:
        self._say = say
        self._folder = folder or cache_folder()
        self._hub = hub or HuggingFace()
        self._clock = clock

    def first_of(self, names: list[str]) -> tuple[str, Path]:
        reasons = []
        for position, name in enumerate(names):
            if path := self._on_disk(name):
                return (path.stem if name.endswith(".gguf") else name), path
            spare = any(self._on_disk(later) for later in names[position + 1 :])
            if spare and self._failed_lately(name):
                continue
            try:
                return name, self._fetch(name, SHORT_WAIT if spare else LONG_WAIT)
            except (Unavailable, OSError) as error:
                reasons.append(f"{name}: {error}")
                self._say(f"Skipping {reasons[-1]}")
        raise ConfigError(
            "No local model could be had.\n"
            + "".join(f"  {reason}\n" for reason in reasons or ["local_models is empty"])
            + "Connect to the internet for the first start, or put ANTHROPIC_API_KEY or OPENAI_API_KEY in .env, "
            "or list the path of a GGUF file under local_models in config/stages/local.yaml."
        )

    def _home(self, name: str) -> Path:
        return self._folder / name.replace("/", "--")

    def _on_disk(self, name: str) -> Path | None:
        if name.endswith(".gguf"):
            path = Path(name).expanduser()
        elif (ready := self._home(name) / "ready").exists():
            path = ready.parent / ready.read_text(encoding="utf-8")
        else:
            return None
        return path if path.is_file() else None

    def _failed_lately(self, name: str) -> bool:
        failed = self._home(name) / "failed"
        return failed.exists() and self._clock() - failed.stat().st_mtime < RETRY_AFTER

    def _fetch(self, name: str, wait: float) -> Path:
        if name.endswith(".gguf"):
            raise Unavailable("there is no such file")
        home = self._home(name)
        home.mkdir(parents=True, exist_ok=True)
        with FileLock(home / "lock"):
            if path := self._on_disk(name):  # another process fetched it while this one waited
                return path
            try:
                path = self._download(name, self._hub.files(name, wait), home)
            except Unavailable:
                (home / "failed").touch()
                raise
            (home / "ready").write_text(path.name if path.parent == home else str(path), encoding="utf-8")
            return path

    def _download(self, name: str, files: list[str], home: Path) -> Path:
        if shards := pick_gguf(files):
            self._say(f"Downloading {name} ({shards[0]}). This happens once.")
            paths = [self._hub.download(name, shard) for shard in shards]
            return paths[0]

        from runwire_cli.localmodel import convert  # numpy and gguf are slow to import, and needed only here

        weights = [file for file in files if file.startswith("model") and file.endswith(".safetensors")]
        if not weights or not set(SOURCE_FILES[:3]) <= set(files):
            raise Unavailable("it holds neither a GGUF file nor safetensors with a tokenizer")
        self._say(f"Downloading {name}. This happens once.")
        small = [self._hub.download(name, file) for file in SOURCE_FILES if file in files]
        source = convert.Source(small[0].parent)
        paths = [self._hub.download(name, file) for file in weights]
        self._say("Converting it for llama.cpp.")
        partial = home / "q8_0.partial"
        convert.write_gguf(source, paths, partial)
        return partial.replace(home / "q8_0.gguf")
