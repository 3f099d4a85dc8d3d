"""Turns a Llama-architecture model in safetensors into an 8-bit GGUF file, without torch."""

import json
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import gguf
import numpy as np
from numpy.typing import NDArray
from tqdm import tqdm  # type: ignore[import-untyped]

from runwire_cli.localmodel.hub import Unavailable

Weights = NDArray[np.float32]
Q8 = gguf.GGMLQuantizationType.Q8_0
STORED_AS = {"BF16": "<u2", "F16": "<f2", "F32": "<f4"}


class Source:
    """A model's small files. Reading them refuses an unsupported model before its weights are downloaded."""

    def __init__(self, folder: Path) -> None:
        self.config, self.tokenizer, self.tokenizer_config = (
            json.loads((folder / f"{name}.json").read_bytes()) for name in ("config", "tokenizer", "tokenizer_config")
        )
        template = folder / "chat_template.jinja"
        self.template = template.read_text("utf-8") if template.exists() else self.tokenizer_config.get("chat_template")
        splitter = self.tokenizer.get("pre_tokenizer") or {}
        steps = tuple(step.get("type") for step in splitter.get("pretokenizers", [splitter]))
        # llama.cpp knows each way of splitting text by a name.
        self.splitter = {("Digits", "ByteLevel"): "smollm", ("ByteLevel",): "gpt-2"}.get(steps, "")
        if self.config.get("model_type") != "llama" or self.config.get("rope_scaling") or not self.splitter:
            raise Unavailable("only plain Llama models with a byte-level tokenizer are converted; name a GGUF one")
        if not isinstance(self.template, str):
            raise Unavailable("it has no chat template")
        self.heads: int = self.config["num_attention_heads"]
        self.key_heads: int = self.config.get("num_key_value_heads", self.heads)


def write_gguf(source: Source, weights: list[Path], target: Path) -> None:
    writer = gguf.GGUFWriter(target, "llama")
    _describe_network(writer, source)
    _describe_tokenizer(writer, source)
    names = gguf.get_tensor_name_map(gguf.MODEL_ARCH.LLAMA, source.config["num_hidden_layers"])
    stored = [tensor for path in weights for tensor in _tensors(path)]
    for name, kind, raw in tqdm(stored, desc="Converting", unit="tensor", leave=False, disable=None):
        if (renamed := names.get_name(name, try_suffixes=(".weight", ".bias"))) is None:
            continue
        # A bfloat16 is the upper half of a float32.
        tensor = (raw.astype(np.uint32) << 16).view(np.float32) if kind == "BF16" else raw.astype(np.float32)
        if ".q_proj." in name or ".k_proj." in name:
            tensor = _interleaved(tensor, source.heads if ".q_proj." in name else source.key_heads)
        if tensor.ndim == 2 and tensor.shape[1] % gguf.GGML_QUANT_SIZES[Q8][0] == 0:
            writer.add_tensor(renamed, gguf.quantize(tensor, Q8), raw_dtype=Q8)
        else:
            writer.add_tensor(renamed, tensor)
    writer.write_header_to_file()
    writer.write_kv_data_to_file()
    writer.write_tensors_to_file()
    writer.close()


def _tensors(path: Path) -> Iterator[tuple[str, str, NDArray[Any]]]:
    """A safetensors file is the length of a JSON header, that header, and the data that it points into."""
    data = np.memmap(path, np.uint8, "r").view(np.ndarray)
    start = 8 + int.from_bytes(data[:8].tobytes(), "little")
    header = json.loads(data[8:start].tobytes())
    header.pop("__metadata__", None)
    for name, entry in header.items():
        if (kind := entry["dtype"]) not in STORED_AS:
            raise Unavailable(f"its weights are stored as {kind}, which is not converted")
        first, last = entry["data_offsets"]
        yield name, kind, data[start + first : start + last].view(STORED_AS[kind]).reshape(entry["shape"])


def _interleaved(tensor: Weights, heads: int) -> Weights:
    """Transformers rotates each head's first half against its second; llama.cpp rotates neighbouring rows."""
    halves = tensor.reshape(heads, 2, -1, *tensor.shape[1:])
    return halves.swapaxes(1, 2).reshape(tensor.shape)


def _describe_network(writer: gguf.GGUFWriter, source: Source) -> None:
    config = source.config
    writer.add_file_type(gguf.LlamaFileType.MOSTLY_Q8_0)
    writer.add_quantization_version(gguf.GGML_QUANT_VERSION)
    writer.add_block_count(config["num_hidden_layers"])
    writer.add_context_length(config["max_position_embeddings"])
    writer.add_embedding_length(config["hidden_size"])
    writer.add_feed_forward_length(config["intermediate_size"])
    writer.add_head_count(source.heads)
    writer.add_head_count_kv(source.key_heads)
    writer.add_layer_norm_rms_eps(config["rms_norm_eps"])
    writer.add_rope_freq_base(config.get("rope_parameters", config).get("rope_theta", 10_000))
    writer.add_rope_dimension_count(config["hidden_size"] // source.heads)


def _describe_tokenizer(writer: gguf.GGUFWriter, source: Source) -> None:
    model, added = source.tokenizer["model"], source.tokenizer["added_tokens"]
    ids = model["vocab"] | {token["content"]: token["id"] for token in added}
    tokens = {number: token for token, number in ids.items()}
    special = {token["id"] for token in added if token["special"]}
    numbers = range(source.config["vocab_size"])
    writer.add_tokenizer_model("gpt2")
    writer.add_tokenizer_pre(source.splitter)
    writer.add_token_list([tokens.get(number, f"[PAD{number}]") for number in numbers])
    writer.add_token_types([gguf.TokenType.CONTROL if n in special else gguf.TokenType.NORMAL for n in numbers])
    writer.add_token_merges([pair if isinstance(pair, str) else " ".join(pair) for pair in model["merges"]])
    for key, add in (("bos_token", writer.add_bos_token_id), ("eos_token", writer.add_eos_token_id)):
        if token := source.tokenizer_config.get(key):
            add(ids[token if isinstance(token, str) else token["content"]])
    writer.add_add_bos_token(False)
    writer.add_chat_template(source.template)
