"""Tokens for the local stack."""

import time
import warnings
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Self

import jwt

from runwire.config.schema import DAY, Auth

DEFAULT_LIFETIME = 7 * DAY


@dataclass(frozen=True)
class Signer:
    secret: str
    groups_claim: str
    claims: dict[str, str]
    """The issuer and audience, if the local stage checks them."""

    @classmethod
    def of(cls, secret: str, auth: Auth) -> Self:
        claims = {"iss": auth.issuer, "aud": next(iter(auth.audiences), None)}
        return cls(secret, auth.groups_claim, {name: value for name, value in claims.items() if value})

    def sign(self, user: str, groups: Sequence[str] = (), expires_in: float = DEFAULT_LIFETIME) -> str:
        claims = {**self.claims, "sub": user, "exp": int(time.time() + expires_in), self.groups_claim: list(groups)}
        # A short secret that the developer chose guards nothing but their own machine.
        with warnings.catch_warnings(action="ignore", category=jwt.InsecureKeyLengthWarning):
            return jwt.encode(claims, self.secret, "HS256")
