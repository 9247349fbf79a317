"""The ledger's file: its tables, versioning, transactions and checksums."""

import json
import os
import re
import sqlite3
import zlib
from collections.abc import Iterable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from vaultlearn.errors import NewerFormatError

FORMAT = 2
FILE_NAME = "ledger.sqlite"
DAMAGED_NAME = f"{FILE_NAME}.damaged"
LISTED = "(SELECT value FROM json_each(?))"  # a list of any length, for a parameter that `listed` made
_CHECKSUM_BYTES = 4
_SCHEMA = """
    PRAGMA synchronous = NORMAL; PRAGMA secure_delete = ON;
    CREATE TABLE marks (name TEXT PRIMARY KEY, value BLOB NOT NULL);

    CREATE TABLE sessions (
        id TEXT PRIMARY KEY, agent TEXT NOT NULL, project TEXT NOT NULL, folder TEXT NOT NULL, origin TEXT NOT NULL,
        started TEXT NOT NULL, ended TEXT NOT NULL DEFAULT '', turns INTEGER NOT NULL DEFAULT 0,
        digest TEXT NOT NULL DEFAULT '');  -- no digest: nothing but copies
    CREATE INDEX sessions_by_start ON sessions (started);
    CREATE TABLE session_bodies (id TEXT PRIMARY KEY, copied TEXT NOT NULL, body BLOB NOT NULL);
    -- Sessions that share history share a turn or their first event, so only those are listed.
    CREATE TABLE session_anchors (key TEXT, id TEXT, PRIMARY KEY (key, id)) WITHOUT ROWID;
    CREATE INDEX session_anchors_by_id ON session_anchors (id);
    CREATE TABLE recalled_sessions (id TEXT PRIMARY KEY) WITHOUT ROWID;  -- known only from a list of past prompts
    CREATE TABLE retracted_turns (key TEXT PRIMARY KEY) WITHOUT ROWID;  -- rewound, a program's, or told twice
    CREATE TABLE cursors (path BLOB PRIMARY KEY, signature TEXT NOT NULL, retry INTEGER NOT NULL, cursor BLOB NOT NULL);
    CREATE TABLE places (folder TEXT NOT NULL, origin TEXT NOT NULL, site BLOB NOT NULL, UNIQUE (folder, origin));

    CREATE TABLE signals (
        miner TEXT NOT NULL, session TEXT NOT NULL, revision TEXT NOT NULL, signals BLOB NOT NULL,
        PRIMARY KEY (miner, session));
    CREATE INDEX signal_revisions ON signals (miner, session, revision);
    CREATE TABLE members (
        miner TEXT, at TEXT, session TEXT, position INTEGER, key TEXT, cluster TEXT,
        PRIMARY KEY (miner, session, position)) WITHOUT ROWID;
    CREATE INDEX members_by_cluster ON members (miner, key, cluster, at);
    CREATE INDEX members_by_time ON members (miner, key, at);
    CREATE TABLE terms (miner TEXT, key TEXT, at TEXT, term TEXT, cluster TEXT);  -- in time order
    CREATE INDEX terms_by_term ON terms (miner, key, term);
    CREATE INDEX terms_by_time ON terms (miner, key, at);
    CREATE TABLE changed_clusters (miner TEXT, key TEXT, cluster TEXT, PRIMARY KEY (miner, key, cluster)) WITHOUT ROWID;
    -- Where signals have come or gone, and the later ones have yet to be clustered again.
    CREATE TABLE unplaced (miner TEXT, key TEXT, since TEXT, PRIMARY KEY (miner, key)) WITHOUT ROWID;

    CREATE TABLE sightings (
        lesson TEXT NOT NULL, turn TEXT NOT NULL, quote TEXT NOT NULL, session TEXT NOT NULL, sighting BLOB NOT NULL,
        PRIMARY KEY (lesson, turn, quote));
    CREATE INDEX sightings_by_turn ON sightings (turn);
    CREATE INDEX sightings_by_session ON sightings (session, lesson);
    CREATE TABLE hidden_quotes (lesson TEXT NOT NULL, turn TEXT NOT NULL, PRIMARY KEY (lesson, turn));
    CREATE TABLE known_notes (id TEXT PRIMARY KEY, lesson BLOB NOT NULL);
    CREATE TABLE known_versions (id TEXT PRIMARY KEY, version TEXT NOT NULL) WITHOUT ROWID;
    CREATE TABLE unfiled_notes (id TEXT PRIMARY KEY) WITHOUT ROWID;  -- that have shown a quote which isn't filed
    CREATE TABLE proposals (
        change BLOB PRIMARY KEY, proposal BLOB NOT NULL, statement TEXT NOT NULL, answered INTEGER NOT NULL);
    CREATE TABLE promoted_wordings (lesson TEXT PRIMARY KEY, digest TEXT NOT NULL);
    CREATE TABLE taken_out (lesson TEXT, digest TEXT, PRIMARY KEY (lesson, digest)) WITHOUT ROWID;  -- of a stem
    CREATE TABLE renewed_proposals (change BLOB PRIMARY KEY);
    CREATE TABLE session_notes (session TEXT PRIMARY KEY, fingerprint TEXT NOT NULL);
    CREATE TABLE news (lesson TEXT PRIMARY KEY, is_seen INTEGER NOT NULL);
"""


