"""Bytes to text, as editors and browsers really save it."""

import re
import unicodedata

from runwire_agents.charsets import labelled_encoding, marked_encoding
from runwire_agents.librarian.index.terms import well_formed

_INVISIBLE = re.compile("\x1b\\[[0-9;]*m|[\x00-\x08\x0e-\x1f\x7f\xad\u200b\ufeff]")
_STRAY = re.compile("[\udc80-\udcff]")
_LINE_END = re.compile("\r+\n|[\r\x0b\x0c\x85\u2028\u2029]")


class Unreadable(Exception):
    """A file cannot be read. The message says why."""


class Empty(Unreadable):
    """A file was read, and has no text."""


def decode(data: bytes, fallback: str | None, declared: str | None = None) -> str:
    """By the byte order mark, else as UTF-8, else as the file declares, else as `fallback`, else where it is plain."""
    marked, declared = marked_encoding(data), labelled_encoding(declared)
    if declared == "ascii":  # As browsers read it. Mail with that label may be anything.
        declared = "cp1252"
    binary = b"\0" in data and len(re.findall(rb"[\x00-\x08]", data.rstrip(b"\0"))) * 25 > len(data)
    if not marked and binary and not (fallback or "").startswith(("utf-16", "utf-32")):
        raise Unreadable("it is binary, or UTF-16 without a byte order mark (then pass --encoding utf-16-le)")
    # ISO 2022 is all ASCII bytes, and so would pass for UTF-8.
    escaped = b"\x1b$" in data and any((name or "").startswith("iso2022") for name in (declared, fallback))
    candidates = [marked] if marked else [None if binary or escaped else "utf-8", declared, fallback]
    for encoding in filter(None, candidates):
        try:
            return tidy(data.decode(encoding))
        except UnicodeError:
            continue
    if marked or fallback or (text := _mixed(data) or _western(data) or _chinese(data)) is None:
        tried = marked or fallback or "UTF-8"
        raise Unreadable(f"it is not {tried} text; save it as UTF-8, or name its encoding with --encoding")
    return tidy(text)


def tidy(text: str) -> str:
    """One spelling for line ends, spaces and accents, so that a resaved file gives the same chunks."""
    text = _INVISIBLE.sub("", _LINE_END.sub("\n", well_formed(text))).replace("\xa0", " ")
    return "\n".join(line.rstrip() for line in unicodedata.normalize("NFC", text).split("\n"))


def _mixed(data: bytes) -> str | None:
    """UTF-8 with a few stray bytes, as when a line was pasted in from Windows-1252."""
    text = data.decode(errors="surrogateescape")
    stray = len(_STRAY.findall(text))
    if stray * 5 > sum(not character.isascii() for character in text):
        return None
    return _STRAY.sub(lambda byte: byte[0].encode(errors="surrogateescape").decode("cp1252", "replace"), text)


def _western(data: bytes) -> str | None:
    """Windows-1252 has its accents one or two at a time among plain letters. Other scripts come in runs."""
    in_runs = sum(map(len, re.findall(rb"[\x80-\xff]{3,}", data)))
    if in_runs * 5 > len(re.findall(rb"[\x80-\xff]", data)):
        return None
    try:
        return data.decode("cp1252")
    except UnicodeError:
        return None


def _chinese(data: bytes) -> str | None:
    """Almost any bytes decode as GB18030, but only Chinese text is full of the commonest characters."""
    try:
        text = data.decode("gb18030")
    except UnicodeError:
        return None
    common = sum(map(text.count, "的一是在不了有和人这中为上个用以要到可，。"))
    return text if common * 20 >= sum(not character.isascii() for character in text) else None
