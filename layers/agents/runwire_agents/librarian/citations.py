"""Checks a model's answer against the passages that it was given, while the answer streams.

The model only writes passage numbers. Paths, ids, snippets and scores come from the passages themselves.
"""

import re
from collections.abc import Iterator
from dataclasses import dataclass, field

from runwire_agents.librarian.index.terms import terms
from runwire_agents.librarian.schemas import Answer, Citation, Passage

ABSTAIN = "NO_ANSWER"
SNIPPET_CHARACTERS = 300

_CODE = r"```.*?```|`[^`\n]+`"
_LABEL = r"(?:sources?|passages?|doc(?:ument)?s?|chunks?(?:_id)?|ref(?:erence)?s?|cit(?:e|ation)s?|来源|文档)"
# [2], [1, 3], [1-3], [^2], 【2】, [Passage 2], and inventions like [source: notes.md], [2](url) or [guide.pdf, p. 3].
_NUMBERS = rf"[ ^#]*(?:{_LABEL}[ :：#_-]*)?\d+(?: *(?:[-–,;，、]|and) *(?:{_LABEL} *)?\d+)* *"
_INSIDE = r"[^\[\]【】`\n]*"
_NAMED = rf"(?: *{_LABEL} *[:：#_=-]|{_INSIDE}\.(?:md|txt|html?|pdf)\b|[0-9a-f]{{12}}|\d+†){_INSIDE}"
_LINK = r"\([^()\[\]【】`\s]*"
_MARKER = rf"[\[【](?:(?P<numbers>{_NUMBERS})|{_NAMED})[\]】](?:{_LINK}\))?"
_PIECE = re.compile(rf"(?P<code>{_CODE})|(?P<space>[ \t]?){_MARKER}", re.DOTALL | re.IGNORECASE)
# Closed code, or the start of an ending that more text could still turn into code or a marker.
_UNSETTLED = re.compile(
    rf"(?s:```.*?```)|(?P<fence>```)|`[^`\n]+`|(?P<tail>(?:`+[^`\n]*|[\[【]{_INSIDE}(?:[\]】](?:{_LINK})?)?)\Z)"
)
_ABSTAINING = re.compile(rf"[{ABSTAIN}]+\Z")
_STOPS = (".", "!", "?")
_SENTENCE_END = re.compile(r"(?<=[.!?])\s+|(?<=[。！？])|\n+")
# In a document, a single line break is mostly a wrapped line, unless an item or a table's row follows.
_EXCERPT_END = re.compile(r"(?<=[.!?])\s+|(?<=[。！？])|\n(?= *(?:[-*|\n]|\d+\.))")
_STRETCH = re.compile(rf"\S.{{0,{SNIPPET_CHARACTERS - 1}}}(?!\S)|\S{{1,{SNIPPET_CHARACTERS}}}", re.DOTALL)


@dataclass
class _Reading:
    text: str = ""
    claims: dict[int, str] = field(default_factory=dict)
    """For each cited passage's position, in order of first use, the sentence that first cites it."""


