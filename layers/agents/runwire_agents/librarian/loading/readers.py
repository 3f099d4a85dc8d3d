"""Each kind of file as sections: stretches of text, each with the headings above it."""

import io
import logging
import re
from collections.abc import Callable, Iterator
from dataclasses import dataclass, field
from html.parser import HTMLParser
from typing import Any

from markdown_it import MarkdownIt

from runwire_agents.librarian.loading.decoding import Empty, Unreadable, decode, tidy
from runwire_agents.librarian.schemas import SourceType

TYPES: dict[str, SourceType] = {
    **dict.fromkeys((".md", ".markdown", ".mdx"), "markdown"),
    **dict.fromkeys((".txt", ".text", ".rst"), "text"),
    **dict.fromkeys((".html", ".htm", ".xhtml"), "html"),
    ".pdf": "pdf",
}


@dataclass(frozen=True)
class Section:
    headings: tuple[str, ...]
    text: str


@dataclass
class _Outline:
    """Gathers sections in reading order."""

    title: str = ""
    """Stands above text that has no top-level heading."""
    sections: list[Section] = field(default_factory=list)
    _open: dict[int, str] = field(default_factory=dict)
    _bare: bool = False

    def heading(self, level: int, text: str) -> None:
        if self._bare and level <= max(self._open):
            self.end()
        self._open = {above: name for above, name in self._open.items() if above < level}
        self._open[level] = " ".join(text.split())
        self._bare = True

    def text(self, text: str, *below: str) -> None:
        if text.strip():
            headings = ("" if 1 in self._open else self.title, *self._open.values(), *below)
            self.sections.append(Section(tuple(filter(None, headings)), text.strip("\n")))
            self._bare = False

    def end(self) -> list[Section]:
        """A heading with nothing under it is kept as text: it may be all that there is to find."""
        if self._bare:
            self.text(self._open.pop(max(self._open)))
        self._bare = False
        return self.sections


def read(kind: SourceType, data: bytes, encoding: str | None = None) -> list[Section]:
    if kind != "pdf" and data.startswith(b"%PDF-"):
        raise Unreadable("it is a PDF; give it the ending .pdf")
    if not (sections := _READERS[kind](data, encoding)):
        if kind == "pdf":
            raise Unreadable("it holds no text; a scanned PDF needs OCR first")
        raise Empty("it holds no text")
    return sections


def _text(data: bytes, encoding: str | None) -> list[Section]:
    outline = _Outline()
    outline.text(decode(data, encoding))
    return outline.end()


_BLOCKS = MarkdownIt().disable("inline")
_FRONT_MATTER = re.compile(r"\A\n*---\n(?=[\w-]+:)(.*?)\n(?:---|\.\.\.)(?:\n|\Z)", re.DOTALL)
_EMBEDDED = re.compile(r"data:[\w/+.-]+;base64,[A-Za-z0-9+/=]{100,}")


def _markdown(data: bytes, encoding: str | None) -> list[Section]:
    # An exported document may carry its images in the text, and each would fill hundreds of chunks.
    text, outline = _EMBEDDED.sub("", decode(data, encoding)), _Outline()
    if front := _FRONT_MATTER.match(text):
        text = text[front.end() :]
        if title := re.search(r"^title: *(.+)", front[1], re.MULTILINE):
            outline.title = title[1].strip("\"'")
    lines, tokens, start = text.split("\n"), _BLOCKS.parse(text), 0
    for position, token in enumerate(tokens):
        if token.type == "heading_open" and token.level == 0 and token.map:
            outline.text("\n".join(lines[start : token.map[0]]))
            outline.heading(int(token.tag[1]), tokens[position + 1].content)
            start = token.map[1]
    outline.text("\n".join(lines[start:]))
    return outline.end()


