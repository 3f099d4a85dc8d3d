import pytest

from runwire.testing import ScriptedModel
from tests.core import shop
from tests.world import World

PROVIDERS = ["anthropic", "openai", "openai-chat"]


@pytest.fixture
def model(monkeypatch):
    with ScriptedModel() as scripted:
        for name, value in scripted.environment.items():
            monkeypatch.setenv(name, value)
        yield scripted
        scripted.release()
        assert scripted.refusals == []


@pytest.fixture
def deploy(model):
    """Makes a world with agents of `shop`, each given as its name, or as a keyword with the rest of its entry."""
    worlds = []
    shop.reset()

    def make(*names, stage=None, **entries):
        worlds.append(World(shop.entries(*names, **entries), stage))
        return worlds[-1]

    yield make
    shop.GATE.set()
    model.release()
    for world in worlds:
        world.close()


@pytest.fixture(params=PROVIDERS)
def provider(request):
    """The stage keys that pick one wire format."""
    return {"models": [f"{request.param}:scripted"]}
