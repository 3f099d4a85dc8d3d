"""Which collections exist, who may read them, and which version of each is in service.

The catalog is one document of the workspace's store. A version's file is uploaded before the catalog names it and is
never changed, so readers see the old version or the new one, whole.
"""

from collections.abc import Callable, Iterable
from typing import Any

from pydantic import BaseModel

from runwire import Workspace
from runwire_agents.librarian.index.archive import FORMAT, require_format

KEY = "catalog"


class Collection(BaseModel):
    version: int
    file: str
    documents: int
    chunks: int
    groups: list[str] = []
    """Empty if every user may read it."""
    embedding_model: str | None = None
    dimensions: int = 0
    sample: bool = False
    """It stands in until the first real collection is loaded."""

    def open_to(self, groups: Iterable[str]) -> bool:
        return not self.groups or not set(self.groups).isdisjoint(groups)


Collections = dict[str, Collection]


def read(workspace: Workspace) -> Collections:
    return _parsed(workspace.store.get(KEY))


def change(workspace: Workspace, edit: Callable[[Collections], Collections]) -> None:
    """Replace the catalog by `edit(catalog)` atomically, then delete the files that it no longer names."""
    dropped: set[str] = set()

    def apply(stored: Any) -> dict[str, Any]:
        nonlocal dropped
        before = _parsed(stored)
        after = edit(before)
        dropped = {entry.file for entry in before.values()} - {entry.file for entry in after.values()}
        return {"format": FORMAT, "collections": {name: entry.model_dump() for name, entry in after.items()}}

    workspace.store.update(KEY, apply)
    for file in dropped:
        workspace.files.delete(file)


def _parsed(stored: Any) -> Collections:
    if stored is None:
        return {}
    require_format(stored["format"])
    return {name: Collection.model_validate(entry) for name, entry in stored["collections"].items()}
