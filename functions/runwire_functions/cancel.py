"""Cancels a run, or deletes a session."""

from runwire.protocol.resources import RunInfo
from runwire.runs.service import checked_id
from runwire.sessions.erasure import delete_session
from runwire.web.routes import Response, Routes
from runwire_functions._http import Call, RunId, SessionId, native
from runwire_functions._runtime import lambda_handler

routes = Routes()


@routes.post("/v1/runs/{runId}/cancel")
def cancel(call: Call, run_id: RunId) -> RunInfo:
    """Cancel a run. Repeating it is harmless."""
    return call.runs.cancel(run_id)


@routes.delete("/v1/sessions/{sessionId}", responses={204: None})
def delete(call: Call, session_id: SessionId) -> Response:
    """Cancel a session's runs, and erase all it holds."""
    delete_session(call.backend, call.identity.user, checked_id(session_id, "session"))
    return Response(status=204)


handler = lambda_handler(native(routes))
