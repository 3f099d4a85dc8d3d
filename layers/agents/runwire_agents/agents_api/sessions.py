"""Idle expiry and the limit on live sessions, laid over Runwire's sessions, which last until they are deleted.

A session's state is read from its runs. Only two things are stored: each agent's list of the user's live sessions, and
a mark on a session that the limit pushed out.
"""

from dataclasses import dataclass
from datetime import UTC, datetime, timedelta
from typing import Any

from runwire import ApiError, Request, RunInfo

IDLE_LIMIT = timedelta(minutes=120)
LIVE_LIMIT = 5

_LIVE = "agents_api/live"
_PUSHED_OUT = "agents_api/expired"
_VERSION = 1


@dataclass(frozen=True)
class Session:
    latest: RunInfo
    expired: bool

    @property
    def id(self) -> str:
        return self.latest.session_id

    @property
    def last_activity(self) -> datetime:
        run = self.latest
        return run.ended_at or max([run.created_at, *(pause.created_at for pause in run.pauses)])


class Sessions:
    """One user's sessions, across the agents that share the `/agents` routes."""

    def __init__(self, request: Request, now: datetime | None = None) -> None:
        self._request = request
        self._now = now or datetime.now(UTC)

    def find(self, session_id: str) -> Session | None:
        latest = next(iter(self._request.runs.of_session(session_id)), None)
        if latest is None or latest.agent not in self._request.agents:
            return None
        # A run that is moving or waiting is not idle: an approval has an expiry of its own.
        idle = latest.ended_at is not None and self._now - latest.ended_at >= IDLE_LIMIT
        pushed_out = self._request.of(latest.agent).session_store(session_id).get(_PUSHED_OUT) is not None
        return Session(latest, idle or pushed_out)

    def get(self, session_id: str) -> Session:
        if session := self.find(session_id):
            return session
        raise ApiError("not_found", f"There is no session {session_id!r}.")

    def get_live(self, session_id: str, agent: str) -> Session:
        session = self.get(session_id)
        if session.expired:
            raise ApiError("expired", "The session has expired. Leave session_id out to start a new one.")
        if session.latest.agent != agent:
            raise ApiError("conflict", f"The session belongs to the {session.latest.agent}, not the {agent}.")
        return session

    def live(self) -> list[Session]:
        """Least recently active first."""
        sessions = []
        for agent in self._request.agents:
            for session_id in _ids(self._request.of(agent).store.get(_LIVE)):
                if (session := self.find(session_id)) and not session.expired:
                    sessions.append(session)
                else:
                    self._list(agent, session_id, live=False)
        return sorted(sessions, key=lambda session: (session.last_activity, session.id))

    def admit(self, run: RunInfo) -> None:
        """Count the run's session as live."""
        if run.session_id not in _ids(self._request.of(run.agent).store.get(_LIVE)):
            self._list(run.agent, run.session_id, live=True)

    def withdraw(self, run: RunInfo) -> None:
        self._list(run.agent, run.session_id, live=False)

    def make_room(self, run: RunInfo) -> None:
        """Expire the oldest idle sessions beyond the limit, other than the run's.

        Each caller admits its own session before it counts, so of two that race, at least one sees both.
        """
        if sum(len(_ids(self._request.of(agent).store.get(_LIVE))) for agent in self._request.agents) <= LIVE_LIMIT:
            return
        live = self.live()
        others = [session for session in live if session.id != run.session_id]
        ended = [session for session in others if session.latest.ended]
        waiting = [session for session in others if session.latest.status == "paused"]
        for session in [*ended, *waiting][: max(0, len(live) - LIVE_LIMIT)]:
            self._push_out(session)

    def _push_out(self, session: Session) -> None:
        request = self._request.of(session.latest.agent)
        if not session.latest.ended:
            request.runs.cancel(session.latest.run_id)
        request.session_store(session.id).put(_PUSHED_OUT, {"version": _VERSION})
        self._list(session.latest.agent, session.id, live=False)

    def _list(self, agent: str, session_id: str, *, live: bool) -> None:
        def change(old: Any) -> dict[str, Any]:
            rest = [other for other in _ids(old) if other != session_id]
            return {"version": _VERSION, "sessions": [*rest, session_id] if live else rest}

        self._request.of(agent).store.update(_LIVE, change)


def _ids(stored: Any) -> list[str]:
    return list(stored["sessions"]) if stored else []
