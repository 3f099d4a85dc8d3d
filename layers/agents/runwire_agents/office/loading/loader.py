"""Walks files and folders, and hands each file to its reader."""

import os
from collections.abc import Callable, Iterator
from datetime import UTC, datetime
from pathlib import Path

from runwire_agents.office.loading import calendars, mail, papers
from runwire_agents.office.loading.library import Library, digest
from runwire_agents.office.loading.text import Unreadable, readable
from runwire_agents.office.records import Document
from runwire_agents.office.sources.files import DOCUMENT_TYPES

_MAIL_FOLDERS = {"sent", "sent items", "archive", "drafts", "junk", "spam", "trash"}
_DOCUMENT_FOLDERS = {"documents", "docs"}
_INDEX_FILES = {"thumbs.db", "desktop.ini", "table_of_contents", "info.plist"}


class Loader:
    def __init__(self, library: Library, say: Callable[[str], None]) -> None:
        self.unreadable = 0
        self._library = library
        self._say = say

    def load(self, root: Path) -> None:
        for path in self._walk(root) if root.is_dir() else [root]:
            try:
                if not self._load_file(path, root):
                    kinds = ", ".join(f".{suffix}" for suffix in ("ics", "eml", "mbox", *DOCUMENT_TYPES))
                    if path == root:
                        raise Unreadable(f"not one of the kinds that load: {kinds}")
                    self._say(f"{path}: skipped: not a kind that loads")
            except Unreadable as error:
                self._complain(path, str(error))
            except OSError as error:
                self._complain(path, error.strerror or "cannot be read")

    def _walk(self, root: Path) -> Iterator[Path]:
        def complain(error: OSError) -> None:
            self._complain(Path(error.filename), error.strerror or "cannot be listed")

        for folder, folders, names in os.walk(root, onerror=complain):
            folders[:] = sorted(name for name in folders if not name.startswith((".", "__MACOSX")))
            for name in sorted(names):
                if not (name.startswith((".", "~$")) or name.lower() in _INDEX_FILES or name.endswith(".msf")):
                    yield Path(folder, name)

    def _load_file(self, path: Path, root: Path) -> bool:
        suffix = path.suffix.lower().removeprefix(".")
        modified = datetime.fromtimestamp(int(path.stat().st_mtime), UTC)
        if not path.is_file():
            return False
        if suffix in ("ics", "ical"):
            self._load_calendar(path)
        elif suffix in DOCUMENT_TYPES:
            self._load_paper(path, root, DOCUMENT_TYPES[suffix], modified)
        elif suffix in ("eml", "mbox", "mbx") or _starts_as_mbox(path):
            self._load_mail(path, readable(_mail_folder(path, root)))
        else:
            return False
        return True

    def _load_calendar(self, path: Path) -> None:
        for title, series, people in calendars.read_calendar(path.read_bytes(), lambda why: self._complain(path, why)):
            try:
                self._library.add_series(series)
                self._library.add_people(people)
            except Unreadable as error:
                self._complain(path, f"event {title[:60]!r}: {error}")

    def _load_mail(self, path: Path, folder: str) -> None:
        for number, data in enumerate(mail.messages(path), 1):
            try:
                message = mail.read_email(data, folder)
            except (Unreadable, ValueError, LookupError, RecursionError) as error:
                self._complain(path, f"message {number}: {error}" if number > 1 else str(error))
            else:
                self._library.add_email(message)

    def _load_paper(self, path: Path, root: Path, kind: str, modified: datetime) -> None:
        paper_id = digest(str(path.resolve()))
        top = (root if root.is_dir() else root.parent).resolve()
        folders = {part.lower() for part in (top.name, *path.relative_to(root).parent.parts)}
        if kind == "text" and not folders & _DOCUMENT_FOLDERS:
            self._library.add_paper(papers.read_note(path, paper_id), modified)
        else:
            title, text = readable(path.stem), papers.document_text(path)
            document = Document(id=paper_id, title=title, content=text, document_type=kind, modified=modified)
            self._library.add_paper(document, modified)

    def _complain(self, path: Path, cause: str) -> None:
        self.unreadable += 1
        self._say(f"{path}: {cause}")


def _starts_as_mbox(path: Path) -> bool:
    """Thunderbird's and Apple Mail's mailboxes have no suffix."""
    with path.open("rb") as file:
        return file.read(5) == b"From "


def _mail_folder(path: Path, root: Path) -> str:
    parent = path.resolve().parent
    if path.suffix.lower() != ".eml":
        return (parent.stem if path.name == "mbox" else path.stem).lower()
    nested = path != root and path.parent != root and parent.name.lower() not in ("mail", "email", "emails")
    return parent.name.lower() if nested or parent.name.lower() in _MAIL_FOLDERS else "inbox"
