"""The librarian's load time, search time and worker memory as the corpus grows, on the local stack.

python -m benchmarks.librarian_scale 12500 25000 50000

The text is synthetic: seeded words with a Zipf distribution, about 1,000 bytes a chunk. Chunks get random vectors,
since embedding them is the endpoint's time and not ours. Each query is embedded by the real local model.
"""

import argparse
import base64
import json
import resource
import statistics
import sys
import tempfile
import threading
import time
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path

import httpx2
import numpy as np
from pydantic import BaseModel

from benchmarks.librarian import librarian_config
from runwire import Run
from runwire.testing import LocalStack, ScriptedModel
from runwire_agents.librarian.retrieval import retrieve_context
from runwire_cli.localmodel import serve_embeddings

VOCABULARY, CHUNK_WORDS, FILE_CHUNKS, DIMENSIONS, QUERIES = 200_000, 140, 25, 384, 100
SEARCH_TARGET_MS, MEMORY_TARGET_MB = 100, 1000


class Queries(BaseModel):
    queries: list[str]


async def probe(run: Run, request: Queries) -> dict:
    """Runs in the worker: whole calls of the tool, each with its catalog read and its request for an embedding."""

    def measure() -> dict:
        times = []
        for query in request.queries:
            started = time.perf_counter()
            assert len(retrieve_context(run.caller, query)) == 5
            times.append((time.perf_counter() - started) * 1000)
        peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss * (1 if sys.platform == "darwin" else 1024)
        return {"times": times, "megabytes": peak / 1e6}

    return await run.step("measure", measure)


class Words:
    def __init__(self):
        self._random = np.random.default_rng(1)
        letters = self._random.integers(ord("a"), ord("z") + 1, (VOCABULARY, 9), np.uint8)
        self._words = np.array([row[: 3 + rank % 7].tobytes().decode() for rank, row in enumerate(letters)], object)
        self._odds = np.cumsum(1 / np.arange(1, VOCABULARY + 1))

    def take(self, count):
        return " ".join(self._words[np.searchsorted(self._odds, self._random.random(count) * self._odds[-1])])


def endpoint(real):
    """Passes a single text, which is a query, on to the real endpoint, and answers a batch with random vectors."""
    random, client = np.random.default_rng(1), httpx2.Client(trust_env=False, timeout=300)

    class Handler(BaseHTTPRequestHandler):
        def do_POST(self):
            body = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
            if len(body["input"]) == 1:
                answer = client.post(f"{real.base_url}/embeddings", json=body).json()
            else:
                rows = random.standard_normal((len(body["input"]), DIMENSIONS), np.float32)
                answer = {"data": [{"index": n, "embedding": base64.b64encode(v).decode()} for n, v in enumerate(rows)]}
            self.send_response_only(200)
            self.send_header("Content-Type", "application/json")
            self.end_headers()
            self.wfile.write(json.dumps(answer).encode())

    client.post(f"{real.base_url}/embeddings", json={"input": "load the model"}).raise_for_status()
    server = ThreadingHTTPServer(("127.0.0.1", 0), Handler)
    threading.Thread(target=server.serve_forever, daemon=True).start()
    return {"base_url": f"http://127.0.0.1:{server.server_port}/v1", "model": real.name}


def measure(chunks, embeddings, model, folder):
    words = Words()
    (corpus := folder / "corpus").mkdir()
    for number in range(chunks // FILE_CHUNKS):
        sections = (f"## {words.take(3)}\n\n{words.take(CHUNK_WORDS)}\n" for _ in range(FILE_CHUNKS))
        (corpus / f"{number}.md").write_text("\n".join(sections))
    config = librarian_config(folder, {"embeddings": embeddings}, probe={"entry": "benchmarks.librarian_scale:probe"})
    with LocalStack(config, model=model) as stack:
        seconds = []
        for _ in ("load", "load again, unchanged"):
            started = time.perf_counter()
            loaded = stack.run("load", "docs", corpus, timeout=3600)
            seconds.append(time.perf_counter() - started)
            if f" {chunks:,} chunks, searched by keywords and " not in loaded.stdout:
                sys.exit(loaded.stdout + loaded.stderr)
        client = stack.client()
        run = client.start("probe", {"queries": [words.take(8) for _ in range(QUERIES + 1)]})
        result = client.wait(run.run_id, timeout=600).output
    cold, *warm = result["times"]
    p95 = statistics.quantiles(warm, n=20)[-1]
    print(
        f"| {chunks:,} | {seconds[0]:.1f} s | {seconds[1]:.1f} s | {cold / 1000:.1f} s "
        f"| {statistics.median(warm):.0f} ms | {p95:.0f} ms | {result['megabytes']:.0f} MB |",
        flush=True,
    )
    return p95 < SEARCH_TARGET_MS and result["megabytes"] < MEMORY_TARGET_MB


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("sizes", nargs="*", type=int, default=[12_500, 25_000, 50_000], help="multiples of 25 chunks")
    sizes = parser.parse_args().sizes
    print(
        "| Chunks | Load | Load, unchanged | First search | Warm p50 | Warm p95 | Worker's peak |\n" + "|---" * 7 + "|"
    )
    met = True
    with serve_embeddings(lambda _: None) as real, ScriptedModel() as model:
        embeddings = endpoint(real)
        for size in sizes:
            with tempfile.TemporaryDirectory() as folder:
                met &= measure(size, embeddings, model, Path(folder))
    sys.exit(0 if met else "A target was missed.")


if __name__ == "__main__":
    main()
