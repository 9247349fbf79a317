"""A file of values that can be worked out again."""

import sqlite3
import zlib
from collections.abc import Iterable, Iterator, Mapping
from contextlib import closing, contextmanager, suppress
from pathlib import Path


class Cache:
    """It never fails: what can't be read is a miss, and what can't be written is lost."""

    def __init__(self, file: Path, table: str) -> None:
        self._file = file
        self._table = table

    def read(self, keys: Iterable[bytes] | None = None) -> Iterator[tuple[bytes, bytes]]:
        """These keys, or all, with their values."""
        query = f"SELECT * FROM {self._table}"
        with suppress(sqlite3.Error, OSError), self._transaction() as db:
            wanted = (row for key in keys or () for row in db.execute(f"{query} WHERE key = ?", (key,)))
            for key, value, checksum in db.execute(query) if keys is None else wanted:
                if isinstance(value, bytes) and zlib.crc32(value) == checksum:
                    yield key, value

    def write(self, values: Mapping[bytes, bytes], gone: Iterable[bytes] = ()) -> None:
        with suppress(sqlite3.Error, OSError), self._transaction() as db:
            rows = ((key, value, zlib.crc32(value)) for key, value in values.items())
            db.executemany(f"INSERT OR REPLACE INTO {self._table} VALUES (?, ?, ?)", rows)
            db.executemany(f"DELETE FROM {self._table} WHERE key = ?", ((key,) for key in gone))

    @contextmanager
    def _transaction(self) -> Iterator[sqlite3.Connection]:
        self._file.touch(0o600)
        try:
            with closing(sqlite3.connect(self._file)) as db, db:
                db.executescript(f"""PRAGMA synchronous = OFF; PRAGMA secure_delete = ON;
                    CREATE TABLE IF NOT EXISTS {self._table} (key BLOB PRIMARY KEY, value BLOB, checksum INTEGER);
                    BEGIN""")
                yield db
        except sqlite3.DatabaseError as error:
            if not isinstance(error, sqlite3.OperationalError):  # which is a busy or a full disk, and no damage
                self._file.unlink(missing_ok=True)
            raise
