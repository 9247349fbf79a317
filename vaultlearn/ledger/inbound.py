"""Sessions that arrived over HTTP: one append-only log each, in the generic format, which syncs read like any other."""

import hashlib
from collections.abc import Iterable, Mapping, Sequence
from pathlib import Path
from typing import Any

from vaultlearn.config.folders import make_private
from vaultlearn.ledger.append_only import append_record, read_records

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

    def erase(self, sessions: Iterable[str]) -> None:
        for session in sessions:
            self._path(session).unlink(missing_ok=True)

    def _path(self, session: str) -> Path:
        return self.folder / f"{hashlib.sha256(session.encode()).hexdigest()[:32]}.jsonl"
