import base64
import hashlib
import hmac
import json
import threading
from http.server import BaseHTTPRequestHandler, HTTPServer

import jwt
import pytest
from cryptography.hazmat.primitives import serialization
from cryptography.hazmat.primitives.asymmetric import ec, rsa

RSA, EC = rsa.generate_private_key(65537, 2048), ec.generate_private_key(ec.SECP256R1())


@pytest.fixture
def issuer():
    class Handler(BaseHTTPRequestHandler):
        def do_GET(self):
            server.fetches += self.path == "/keys"
            self.send_response(500 if server.down else 200)
            self.end_headers()
            body = {"keys": server.keys} if self.path == "/keys" else {"jwks_uri": f"{server.url}/keys"}
            self.wfile.write(json.dumps(body).encode())

        def log_message(self, *arguments):
            pass

    server = HTTPServer(("127.0.0.1", 0), Handler)
    server.url, server.fetches, server.down = f"http://127.0.0.1:{server.server_port}", 0, False
    server.keys = [jwt.algorithms.RSAAlgorithm.to_jwk(RSA.public_key(), as_dict=True) | {"kid": "rsa"}]
    threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
    yield server
    server.shutdown()
    server.server_close()


@pytest.fixture
def world(deploy, issuer):
    return deploy("chat", stage={"auth": {"secret": None, "issuer": issuer.url, "audiences": ["web", "mobile"]}})


def claims(world, **changes):
    base = {"sub": "ann", "exp": world.clock.now() + 60, "iss": world.manifest.stage.auth.issuer, "aud": "web"}
    return {name: value for name, value in (base | changes).items() if value is not None}


def status(world, token):
    return world.http("GET", "/v1/agents", headers={"authorization": f"Bearer {token}"})[0]


def signed(world, key=RSA, algorithm="RS256", kid="rsa", **changes):
    return status(world, jwt.encode(claims(world, **changes), key, algorithm, {"kid": kid}))


@pytest.mark.parametrize(
    ("changes", "expected"),
    [
        ({}, 200),
        ({"aud": ["other", "mobile"]}, 200),
        ({"aud": None, "client_id": "mobile"}, 200),
        ({"aud": "other"}, 401),
        ({"aud": None}, 401),
        ({"iss": "someone else"}, 401),
        ({"exp": 1}, 401),
        ({"exp": None}, 401),
        ({"exp": "9999999999"}, 401),
        ({"nbf": 9_999_999_999}, 401),
        ({"sub": ""}, 401),
        ({"sub": "x" * 256}, 401),
        ({"key": EC, "algorithm": "ES256"}, 401),
        ({"key": None, "algorithm": "none"}, 401),
    ],
)
def test_claims_and_algorithms(world, changes, expected):
    assert signed(world, **changes) == expected


def test_another_key_and_the_public_key_as_a_shared_secret_are_refused(world):
    assert signed(world, rsa.generate_private_key(65537, 2048)) == 401

    def encoded(data):
        return base64.urlsafe_b64encode(data).rstrip(b"=")

    public = RSA.public_key().public_bytes(serialization.Encoding.PEM, serialization.PublicFormat.SubjectPublicKeyInfo)
    head = b".".join(encoded(json.dumps(part).encode()) for part in ({"alg": "HS256", "kid": "rsa"}, claims(world)))
    assert status(world, (head + b"." + encoded(hmac.digest(public, head, hashlib.sha256))).decode()) == 401


def test_a_rotation_is_followed_but_unknown_ids_do_not_flood_the_issuer(world, issuer):
    assert signed(world) == 200
    world.clock.now = lambda now=world.clock.now(): now + world.clock.ahead  # noqa: B008
    issuer.keys.append(jwt.algorithms.ECAlgorithm.to_jwk(EC.public_key(), as_dict=True) | {"kid": "ec"})
    assert ({signed(world, kid=f"made up {n}") for n in range(5)}, issuer.fetches) == ({401}, 1)
    world.clock.ahead = 11
    assert signed(world, EC, "ES256", "ec") == 200

    issuer.down, world.clock.ahead = True, 4000
    assert signed(world) == 200


def test_an_issuer_that_cannot_be_reached_is_not_the_clients_fault(world, issuer):
    issuer.down = True
    assert signed(world) == 503
