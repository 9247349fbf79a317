"""From a path to sessions."""

from pathlib import Path

from vaultlearn.model.copies import merged, without_copies
from vaultlearn.model.session import Session
from vaultlearn.sessions.log import Log
from vaultlearn.sessions.registry import READERS, recognise


def read_sessions(path: Path) -> list[Session]:
    """Every session in a file or under a folder, oldest first, with copied history counted once."""
    sessions: dict[str, Session] = {}
    for file in sorted(path.rglob("*.jsonl")) if path.is_dir() else [path]:
        name = recognise(Log(file))
        for session in READERS[name].read(Log(file)) if name else ():
            sessions[session.id] = merged(sessions[session.id], session) if session.id in sessions else session
    return [session for session in without_copies(sessions.values()) if session.events]
