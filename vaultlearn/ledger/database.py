"""The ledger's file: opening, versioning and transactions. Each store beside this module owns its tables."""

import os
import sqlite3
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from vaultlearn.errors import NewerFormatError

FORMAT = 1
FILE_NAME = "ledger.sqlite"
DAMAGED_NAME = f"{FILE_NAME}.damaged"


class Ledger:
    def __init__(self, connection: sqlite3.Connection) -> None:
        self.db = connection
        self.ensure("CREATE TABLE IF NOT EXISTS marks (name TEXT PRIMARY KEY, value TEXT NOT NULL)")

    def ensure(self, *statements: str) -> None:
        """Creates a store's tables. Unlike `executescript`, it leaves an open transaction open."""
        for statement in statements:
            self.db.execute(statement)

    @contextmanager
    def transaction(self) -> Iterator[None]:
        """All or nothing. It nests, so a dry run can wrap the rest and roll it back."""
        self.db.execute("SAVEPOINT work")
        try:
            yield
        except BaseException:
            if self.db.in_transaction:  # a full disk has already rolled back
                self.db.execute("ROLLBACK TO work")
                self.db.execute("RELEASE work")
            raise
        self.db.execute("RELEASE work")

    @contextmanager
    def rehearsal(self) -> Iterator[None]:
        """Whatever is written inside is undone."""
        self.db.execute("BEGIN")
        try:
            yield
        finally:
            self.db.rollback()

    def mark(self, name: str) -> str:
        row = self.db.execute("SELECT value FROM marks WHERE name = ?", (name,)).fetchone()
        return str(row[0]) if row else ""

    def set_mark(self, name: str, value: str) -> None:
        self.db.execute("INSERT OR REPLACE INTO marks VALUES (?, ?)", (name, value))

    def clear_marks(self) -> None:
        """Marks only save work, so this makes the next sync do all of it."""
        self.db.execute("DELETE FROM marks")

    def close(self) -> None:
        self.db.close()


def open_ledger(folder: Path) -> Ledger:
    path = folder / FILE_NAME
    # SQLite gives its side files the mode of this one.
    os.close(os.open(path, os.O_CREAT | os.O_RDONLY, 0o600))
    connection = sqlite3.connect(path, timeout=30, isolation_level=None)
    try:
        version = connection.execute("PRAGMA user_version").fetchone()[0]
        if version > FORMAT:
            raise NewerFormatError(f"The ledger {path}", version, FORMAT)
        if version == 0:
            connection.execute("PRAGMA journal_mode = WAL")
            connection.execute(f"PRAGMA user_version = {FORMAT}")
        connection.execute("PRAGMA synchronous = NORMAL")
        connection.execute("PRAGMA secure_delete = ON")
        return Ledger(connection)
    except BaseException:
        connection.close()
        raise


def is_damage(error: sqlite3.Error) -> bool:
    return getattr(error, "sqlite_errorcode", 0) & 0xFF in (sqlite3.SQLITE_CORRUPT, sqlite3.SQLITE_NOTADB)


def set_aside(folder: Path) -> Path:
    """Renames a damaged ledger, so that the next open starts a new one."""
    kept = folder / DAMAGED_NAME
    (folder / FILE_NAME).replace(kept)
    for suffix in ("-wal", "-shm"):
        (folder / f"{FILE_NAME}{suffix}").unlink(missing_ok=True)
    return kept


def scrub(ledger: Ledger, folder: Path) -> None:
    """Leaves no trace of deleted rows in the ledger's files."""
    ledger.db.execute("VACUUM")
    ledger.db.execute("PRAGMA wal_checkpoint(TRUNCATE)")
    (folder / DAMAGED_NAME).unlink(missing_ok=True)
