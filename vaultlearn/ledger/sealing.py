"""A checksum on each stored value. SQLite notices a broken page, but not changed bytes inside a row."""

import sqlite3
import zlib

_CHECKSUM_BYTES = 4


class DamagedRowError(sqlite3.DatabaseError):
    sqlite_errorcode = sqlite3.SQLITE_CORRUPT


def seal(value: bytes) -> bytes:
    return value + _checksum(value)


def unseal(stored: object) -> bytes:
    if not isinstance(stored, bytes) or seal(value := stored[:-_CHECKSUM_BYTES]) != stored:
        raise DamagedRowError("a row doesn't match its checksum")
    return value


def _checksum(value: bytes) -> bytes:
    return zlib.crc32(value).to_bytes(_CHECKSUM_BYTES)
