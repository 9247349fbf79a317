"""Every reader, and which of them a file belongs to."""

from collections.abc import Iterator, Mapping
from itertools import islice
from typing import Any

from vaultlearn.sessions import claude, codex, pi
from vaultlearn.sessions.decoding import ANY, decode
from vaultlearn.sessions.log import Log
from vaultlearn.sessions.reader import Reader, Sample

READERS: dict[str, Reader] = {"claude": claude, "codex": codex, "pi": pi}
_HEAD_BYTES = 4096
_LINES_TRIED = 200


def recognise(log: Log) -> str | None:
    head = log.head(_HEAD_BYTES).decode(errors="replace")
    for record in _first_records(log):
        for name, reader in READERS.items():
            if reader.recognises(Sample(head, record)):
                return name
    return None


def _first_records(log: Log) -> Iterator[Mapping[str, Any]]:
    for line in islice(log.lines(), _LINES_TRIED):
        if isinstance(record := decode(line, ANY), dict):
            yield record
