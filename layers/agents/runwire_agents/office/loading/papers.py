"""Reads notes and documents."""

import re
import zipfile
from collections.abc import Callable
from pathlib import Path
from typing import Any
from xml.etree import ElementTree

import yaml

from runwire_agents.office.fields import one_line
from runwire_agents.office.loading.text import Unreadable, decode, html_charset, html_text, readable, tidy
from runwire_agents.office.records import Note

_LARGEST_XML = 200 * 1024 * 1024


def read_note(path: Path, note_id: str) -> Note:
    """The notebook is the file's folder, and tags are its #words, unless YAML front matter names them."""
    content, front = _plain(path), {}
    if match := re.match(r"(?s)---[ \t]*\n(.*?)\n---[ \t]*(?:\n|$)", content):
        try:
            loaded = yaml.load(match[1], yaml.BaseLoader)  # every value stays text: the tag "no" is not False
        except yaml.YAMLError:
            loaded = None
        if isinstance(loaded, dict):
            content, front = content[match.end() :].strip(), {key.lower(): value for key, value in loaded.items()}
    heading = re.match(r"#+[ \t]+(.+)", content)
    tags = _tags(front.get("tags", "")) + re.findall(r"(?<!\S)#([^\W\d][\w/-]*)", content)
    return Note(
        id=note_id,
        title=one_line(str(front.get("title") or (heading[1] if heading else readable(path.stem)))),
        content=content,
        notebook=str(front.get("notebook") or readable(path.resolve().parent.name)),
        tags=list(dict.fromkeys(tags)),
    )


def _tags(given: Any) -> list[str]:
    tags = (
        given if isinstance(given, list) else re.split(r"[,;]" if re.search(r"[,;]", str(given)) else " ", str(given))
    )
    return [tag for tag in (str(tag).strip().removeprefix("#") for tag in tags) if tag]


def document_text(path: Path) -> str:
    suffix = path.suffix.lower()
    try:
        return tidy(_READERS.get(suffix, _plain)(path)).encode(errors="replace").decode()
    except (Unreadable, OSError):
        raise
    except ImportError as error:
        raise Unreadable(f"reading {suffix} files needs {error.name}: install runwire[local]") from None
    except Exception as error:  # the parsers raise all kinds of errors for a damaged file
        raise Unreadable(f"not a readable {suffix} file, or it is encrypted ({type(error).__name__})") from None


def _plain(path: Path) -> str:
    text = decode(path.read_bytes())
    if "\0" in text.rstrip("\0"):
        raise Unreadable("not a text file")
    return tidy(text.rstrip("\x1a"))


def _html(path: Path) -> str:
    data = path.read_bytes()
    return html_text(decode(data, html_charset(data)))


def _pdf(path: Path) -> str:
    from pypdf import PdfReader

    text = "\n\n".join(page.extract_text() for page in PdfReader(path).pages)
    if not text.strip():
        raise Unreadable("it holds no text; a scanned PDF needs OCR first")
    return text


def _workbook(path: Path) -> str:
    from openpyxl import load_workbook

    lines = []
    with path.open("rb") as file:
        for sheet in load_workbook(file, read_only=True, data_only=True).worksheets:
            sheet.reset_dimensions()  # some programs write the wrong ones
            rows = ("\t".join("" if cell is None else str(cell) for cell in row).rstrip("\t") for row in sheet.values)
            lines += [sheet.title, *filter(None, rows)]
    return "\n".join(lines)


def _paragraphs(path: Path) -> str:
    """Word and PowerPoint both keep text in `t` elements inside `p` elements."""
    lines = []
    with zipfile.ZipFile(path) as archive:
        names = [n for n in archive.namelist() if re.fullmatch(r"word/document\d*\.xml|ppt/slides/slide\d+\.xml", n)]
        if not names or sum(archive.getinfo(name).file_size for name in names) > _LARGEST_XML:
            raise Unreadable("it holds no text, or over 200 MB of it")
        for name in sorted(names, key=lambda name: (len(name), name)):
            for paragraph in ElementTree.fromstring(archive.read(name)).iterfind(".//{*}p"):
                nodes = ((node.tag.rpartition("}")[2], node.text or "") for node in paragraph.iter())
                lines.append("".join({"t": text, "tab": "\t", "br": "\n"}.get(tag, "") for tag, text in nodes))
    return "\n".join(filter(None, lines))


_READERS: dict[str, Callable[[Path], str]] = {
    ".pdf": _pdf,
    ".xlsx": _workbook,
    ".docx": _paragraphs,
    ".pptx": _paragraphs,
    ".html": _html,
    ".htm": _html,
}
