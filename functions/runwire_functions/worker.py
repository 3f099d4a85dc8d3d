"""Runs agents. Invoked asynchronously by an edge function, or by the state machine."""

from functools import cache

from aws_lambda_powertools.utilities.typing import LambdaContext

from runwire.backend import Backend
from runwire.engine.worker import Worker
from runwire_functions._runtime import Event, lambda_handler

_worker = cache(Worker)


@lambda_handler
def handler(backend: Backend, event: Event, context: LambdaContext) -> Event:
    return _worker(backend).handle(event, context.aws_request_id, lambda: context.get_remaining_time_in_millis() / 1000)
