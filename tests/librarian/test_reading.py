import unicodedata

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from runwire_agents.librarian.loading.chunking import chunks
from runwire_agents.librarian.loading.decoding import Unreadable
from runwire_agents.librarian.loading.readers import Section, read
from tests.librarian.fakes import pdf


def cut(kind, data, encoding=None):
    return list(chunks(read(kind, data if isinstance(data, bytes) else data.encode(), encoding), "file", 1200))


def test_markdown_is_cut_along_its_headings():
    text = (
        "---\ntitle: Guide\n---\nIntro\n\nSetup\n-----\n```sh\n# a comment\n```\n### Deep\nText\n## Empty\n## Use\nGo"
    )
    assert cut("markdown", text) == [
        "Guide\n\nIntro",
        "Guide > Setup\n\n```sh\n# a comment\n```",
        "Guide > Setup > Deep\n\nText",
        "Guide\n\nEmpty",
        "Guide > Use\n\nGo",
    ]


def test_html_gives_what_a_reader_would_see():
    page = """<html><head><title>Shop</title><style>p {}</style></head><body><nav><nav>Home</nav>Menu</nav>
    <h2>Prices <a href="#">¶</a></h2><p>Tea &amp;   <b>cake</b>s<p>Second<div hidden><div>x</div>unseen</div>
    <table>
      <tr> <th>Item</th> <th>Cost</th> </tr>
      <tr><td>Tea<td>2</table><script>alert("<h1>")</script><pre>a\n  b</pre>"""
    assert cut("html", page) == ["Shop > Prices\n\nTea & cakes\n\nSecond\n\nItem | Cost\nTea | 2\n\na\n  b"]


def test_a_pdf_is_cut_by_page_and_bookmark():
    data = pdf("Cover", "End of intro\nReturns\nWithin 30 days", bookmarks=[("Returns", 1)])
    assert cut("pdf", data) == ["page 1\n\nCover", "page 2\n\nEnd of intro", "Returns > page 2\n\nWithin 30 days"]


WESTERN = "# Café\n\nThe naïve “menu” costs 5 €.\nSecond line.\n"


@pytest.mark.parametrize(
    "data",
    [
        *(WESTERN.encode(encoding) for encoding in ("utf-8-sig", "utf-16", "utf-16-be", "utf-32", "cp1252")),
        *(WESTERN.replace("\n", end) for end in ("\r\n", "\r", "  \n")),
        unicodedata.normalize("NFD", WESTERN),
        WESTERN.replace("The", "\x1b[32mThe\x1b[0m\0"),
        WESTERN.replace("5 €", "5\xa0€") + "\x1a",
    ],
)
def test_a_resaved_file_gives_the_same_chunks(data):
    assert cut("markdown", data) == ["Café\n\nThe naïve “menu” costs 5 €.\nSecond line."]


def test_other_encodings_are_recognised_declared_or_asked_for():
    assert cut("text", "发票需要经理的签字。".encode("gb18030")) == ["file\n\n发票需要经理的签字。"]
    assert cut("html", '<meta charset="koi8-r"><p>Привет'.encode("koi8-r")) == ["file\n\nПривет"]
    with pytest.raises(Unreadable, match="--encoding"):
        cut("text", "Добрый день, коллеги".encode("cp1251"))
    assert cut("text", "Добрый день".encode("cp1251"), "cp1251") == ["file\n\nДобрый день"]


@pytest.mark.parametrize(
    ("kind", "data", "reason"),
    [
        ("text", b"", "no text"),
        ("text", b"\x89PNG\0\0\1", "binary"),
        ("text", b"%PDF-1.4", "it is a PDF"),
        ("html", b"<script>x</script>", "no text"),
        ("pdf", b"hello", "not a PDF"),
        ("pdf", pdf("Text")[:200], "damaged"),
        ("pdf", pdf(""), "OCR"),
        ("pdf", pdf("Text", password="pw"), "password"),
    ],
    ids=range(8),
)
def test_an_unreadable_file_says_why(kind, data, reason):
    with pytest.raises(Unreadable, match=reason):
        read(kind, data)


@settings(max_examples=100, derandomize=True, deadline=None)
@given(st.lists(st.sampled_from(["word ", "end. ", "\n", "\n\n", "字" * 30, "。", "😀" * 9, "x" * 150]), max_size=60))
def test_chunks_keep_every_character_and_the_size_limit(parts):
    text = "".join(parts)
    bodies = [chunk.removeprefix("H\n\n") for chunk in chunks([Section(("H",), text)], "", 200)]
    assert all(0 < len(body.encode()) <= 200 for body in bodies)
    assert "".join("".join(bodies).split()) == "".join(text.split())


@pytest.mark.parametrize(
    ("kind", "data", "text"),
    [
        ("html", b"<p><![if !mso]>Net<![ endif ]> <![odd]>thirty", "Net thirty"),
        ("html", '<meta charset="Shift_JIS"><p>会議①です'.encode("cp932"), "会議①です"),
        ("html", '<meta charset="us-ascii"><p>«ÉÈÀÇ»'.encode("cp1252"), "«ÉÈÀÇ»"),
        ("html", '<meta charset="ISO-2022-JP"><p>会議です'.encode("iso2022_jp"), "会議です"),
        ("text", "Café Müller, señor Núñez".encode() + b" \x96 \n", "Café Müller, señor Núñez –"),
        ("text", "„Groß“ ist süß".encode("cp1252"), "„Groß“ ist süß"),
        ("markdown", b"See ![the plan](data:image/png;base64," + b"iVBO" * 9000 + b")", "See ![the plan]()"),
    ],
    ids=[
        "marked sections",
        "wider charset",
        "ascii",
        "escapes",
        "stray byte",
        "looks like UTF-8 in part",
        "embedded image",
    ],
)
def test_untidy_files_give_their_text(kind, data, text):
    assert cut(kind, data) == [f"file\n\n{text}"]
