"""JSON Lines files beside the ledger, for what can't be rebuilt. Each line carries its format."""

import json
import os
from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import Any

from vaultlearn.errors import NewerFormatError

FORMAT = 1


def append_record(path: Path, record: Mapping[str, Any]) -> None:
    """On disk when it returns. One write, so that records from several processes don't mix."""
    line = json.dumps({"format": FORMAT, **record}).encode() + b"\n"
    with open(path, "a+b", opener=lambda name, flags: os.open(name, flags, 0o600)) as file:
        file.seek(max(0, file.seek(0, os.SEEK_END) - 1))
        was_cut_short = file.read(1) not in (b"", b"\n")
        file.write(b"\n" + line if was_cut_short else line)
        file.flush()
        os.fsync(file.fileno())


def read_records(path: Path) -> Iterator[dict[str, Any]]:
    """Passes over a line that a crash cut short."""
    if not path.exists():
        return
    with path.open("rb") as file:
        for line in file:
            try:
                record = json.loads(line)
            except ValueError:
                continue
            if not isinstance(record, dict):
                continue
            if record.get("format", FORMAT) > FORMAT:
                raise NewerFormatError(str(path), record["format"], FORMAT)
            yield record
