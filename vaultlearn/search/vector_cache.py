"""Vectors on disk, keyed by a hash of the model and the text. It holds no text, and may be deleted at any time."""

import hashlib
import sqlite3
import zlib
from collections.abc import Iterator, Mapping, Sequence
from contextlib import closing, contextmanager, suppress
from pathlib import Path

import numpy as np

from vaultlearn.model.vectors import Vectors

FILE_NAME = "vectors-1.sqlite"  # a new format takes a new name
STORED_AS = np.dtype("<f2")
KEYS_PER_QUERY = 900


class VectorCache:
    """Never fails: what can't be read is a miss, and what can't be written is computed again next time."""

    def __init__(self, folder: Path, model: str) -> None:
        self._path = folder / FILE_NAME
        self._model = model

    def read(self, texts: Sequence[str]) -> dict[str, Vectors]:
        found = {}
        with suppress(sqlite3.Error, OSError), self._connection() as db:
            for start in range(0, len(texts), KEYS_PER_QUERY):
                wanted = {self._key(text): text for text in texts[start : start + KEYS_PER_QUERY]}
                query = f"SELECT key, vector, checksum FROM vectors WHERE key IN ({','.join('?' * len(wanted))})"
                for key, blob, checksum in db.execute(query, list(wanted)):
                    if isinstance(blob, bytes) and zlib.crc32(blob) == checksum:
                        found[wanted[key]] = np.frombuffer(blob, STORED_AS).astype(np.float32)
        return found

    def write(self, vectors: Mapping[str, Vectors]) -> None:
        blobs = {self._key(text): vector.astype(STORED_AS).tobytes() for text, vector in vectors.items()}
        with suppress(sqlite3.Error, OSError), self._connection() as db, db:
            rows = ((key, blob, zlib.crc32(blob)) for key, blob in blobs.items())
            db.executemany("INSERT OR REPLACE INTO vectors VALUES (?, ?, ?)", rows)

    def _key(self, text: str) -> bytes:
        return hashlib.blake2b(f"{self._model}\0{text}".encode(errors="replace"), digest_size=16).digest()

    @contextmanager
    def _connection(self) -> Iterator[sqlite3.Connection]:
        try:
            with closing(sqlite3.connect(self._path, timeout=5)) as db:
                db.execute("PRAGMA synchronous = OFF")
                db.execute("CREATE TABLE IF NOT EXISTS vectors (key BLOB PRIMARY KEY, vector BLOB, checksum INTEGER)")
                yield db
        except sqlite3.DatabaseError as error:
            if not isinstance(error, sqlite3.OperationalError):  # which is a busy or a full disk, and no damage
                self._path.unlink(missing_ok=True)
            raise


def as_stored(vectors: Vectors) -> Vectors:
    """Rounds as the cache does, so that a hit and a miss give the same numbers."""
    return vectors.astype(STORED_AS).astype(np.float32)
