"""The Python client of the `/v1` protocol."""

from runwire.client.api import Client
from runwire.client.transcript import Transcript

__all__ = ["Client", "Transcript"]
