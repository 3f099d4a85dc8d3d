"""Helpers shared by the test packages."""

import os
import shutil
import time
from pathlib import Path

import pytest
import yaml

from runwire.config.loading import merged, read_yaml

ROOT = Path(__file__).parent.parent
# The stage keys for a test on the real local model: the small one, always picking its likeliest token.
SMALL_MODEL = {"local_models": ["HuggingFaceTB/SmolLM2-360M-Instruct"], "limits": {"temperature": 0}}


def need(program):
    """The program's path. Without it the test is skipped, except in CI, which must have installed it."""
    if path := shutil.which(program):
        return path
    if os.environ.get("CI"):
        pytest.fail(f"{program} is not installed")
    pytest.skip(f"{program} is not installed")


def shipped_config(folder, *agents, stage=None, entries=None):
    """A copy of the shipped configuration with only these agents, and overrides for the local stage and the entries."""
    config = Path(shutil.copytree(ROOT / "config", folder / "config"))
    shipped = read_yaml(config / "agents.yaml")["agents"]
    kept = merged({name: entry for name, entry in shipped.items() if name in agents}, entries or {})
    (config / "agents.yaml").write_text(yaml.safe_dump({"agents": kept}))
    local = read_yaml(config / "stages/local.yaml")
    local["agents"] = {name: entry for name, entry in local.get("agents", {}).items() if name in kept}
    (config / "stages/local.yaml").write_text(yaml.safe_dump(merged(local, stage or {})))
    return config


def eventually(check, timeout=60):
    """The first true result of `check`."""
    deadline = time.monotonic() + timeout
    while not (result := check()):
        assert time.monotonic() < deadline, "the condition never held"
        time.sleep(0.02)
    return result
