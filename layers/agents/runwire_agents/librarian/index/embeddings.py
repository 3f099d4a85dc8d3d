"""The stage's OpenAI-compatible embeddings endpoint."""

from collections.abc import Sequence
from functools import lru_cache
from typing import TYPE_CHECKING

import numpy as np
from numpy.typing import NDArray

from runwire import Workspace

if TYPE_CHECKING:
    from openai import OpenAI


class EmbeddingError(Exception):
    """The endpoint gave no usable vectors. The message holds none of the texts."""


class Embedder:
    def __init__(self, base_url: str, model: str, key: str | None, *, timeout: float, retries: int) -> None:
        self.model = model
        self._options = (base_url, key or "none", timeout, retries)

    @classmethod
    def of(cls, workspace: Workspace, *, timeout: float, retries: int) -> "Embedder | None":
        if (endpoint := workspace.embeddings) is None:
            return None
        key = workspace.secret(endpoint.secret) if endpoint.secret else None
        return cls(endpoint.base_url, endpoint.model, key, timeout=timeout, retries=retries)

    def embed(self, texts: Sequence[str]) -> NDArray[np.float32]:
        """A unit vector for each text."""
        from openai import APIStatusError, OpenAIError  # half a second, which a stage without embeddings is spared

        endpoint = f"The embeddings endpoint {self._options[0]}"
        try:
            answer = _client(*self._options).embeddings.create(model=self.model, input=list(texts))
            vectors = np.array([item.embedding for item in sorted(answer.data, key=lambda e: e.index)], np.float32)
        except APIStatusError as error:
            raise EmbeddingError(f"{endpoint} answered {error.status_code} for the model {self.model}.") from None
        except OpenAIError:
            raise EmbeddingError(f"{endpoint} could not be reached.") from None
        except (ValueError, TypeError, AttributeError):
            raise EmbeddingError(f"{endpoint} did not answer with vectors.") from None
        if vectors.ndim != 2 or len(vectors) != len(texts) or not np.isfinite(vectors).all():
            raise EmbeddingError(f"{endpoint} did not answer with one vector for each text.")
        vectors /= np.linalg.norm(vectors, axis=1, keepdims=True).clip(1e-12)
        return vectors


@lru_cache(maxsize=4)
def _client(base_url: str, key: str, timeout: float, retries: int) -> "OpenAI":
    """Kept, so that a warm worker reuses its connection."""
    from openai import OpenAI

    return OpenAI(base_url=base_url, api_key=key, timeout=timeout, max_retries=retries)
