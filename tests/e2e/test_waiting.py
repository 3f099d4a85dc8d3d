"""A model call that outlasts the gateway's 29 and 30 s. It began before the first test, so this module comes last."""

from tests.e2e.people import SLOW_CALL_SECONDS, assert_whole, every_provider, text_of
from tests.support import eventually


@every_provider
def test_no_gateway_timeout_reaches_a_socket_or_a_long_poll(slow_calls, provider):
    user, socket, run, polled = slow_calls[provider]

    assert set(polled.result()) == {200}
    events = socket.events(run.run_id)

    assert_whole(events)
    assert text_of(events) == "At last."
    assert {frame["type"] for frame in socket.frames} == {"events"}
    (request,) = user.requests(run)
    assert eventually(lambda: request.finished_at) - request.started_at >= SLOW_CALL_SECONDS
