"""The AWS APIs through which functions reach the rest of the stack: Lambda, Step Functions and socket management."""

import asyncio
import json
import time
import uuid
from collections import Counter

from aiohttp import web

from runwire_cli.local import names
from runwire_cli.local.aws import aws_error, require_key
from runwire_cli.local.compute.host import LambdaHost
from runwire_cli.local.gateway.connections import Connection
from runwire_cli.local.machine.service import StateMachine
from runwire_cli.local.options import KB, Limits

_BILLED_POST_BYTES = 32 * KB
_STATE_BYTES = 256 * KB


class Control:
    def __init__(
        self,
        lambdas: LambdaHost,
        machine: StateMachine,
        connections: dict[str, Connection],
        limits: Limits,
        post_latency: float = 0,
    ) -> None:
        self.calls = Counter[str]()
        self.post_units = 0
        self._lambdas, self._machine, self._connections = lambdas, machine, connections
        self._limits, self._post_latency = limits, post_latency

    def app(self, access_key: str) -> web.Application:
        app = web.Application(middlewares=[require_key(access_key)], client_max_size=2 * self._limits.payload_bytes)
        app.router.add_post("/2015-03-31/functions/{name}/invocations", self._invoke)
        app.router.add_post("/@connections/{id}", self._post)
        app.router.add_delete("/@connections/{id}", self._disconnect)
        app.router.add_post("/", self._step_functions)
        return app

    async def _invoke(self, request: web.Request) -> web.Response:
        self.calls["lambda.Invoke"] += 1
        name, body = names.catalog_name(request.match_info["name"]), await request.read()
        later = request.headers.get("X-Amz-Invocation-Type") == "Event"
        if name not in self._lambdas.functions:
            return aws_error(404, "ResourceNotFoundException", f"Function not found: {request.match_info['name']}")
        if len(body) > (limit := self._limits.async_payload_bytes if later else self._limits.payload_bytes):
            return aws_error(413, "RequestTooLargeException", f"The payload must be at most {limit} bytes")
        try:
            event = json.loads(body or "{}")
        except ValueError:
            return aws_error(400, "InvalidRequestContentException", "The payload is not JSON")
        if later:
            return web.Response(status=202, headers={"x-amzn-RequestId": self._lambdas.invoke_later(name, event)})
        request_id = str(uuid.uuid4())
        outcome = await self._lambdas.invoke(name, event, request_id)
        failed = {"X-Amz-Function-Error": "Unhandled"} if outcome.error_type else {}
        return web.json_response(text=outcome.payload, headers={"x-amzn-RequestId": request_id, **failed})

    async def _post(self, request: web.Request) -> web.Response:
        self.calls["execute-api.PostToConnection"] += 1
        data = await request.read()
        if self._post_latency:
            await asyncio.sleep(self._post_latency)
        if len(data) > self._limits.post_bytes:
            return aws_error(413, "PayloadTooLargeException", f"A post must be at most {self._limits.post_bytes} bytes")
        connection = self._connections.get(request.match_info["id"])
        if connection and connection.unsent_bytes > self._limits.socket_buffer_bytes:
            return aws_error(429, "LimitExceededException", "The client is not reading what it is sent")
        if not connection or not await connection.send(data):
            return aws_error(410, "GoneException", "The connection is gone")
        self.post_units += max(1, -(-len(data) // _BILLED_POST_BYTES))
        return web.Response()

    async def _disconnect(self, request: web.Request) -> web.Response:
        self.calls["execute-api.DeleteConnection"] += 1
        if not (connection := self._connections.pop(request.match_info["id"], None)):
            return aws_error(410, "GoneException", "The connection is gone")
        connection.close(1000, "Connection Closed Normally")
        return web.Response(status=204)

    async def _step_functions(self, request: web.Request) -> web.Response:
        operation = request.headers.get("X-Amz-Target", "").rpartition(".")[2]
        self.calls[f"states.{operation}"] += 1
        if operation not in ("StartExecution", "SendTaskSuccess"):
            return aws_error(400, "UnknownOperationException", f"The local stack has no {operation}.")
        body = await request.json()
        state = body.get("input", body.get("output", "{}"))
        if not _is_state(state):
            return aws_error(
                400, "InvalidExecutionInput" if "input" in body else "InvalidOutput", "Not JSON of 256 KiB"
            )
        reply: dict[str, object] = {}
        if operation == "SendTaskSuccess":
            error = await self._machine.wake(body["taskToken"], state)
        elif body["stateMachineArn"] != names.STATE_MACHINE:
            error = "StateMachineDoesNotExist"
        else:
            name = body.get("name") or str(uuid.uuid4())
            error = await self._machine.start(name, state)
            reply = {"executionArn": names.execution_arn(name), "startDate": time.time()}
        return aws_error(400, error, f"{operation} was refused") if error else web.json_response(reply)


def _is_state(text: str) -> bool:
    try:
        json.loads(text)
        return len(text.encode()) <= _STATE_BYTES
    except ValueError:
        return False
