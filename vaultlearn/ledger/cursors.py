"""A cursor for every log that has been looked at."""

import os

import msgspec

from vaultlearn.ledger.database import Ledger
from vaultlearn.ledger.sealing import seal, unseal
from vaultlearn.model.cursor import Cursor

_DECODER = msgspec.msgpack.Decoder(Cursor)


class CursorStore:
    """Paths are kept as bytes, since a file's name need not be valid Unicode."""

    def __init__(self, ledger: Ledger) -> None:
        self._db = ledger.db
        ledger.ensure(
            "CREATE TABLE IF NOT EXISTS cursors"
            " (path BLOB PRIMARY KEY, signature TEXT NOT NULL, retry INTEGER NOT NULL, cursor BLOB NOT NULL)"
        )

    def signatures(self) -> set[str]:
        """Those of the files as they were when read. A file whose signature is here has nothing new."""
        return {signature for (signature,) in self._db.execute("SELECT signature FROM cursors")}

    def get(self, path: str) -> Cursor | None:
        row = self._db.execute("SELECT cursor FROM cursors WHERE path = ?", (os.fsencode(path),)).fetchone()
        return _DECODER.decode(unseal(row[0])) if row else None

    def save(self, path: str, signature: str, cursor: Cursor, *, passed_over: bool) -> None:
        self._db.execute(
            "INSERT OR REPLACE INTO cursors VALUES (?, ?, ?, ?)",
            (os.fsencode(path), signature, passed_over, seal(msgspec.msgpack.encode(cursor))),
        )

    def pass_over(self, sessions: set[str]) -> None:
        """Marks the logs of sessions that a new filter has removed."""
        for path, cursor in self._db.execute("SELECT path, cursor FROM cursors").fetchall():
            if sessions.intersection(_DECODER.decode(unseal(cursor)).sessions):
                self._db.execute("UPDATE cursors SET retry = 1 WHERE path = ?", (path,))

    def retry_passed_over(self) -> None:
        """Has the logs that were filtered out or not recognised read again."""
        self._db.execute("DELETE FROM cursors WHERE retry")