class DamagedRowError(sqlite3.DatabaseError):
    sqlite_errorcode = sqlite3.SQLITE_CORRUPT


def listed(values: Iterable[str]) -> str:
    return json.dumps(list(values))


def seal(value: bytes) -> bytes:
    """Adds a checksum. SQLite notices a broken page, but not changed bytes inside a row."""
    return value + _checksum(value)


def _checksum(value: bytes) -> bytes:
    return zlib.crc32(value).to_bytes(_CHECKSUM_BYTES)


def unseal(stored: object) -> bytes:
    if not isinstance(stored, bytes) or not stored.endswith(_checksum(value := stored[:-_CHECKSUM_BYTES])):
        raise DamagedRowError("a row doesn't match its checksum")
    return value


class Ledger:
    def __init__(self, connection: sqlite3.Connection) -> None:
        self.db = connection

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
    def dry_run(self) -> Iterator[None]:
        """Whatever is written inside is undone."""
        self.db.execute("BEGIN")
        try:
            yield
        finally:
            self.db.rollback()

    def mark(self, name: str) -> str:
        return self.packed_mark(name).decode()

    def packed_mark(self, name: str) -> bytes:
        row = self.db.execute("SELECT value FROM marks WHERE name = ?", (name,)).fetchone()
        return unseal(row[0]) if row else b""

    def set_mark(self, name: str, value: str | bytes) -> None:
        packed = value.encode() if isinstance(value, str) else value
        self.db.execute("INSERT OR REPLACE INTO marks VALUES (?, ?)", (name, seal(packed)))

    def clear_marks(self) -> None:
        """Marks only save work, so this makes the next sync do all of it."""
        self.db.execute("DELETE FROM marks")

    def close(self) -> None:
        self.db.close()


class Store:
    """Reads and writes a few of the tables."""

    def __init__(self, ledger: Ledger) -> None:
        self._ledger = ledger
        self._db = ledger.db


def open_ledger(folder: Path) -> Ledger:
    path = folder / FILE_NAME
    # SQLite gives its side files the mode of this one. Opening one that exists would drop this process's locks on it.
    with suppress(FileExistsError):
        os.close(os.open(path, os.O_CREAT | os.O_EXCL | os.O_WRONLY, 0o600))
    connection = sqlite3.connect(path, timeout=30, isolation_level=None)
    try:
        version = connection.execute("PRAGMA user_version").fetchone()[0]
        if version > FORMAT:
            raise NewerFormatError(f"The ledger {path}", version, FORMAT)
        if version == 0:
            connection.execute("PRAGMA journal_mode = WAL")
        if version < FORMAT:  # format 2 only adds tables
            connection.execute(f"PRAGMA user_version = {FORMAT}")
        connection.executescript(re.sub("CREATE (TABLE|INDEX)", r"\g<0> IF NOT EXISTS", _SCHEMA))
        return Ledger(connection)
    except BaseException:
        connection.close()
        raise


def is_damage(error: BaseException | None) -> bool:
    is_garbled_text = isinstance(error, sqlite3.OperationalError) and str(error).startswith("Could not decode")
    return is_garbled_text or primary_code(error) in (sqlite3.SQLITE_CORRUPT, sqlite3.SQLITE_NOTADB)


def primary_code(error: BaseException | None) -> int:
    return getattr(error, "sqlite_errorcode", 0) & 0xFF


def file_identity(folder: Path) -> int | None:
    """Changes when the ledger is replaced by a new one."""
    with suppress(FileNotFoundError):
        return (folder / FILE_NAME).stat().st_ino
    return None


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
