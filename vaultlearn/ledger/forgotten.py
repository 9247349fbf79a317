"""The sessions and projects that the person had erased, and that are never read again."""

from collections.abc import Iterable
from pathlib import Path

from vaultlearn.ledger.append_only import append_record, read_records
from vaultlearn.model.session import Session


class ForgetList:
    def __init__(self, folder: Path) -> None:
        self._path = folder / "forgotten.jsonl"
        records = list(read_records(self._path))
        self.sessions = {session for record in records for session in record.get("sessions", ())}
        self.projects = {project for record in records for project in record.get("projects", ())}

    def covers(self, session: Session) -> bool:
        return session.id in self.sessions or session.project.casefold() in self.projects

    def add(self, sessions: Iterable[str], projects: Iterable[str]) -> None:
        record = {"sessions": sorted(sessions), "projects": sorted(project.casefold() for project in projects)}
        append_record(self._path, record)
        self.sessions.update(record["sessions"])
        self.projects.update(record["projects"])
