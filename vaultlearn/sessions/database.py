"""An agent's SQLite file, opened so that we cannot change it or hold up the agent."""

import sqlite3
from collections.abc import Iterator
from contextlib import closing, contextmanager
from pathlib import Path

from vaultlearn.sessions.log import UnreadableLogError


@contextmanager
def reading(path: Path) -> Iterator[sqlite3.Connection]:
    try:
        with closing(sqlite3.connect(f"{path.absolute().as_uri()}?mode=ro", uri=True, timeout=2)) as db:
            db.text_factory = lambda raw: raw.decode(errors="replace")
            db.row_factory = sqlite3.Row
            db.execute("PRAGMA trusted_schema = OFF")
            yield db
    except sqlite3.Error as error:
        if getattr(error, "sqlite_errorcode", 0) & 0xFF in (sqlite3.SQLITE_BUSY, sqlite3.SQLITE_CANTOPEN):
            raise OSError(str(error)) from None
        raise UnreadableLogError(f"SQLite says: {error}") from None


def tables(db: sqlite3.Connection) -> set[str]:
    """Not views, which could run without end."""
    return {row[0] for row in db.execute("SELECT name FROM sqlite_master WHERE type = 'table'")}
