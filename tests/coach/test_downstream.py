"""Calls on a user's behalf, and the example services' checks of them."""

import asyncio
import hashlib
import hmac
import socket
import sqlite3
import subprocess
import sys
import time
from contextlib import closing
from pathlib import Path

import httpx2
import jwt
import pytest
from pydantic import ValidationError

from runwire import ApiError, Failed, GraphQLService, Service, verify_request
from runwire_agents.coach.services.local import running
from tests.coach.services import JWT_SECRET, FakeCaller, Fault

CREATE = ("createPracticeTemplate", {"input": {"title": "A"}})


@pytest.fixture
def practices(example, proxy):
    return GraphQLService(
        url=f"{proxy.url}/practices/graphql", key=example["practices"]["key"], backoff=0.001, timeout=60
    )


def call(service, user, *operation, **caller):
    return asyncio.run(service.call(FakeCaller(user, **caller), *operation))


def signed(key="key", user="ada", time="1000"):
    """By the documented format alone."""
    text = f"v1\n{user}\nPOST\n/graphql?a=1\n{time}\n{hashlib.sha256(b'{}').hexdigest()}"
    signature = hmac.new(key.encode(), text.encode(), "sha256").hexdigest()
    headers = {"X-Internal-Id": user, "X-Internal-Timestamp": time, "X-Internal-Signature": f"v1={signature}"}
    return {"key": "key", "method": "POST", "path": "/graphql?a=1", "headers": headers, "body": b"{}", "now": 1100}


def test_the_documented_signature_verifies_with_any_of_the_keys():
    assert verify_request(**signed()) == "ada"
    assert verify_request(**signed() | {"key": ["newer", "key"]}) == "ada"
    with pytest.raises(ValueError, match="empty"):
        verify_request(**signed(key="") | {"key": ""})


@pytest.mark.parametrize(
    "change",
    [
        {"key": "other"},
        {"method": "PUT"},
        {"path": "/graphql?a=2"},
        {"body": b"{ }"},
        {"now": 1301},
        {"now": 699},
        {"headers": {}},
        {"headers": signed(time="soon")["headers"]},
        {"headers": signed()["headers"] | {"X-Internal-Id": "bob"}},
        {"headers": signed()["headers"] | {"X-Internal-Timestamp": "1001"}},
        {"headers": signed()["headers"] | {"X-Internal-Signature": "v1=é"}},
    ],
)
def test_a_changed_or_stale_request_is_refused(change):
    with pytest.raises(ApiError) as refusal:
        verify_request(**signed() | change)
    assert refusal.value.status == 401


def test_the_verifier_and_the_routes_import_nothing_heavy():
    program = """
import sys
from runwire import verify_request
assert not {"pydantic", "boto3", "httpx2"} & sys.modules.keys()
import runwire_agents.coach.routes, runwire_agents.coach.settings, runwire_agents.coach.services.local
assert not {"pydantic_ai", "graphql", "strawberry", "httpx2"} & sys.modules.keys()
"""
    subprocess.run([sys.executable, "-c", program], check=True)


@pytest.mark.parametrize("user", ["auth0|42", "zoë 李\r\nx: y", "100%41"])
def test_any_user_id_arrives_whole_signed_with_a_stage_secret(example, user):
    users = GraphQLService(url=example["users"]["url"] + "?q=a b", secret="KEY")
    assert call(users, user, "user", secrets={"KEY": example["users"]["key"]})["id_"] == user


def test_the_services_check_who_is_calling(example, user):
    url, token = example["users"]["url"], jwt.encode({"sub": user, "exp": time.time() + 600}, JWT_SECRET)
    bearer, signing = GraphQLService(url=url, auth="bearer"), GraphQLService(**example["users"])
    assert call(bearer, user, "user", token=token)["id_"] == user
    with pytest.raises(Failed, match="403"):
        call(bearer, "someone-else", "user", token=token)
    with pytest.raises(Failed, match="401"):
        call(bearer, user, "user", token=jwt.encode({"sub": user, "exp": 1}, JWT_SECRET))
    with pytest.raises(Failed, match="401"):
        call(GraphQLService(url=url, key="wrong"), user, "user")
    with pytest.raises(Failed, match="not the caller's"):
        asyncio.run(signing.execute(FakeCaller(user), '{ user(userId: "bob") { id_ } }'))
    unsigned = httpx2.post(url, json={"query": "{ __typename }"}, headers={"x-internal-id": user})
    assert unsigned.status_code == 401


