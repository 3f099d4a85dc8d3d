"""Who a verified token says is calling."""

from dataclasses import dataclass, field
from typing import Any


@dataclass(frozen=True)
class Identity:
    user: str
    groups: tuple[str, ...] = ()
    claims: dict[str, Any] = field(default_factory=dict, repr=False)
    token: str | None = field(default=None, repr=False)

    @property
    def expires(self) -> float:
        return float(self.claims["exp"])
