import asyncio
import os
import shutil
import threading
from pathlib import Path

import pytest

from runwire_cli.local.compute.host import Deployed, LambdaHost
from runwire_cli.local.compute.zygote import Zygote
from tests.support import ROOT

AGENTS = """
agents:
  describe:
    entry: shop:describe
    examples: [{text: "it's me"}]
    settings: {warehouse: {url: "https://warehouse.example", aisles: 3}}
    local: shop:warehouse
    load: {stock: "shop:stock"}
  ship:
    entry: shop:ship
"""


@pytest.fixture(scope="session")
def on_loop():
    """Runs a coroutine on a loop in another thread, so that tests can use blocking clients against its servers."""
    loop = asyncio.new_event_loop()
    thread = threading.Thread(target=loop.run_forever, daemon=True)
    thread.start()
    yield lambda work: asyncio.run_coroutine_threadsafe(work, loop).result(120)
    loop.call_soon_threadsafe(loop.stop)
    thread.join()
    loop.close()


@pytest.fixture
def lambdas(on_loop):
    """A Lambda host, with `deploy_handlers(NAME={...})` for those of handlers.py."""
    printed, warnings = [], []
    host = LambdaHost(warnings.append)

    async def deploy(variables, functions):
        zygote = await Zygote.start({**os.environ, "PYTHONPATH": str(ROOT)}, printed.append)
        await zygote.prepare("tests.stack.handlers:prepare").answer("imports the handlers")
        host.deploy(zygote, functions, variables)

    def deploy_handlers(variables=None, **functions):
        defaults = {"timeout": 60, "concurrency": 10}
        deployed = {
            name: Deployed(**{"handler": f"tests.stack.handlers.{name}", **defaults, **settings})
            for name, settings in functions.items()
        }
        on_loop(deploy(variables or {}, deployed))

    host.deploy_handlers, host.printed, host.warnings = deploy_handlers, printed, warnings
    yield host
    on_loop(host.stop())


@pytest.fixture(scope="session")
def make_project(tmp_path_factory):
    """Makes a folder with shop.py, its configuration and a .env."""

    def make():
        folder = tmp_path_factory.mktemp("项目 folder")
        (folder / "config/stages").mkdir(parents=True)
        shutil.copy(Path(__file__).with_name("shop.py"), folder)
        (folder / "config/agents.yaml").write_text(AGENTS)
        (folder / "config/stages/local.yaml").write_text("secrets: {SHOP_KEY: shop/key, SHOP_SPARE: shop/spare}\n")
        (folder / ".env").write_text("SHOP_KEY=from-dotenv\nSHOP_COLOUR=red\nSHOP_SPARE=\n")
        return folder

    return make
