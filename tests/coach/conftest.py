import uuid

import pytest

from runwire_agents.coach.services.local import running
from tests.coach.services import JWT_SECRET, proxy_to


@pytest.fixture(scope="package")
def example(tmp_path_factory):
    """Each example service's URL and key."""
    with running(tmp_path_factory.mktemp("services"), JWT_SECRET) as services:
        yield services


@pytest.fixture(scope="package")
def proxy(example):
    with proxy_to(example["meals"]["url"]) as proxy:
        yield proxy


@pytest.fixture
def user():
    return f"user-{uuid.uuid4().hex[:8]}"
