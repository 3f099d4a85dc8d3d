"""The same scripted model through Runwire, through Agno's AgentOS, and through bare Pydantic AI on uvicorn."""

import json
import os
import socket
import statistics
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing, contextmanager
from dataclasses import dataclass
from typing import Any

import httpx2

from benchmarks import harness
from runwire.testing import Reply, ScriptedModel
from tests.support import eventually

PEERS = harness.ROOT / ".venv-peers"
DELTAS = harness.deltas(1000)
AT_ONCE = 20

# Yields when it was asked, then for each piece of text that text and a function that cancels the run.
Stream = Callable[[str], Iterator[Any]]


@dataclass
class Server:
    pid: int
    stream: Stream


@contextmanager
def ours(model: ScriptedModel) -> Iterator[Server]:
    with harness.stack_with(model) as stack:

        def stream(user: str) -> Iterator[Any]:
            with harness.socket_of(stack, user) as connection:
                yield harness.start(connection, "chat")
                for event in harness.events(connection):
                    if event["type"] == "text.delta":
                        frame = json.dumps({"type": "cancel", "runId": event["runId"]})
                        yield event["text"], lambda frame=frame: connection.send(frame)

        yield Server(stack.pid, stream)


@contextmanager
def peer(name: str, model: ScriptedModel) -> Iterator[Server]:
    """Both are cancelled in their quickest way, by closing the response."""
    with socket.create_server(("127.0.0.1", 0)) as listener, tempfile.TemporaryDirectory() as folder:
        port = listener.getsockname()[1]
        listener.close()
        command = [PEERS / "bin/uvicorn", f"{name}:app", f"--app-dir={harness.ROOT / 'benchmarks/servers'}"]
        command += ["--host=127.0.0.1", f"--port={port}", "--log-level=critical"]
        variables = {**os.environ, **model.environment, "AGNO_TELEMETRY": "false"}
        with (
            subprocess.Popen(
                command, cwd=folder, env=variables, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL
            ) as process,
            httpx2.Client(base_url=f"http://127.0.0.1:{port}", timeout=120, trust_env=False) as http,
        ):

            def stream(user: str) -> Iterator[Any]:
                yield time.monotonic()
                with http.stream("POST", "/agents/chat/runs", data={"message": "Go on.", "user_id": user}) as response:
                    for line in response.raise_for_status().iter_lines():
                        if line.startswith("data:") and (event := json.loads(line[5:]))["event"] == "RunContent":
                            yield event.get("content", ""), response.close

            def listening() -> bool:
                with socket.socket() as probe:
                    return probe.connect_ex(("127.0.0.1", port)) == 0

            try:
                eventually(listening)
                yield Server(process.pid, stream)
            finally:
                process.kill()


def timed(server: Server, user: str = "bench") -> tuple[float, float, str]:
    """Seconds to the first text and to the end, and the text."""
    stream = server.stream(user)
    began = next(stream)
    pieces = [(time.monotonic(), text) for text, _ in stream if text]
    return pieces[0][0] - began, time.monotonic() - began, "".join(text for _, text in pieces)


def cancel_ms(server: Server, model: ScriptedModel, pause: float) -> float:
    """From the client's asking to the silent model's connection being closed."""
    model.script(Reply("a b", hold_after=1))
    with closing(server.stream("bench")) as stream:
        next(stream)
        cancel = next(cancel for text, cancel in stream if text)
        time.sleep(pause)
        asked = time.monotonic()
        cancel()
        return float(1000 * (eventually(lambda: model.requests[-1].closed_at) - asked))


def measure(serve: Callable[[ScriptedModel], Any]) -> dict[str, float]:
    with ScriptedModel() as model:
        model.respond(lambda request: Reply(DELTAS[:20], interval=1 / 200))
        began = time.monotonic()
        with serve(model) as server:
            timed(server)
            figures = {"Start to first answer, s": time.monotonic() - began}
            time.sleep(3)

            def first_text() -> float:
                time.sleep(0.2)
                return 1000 * timed(server)[0]

            figures["First text, median ms"] = statistics.median(first_text() for _ in range(30))
            model.respond(lambda request: Reply(DELTAS, interval=1 / 200))
            figures["Whole answer over the model's time"] = (
                statistics.median(timed(server)[1] for _ in range(3)) * 200 / 999
            )
            figures["Cancel, median ms"] = statistics.median(cancel_ms(server, model, 0.2 + n / 100) for n in range(10))

            idle = peak = harness.memory_mb(server.pid)
            with ThreadPoolExecutor(AT_ONCE) as pool:
                streams = [pool.submit(timed, server, f"user {index}") for index in range(AT_ONCE)]
                while not all(stream.done() for stream in streams):
                    peak = max(peak, harness.memory_mb(server.pid))
                    time.sleep(1)
            if any(stream.result()[2] != "".join(DELTAS) for stream in streams):
                raise RuntimeError("a stream was not exact")
            return figures | {"Memory when idle, MB": idle, "Memory a stream, MB": (peak - idle) / AT_ONCE}


def main() -> None:
    uv = [sys.executable, "-m", "uv", "--quiet"]
    subprocess.run([*uv, "venv", "--allow-existing", f"--python={sys.executable}", PEERS], check=True)
    pins = harness.ROOT / "benchmarks/requirements-peers.txt"
    subprocess.run([*uv, "pip", "install", f"--python={PEERS}", "--compile-bytecode", "-r", pins], check=True)

    results = {
        "Runwire": measure(ours),
        "AgentOS": measure(lambda model: peer("agentos", model)),
        "Floor": measure(lambda model: peer("floor", model)),
    }
    rows = [[figure, *(f"{column[figure]:.4g}" for column in results.values())] for figure in results["Floor"]]
    harness.table(["", *results], rows)
    behind = results["Runwire"]["First text, median ms"] - results["Floor"]["First text, median ms"]
    harness.targets(harness.target("First text behind the floor, ms", behind, most=80))
