"""For the functions that check a token. The others are spared the import of its libraries."""

from functools import cache

from runwire.auth.tokens import Verifier
from runwire.backend import Backend


@cache
def verifier(backend: Backend) -> Verifier:
    return Verifier(backend)


def bearer(headers: dict[str, str]) -> str | None:
    scheme, _, token = headers.get("authorization", "").partition(" ")
    return token.strip() if scheme.lower() == "bearer" else None