class Checker:
    def __init__(self, query: str, passages: list[Passage], min_support: float, no_evidence: str) -> None:
        self._asked = terms(query)
        self._passages = passages
        self._terms = [terms(passage.content) for passage in passages]
        self._min_support = min_support
        self._no_evidence = no_evidence

    def shown(self, text: str, ended: bool) -> str:
        """All that a client may see of the model's text so far. Each result extends the one before.

        Nothing is shown until some of it has evidence, so an answer that has none can still be withheld.
        """
        if ended:
            return self.answer(text).answer
        reading = self._read(_settled(text))
        whole_sentences = _SENTENCE_END.split(reading.text)[:-1]
        return reading.text.strip() if reading.claims or any(self._supported(whole_sentences)) else ""

    def answer(self, text: str) -> Answer:
        reading = self._read(text.partition(ABSTAIN)[0])
        shown = reading.text.strip()
        if not reading.claims:  # small models forget to cite, and then their own words show what they drew on
            for sentence, position in self._supported(_sentences(shown)):
                reading.claims.setdefault(position, sentence)
            shown += " " + "".join(f"[{number + 1}]" for number in range(len(reading.claims)))
        if not reading.claims:
            return Answer(answer=self._no_evidence, confidence=0, citations=[], insufficient_context=True)
        citations = [self._citation(n, *claim) for n, claim in enumerate(reading.claims.items(), start=1)]
        confidence = self._confidence(shown, list(reading.claims))
        return Answer(answer=shown, confidence=confidence, citations=citations, insufficient_context=False)

    def _confidence(self, answer: str, cited: list[int]) -> float:
        """The best source's relevance, times how much of what the answer adds to the question the sources hold."""
        said = _said(answer)
        added = said - self._asked or said
        backed = added & set().union(*(self._terms[position] for position in cited))
        relevance = max(self._passages[position].relevance_score for position in cited)
        return round(relevance * len(backed) / max(len(added), 1), 2)

    def _read(self, text: str) -> _Reading:
        """Drop every marker that names no passage, and number the rest from 1. Code stays as it is."""
        reading, end = _Reading(), 0
        for piece in _PIECE.finditer(text):
            reading.text = _joined(reading.text, text[end : piece.start()])
            end = piece.end()
            if piece["code"]:
                reading.text += piece["code"]
            elif positions := self._positions(piece["numbers"] or ""):
                claim = "".join(_sentences(reading.text[-1000:])[-1:])
                for position in positions:
                    reading.claims.setdefault(position, claim)
                order = list(reading.claims)
                reading.text += piece["space"] + "".join(f"[{order.index(position) + 1}]" for position in positions)
            elif (after := text[end : end + 1]).isalnum() or (reading.text.endswith(_STOPS) and not after.isspace()):
                reading.text += piece["space"]  # it still parts two words or sentences
        reading.text = _joined(reading.text, text[end:])
        return reading

    def _positions(self, numbers: str) -> list[int]:
        spans = [(float(a), float(b or a)) for a, b in re.findall(r"(\d+)(?:\s*[-–]\s*(\d+))?", numbers)]
        return [i for i in range(len(self._passages)) if any(first <= i + 1 <= last for first, last in spans)]

    def _supported(self, sentences: list[str]) -> Iterator[tuple[str, int]]:
        """Each sentence that one passage bears out, with that passage's position."""
        for sentence in sentences:
            said = _said(sentence)
            shares = [self._support(said, held) for held in self._terms]
            if shares and max(shares) >= max(self._min_support, 1e-9):
                yield sentence, shares.index(max(shares))

    def _support(self, said: set[str], held: set[str]) -> float:
        """Repeating the question proves nothing, so what a sentence adds to it must be there too, and every figure."""
        added = said - self._asked
        if not added or any(term.isdigit() for term in added - held):
            return 0
        if len(said) == 1 and not self._asked & held:
            return 0
        return min(len(said & held) / len(said), len(added & held) / len(added))

    def _citation(self, number: int, position: int, claim: str) -> Citation:
        passage = self._passages[position]
        said = terms(claim)
        # A chunk's first paragraph is its heading, which would often match best and show nothing.
        body = passage.content.partition("\n\n")[2] or passage.content
        snippet = max(_excerpts(body), key=lambda text: (len((held := terms(text)) & said), len(held & self._asked)))
        return Citation(number=number, snippet=snippet, **passage.model_dump(exclude={"content"}))


def _said(text: str) -> set[str]:
    return terms(_PIECE.sub(lambda piece: piece["code"] or "", text))


def _joined(shown: str, plain: str) -> str:
    """Append plain text. Dropping the inner marker of `[9[8]]` must not leave a new one, so that bracket stays open."""
    opened = re.search(r"[\[【][^\]】\n]*\Z", shown[-200:])
    return shown + (re.sub(r"^([^\[【\n]*?)[\]】]", r"\1", plain) if opened else plain)


def _settled(text: str) -> str:
    """As much of an unfinished text as will read the same whatever follows."""
    text = _ABSTAINING.sub("", text.partition(ABSTAIN)[0])
    for match in _UNSETTLED.finditer(text):
        if match.lastgroup:
            return text[: match.start()]
    return text


def _sentences(text: str) -> list[str]:
    return [sentence.strip() for sentence in _SENTENCE_END.split(text) if sentence.strip()]


def _excerpts(text: str) -> Iterator[str]:
    """The text's sentences, a long one as several stretches that end between words where there are any."""
    for sentence in _EXCERPT_END.split(text):
        for stretch in _STRETCH.finditer(sentence):
            yield stretch[0].rstrip()
