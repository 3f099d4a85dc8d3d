"""`POST /agents/rag/query`."""

from typing import Annotated, Any

from pydantic import BaseModel, StringConstraints

from runwire import Request, Response, Routes
from runwire_agents.agents_api.exchange import Dialect, Query, Running, ask
from runwire_agents.agents_api.outcome import Outcome
from runwire_agents.librarian.schemas import MAX_QUERY, Share, Source

routes = Routes()


class RagQuery(Query):
    query: Annotated[str, StringConstraints(min_length=5, max_length=MAX_QUERY, pattern=r"\S")]
    include_sources: bool = True

    def run_input(self) -> dict[str, str]:
        return {"query": self.query}

    def run_metadata(self) -> dict[str, Any]:
        return {"include_sources": self.include_sources}


class RagAnswer(BaseModel):
    session_id: str
    answer: str
    confidence: Share
    citations: list[Source]
    insufficient_context: bool
    tokens_used: int
    duration_ms: int


def _answer(outcome: Outcome) -> RagAnswer:
    hidden: dict[str, Any] = {} if outcome.metadata.get("include_sources", True) else {"citations": []}
    return RagAnswer(
        session_id=outcome.session_id,
        tokens_used=outcome.tokens_used,
        duration_ms=outcome.duration_ms,
        **outcome.output | hidden,
    )


DIALECT = Dialect("rag_assistant", RagQuery, _answer)


@routes.post("/agents/rag/query", responses={200: RagAnswer, 202: Running})
def query(request: Request, body: RagQuery) -> Response:
    """Answer a question from the loaded documents."""
    return ask(request, DIALECT, body)
