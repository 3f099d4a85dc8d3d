"""The frames of `/ws/{userId}`."""

from typing import Literal

from runwire_agents.writer.schemas import CamelCase


class StartFrame(CamelCase):
    type: Literal["start"] = "start"
    request_id: str


class ChunkFrame(CamelCase):
    type: Literal["chunk"] = "chunk"
    request_id: str
    seq: int
    content: str


class DoneFrame(CamelCase):
    type: Literal["done"] = "done"
    request_id: str


class ErrorFrame(CamelCase):
    type: Literal["error"] = "error"
    request_id: str | None
    """Null if the error is about the socket or a frame, and not about a request."""
    code: Literal["PROCESSING_ERROR"] = "PROCESSING_ERROR"
    message: str


class CancelFrame(CamelCase):
    type: Literal["cancel"]
    request_id: str
