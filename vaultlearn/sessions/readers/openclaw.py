"""OpenClaw: Pi's records, in files or in a database."""

from collections.abc import Iterator

import zstandard

from vaultlearn.model.session import Session
from vaultlearn.sessions.builder import SessionBuilder
from vaultlearn.sessions.logfile import MAX_LINE_BYTES, Log, Sample
from vaultlearn.sessions.readers import pi

NOT_THE_OWNER = "group chats and automated runs"
_NOT_PRIVATE = (":group:", ":channel:", ":cron:", ":subagent:", ":hook:")


def recognises(sample: Sample) -> bool:
    is_in_its_folder = sample.path.parts[-4:-1:2] == ("agents", "sessions") or ".openclaw" in sample.path.parts
    return "transcript_events" in sample.tables or (is_in_its_folder and pi.recognises(sample))


def read(log: Log) -> Iterator[Session]:
    if not log.is_database:
        yield from pi.read(log, "openclaw")
        return
    with log.database() as db:
        query = "SELECT session_id, session_key FROM session_windows"
        keys = db.execute(query).fetchall() if "session_windows" in log.tables else []
        shared = {session_id for session_id, key in keys if any(mark in f":{key}" for mark in _NOT_PRIVATE)}
        query = "SELECT session_id, count(*), max(seq) FROM transcript_events GROUP BY session_id"
        for session_id, count, last in db.execute(query).fetchall():
            if session_id in shared:
                log.skipped[NOT_THE_OWNER] += 1
            elif log.memo.get(session_id) != f"{count} {last}":
                log.memo[session_id] = f"{count} {last}"
                rows = db.execute("SELECT * FROM transcript_events WHERE session_id = ? ORDER BY seq", (session_id,))
                entries = (log.stored(row["event_json"] or _expanded(row["event_zstd"])) for row in rows)
                yield pi.build(SessionBuilder(log, "openclaw", session_id), filter(None, entries))


def _expanded(compressed: bytes | None) -> bytes:
    try:
        return zstandard.ZstdDecompressor().stream_reader(compressed or b"").read(MAX_LINE_BYTES)
    except zstandard.ZstdError:
        return b""
