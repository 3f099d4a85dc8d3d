"""`python -m tests.formats.record` writes the fixture of a new format version. That of a released one never changes."""

import json
import os
from pathlib import Path

import tests.conftest  # noqa: F401
from runwire.store.schema import FORMAT_VERSION
from runwire.testing import Reply, ScriptedModel, ToolCall
from runwire.workspace import Workspace
from tests.formats.agents import ENTRIES
from tests.world import MOTO, World


def record():
    with ScriptedModel() as model:
        os.environ.update(model.environment)
        world = World(ENTRIES)
        Workspace(world.backend, "clerk").user_store("ann").put("notes", "Prefers tea. " * 5100)
        model.script("你好！", Reply(tool_calls=[ToolCall("find", {"order": "7"})]), "It has shipped.")
        model.script(Reply("One moment.", tool_calls=[ToolCall("refund", {"order": "7", "cents": 450})]))
        runs = [world.run("clerk", {"message": text}, sessionId="chat") for text in ("你好", "Order 7?", "Refund it.")]
        booking = world.decided(world.run("book", {"room": "12"}, sessionId="trip"), "answer", value=3)
    bucket = world.environment.bucket
    return {
        "at": world.clock.now(),
        "runs": {"ended": runs[1], "tool": runs[2], "workflow": booking},
        "execution": world.machines.executions[-1],
        "items": MOTO.dynamodb.scan(TableName=world.environment.table)["Items"],
        "objects": {
            name: MOTO.s3.get_object(Bucket=bucket, Key=name)["Body"].read().decode() for name in world.objects()
        },
    }


if __name__ == "__main__":
    with (Path(__file__).parent / f"v{FORMAT_VERSION}.json").open("x", encoding="utf-8") as file:
        json.dump(record(), file, ensure_ascii=False, indent=1)
