"""OpenCode: its database in either layout, or a session exported as JSON. Kilo Code's later releases are a fork."""

import sqlite3
from collections import defaultdict
from collections.abc import Iterator

from vaultlearn.model.session import Session, When
from vaultlearn.sessions.builder import SessionBuilder
from vaultlearn.sessions.logfile import SUB_AGENT, Fields, Log, Sample

_REJECTED = "The user rejected permission"
# `opencode run` forbids questions to the person, and puts quotes around its argument.
_NO_QUESTIONS = '"permission":"question","pattern":"*","action":"deny"'
_UNTITLED = "New session - "
_FEEDBACK = "with the following feedback: "
_CONTENTS = {"message", "part", "session_message"}

_Message = tuple[Fields, list[Fields]]  # its own fields, and its parts


def recognises(sample: Sample) -> bool:
    if sample.tables:
        return sample.tables >= {"session", "message", "part"} or sample.tables >= {"session_v2", "session_message"}
    return isinstance(sample.record["info"], dict) and isinstance(sample.record["messages"], list)


def read(log: Log) -> Iterator[Session]:
    if log.is_database:
        with log.database() as db:
            yield from _read_database(log, db)
        return
    for export in log.objects():
        if export["info.parentID"]:
            log.skipped[SUB_AGENT] += 1
        else:
            messages = [(message.part("info"), message.parts("parts")) for message in export.parts("messages")]
            yield _build(log, export.part("info"), messages).build()


def _read_database(log: Log, db: sqlite3.Connection) -> Iterator[Session]:
    rows: dict[str, Fields] = defaultdict(Fields)
    for table in sorted(log.tables & {"session", "session_v2"}):
        for row in db.execute(f"SELECT * FROM {table}"):
            rows[row["id"]].update(row)
    queries = [f"SELECT count(*) FROM {table} WHERE session_id = ?" for table in sorted(log.tables & _CONTENTS)]
    for name, row in rows.items():
        sizes = [db.execute(query, (name,)).fetchone()[0] for query in queries]
        state = f"{row['time_updated']} {sizes}"
        if row["parent_id"]:
            log.skipped[SUB_AGENT] += 1
        elif log.memo.get(name) != state:
            older = list(_older_messages(log, db, name)) if {"message", "part"} <= log.tables else []
            newer = list(_newer_messages(log, db, name)) if "session_message" in log.tables else []
            fuller = max(newer, older, key=lambda each: sum(info["role"] in ("user", "assistant") for info, _ in each))
            session = _build(log, row, fuller)
            if not session.waiting:  # a running call's row will be updated in place
                log.memo[name] = state
            yield session.build()


def _older_messages(log: Log, db: sqlite3.Connection, session_id: str) -> Iterator[_Message]:
    parts = defaultdict(list)
    for row in db.execute("SELECT message_id, data FROM part WHERE session_id = ? ORDER BY id", (session_id,)):
        parts[row["message_id"]].append(log.stored(row["data"]))
    for row in db.execute("SELECT * FROM message WHERE session_id = ? ORDER BY time_created, id", (session_id,)):
        yield Fields(log.stored(row["data"]) | {"time_created": row["time_created"]}), parts[row["id"]]


def _newer_messages(log: Log, db: sqlite3.Connection, session_id: str) -> Iterator[_Message]:
    rows = [dict(row) for row in db.execute("SELECT * FROM session_message WHERE session_id = ?", (session_id,))]
    for row in sorted(rows, key=lambda row: row.get("seq") or 0):
        info = Fields(log.stored(row["data"]) | {"role": row["type"], "time_created": row.get("time_created")})
        yield info, info.parts("content") or [Fields({"type": "text", "text": info["text"]})]


def _build(log: Log, about: Fields, messages: list[_Message]) -> SessionBuilder:
    """`about` is a session's row, or an export's account of it."""
    agent = "kilo" if log.path.name.startswith("kilo") else "opencode"
    session = SessionBuilder(log, agent, about.text("id") or log.path.stem, about.time("time.created", "time_created"))
    session.folder, session.parent, session.is_snapshot = about.text("directory"), about.text("fork_session_id"), True
    session.title = "" if about.text("title").startswith(_UNTITLED) else about.text("title")
    session.may_be_scripted = _NO_QUESTIONS in about.text("permission")
    for place, (info, parts) in enumerate(messages):
        at = info.time("time.created", "time_created")
        own = (part for part in parts if part["type"] == "text" and not part.first("synthetic", "ignored"))
        text = "\n".join(part.text("text") for part in own)
        identity = f"{at or (session.id, place)} {text}"  # a fork gives its copies new ids, but keeps their times
        if info["role"] == "user":
            session.may_be_scripted |= text.startswith('"') and text.rstrip().endswith('"')
            session.said(identity, at, text)
        elif info["role"] == "assistant" and info["summary"] is not True:
            session.replied(identity, at, text)
            for number, part in enumerate(parts):
                if part["type"] == "tool" and (state := part.part("state")):
                    _take_call(session, f"{identity} {number}", at, part.text("tool", "name"), state)
            if info["error.name"] == "MessageAbortedError":
                session.interrupted(identity, at)
    return session


def _take_call(session: SessionBuilder, identity: str, at: When, tool: str, state: Fields) -> None:
    session.called(identity, state.time("time.start") or at, tool, state["input"], identity)
    output, ended = state.text("error.message", "error") or state.text("output", "content"), state.time("time.end")
    if state["status"] == "error" and output.removeprefix("Error: ").startswith(_REJECTED):
        session.finished(identity, ended, "rejected")
        session.said(identity, ended, output.partition(_FEEDBACK)[2], "rejection")
    elif state["status"] == "error" and "The user has specified a rule" in output[:100]:
        session.finished(identity, ended, "denied", output)
    elif state["status"] == "error":
        session.finished(identity, ended, "interrupted" if output == "Tool execution aborted" else "failed", output)
    elif state["status"] == "completed":
        session.finished(identity, ended, "failed" if state["metadata.exit"] else "ok", output)
