"""Chooses the reader for a file, and reads on from where the last read left off."""

import hashlib
from collections import Counter
from collections.abc import Iterator
from contextlib import suppress
from functools import cache
from importlib import import_module
from importlib.metadata import entry_points
from itertools import islice
from pathlib import Path
from types import ModuleType

import msgspec

from vaultlearn.model.session import Cursor, Session
from vaultlearn.sessions.discover import PARSER_VERSION
from vaultlearn.sessions.logfile import UNFINISHED, Fields, Log, RewoundError, Sample, UnreadableLogError, decode

# In the order in which they are asked: OpenClaw is a special case of Pi, and the generic format is the loosest.
_BUILT_IN_NAMES = """
    claude codex prompt-history claudian cline vscode openclaw pi gemini opencode copilot cursor cursor-database
    specstory aider openviking generic
"""
BUILT_IN = {
    name: import_module(f"vaultlearn.sessions.readers.{name.replace('-', '_')}") for name in _BUILT_IN_NAMES.split()
}
_FINGERPRINT_BYTES = 4096
_MAX_LINES_TRIED = 200


def readers() -> dict[str, ModuleType]:
    """Other packages' readers come first, so that one can take over a format."""
    added = plug_ins()[0]
    return {**added, **{name: reader for name, reader in BUILT_IN.items() if name not in added}}


@cache
def plug_ins() -> tuple[dict[str, ModuleType], dict[str, str]]:
    """The readers that other packages add, and the error of each one that could not be loaded."""
    loaded, failed = {}, {}
    for point in entry_points(group="vaultlearn.readers"):
        try:
            loaded[point.name] = point.load()
        except Exception as error:
            failed[point.name] = f"{type(error).__name__}: {error}"
    return loaded, failed


def _recognise(log: Log) -> str:
    for record in _first_records(log):
        sample = Sample(log.path, log.head, Fields(record), log.tables)
        for name, reader in readers().items():
            with suppress(Exception):  # an odd record, or a faulty plug-in, must not hide the file from the others
                if reader.recognises(sample):
                    return name
    return ""


def _first_records(log: Log) -> Iterator[object]:
    yield None  # some formats are told by the file's head or its tables
    if log.is_document:
        # Only a document that looks like a chat is worth a warning when it is cut short.
        document = list(log.objects()) if '"messages"' in log.head else decode(log.text())
        yield from document[:_MAX_LINES_TRIED] if isinstance(document, list) else [document]
    elif log.head.lstrip().startswith("{") or not (log.is_database or log.path.suffix.lower() in (".md", ".txt")):
        yield from filter(None, map(decode, islice(log.lines(), _MAX_LINES_TRIED)))


class LogReading(msgspec.Struct, frozen=True):
    cursor: Cursor
    sessions: tuple[Session, ...] = ()
    may_pass: bool = False  # the problem is the moment's, not the file's, so the next sync tries again


def read_log(path: Path, last: Cursor | None = None) -> LogReading:
    """Never raises: one bad file, or one faulty reader, must not stop the rest."""
    try:
        return _read(path, last)
    except OSError as error:
        return LogReading(Cursor(problem=error.strerror or str(error)), may_pass=True)
    except UnreadableLogError as error:
        return LogReading(Cursor(PARSER_VERSION, problem=str(error)))
    except Exception as error:  # its message is left out, since it may quote the log
        return LogReading(Cursor(PARSER_VERSION, problem=f"reading it raised {type(error).__name__}"))


def _read(path: Path, last: Cursor | None) -> LogReading:
    size = path.stat().st_size
    before = last or Cursor()
    if last is None or not _can_resume(path, size, last):
        last = Cursor(reader=_recognise(Log(path)))
    if not last.reader:
        return LogReading(Cursor(PARSER_VERSION, size=size))
    log = Log(path, last.offset, dict(last.memo))
    try:
        found: list[Session] = list(readers()[last.reader].read(log))
    except RewoundError:
        return _read(path, None)
    sessions = tuple(filter(_has_news, found))
    earlier = Counter({why: count for why, count in last.skipped.items() if why != UNFINISHED and last.offset})
    cursor = Cursor(
        parser=PARSER_VERSION,
        reader=last.reader,
        size=size,
        offset=log.offset,
        fingerprint=_fingerprint(path, log.offset),
        memo=log.memo,
        has_turns=last.has_turns or any(session.turns for session in sessions),
        sessions=tuple(dict.fromkeys([*last.sessions, *(session.id for session in sessions)])),
        skipped=dict(earlier | log.skipped),
    )
    return LogReading(cursor, (*sessions, *_misread(log, before, cursor, found)))


def _misread(log: Log, before: Cursor, now: Cursor, found: list[Session]) -> Iterator[Session]:
    """Empty sessions, to replace those that older readers made of this file and today's don't."""
    if before.parser != PARSER_VERSION:
        suspects = before.sessions if before.reader != now.reader else [session.id for session in found]
        for session_id in sorted(set(before.sessions).intersection(suspects).difference(now.sessions)):
            yield Session(session_id, before.reader, log.modified)


def _has_news(session: Session) -> bool:
    """A harness's verdict may come after the last message."""
    return bool(session.events or session.withdrawn or session.ends_in_review) or session.reward is not None


def _can_resume(path: Path, size: int, last: Cursor) -> bool:
    if last.parser != PARSER_VERSION or last.reader not in readers():
        return False
    has_grown = size > last.size and last.offset > 0 and _fingerprint(path, last.offset) == last.fingerprint
    return has_grown or Log(path).is_database


def _fingerprint(path: Path, offset: int) -> str:
    span = min(offset, _FINGERPRINT_BYTES)
    with path.open("rb") as file:
        start = file.read(span)
        file.seek(offset - span)
        return hashlib.sha256(start + file.read(span)).hexdigest()[:16]
