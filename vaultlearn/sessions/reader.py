"""What a reader is. A module with these two functions is one."""

from collections.abc import Iterable, Mapping
from pathlib import Path
from typing import Any, NamedTuple, Protocol

from vaultlearn.model.session import Session
from vaultlearn.sessions.log import Log


class Sample(NamedTuple):
    """Enough of a file to tell its format by content, whatever its name."""

    path: Path
    head: str  # its first few thousand characters
    record: Mapping[str, Any]  # one of its first JSON records, or the whole document; empty if it is not JSON
    tables: frozenset[str] = frozenset()  # its tables, if it is an SQLite database


class Reader(Protocol):
    def recognises(self, sample: Sample) -> bool: ...

    def read(self, log: Log) -> Iterable[Session]:
        """Builds each session with a `SessionBuilder`, and counts what it passes over in `log.skipped`."""
