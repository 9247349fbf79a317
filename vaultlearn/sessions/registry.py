"""Every reader, and which of them a file belongs to."""

from collections.abc import Iterator, Mapping
from functools import cache
from importlib.metadata import entry_points
from itertools import islice
from typing import Any

from vaultlearn.sessions import (
    aider,
    claude,
    codex,
    copilot,
    cursor,
    database,
    gemini,
    generic,
    openclaw,
    opencode,
    openviking,
    pi,
    specstory,
)
from vaultlearn.sessions.decoding import ANY, decode
from vaultlearn.sessions.log import Log
from vaultlearn.sessions.reader import Reader, Sample

ENTRY_POINT_GROUP = "vaultlearn.readers"
# In the order in which they are asked: OpenClaw is a special case of Pi, and the generic format is the loosest.
BUILT_IN: dict[str, Reader] = {
    "claude": claude,
    "codex": codex,
    "openclaw": openclaw,
    "pi": pi,
    "gemini": gemini,
    "opencode": opencode,
    "copilot": copilot,
    "cursor": cursor,
    "specstory": specstory,
    "aider": aider,
    "openviking": openviking,
    "generic": generic,
}
_HEAD_BYTES = 4096
_LINES_TRIED = 200


def readers() -> dict[str, Reader]:
    """Other packages' readers come first, so that one can take over a format."""
    added = plug_ins()[0]
    return {**added, **{name: reader for name, reader in BUILT_IN.items() if name not in added}}


@cache
def plug_ins() -> tuple[dict[str, Reader], dict[str, str]]:
    """The readers that other packages add, and the error of each one that could not be loaded."""
    loaded, failed = {}, {}
    for point in entry_points(group=ENTRY_POINT_GROUP):
        try:
            loaded[point.name] = point.load()
        except Exception as error:
            failed[point.name] = f"{type(error).__name__}: {error}"
    return loaded, failed


def recognise(log: Log) -> str | None:
    head = log.head(_HEAD_BYTES).decode(errors="replace")
    tables = _tables(log) if log.is_database else frozenset()
    for record in _first_records(log, head):
        for name, reader in readers().items():
            if _claims(reader, Sample(log.path, head, record, tables)):
                return name
    return None


def _tables(log: Log) -> frozenset[str]:
    with database.reading(log.path) as db:
        return frozenset(database.tables(db))


def _claims(reader: Reader, sample: Sample) -> bool:
    try:
        return reader.recognises(sample)
    except Exception:  # an odd record, or a faulty plug-in, must not hide the file from the other readers
        return False


def _first_records(log: Log, head: str) -> Iterator[Mapping[str, Any]]:
    yield {}
    if log.is_database:
        return
    if log.is_document:
        document = log.document(ANY) if '"messages"' in head else decode(log.whole(), ANY)
        records = document[:_LINES_TRIED] if isinstance(document, list) else [document]
        yield from (record for record in records if isinstance(record, dict))
    elif head.lstrip().startswith("{") or log.path.suffix.lower() not in (".md", ".txt"):
        for line in islice(log.lines(), _LINES_TRIED):
            if isinstance(record := decode(line, ANY), dict):
                yield record
