"""What both servers do as child processes: announce an address, and never outlive the parent."""

import os
import sys
import threading


def die_with_parent() -> threading.Thread:
    """Exit when standard input ends. The parent holds its other end, which closes however the parent dies."""

    def watch() -> None:
        while os.read(sys.stdin.fileno(), 1024):
            pass
        os._exit(0)

    thread = threading.Thread(target=watch, daemon=True)
    thread.start()
    return thread


def announce(address: str) -> None:
    print(f"\n{address}", flush=True)
    # Nobody reads the pipe from here on, and a full pipe would block whoever prints.
    os.dup2(sys.stderr.fileno(), sys.stdout.fileno())


def threads() -> int:
    """Half of the cores: the stack needs some, and inference slows badly once its threads must share one."""
    cores = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 2
    return min(8, max(1, cores // 2))