def test_a_user_cannot_read_link_or_delete_anothers_template(practices, user):
    mine = {"id": call(practices, user, *CREATE)["id_"]}
    assert call(practices, "bob", "practiceTemplate", mine) is None
    assert call(practices, "bob", "deletePracticeTemplate", mine) is False
    program = {"name": "P", "practiceLinks": [{"practiceTemplateId": mine["id"], "sequenceOrder": 0}]}
    with pytest.raises(Failed, match="no template"):
        call(practices, "bob", "createProgram", {"input": program})
    assert call(practices, user, "practiceTemplate", mine)["title"] == "A"


@pytest.mark.parametrize("status", [0, 429, 500, 503])
def test_a_read_is_retried_up_to_its_limit(practices, proxy, user, status):
    proxy.spoil(user, "programs", *[Fault(status)] * 2, None, *[Fault(status)] * 9)
    assert call(practices, user, "programs") == []
    with pytest.raises(Failed):
        call(practices, user, "programs")
    assert len(proxy.seen(user, "programs")) == 6


@pytest.mark.parametrize(
    ("fault", "code"),
    [
        (Fault(0), "outcome_unknown"),
        (Fault(502), "outcome_unknown"),
        (Fault(200, body=b"<html>"), "outcome_unknown"),
        (Fault(503), "service_unavailable"),
        (Fault(200), "service_failed"),
        (Fault(200, body=b'{"data": {"createPracticeTemplate": {}}, "errors": [1]}'), "service_failed"),
        (Fault(307, headers={"location": "/practices/graphql"}), "service_failed"),
        (Fault(429, headers={"retry-after": "3600"}), "service_failed"),
    ],
)
def test_a_mutation_is_sent_once(practices, proxy, user, fault, code):
    proxy.spoil(user, CREATE[0], fault)
    with pytest.raises(Failed) as failure:
        call(practices, user, *CREATE)
    assert (failure.value.code, len(proxy.seen(user, CREATE[0]))) == (code, 1)
    assert "127.0.0.1" not in failure.value.message


def test_a_throttled_mutation_is_sent_again(practices, proxy, user):
    proxy.spoil(user, CREATE[0], Fault(429))
    call(practices, user, *CREATE)
    assert len(call(practices, user, "practiceTemplates")) == 1


def test_a_write_that_never_left_is_a_plain_failure():
    with socket.socket() as unheard:
        unheard.bind(("127.0.0.1", 0))
        service = Service(url=f"http://127.0.0.1:{unheard.getsockname()[1]}", name="shop", key="k", backoff=0.001)
        with pytest.raises(Failed, match="shop service could not be reached") as failure:
            asyncio.run(service.request(FakeCaller("ada"), "POST", "/orders", json={}))
    assert failure.value.code == "service_failed"


@pytest.mark.parametrize(
    "fields", [{"url": "ftp://a", "key": "k"}, {"url": "http://u:p@a", "key": "k"}, {"url": "http://a"}]
)
def test_a_service_that_cannot_work_is_refused_at_once(fields):
    with pytest.raises(ValidationError):
        Service(**fields)


def test_data_of_the_first_format_opens_and_survives_a_restart(tmp_path):
    with closing(sqlite3.connect(tmp_path / "practices.sqlite3")) as database:
        database.executescript(Path(__file__).with_name("practices-format-1.sql").read_text())
    with running(tmp_path) as services:
        call(GraphQLService(**services["practices"]), "ada", *CREATE)
    with running(tmp_path) as services:
        found = call(GraphQLService(**services["practices"]), "ada", "practiceTemplates")
    assert [it["title"] for it in found] == ["Push", "A"]
    assert found[0]["prescriptions"][0]["movements"][0]["prescribedSets"] == 3
