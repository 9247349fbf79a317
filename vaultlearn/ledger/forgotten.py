"""The sessions and projects that the person had erased, and that are never read again."""

from collections.abc import Iterable
from pathlib import Path
from typing import Any

from msgspec.structs import replace

from vaultlearn.ledger.append_only import append_record, read_records
from vaultlearn.model.session import Session

FILE_NAME = "forgotten.jsonl"


class ForgetList:
    def __init__(self, folder: Path) -> None:
        self._path = folder / FILE_NAME
        self.sessions: set[str] = set()
        self.projects: set[str] = set()
        self._events: set[str] = set()
        for record in read_records(self._path):
            self._take(record)

    def covers(self, session: Session) -> bool:
        return session.id in self.sessions or session.project.casefold() in self.projects

    def without_copies(self, session: Session) -> Session:
        """A fork's log still holds what it copied from a forgotten session."""
        if not self._events:
            return session
        return replace(session, events=tuple(event for event in session.events if event.key not in self._events))

    def add(self, sessions: Iterable[str], projects: Iterable[str], event_keys: Iterable[str] = ()) -> None:
        names = sorted(project.casefold() for project in projects)
        record = {"sessions": sorted(sessions), "projects": names, "events": sorted(event_keys)}
        append_record(self._path, record)
        self._take(record)

    def _take(self, record: dict[str, Any]) -> None:
        self.sessions.update(record.get("sessions", ()))
        self.projects.update(record.get("projects", ()))
        self._events.update(record.get("events", ()))
