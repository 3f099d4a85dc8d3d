"""BM25 over numbered texts, by tantivy, in memory."""

import math
from collections.abc import Iterable

import tantivy
from tantivy import Occur, Query

from runwire_agents.librarian.index.terms import ANALYZER, spaced, terms

WRITER_BYTES = 50_000_000
# A long query is searched by its rarest terms, which bounds its cost.
MAX_TERMS = 48
# No passage holds every term of a long query. This many of the rarest count as a full match.
FULL_MATCH_TERMS = 8


class Keywords:
    def __init__(self, texts: Iterable[tuple[str, str]]) -> None:
        """`texts` are pairs of a collection's name and a text. A text's number is its position."""
        builder = tantivy.SchemaBuilder()
        builder.add_text_field("text", tokenizer_name="terms", index_option="freq")
        builder.add_text_field("collection", tokenizer_name="raw", index_option="basic")
        builder.add_unsigned_field("number", fast=True)
        self._schema = builder.build()
        index = tantivy.Index(self._schema)
        index.register_tokenizer("terms", ANALYZER)
        index.config_reader(reload_policy="manual")
        writer = index.writer(WRITER_BYTES, num_threads=1)
        for number, (collection, text) in enumerate(texts):
            document = tantivy.Document()
            document.add_text("text", spaced(text))
            document.add_text("collection", collection)
            document.add_unsigned("number", number)
            writer.add_document(document)
        writer.commit()
        writer.wait_merging_threads()
        index.reload()
        self._searcher = index.searcher()

    def search(self, query: str, collections: Iterable[str], limit: int) -> dict[int, float]:
        """The best texts' numbers, each with its score as a share of a full match.

        The query is built from terms and never parsed, so no text has a special meaning.
        """
        counts = {term: self._searcher.doc_freq("text", term) for term in sorted(terms(query))}
        present = sorted((term for term in counts if counts[term]), key=counts.__getitem__)[:MAX_TERMS]
        if not present:
            return {}
        matching = Query.boolean_query(
            [(Occur.Should, Query.term_query(self._schema, "text", term, "freq")) for term in present]
        )
        allowed = Query.const_score_query(Query.term_set_query(self._schema, "collection", list(collections)), 0)
        both = Query.boolean_query([(Occur.Must, matching), (Occur.Must, allowed)])
        if not (hits := self._searcher.search(both, limit, count=False).hits):
            return {}
        # A text of average length that holds each term once scores the sum of their weights.
        full = max(hits[0][0], sum(self._weight(count) for count in sorted(counts.values())[:FULL_MATCH_TERMS]))
        numbers = self._searcher.fast_field_values("number", [address for _, address in hits])
        return {int(number or 0): score / full for number, (score, _) in zip(numbers, hits, strict=True)}

    def _weight(self, count: int) -> float:
        """BM25's inverse document frequency. An absent term weighs as much as the rarest present one could."""
        count = max(count, 1)
        return math.log(1 + (self._searcher.num_docs - count + 0.5) / (count + 0.5))
