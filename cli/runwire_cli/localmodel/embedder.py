"""Sentence embeddings on onnxruntime."""

import os

import numpy as np
from numpy.typing import NDArray
from tokenizers import Tokenizer, Truncation

from runwire_cli.localmodel import child
from runwire_cli.localmodel.hub import EMBEDDING_MODEL, HuggingFace

# The length that the model's authors use. Text beyond it does not count.
MAX_TOKENS = 256


class Embedder:
    def __init__(self) -> None:
        os.environ["ORT_DISABLE_TELEMETRY"] = "1"  # read when the library is imported
        import onnxruntime  # type: ignore[import-untyped]

        hub = HuggingFace()
        self._tokenizer = Tokenizer.from_file(hub.download(EMBEDDING_MODEL, "tokenizer.json")).compile()
        options = onnxruntime.SessionOptions()
        options.intra_op_num_threads = child.threads()
        self._session = onnxruntime.InferenceSession(
            hub.download(EMBEDDING_MODEL, "onnx/model.onnx"), options, providers=["CPUExecutionProvider"]
        )

    def embed(self, text: str) -> tuple[NDArray[np.float32], int]:
        """The text's unit vector and its number of tokens. On a CPU a batch is no faster, and needs padding."""
        text = text.encode(errors="replace").decode()
        ids = np.array([self._tokenizer.encode(text, padding=None, truncation=Truncation(MAX_TOKENS)).ids], np.int64)
        inputs = {"input_ids": ids, "attention_mask": np.ones_like(ids), "token_type_ids": np.zeros_like(ids)}
        mean = self._session.run(None, inputs)[0][0].mean(axis=0)
        return mean / np.linalg.norm(mean), ids.size
