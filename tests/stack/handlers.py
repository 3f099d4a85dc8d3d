"""Small functions for the tests of the Lambda host and the state machine."""

import json
import os
import threading
import time
from pathlib import Path

IMPORTED_IN = os.getpid()
invokes = []


def prepare(parent):
    parent.send({})


def describe(event, context):
    invokes.append(event)
    print("described")
    return {
        "pid": os.getpid(),
        "imported_in": IMPORTED_IN,
        "invokes": invokes,
        "name": context.function_name,
        "remaining": context.get_remaining_time_in_millis(),
        "version": os.environ.get("VERSION"),
    }


def hold(event, context):
    """Make the file `started`, and return once the file `release` exists."""
    Path(event["started"]).write_text(str(os.getpid()))
    while not Path(event["release"]).exists():
        time.sleep(0.01)
    return describe(event, context)


def fail(event, context):
    raise LookupError("no such order")


def record(event, context):
    with Path(os.environ["RECORD"]).open("a") as file:
        file.write(json.dumps(event) + "\n")


def leave_thread(event, context):
    def tick():
        while True:
            record("tick", context)
            time.sleep(0.005)

    threading.Thread(target=tick, daemon=True).start()
    time.sleep(0.05)
    return os.getpid()


def worker(state, context):
    """Takes the next of the states that the execution's input lists."""
    record({"worker": state["name"]}, context)
    return {**state, "next": state["then"][0], "then": state["then"][1:]}


def approve(event, context):
    record({"token": event["taskToken"]}, context)
