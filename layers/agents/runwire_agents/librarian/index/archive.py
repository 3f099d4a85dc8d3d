"""One version of a collection as a file.

It is a zip of `format`, `documents.jsonl` and, with embeddings, `vectors.npy`: a float16 row for each chunk, in order.
It holds no search engine's files, so a new release of the engine never makes it unreadable.
"""

import io
import zipfile
from dataclasses import dataclass, field

import numpy as np
from numpy.typing import NDArray
from pydantic import BaseModel

from runwire import Failed
from runwire_agents.librarian.schemas import SourceType

FORMAT = 1
Vectors = NDArray[np.float16]


class Document(BaseModel):
    path: str
    type: SourceType
    digest: str
    """Of the file's bytes and the way they were cut: while it stays the same, the file is not parsed again."""
    chunks: dict[str, str]
    """Each chunk's content by its id, in reading order."""


@dataclass
class Archive:
    documents: list[Document] = field(default_factory=list)
    vectors: Vectors | None = None

    def contents(self) -> list[str]:
        return [content for document in self.documents for content in document.chunks.values()]

    def pack(self) -> bytes:
        buffer = io.BytesIO()
        with zipfile.ZipFile(buffer, "w", zipfile.ZIP_DEFLATED, compresslevel=1) as archive:
            archive.writestr("format", str(FORMAT))
            with archive.open("documents.jsonl", "w") as file:
                for document in self.documents:
                    file.write(document.model_dump_json().encode() + b"\n")
            if self.vectors is not None:
                # A bare ZipInfo is stored as it is: vectors do not compress.
                with archive.open(zipfile.ZipInfo("vectors.npy"), "w") as file:
                    np.save(file, self.vectors)
        return buffer.getvalue()

    @classmethod
    def unpack(cls, packed: bytes) -> "Archive":
        with zipfile.ZipFile(io.BytesIO(packed)) as archive:
            require_format(int(archive.read("format")))
            with io.BufferedReader(archive.open("documents.jsonl")) as lines:  # type: ignore[type-var]
                documents = [Document.model_validate_json(line) for line in lines]
            if "vectors.npy" not in archive.namelist():
                return cls(documents)
            with archive.open("vectors.npy") as file:
                return cls(documents, np.load(file))


def require_format(found: int) -> None:
    if found > FORMAT:
        raise Failed("index_unreadable", f"The index has format {found}, from a newer Runwire. Upgrade this one.")
