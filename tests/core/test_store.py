from concurrent.futures import ThreadPoolExecutor

import pytest

from runwire.errors import ConfigError
from runwire.workspace import Workspace
from tests.core.shop import Order

LARGE = "大" * 200_000


@pytest.fixture
def world(deploy):
    return deploy("chat", "support")


@pytest.fixture
def workspace(world):
    return Workspace(world.backend, "chat")


def test_stores_keep_json_and_are_apart(workspace):
    store = workspace.user_store("ann")
    store.put("order", {"order": Order(item="tea"), "odd": [0.7, float("nan"), "\ud800"]})
    assert store.get("order") == {"order": {"item": "tea", "count": 1}, "odd": [0.7, None, "\ufffd"]}
    others = [workspace.user_store("bob"), workspace.store, workspace.of("support").user_store("ann")]
    assert [other.get("order") for other in others] == [None] * 3
    with pytest.raises(ValueError, match="512 bytes"):
        store.get("键" * 200)


def test_a_large_value_leaves_no_object_behind(world, workspace):
    workspace.store.put("k", LARGE)
    assert workspace.store.update("k", lambda old: old + "!") == workspace.store.get("k") == LARGE + "!"
    assert len(world.objects()) == 1
    workspace.store.delete("k")
    assert (workspace.store.get("k"), world.objects()) == (None, [])


def test_ranges_and_expiry(world, workspace):
    store = workspace.store
    store.put_many({f"m/{n:03}": n for n in range(130)} | {"n": "other"})
    store.put("m/005", "brief", ttl=60)
    world.clock.ahead = 61

    def values(*prefix, **bounds):
        return [value for _, value in store.items(*prefix, **bounds)]

    assert len(values()) == 130
    assert values("m/", start="m/003", end="m/007") == [3, 4, 6]
    assert values("m/", reverse=True, limit=2) == [129, 128]
    assert (values("m/", start="z"), store.get("m/005")) == ([], None)


def test_racing_updates_lose_nothing(workspace):
    with ThreadPoolExecutor(4) as pool:
        list(pool.map(lambda _: workspace.store.update("count", lambda old: (old or 0) + 1), range(20)))
    assert workspace.store.get("count") == 20


def test_files_and_secrets(workspace, tmp_path):
    files = workspace.files
    files.put("index/a", b"a")
    files.download("index/a", tmp_path / "a")
    files.upload("index/b", tmp_path / "a")
    files.delete("index/a")
    assert (files.names("index/"), files.get("index/b"), files.get("index/a")) == (["index/b"], b"a", None)
    with pytest.raises(FileNotFoundError):
        files.download("index/a", tmp_path / "none")
    with pytest.raises(ConfigError, match="DB is not listed"):
        workspace.secret("DB")
