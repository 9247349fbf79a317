"""Append-only JSON Lines files beside the ledger, for what can't be rebuilt."""

import hashlib
import json
import os
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import suppress
from pathlib import Path
from typing import Any, Self

import msgspec

from vaultlearn.config.folders import make_private
from vaultlearn.errors import NewerFormatError
from vaultlearn.model.session import Session
from vaultlearn.text.decoding import decode_text

FORMAT = 1


def append_record(path: Path, record: Mapping[str, Any]) -> None:
    """On disk when it returns. One write, so that records from several processes don't mix."""
    line = json.dumps({"format": FORMAT, **record}).encode() + b"\n"
    with open(path, "a+b", opener=lambda name, flags: os.open(name, flags, 0o600)) as file:
        file.seek(max(0, file.seek(0, os.SEEK_END) - 1))
        was_cut_short = file.read(1) not in (b"", b"\n")
        file.write(b"\n" + line if was_cut_short else line)
        file.flush()
        os.fsync(file.fileno())


def read_records(path: Path) -> Iterator[dict[str, Any]]:
    """Passes over a line that a crash cut short."""
    if not path.exists():
        return
    with path.open("rb") as file:
        for line in file:
            try:
                record = json.loads(line)
            except ValueError:
                continue
            if not isinstance(record, dict):
                continue
            if record.get("format", FORMAT) > FORMAT:
                raise NewerFormatError(str(path), record["format"], FORMAT)
            yield record


FEEDBACK_FILE = "feedback.jsonl"


class Feedback(msgspec.Struct, frozen=True):
    at: str
    lesson: str
    helped: bool
    source: str  # "person", "agent", or "http:" and a user's name
    note: str = ""


def add_feedback(folder: Path, feedback: Feedback) -> None:
    append_record(folder / FEEDBACK_FILE, msgspec.structs.asdict(feedback))


def read_feedback(folder: Path) -> list[Feedback]:
    return [msgspec.convert(record, Feedback) for record in read_records(folder / FEEDBACK_FILE)]


FORGOTTEN_FILE = "forgotten.jsonl"
TOMBSTONES = ".forgotten"  # in the library


class Tombstone(msgspec.Struct, frozen=True):
    """Tells the vault's other copies what was forgotten, by hashes. Each has a file, so clones never conflict."""

    format: int
    sessions: frozenset[str]
    projects: frozenset[str]  # binding on its author's own copies, and on nobody else's
    author: str = ""

    @classmethod
    def of(cls, sessions: Iterable[str], projects: Iterable[str], address: str = "") -> Self:
        return cls(
            FORMAT,
            frozenset(_hashed(f"session {each}") for each in sessions),
            frozenset(_hashed(f"project {each.casefold()}") for each in projects),
            address and _hashed(f"author {address}"),
        )

    @property
    def hashes(self) -> frozenset[str]:
        return self.sessions | self.projects

    @property
    def name(self) -> str:
        return _hashed(self.text())

    def covers(self, session: str, project: str) -> bool:
        asked = self.of([session], [project])
        return asked.sessions <= self.sessions or asked.projects <= self.projects

    def is_by(self, address: str) -> bool:
        """Where git knows only one of the two people, or neither, they are taken to be one."""
        return not address or self.author in ("", self.of((), (), address).author)

    def path_in(self, library: str) -> str:
        return f"{library}/{TOMBSTONES}/{self.name}.json"

    def text(self) -> str:
        return msgspec.json.encode(self, order="deterministic").decode() + "\n"


def read_tombstones(library: Path) -> Iterator[Tombstone]:
    """Passes over one that a sync service has yet to finish copying."""
    for path in sorted((library / TOMBSTONES).glob("*.json")):
        with suppress(OSError, ValueError, msgspec.DecodeError):
            tombstone = msgspec.json.decode(decode_text(path.read_bytes()), type=Tombstone)
            if tombstone.format > FORMAT:
                raise NewerFormatError(str(path), tombstone.format, FORMAT)
            yield tombstone


def _hashed(name: str) -> str:
    return hashlib.sha256(name.encode(errors="replace")).hexdigest()[:32]


class ForgetList:
    def __init__(self, folder: Path) -> None:
        self._path = folder / FORGOTTEN_FILE
        self.sessions: set[str] = set()
        self.projects: set[str] = set()
        self._events: set[str] = set()
        self.heeded: set[str] = set()  # the names of tombstones, and those of their hashes that bind this copy
        for record in read_records(self._path):
            self._take(record)

    def covers(self, session: Session) -> bool:
        return self.names(session.id, session.project)

    def names(self, session: str, project: str) -> bool:
        is_listed = session in self.sessions or project.casefold() in self.projects
        return is_listed or bool(self.heeded and self.heeded & Tombstone.of([session], [project]).hashes)

    def without_copies(self, session: Session) -> Session:
        """A fork's log still holds what it copied from a forgotten session."""
        return session.without(self._events) if self._events else session

    def add(self, sessions: Iterable[str], projects: Iterable[str], event_keys: Iterable[str] = ()) -> None:
        names = sorted(project.casefold() for project in projects)
        self._append({"sessions": sorted(sessions), "projects": names, "events": sorted(event_keys)})

    def note_heeded(self, hashes: Iterable[str]) -> None:
        self._append({"hashes": sorted(hashes)})

    def _append(self, record: dict[str, Any]) -> None:
        append_record(self._path, record)
        self._take(record)

    def _take(self, record: dict[str, Any]) -> None:
        self.sessions.update(record.get("sessions", ()))
        self.projects.update(record.get("projects", ()))
        self._events.update(record.get("events", ()))
        self.heeded.update(record.get("hashes", ()))


FOLDER_NAME = "intake"


class Inbound:
    def __init__(self, data_folder: Path) -> None:
        self.folder = data_folder / FOLDER_NAME

    def size(self, session: str) -> int:
        """In bytes; 0 for a session that has sent nothing."""
        path = self._path(session)
        return path.stat().st_size if path.exists() else 0

    def message_ids(self, session: str) -> set[str]:
        return {message["id"] for record in read_records(self._path(session)) for message in record["messages"]}

    def append(self, session: str, fields: Mapping[str, Any], messages: Sequence[Mapping[str, Any]]) -> None:
        """One line for the lot, so that a crash keeps all of it or none."""
        make_private(self.folder)
        append_record(self._path(session), {**fields, "session": session, "messages": messages})

    def fields(self, session: str, *names: str) -> Iterator[dict[str, Any]]:
        """From each record that has any of them, oldest first."""
        found = ({name: each[name] for name in names if name in each} for each in read_records(self._path(session)))
        return filter(None, found)

    def opening(self, session: str, *names: str) -> dict[str, Any]:
        """These fields of the first record."""
        first = next(read_records(self._path(session)), {})
        return {name: first[name] for name in names if name in first}

    def erase(self, sessions: Iterable[str]) -> None:
        for session in sessions:
            self._path(session).unlink(missing_ok=True)

    def _path(self, session: str) -> Path:
        return self.folder / f"{_hashed(session)}.jsonl"
