import json
import uuid

import pytest
from websockets.sync.client import connect

from runwire.testing import LocalStack, ScriptedModel
from runwire.workspace import Workspace
from runwire_agents.forecaster.registry import Registry
from tests.support import eventually, shipped_config


class User:
    """A frontend on the /agents routes."""

    def __init__(self, stack, groups=()):
        self.id = f"user-{uuid.uuid4().hex[:8]}"
        self.stack = stack
        self.token = stack.token(self.id, groups=groups)
        self.http = stack.http(self.id, groups)
        self.client = stack.client(self.id, groups=groups)

    @staticmethod
    def body(**fields):
        return {"objective": "Find the best model", "store_id": 1, "product_id": 1} | fields

    def post(self, **fields):
        return self.http.post("/agents/experiment/run", json=self.body(**fields))

    def experiment(self, **fields):
        """The answer, also on a machine so slow that the route gives up waiting."""
        response = self.post(**fields)
        if response.status_code == 202:
            return eventually(lambda: self.status(response.json())["result"], timeout=240)
        assert response.status_code == 200, response.text
        return response.json()

    def decide(self, answer, approved=True, action="create_alias", **fields):
        body = {"session_id": answer["session_id"], "action": action, "approved": approved} | fields
        return self.http.post("/agents/experiment/approve", json=body)

    def status(self, answer):
        response = self.http.get(f"/agents/status/{answer['session_id']}")
        assert response.status_code == 200, response.text
        return response.json()

    def registry(self):
        return Registry(Workspace(self.stack.backend(), "forecaster").user_store(self.id))

    def aliases(self):
        return {alias: run.run_id for run in self.registry().runs() for alias in run.aliases}

    def socket(self):
        return Stream(connect(f"{self.stack.url.replace('http', 'ws')}/agents/stream?token={self.token}"))


class Stream:
    def __init__(self, connection):
        self.connection = connection

    def __enter__(self):
        self.socket = self.connection.__enter__()
        return self

    def __exit__(self, *error):
        self.connection.__exit__(*error)

    def send(self, kind, payload, agent="experiment_orchestrator"):
        self.socket.send(json.dumps({"type": kind, "agent": agent, "payload": payload}))
        return self

    def frames(self):
        """Up to and including the next closing frame."""
        frames = []
        while not frames or frames[-1]["type"] not in ("complete", "error"):
            frames.append(json.loads(self.socket.recv(timeout=60)))
        return frames


@pytest.fixture(scope="package")
def scripted():
    with ScriptedModel() as model:
        yield model


@pytest.fixture
def model(scripted):
    scripted.reset()
    scripted.respond(lambda request: "The weekly rhythm matters most.")
    return scripted


@pytest.fixture(scope="package")
def stack(scripted, tmp_path_factory):
    folder = tmp_path_factory.mktemp("agents")
    config = shipped_config(
        folder,
        "forecaster",
        "librarian",
        stage={"limits": {"model_backoff": "10ms"}},
        entries={"librarian": {"local": None}},
    )
    with LocalStack(config=config, data_dir=folder / "data", model=scripted) as running:
        yield running


@pytest.fixture
def new_user(stack, model):
    return lambda **options: User(stack, **options)


@pytest.fixture
def user(new_user):
    return new_user()
