"""Hugging Face, with each way of failing turned into one short reason."""

import threading
from collections.abc import Iterator
from concurrent.futures import Future
from contextlib import contextmanager
from pathlib import Path
from typing import Protocol

EMBEDDING_MODEL = "Xenova/all-MiniLM-L6-v2"


class Unavailable(Exception):
    """This model cannot be had. The message says why."""


class Hub(Protocol):
    def files(self, repository: str, wait: float) -> list[str]: ...

    def download(self, repository: str, file: str) -> Path: ...


class HuggingFace:
    """Imports its library on first use: a start from a model on disk never needs it."""

    def files(self, repository: str, wait: float) -> list[str]:
        from huggingface_hub import model_info

        answer: Future[list[str]] = Future()

        def ask() -> None:
            try:
                answer.set_result([file.rfilename for file in model_info(repository, timeout=wait).siblings or ()])
            except Exception as error:
                answer.set_exception(error)

        # The client's own timeout does not cover a name lookup, which can hang on a broken network.
        threading.Thread(target=ask, daemon=True).start()
        with _explained():
            return answer.result(wait)

    def download(self, repository: str, file: str) -> Path:
        """The file in Hugging Face's own cache. The library shows a progress bar."""
        from huggingface_hub import hf_hub_download, try_to_load_from_cache

        if isinstance(cached := try_to_load_from_cache(repository, file), str):
            return Path(cached)
        with _explained():
            return Path(hf_hub_download(repository, file))


@contextmanager
def _explained() -> Iterator[None]:
    try:
        yield
    except Exception as error:
        if status := getattr(getattr(error, "response", None), "status_code", None):
            raise Unavailable(f"Hugging Face answered {status}") from error
        if isinstance(error, OSError) and error.errno:
            raise Unavailable(str(error)) from error
        if isinstance(error, ValueError) and not isinstance(error, OSError):
            raise Unavailable("that is neither OWNER/NAME nor the path of a .gguf file") from error
        raise Unavailable(f"Hugging Face could not be reached ({type(error).__name__})") from error
