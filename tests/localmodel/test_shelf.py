import json
import time

import gguf
import numpy as np
import pytest

from runwire.errors import ConfigError
from runwire_cli.localmodel import serve_chat
from runwire_cli.localmodel.chat_server import chat_template
from runwire_cli.localmodel.hub import Unavailable
from runwire_cli.localmodel.shelf import RETRY_AFTER, Shelf, pick_gguf


class FakeHub:
    def __init__(self, folder, repositories):
        self.folder, self.repositories, self.calls = folder, repositories, []

    def files(self, repository, wait):
        self.calls.append(repository)
        if repository not in self.repositories:
            raise Unavailable("Hugging Face answered 403")
        return list(self.repositories[repository])

    def download(self, repository, file):
        self.calls.append(file)
        path = self.folder / "hub" / repository / file
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_bytes(self.repositories[repository][file])
        return path


def tiny_llama(rows, template="<|im_start|>{{ messages }}", **config):
    upper_halves = (rows.astype("<f4").view("<u4") >> 16).astype("<u2").tobytes()
    entry = {"dtype": "BF16", "shape": rows.shape, "data_offsets": [0, len(upper_halves)]}
    header = json.dumps({"__metadata__": {}, "model.layers.0.self_attn.q_proj.weight": entry}).encode()
    sizes = {"num_hidden_layers": 1, "num_attention_heads": 2, "hidden_size": 32, "intermediate_size": 32}
    sizes |= {"max_position_embeddings": 64, "rms_norm_eps": 1e-5, "vocab_size": 4}
    small = {
        "config.json": {"model_type": "llama", **sizes, **config},
        "tokenizer.json": {
            "pre_tokenizer": {"type": "ByteLevel"},
            "added_tokens": [{"id": 3, "content": "<end>", "special": True}],
            "model": {"vocab": {"a": 0, "b": 1, "ab": 2}, "merges": [["a", "b"]]},
        },
        "tokenizer_config.json": {"eos_token": "<end>", "chat_template": template},
    }
    files = {name: json.dumps(content).encode() for name, content in small.items()}
    return files | {"model.safetensors": len(header).to_bytes(8, "little") + header + upper_halves}


ROWS = np.repeat(np.arange(8.0), 32).reshape(8, 32)


@pytest.mark.parametrize(
    ("files", "picked"),
    [
        (["m-fp16.gguf", "m-q2_k.gguf", "m-q4_k_m.gguf", "m-q8_0.gguf", "README.md"], ["m-q4_k_m.gguf"]),
        (["mmproj-Q4_K_M.gguf", "M-Q8_0.gguf"], ["M-Q8_0.gguf"]),
        (
            ["m-q4_k_m-00002-of-00002.gguf", "m-q4_k_m-00001-of-00002.gguf", "m-q8_0-00001-of-00003.gguf"],
            ["m-q4_k_m-00001-of-00002.gguf", "m-q4_k_m-00002-of-00002.gguf"],
        ),
        (["model.safetensors"], []),
    ],
)
def test_one_sensible_quantisation_is_picked(files, picked):
    assert pick_gguf(files) == picked


def test_a_refused_model_is_skipped_and_asked_for_again_only_a_day_later(tmp_path):
    hub, said, names = FakeHub(tmp_path, {"o/small": {"s.gguf": b"small"}}), [], ["o/big", "o/small"]
    assert Shelf(said.append, tmp_path, hub).first_of(names)[0] == "o/small"
    assert said[0] == "Skipping o/big: Hugging Face answered 403"

    hub.calls.clear()
    hub.repositories["o/big"] = {"b.gguf": b"big"}
    assert Shelf(print, tmp_path, hub).first_of(names)[0] == "o/small"
    assert hub.calls == []

    name, path = Shelf(print, tmp_path, hub, lambda: time.time() + RETRY_AFTER + 1).first_of(names)
    assert (name, path.read_bytes()) == ("o/big", b"big")


def test_a_model_newly_put_first_is_fetched_although_another_is_on_disk(tmp_path):
    shelf = Shelf(print, tmp_path, FakeHub(tmp_path, {"o/small": {"s.gguf": b""}, "o/big": {"b.gguf": b""}}))
    shelf.first_of(["o/small"])
    assert shelf.first_of(["o/big", "o/small"])[0] == "o/big"


def test_a_model_removed_from_the_hubs_cache_is_fetched_again(tmp_path):
    shelf = Shelf(print, tmp_path, FakeHub(tmp_path, {"o/m": {"m.gguf": b"weights"}}))
    shelf.first_of(["o/m"])[1].unlink()
    assert shelf.first_of(["o/m"])[1].read_bytes() == b"weights"


def test_with_no_model_the_error_gives_each_reason_and_a_way_out(tmp_path):
    hub = FakeHub(tmp_path, {"o/empty": {"README.md": b""}, "o/other": tiny_llama(ROWS, model_type="gpt2")})
    with pytest.raises(ConfigError) as caught:
        Shelf(print, tmp_path, hub).first_of(["o/gone", "o/empty", "o/other", "missing.gguf"])
    for words in ("o/gone: Hugging Face answered 403", "neither a GGUF", "only plain Llama", "no such file", "API_KEY"):
        assert words in str(caught.value)
    assert "model.safetensors" not in hub.calls


def test_safetensors_are_converted_once_with_rows_in_llama_cpps_order(tmp_path):
    hub = FakeHub(tmp_path, {"o/m": tiny_llama(ROWS)})
    _, path = Shelf(print, tmp_path, hub).first_of(["o/m"])
    (tensor,) = gguf.GGUFReader(path).tensors
    assert (tensor.name, tensor.tensor_type.name) == ("blk.0.attn_q.weight", "Q8_0")
    assert gguf.dequantize(tensor.data, tensor.tensor_type)[:, 0] == pytest.approx([0, 2, 1, 3, 4, 6, 5, 7], abs=0.01)
    hub.calls.clear()
    assert Shelf(print, tmp_path, hub).first_of(["o/m"]) == ("o/m", path)
    assert hub.calls == []


@pytest.mark.parametrize(
    ("own", "replaced"), [("<|im_start|>", True), ("<|im_start|>{{ tools }}", False), ("[INST]", False)]
)
def test_only_a_chatml_template_without_tools_is_replaced(tmp_path, own, replaced):
    _, path = Shelf(print, tmp_path, FakeHub(tmp_path, {"o/m": tiny_llama(ROWS, own)})).first_of(["o/m"])
    assert ("<tool_call>" in chat_template(path)) is replaced


def test_a_file_that_is_no_model_is_named_in_the_error(tmp_path):
    (path := tmp_path / "broken.gguf").write_bytes(b"not a model")
    with pytest.raises(ConfigError, match=r"could not load .*broken\.gguf"), serve_chat([str(path)], print):
        pass
