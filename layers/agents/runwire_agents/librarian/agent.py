"""Retrieve, answer, check. The answering model has no tools, so nothing in a document can make it act."""

import re

from pydantic_ai import Agent

from runwire import Run
from runwire_agents.librarian.citations import Checker
from runwire_agents.librarian.index import catalog
from runwire_agents.librarian.retrieval import OWNER, retrieve_context
from runwire_agents.librarian.schemas import Answer, Passage, Question, Settings

# How many passages the previous question may add, for a follow-up such as "and how long does it take?".
FOLLOW_UP_PASSAGES = 2
_CHINESE = re.compile("[\u4e00-\u9fff]")

answerer = Agent[None, str]()


async def answer(run: Run, question: Question) -> Answer:
    """Answers from the loaded documents, and cites them."""
    settings: Settings = run.caller.settings
    query = question.query
    no_evidence = settings.no_evidence_chinese if _CHINESE.search(query) else settings.no_evidence

    def has_documents() -> bool:
        return bool(catalog.read(run.caller.workspace.of(OWNER)))

    passages = await _gather(run, query, settings)
    if not passages:
        text = no_evidence if await run.step("catalog", has_documents, repeatable=True) else settings.no_documents
        await run.say(text)
        return Answer(answer=text, confidence=0, citations=[], insufficient_context=True)

    checker = Checker(query, passages, settings.min_support, no_evidence)
    text = await run.agent(
        "answer",
        answerer,
        prompt(settings, query, passages),
        history=True,
        stream=checker.shown,
        instructions=settings.instructions,
        model_settings={"max_tokens": settings.answer_tokens},
    )
    result = checker.answer(text)
    for citation in result.citations:
        run.emit("citation", citation)
    return result


async def _gather(run: Run, query: str, settings: Settings) -> list[Passage]:
    async def relevant(words: str) -> list[Passage]:
        found = await run.tool("retrieve_context", retrieve_context, query=words, top_k=settings.top_k)
        return [passage for passage in found if passage.relevance_score >= settings.min_relevance]

    def recall(asked: str) -> str | None:
        """The session's previous question. Both are stored with this run's id, so that doing it again is harmless."""
        run_id = run.caller.run_id

        def note(last: dict[str, str | None] | None) -> dict[str, str | None]:
            if last and last["run"] == run_id:
                return last
            return {"run": run_id, "query": asked, "previous": last["query"] if last else None}

        previous: str | None = run.caller.session_store.update("question", note)["previous"]
        return previous

    passages = await relevant(query)
    if (previous := await run.step("recall", recall, query, repeatable=True)) and previous != query:
        seen = {passage.chunk_id for passage in passages}
        more = [passage for passage in await relevant(f"{query}\n{previous}") if passage.chunk_id not in seen]
        passages += more[: max(FOLLOW_UP_PASSAGES, settings.top_k - len(passages))]
    return passages


def prompt(settings: Settings, query: str, passages: list[Passage]) -> str:
    """Fill the template in one pass, so that braces in a question or a document stay as they are."""
    quoted = "\n\n".join(
        f'<passage number="{number}">\n{_quoted(passage.content)}\n</passage>'
        for number, passage in enumerate(passages, start=1)
    )
    values = {"{passages}": quoted, "{query}": query}
    return re.sub(r"\{passages\}|\{query\}", lambda name: values[name[0]], settings.prompt)


def _quoted(content: str) -> str:
    """A document can neither close its own quotation nor, on a local model, start a turn of the chat."""
    return re.sub(r"<(?=\s*/?\s*passage|\|)", "&lt;", content, flags=re.IGNORECASE)