class _Page(HTMLParser):
    """The text that a reader of the page would see, less its navigation."""

    UNSEEN = frozenset({"script", "style", "template", "noscript", "nav", "svg", "select", "iframe"})
    EMPTY = frozenset({"br", "hr", "img", "input", "meta", "link", "wbr", "area", "col", "embed", "source", "track"})
    # These need no end tag, so there is no telling where a hidden one stops.
    UNCLOSED = frozenset({"p", "li", "dt", "dd", "tr", "td", "th", "option"})
    LINES = frozenset({"br", "li", "tr", "dt", "dd", "caption", "summary", "figcaption"})
    PARAGRAPHS = frozenset(
        {"p", "div", "pre", "ul", "ol", "dl", "table", "blockquote", "section", "article", "main", "header", "footer"}
        | {"aside", "details", "figure", "address", "form", "hr"}
    )

    def __init__(self) -> None:
        super().__init__()
        self.outline = _Outline()
        self._pieces: list[str] = []
        self._skipping: list[str] = []
        self._level: int | None = None
        """Of the heading being read, where 0 is the page's title."""
        self._preformatted = False

    def handle_starttag(self, tag: str, attrs: list[tuple[str, str | None]]) -> None:
        if self._skipping:
            if tag == self._skipping[0]:
                self._skipping.append(tag)
        elif tag in self.UNSEEN or ("hidden" in dict(attrs) and tag not in self.EMPTY | self.UNCLOSED):
            self._skipping.append(tag)
        elif re.fullmatch("h[1-6]|title", tag):
            self.flush()
            self._level = 0 if tag == "title" else int(tag[1])
        elif tag in ("td", "th") and self._pieces[-1:] != ["\n"]:
            self._break(" | ")
        elif tag in self.LINES or tag in self.PARAGRAPHS:
            self._break("\n" if tag in self.LINES else "\n\n")
            self._preformatted |= tag == "pre"

    def handle_endtag(self, tag: str) -> None:
        if self._skipping:
            if tag == self._skipping[0]:
                self._skipping.pop()
        elif re.fullmatch("h[1-6]|title", tag):
            self.flush()
        elif tag in self.PARAGRAPHS:
            self._break("\n\n")
            self._preformatted &= tag != "pre"

    def handle_data(self, data: str) -> None:
        if self._skipping:
            return
        if not self._preformatted:
            data = re.sub(r"\s+", " ", data)
            if not self._pieces or self._pieces[-1][-1].isspace():
                data = data.lstrip()
        if data:
            self._pieces.append(data)

    def parse_marked_section(self, i: int, report: int = 1) -> int:
        """Word's `<![if ...]>` and its like are comments to a browser. The base class raises for unknown ones."""
        end = self.rawdata.find(">", i)
        return end + 1 if end >= 0 else -1

    def _break(self, separator: str) -> None:
        if self._pieces and (last := self._pieces.pop().rstrip(" ")):
            self._pieces.append(last)
        self._pieces.append(separator)

    def flush(self) -> None:
        text = re.sub(r"\n{3,}", "\n\n", tidy("".join(self._pieces)))
        if self._level is None:
            self.outline.text(text)
        elif self._level == 0:
            self.outline.title = " ".join(text.split())
        else:
            self.outline.heading(self._level, text.rstrip("¶# "))
        self._pieces, self._level = [], None


def _html(data: bytes, encoding: str | None) -> list[Section]:
    declared = re.search(rb"(?:charset|encoding)\s*=\s*[\"']?([\w-]+)", data[:4096], re.IGNORECASE)
    page = _Page()
    page.feed(decode(data, encoding, declared[1].decode() if declared else None))
    page.close()
    page.flush()
    return page.outline.end()


def _pdf(data: bytes, _: str | None) -> list[Section]:
    """A section for each page, under the bookmarks that reach it."""
    import pypdf  # slow to import, and the local stack's start reads only Markdown

    logging.getLogger("pypdf").setLevel(logging.CRITICAL)

    def bookmarks(items: list[Any], level: int) -> Iterator[tuple[int | None, int, str]]:
        for item in items:
            if isinstance(item, list):
                yield from bookmarks(item, level + 1)
            else:
                yield reader.get_destination_page_number(item), level, tidy(item.title or "")

    try:
        reader = pypdf.PdfReader(io.BytesIO(data))
        pages = [tidy(page.extract_text()) for page in reader.pages]
        marks = list(bookmarks(reader.outline, 2))
        outline = _Outline(tidy(str(reader.metadata.title or "")) if reader.metadata else "")
    except pypdf.errors.FileNotDecryptedError:
        raise Unreadable("it needs a password") from None
    except Exception as error:  # a damaged file can make the parser raise nearly anything
        raise Unreadable(f"it is damaged, or not a PDF ({type(error).__name__})") from None
    if not any(text.strip() for text in pages):
        return []
    for number, text in enumerate(pages):
        for level, title in ((level, title) for page, level, title in marks if page == number):
            if heading := re.search(rf"^\s*{re.escape(title)}$", text, re.MULTILINE):
                outline.text(text[: heading.start()], f"page {number + 1}")
                text = text[heading.end() :]
            outline.heading(level, title)
        outline.text(text, f"page {number + 1}")
    return outline.end()


_READERS: dict[SourceType, Callable[[bytes, str | None], list[Section]]] = {
    "markdown": _markdown,
    "text": _text,
    "html": _html,
    "pdf": _pdf,
}
