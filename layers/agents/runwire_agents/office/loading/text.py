"""Bytes to text, and HTML to text."""

import re
from html.parser import HTMLParser

from charset_normalizer import from_bytes

from runwire_agents.charsets import labelled_encoding, marked_encoding


class Unreadable(Exception):
    """A file, or a part of one, cannot be loaded. The message says why."""


def decode(data: bytes, declared: str | None = None) -> str:
    """By the byte order mark, else the declared charset, else UTF-8, else the likeliest one."""
    codec = labelled_encoding(declared)
    # Text that is valid UTF-8 is hardly ever meant as Western European, whatever its label.
    for name in (marked_encoding(data), "utf-8" if codec == "cp1252" else None, codec, "utf-8"):
        try:
            if name:
                return data.decode(name).encode(errors="replace").decode()
        except (UnicodeError, LookupError):
            continue
    if codec and codec not in ("ascii", "utf-8"):
        return data.decode(codec, errors="replace")
    if re.search(rb"[\xc2-\xdf][\x80-\xbf]|[\xe0-\xef][\x80-\xbf]{2}", data) and codec == "utf-8":
        return data.decode(errors="replace")
    # Western text has lone accented letters, on which detectors guess wildly. Other scripts come in runs.
    guess = from_bytes(data).best() if re.search(rb"[\x80-\xff]{4}", data) else None
    return str(guess) if guess else data.decode("cp1252", errors="replace")


def readable(name: str) -> str:
    """A file's name as text. One from an old archive may not be UTF-8."""
    return decode(name.encode(errors="surrogateescape"))


def tidy(text: str) -> str:
    return re.sub(r"\r\n?", "\n", text).replace("\0", "").strip()


class _Text(HTMLParser):
    HIDDEN = frozenset({"script", "style", "title"})
    BLOCKS = frozenset({"br", "p", "div", "tr", "li", "hr", "blockquote", "pre", *(f"h{n}" for n in range(1, 7))})

    def __init__(self) -> None:
        super().__init__()
        self.pieces: list[str] = []
        self._hidden = False

    def handle_starttag(self, tag: str, attrs: object) -> None:
        self._hidden = tag in self.HIDDEN
        self.pieces.append("\n" if tag in self.BLOCKS else " " if tag in ("td", "th") else "")

    def handle_endtag(self, tag: str) -> None:
        self._hidden = False
        self.pieces.append("\n" if tag in self.BLOCKS else "")

    def parse_marked_section(self, i: int, report: int = 1) -> int:
        """Outlook's `<![if ...]>` and its like are comments to a browser. The base class raises for unknown ones."""
        end = self.rawdata.find(">", i)
        return end + 1 if end >= 0 else -1

    def handle_data(self, data: str) -> None:
        if not self._hidden:
            self.pieces.append(re.sub(r"\s+", " ", data))


def html_text(html: str) -> str:
    parser = _Text()
    parser.feed(html)
    parser.close()
    lines = (" ".join(line.split()) for line in "".join(parser.pieces).split("\n"))
    return "\n".join(line for line in lines if line)


def html_charset(data: bytes) -> str | None:
    declared = re.search(rb"(?i)<meta[^>]+charset=[\"']?([\w-]+)", data[:4096])
    return declared[1].decode() if declared else None
