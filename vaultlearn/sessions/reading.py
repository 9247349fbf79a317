"""From a file to its sessions, starting where the last read left off."""

import hashlib
from collections import Counter
from pathlib import Path

import msgspec

from vaultlearn.model.copies import merged, without_copies
from vaultlearn.model.cursor import Cursor
from vaultlearn.model.session import Session
from vaultlearn.sessions.finding import PARSER_VERSION, Source, find_logs
from vaultlearn.sessions.log import UNFINISHED, Log, UnreadableLogError
from vaultlearn.sessions.registry import readers, recognise
from vaultlearn.text.terminal import one_line

_FINGERPRINT_BYTES = 4096


class Reading(msgspec.Struct, frozen=True):
    cursor: Cursor
    sessions: tuple[Session, ...] = ()
    may_pass: bool = False  # the problem is the moment's, not the file's, so the next sync tries again


def read_sessions(path: Path) -> list[Session]:
    """Every session in a file or under a folder, oldest first, with copied history counted once."""
    sessions: dict[str, Session] = {}
    for file in find_logs(Source(path)):
        for session in read_log(Path(file.path)).sessions:
            sessions[session.id] = merged(sessions[session.id], session) if session.id in sessions else session
    return [session for session in without_copies(sessions.values()) if session.events]


def read_log(path: Path, last: Cursor | None = None) -> Reading:
    """Never raises: one bad file, or one faulty reader, must not stop the rest."""
    try:
        return _read(path, last)
    except OSError as error:
        return Reading(Cursor(problem=error.strerror or str(error)), may_pass=True)
    except UnreadableLogError as error:
        return Reading(Cursor(PARSER_VERSION, problem=str(error)))
    except Exception as error:
        # Its message is left out, since it may quote the log.
        return Reading(Cursor(PARSER_VERSION, problem=f"reading it raised {one_line(type(error).__name__)}"))


def _read(path: Path, last: Cursor | None) -> Reading:
    size = path.stat().st_size
    if last is None or not _can_resume(path, size, last):
        last = Cursor(reader=recognise(Log(path)) or "")
    if not last.reader:
        return Reading(Cursor(PARSER_VERSION, size=size))
    log = Log(path, last.offset, dict(last.memo))
    sessions = tuple(session for session in readers()[last.reader].read(log) if _has_news(session))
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
    return Reading(cursor, sessions)


def _has_news(session: Session) -> bool:
    """A harness's verdict may come after the last message."""
    return bool(session.events) or session.reward is not None


def _can_resume(path: Path, size: int, last: Cursor) -> bool:
    if last.parser != PARSER_VERSION or last.reader not in readers():
        return False
    if Log(path).is_database:
        return True
    return size > last.size and last.offset > 0 and _fingerprint(path, last.offset) == last.fingerprint


def _fingerprint(path: Path, offset: int) -> str:
    span = min(offset, _FINGERPRINT_BYTES)
    with path.open("rb") as file:
        start = file.read(span)
        file.seek(offset - span)
        return hashlib.sha256(start + file.read(span)).hexdigest()[:16]
