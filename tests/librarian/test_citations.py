import re
from itertools import pairwise

import pytest
from hypothesis import example, given, settings
from hypothesis import strategies as st

from runwire_agents.librarian.citations import Checker
from runwire_agents.librarian.schemas import Passage

CONTENTS = [
    "Holiday\n\nAsk your manager first. Staff get 28 days of holiday a year.",
    "Laptops\n\nA laptop is replaced\nevery three years. " + "Very long sentence " * 40,
    "报销\n\n发票需要经理签字。差旅费用必须在三十天内提交报销申请。",
]
PASSAGES = [
    Passage(chunk_id=f"id{n}", source_path=f"{n}.md", source_type="markdown", content=content, relevance_score=0.8)
    for n, content in enumerate(CONTENTS, start=1)
]
checker = Checker("How many days of holiday do staff get?", PASSAGES, 0.7, "No evidence.")


def test_citations_are_numbered_by_first_use_and_quote_the_sentence_that_fits():
    answer = checker.answer("Laptops last three years [2]. You get 28 days [1][2]. 三十天内提交报销【3】。")
    assert answer.answer == "Laptops last three years [1]. You get 28 days [2][1]. 三十天内提交报销[3]。"
    assert [(c.number, c.chunk_id, c.snippet) for c in answer.citations] == [
        (1, "id2", "A laptop is replaced\nevery three years."),
        (2, "id1", "Staff get 28 days of holiday a year."),
        (3, "id3", "差旅费用必须在三十天内提交报销申请。"),
    ]


@pytest.mark.parametrize(
    "invention",
    [
        *("[7]", "[0]", "[^9]", "【12】", "[7, 8]", "[6-9]", "[Passage 7]", "[source: secret.md]", "[guide.pdf, p. 3]"),
        *("[chunk_id: abc]", "[0123456789abcdef]", "[9](https://example.com/x)", "【4†source】", "[doc-99]"),
    ],
)
def test_an_invented_citation_is_dropped(invention):
    assert checker.answer(f"It is 28 days [1], or so {invention}.").answer == "It is 28 days [1], or so."


def test_a_list_keeps_its_real_members():
    assert checker.answer("It is 28 days [1, 9] or more [2-7].").answer == "It is 28 days [1] or more [2][3]."


def test_code_and_ordinary_brackets_stay():
    text = "Use `days[7]` [sic] or\n```\nx = [8, 9]\n```\nas [the guide](guide) says [1]."
    assert checker.answer(text).answer == text


@pytest.mark.parametrize(
    "text",
    [
        *("NO_ANSWER", "NO_ANSWER [1]", "", "  ", "The moon is made of cheese [9].", "I do not know."),
        *("Staff get 30 days of holiday a year.", "How many days of holiday do staff get?"),
    ],
)
def test_an_answer_without_evidence_is_withheld(text):
    assert {checker.shown(text[:end], False) for end in range(len(text) + 1)} == {""}
    answer = checker.answer(text)
    assert (answer.answer, answer.insufficient_context, answer.citations) == ("No evidence.", True, [])
    assert answer.confidence == 0


def test_an_uncited_answer_that_a_passage_bears_out_is_cited_by_code():
    answer = checker.answer("Staff get 28 days a year.")
    assert (answer.answer, answer.citations[0].chunk_id) == ("Staff get 28 days a year. [1]", "id1")


def test_confidence_falls_when_the_source_does_not_hold_the_answer():
    assert checker.answer("Staff get 28 days [1].").confidence == 0.8
    assert checker.answer("Penguins juggle swords [1].").confidence == 0


def test_text_flows_once_it_has_evidence():
    assert checker.shown("It is 28 days [1]. Ask your [", False) == "It is 28 days [1]. Ask your"


FRAGMENTS = [
    *"[]【】()`\n .,-1297x",
    *("[1]", "[2]", "[9]", "```", "NO_", "ANSWER", "NO_ANSWER", "source: ", "a.md", "。", "no"),
    *("Staff get 28 days a year", "A laptop is replaced. "),
]


@settings(max_examples=400, derandomize=True, deadline=None)
@given(st.lists(st.sampled_from(FRAGMENTS), max_size=16).map("".join))
@example("[1]NO_ANSWER,")
@example("a [1] NO_NO_ANSWER.")
@example("a [1] [9[8]] [2]([)")
@example("[2]7[a.md```9[2]")
@example("Staff get 28 days a year. [9]no")
def test_however_the_text_is_cut_the_stream_only_grows_into_the_checked_answer(text):
    answer = checker.answer(text)
    views = [checker.shown(text[:end], False) for end in range(len(text) + 1)] + [answer.answer]
    assert all(later.startswith(earlier) for earlier, later in pairwise(views))
    if "`" not in text:
        assert {int(n) for n in re.findall(r"\[(\d+)\]", answer.answer)} == {c.number for c in answer.citations}
    for citation in answer.citations:
        assert citation.snippet
        assert citation.snippet in CONTENTS[int(citation.chunk_id[2:]) - 1]
