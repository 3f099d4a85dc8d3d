"""llama.cpp's server on a free loopback port: `python -m runwire_cli.localmodel.chat_server FILE NAME`."""

import sys
from pathlib import Path

import xllamacpp  # type: ignore[import-untyped]

from runwire_cli.localmodel import child

CONTEXT_TOKENS = 8192
SLOTS = 4
# The server looks for a closed connection between batches, so a small one lets a cancel stop a long prompt.
BATCH_TOKENS = 128
# The metadata, with the chat template, comes first in the file, and is smaller than this with any vocabulary.
HEADER_BYTES = 32 * 1024 * 1024


def chat_template(path: Path) -> str:
    """Our template if the model's own is ChatML without tools. Otherwise empty, which leaves the model's in place."""
    with path.open("rb") as file:
        # gguf's reader would take seconds over the vocabulary. The key is followed by a type, a length and the text.
        _, _, rest = file.read(HEADER_BYTES).partition(b"tokenizer.chat_template\x08\x00\x00\x00")
    own = rest[8 : 8 + int.from_bytes(rest[:8], "little")]
    if b"<|im_start|>" in own and b"tools" not in own:
        return Path(__file__).with_name("chatml_with_tools.jinja").read_text(encoding="utf-8")
    return ""


def main(path: str, name: str) -> None:
    parent = child.die_with_parent()
    params = xllamacpp.CommonParams()
    params.model.path = path
    params.model_alias = {name}
    params.chat_template = chat_template(Path(path))
    params.hostnames, params.port = ["127.0.0.1"], 0
    params.cors_origins, params.cors_origins_explicit, params.cors_credentials = "", True, False
    params.ui = params.endpoint_slots = params.warmup = params.fit_params = False
    params.endpoint_metrics = True
    params.cache_ram_mib = 0
    params.n_ctx, params.n_parallel, params.kv_unified = CONTEXT_TOKENS, SLOTS, True
    params.n_batch = params.n_ubatch = BATCH_TOKENS
    params.cpuparams.n_threads = params.cpuparams_batch.n_threads = child.threads()
    # For Anthropic requests, which carry no temperature.
    params.sampling.temp = 0.1
    params.verbosity = 1
    server = xllamacpp.Server(params)
    child.announce(server.listening_address)
    parent.join()


if __name__ == "__main__":
    main(*sys.argv[1:])
