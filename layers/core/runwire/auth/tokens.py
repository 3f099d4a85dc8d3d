"""Checks a bearer token against an OIDC issuer's keys or a shared secret."""

import json
from typing import Any

import jwt

from runwire.auth.identity import Identity
from runwire.backend import Backend
from runwire.errors import ApiError
from runwire.jsontext import clean
from runwire.telemetry import log_error

_PUBLIC_KEY_ALGORITHMS = ("RS256", "RS384", "RS512", "PS256", "PS384", "PS512", "ES256", "ES384", "ES512", "EdDSA")
# An issuer's clock may run ahead of ours. Expiry gets no such grace.
_CLOCK_SKEW = 60
_KEYS_FRESH = 3600
# An unknown key id may mean a rotation, but anyone can send one: look again no more often than this.
_KEYS_RETRY = 10
_LONGEST_SUBJECT = 255


class Verifier:
    def __init__(self, backend: Backend) -> None:
        self._backend = backend
        self._auth = backend.manifest.stage.auth
        environment = backend.environment
        self._issuer = environment.issuer or self._auth.issuer
        self._audiences = {*self._auth.audiences, environment.audience} - {""}
        self._keys: dict[str | None, jwt.PyJWK] = {}
        self._fetched = float("-inf")

    def verify(self, token: str | None) -> Identity:
        if not token:
            raise _invalid("there is no bearer token")
        try:
            key, algorithm = self._key(jwt.get_unverified_header(token))
            # Times are checked below, by the backend's clock.
            off = dict.fromkeys(("verify_exp", "verify_nbf", "verify_iat", "verify_aud"), False)
            options: Any = {"require": ["sub", "exp"], **off}
            claims = jwt.decode(token, key, [algorithm], issuer=self._issuer, options=options)
        except (jwt.PyJWTError, UnicodeError) as error:
            raise _invalid(clean(str(error))[:200]) from None
        self._check(claims)
        groups = claims.get(self._auth.groups_claim)
        return Identity(claims["sub"], tuple(_strings(groups)), claims, token)

    def _check(self, claims: dict[str, Any]) -> None:
        now, user = self._backend.now(), claims["sub"]
        expires, begins = claims["exp"], claims.get("nbf", 0)
        if not all(type(time) in (int, float) and abs(time) < 1e15 for time in (expires, begins)):
            raise _invalid("exp and nbf must be numbers")
        if expires <= now:
            raise ApiError("token_expired", "The token has expired.")
        if begins > now + _CLOCK_SKEW:
            raise _invalid("it is not valid yet")
        if not 0 < len(user) <= _LONGEST_SUBJECT or clean(user) != user:
            raise _invalid(f"sub must be text of 1 to {_LONGEST_SUBJECT} characters")
        if self._audiences and self._audiences.isdisjoint(
            _strings(claims.get("aud")) + _strings(claims.get("client_id"))
        ):
            raise _invalid("it is meant for another audience")

    def _key(self, header: dict[str, Any]) -> tuple[Any, str]:
        """The algorithm picks the source of the key, so that a public key can never serve as a shared secret."""
        algorithm, key_id = header.get("alg"), header.get("kid")
        if algorithm == "HS256" and self._auth.secret:
            return self._backend.secret(self._auth.secret), algorithm
        if algorithm not in _PUBLIC_KEY_ALGORITHMS or not self._issuer:
            raise _invalid("its algorithm is not accepted")
        age = self._backend.now() - self._fetched
        if age > _KEYS_FRESH or (key_id not in self._keys and age > _KEYS_RETRY):
            self._fetch_keys(self._issuer)
        if not self._keys:
            raise ApiError("unavailable", "The token issuer's keys could not be fetched.", retry_after=_KEYS_RETRY)
        if (key := self._keys.get(key_id)) is None:
            raise _invalid("the issuer has no key with its id")
        if key.key_type != {"RS": "RSA", "PS": "RSA", "ES": "EC", "Ed": "OKP"}[algorithm[:2]]:
            raise _invalid("its algorithm does not fit its key")
        return key.key, algorithm

    def _fetch_keys(self, issuer: str) -> None:
        """On failure the keys we have stay in use."""
        from urllib.request import urlopen

        self._fetched = self._backend.now()
        try:
            with urlopen(f"{issuer.rstrip('/')}/.well-known/openid-configuration", timeout=3) as discovery:
                keys_url = json.load(discovery)["jwks_uri"]
            keys = jwt.PyJWKClient(keys_url, cache_jwk_set=False, timeout=3).get_jwk_set().keys
        except (OSError, ValueError, KeyError, jwt.PyJWTError) as error:
            log_error("Could not fetch the issuer's keys", error)
            return
        self._keys = {key.key_id: key for key in keys if key.public_key_use in ("sig", None)}
        if len(self._keys) == 1:
            self._keys[None] = next(iter(self._keys.values()))


def _strings(claim: Any) -> list[str]:
    return [value for value in (claim if isinstance(claim, list) else [claim]) if isinstance(value, str)]


def _invalid(cause: str) -> ApiError:
    return ApiError("unauthorized", f"The token was refused: {cause}.")
