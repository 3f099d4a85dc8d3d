"""Offers Runwire's own manual on the local stack, until the user loads documents of their own."""

import threading
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any

from runwire import Workspace
from runwire_agents.librarian.index import catalog
from runwire_agents.librarian.index.embeddings import Embedder, EmbeddingError
from runwire_agents.librarian.loading.loader import Load
from runwire_agents.librarian.loading.sources import LoadError, Sources

COLLECTION = "runwire"
# Seconds for one batch. The endpoint downloads its model during the first.
BATCH_TIMEOUT = 600


def manual_folder() -> Path:
    """The wheel carries the manual beside this file; a checkout has it in docs/."""
    here = Path(__file__).parent
    return here / "manual" if (here / "manual").is_dir() else here.parents[3] / "docs"


@contextmanager
def offer_manual(workspace: Workspace, folder: Path) -> Iterator[None]:
    """Keywords make it searchable before the stack is ready. Embeddings take longer, and follow in the background."""
    stopping = threading.Event()

    def until_stopped(items: Sequence[Any], _: str) -> Iterator[Any]:
        for item in items:
            if stopping.is_set():
                raise LoadError("The stack is stopping.")
            yield item

    def load(embedder: Embedder | None) -> None:
        sources = Sources()
        sources.add(manual_folder(), COLLECTION)
        # Searches say that they use keywords alone, and the next start tries again.
        with suppress(LoadError, EmbeddingError):
            Load(workspace, COLLECTION, embedder, sample=True, track=until_stopped).run(sources)

    collections = catalog.read(workspace)
    if not workspace.settings.manual:
        if any(entry.sample for entry in collections.values()):
            catalog.change(workspace, lambda current: {name: c for name, c in current.items() if not c.sample})
    elif all(entry.sample for entry in collections.values()):
        load(None)
        if embedder := Embedder.of(workspace, timeout=BATCH_TIMEOUT, retries=0):
            threading.Thread(target=load, args=(embedder,), daemon=True).start()
    try:
        yield
    finally:
        stopping.set()
