"""The sockets as AsyncAPI 3."""

import inspect
import re
from typing import Any

from runwire.config.manifest import Manifest
from runwire.protocol import frames
from runwire.web.routes import socket_class
from runwire_cli.descriptions.schemas import Json, Schemas, Stamp


def asyncapi(manifest: Manifest, version: str) -> Json:
    schemas = Schemas()
    answers = frames.Events | frames.Ack | frames.Pong | frames.Error
    sockets: list[tuple[str, str, Any, Any]] = [(frames.NATIVE_SOCKET, "The native socket.", frames.Command, answers)]
    for route in manifest.routes:
        if route.method == "SOCKET":
            dialect = socket_class(manifest, route.path)
            sockets.append((route.path, inspect.getdoc(dialect) or "", dialect.receives, dialect.sends))

    channels: Json = {}
    operations: Json = {}
    for path, description, receives, sends in sockets:
        name = re.sub(r"\W+", "_", path).strip("_")
        messages: Json = {}
        for action, kind in {"receive": receives, "send": sends}.items():
            if kind is not None:
                messages[action] = {
                    "payload": schemas.of(kind, "validation" if action == "receive" else "serialization")
                }
                channel = {"$ref": f"#/channels/{name}"}
                used = [{"$ref": f"#/channels/{name}/messages/{action}"}]
                operations[f"{name}_{action}"] = {"action": action, "channel": channel, "messages": used}
        channels[name] = {
            "address": path,
            "description": description,
            "parameters": {parameter: {} for parameter in re.findall(r"\{(\w+)\}", path)},
            "bindings": {"ws": {"query": {"type": "object", "properties": {"token": {"type": "string"}}}}},
            "messages": messages,
        }

    truncated = {
        "allOf": [schemas.of(Stamp), {"properties": {"truncated": {"const": True}}, "required": ["truncated"]}]
    }
    event = {"anyOf": [schemas.event(), schemas.named("TruncatedEvent", truncated)]}
    components = schemas.components()
    components["Events"]["properties"]["events"]["items"] = event
    return {
        "asyncapi": "3.0.0",
        "info": {"title": "Runwire sockets", "version": version, "description": "Operations are the server's."},
        "defaultContentType": "application/json",
        "channels": channels,
        "operations": operations,
        "components": {"schemas": components},
    }
