"""OpenViking: a session's messages, in a live file and in the archives that its commits leave."""

from collections.abc import Iterator

from vaultlearn.model.session import Session, When
from vaultlearn.sessions.builder import SessionBuilder
from vaultlearn.sessions.logfile import UNKNOWN, Fields, Log, Sample


def recognises(sample: Sample) -> bool:
    return sample.record["role"] in ("user", "assistant") and isinstance(sample.record["parts"], list)


def read(log: Log) -> Iterator[Session]:
    folder = log.path.parents[2] if log.path.parent.name.startswith("archive_") else log.path.parent
    session = SessionBuilder(log, "openviking", folder.name if log.path.stem == "messages" else log.path.stem)
    for message in log.objects():
        at, parts = message.time("created_at"), message.parts("parts")
        text = "\n".join(part.text("text") for part in parts if part["type"] == "text")
        identity = session.identity(message.text("id"), at, text)
        if message["role"] not in ("user", "assistant"):
            log.skipped[UNKNOWN] += 1
        elif message["role"] == "user" and message["message_kind"] in (None, "user_query"):
            session.said(identity, at, text)
        elif message["role"] == "assistant" and message["message_kind"] != "checkpoint":
            session.replied(identity, at, text)
        for number, part in enumerate(parts):
            if part["type"] == "tool":
                _take_call(session, f"{identity} {number}", at, part)
    yield session.build()


def _take_call(session: SessionBuilder, identity: str, at: When, part: Fields) -> None:
    """A result comes in the call's own part, or in a later one with the same id."""
    call_id, output = part.text("tool_id") or identity, part.text("tool_output")
    if call_id not in session.waiting:
        session.called(identity, at, part.text("tool_name"), part["tool_input"], call_id)
    if part["tool_status"] in ("completed", "error"):
        session.finished(call_id, at, "failed" if part["tool_status"] == "error" else "ok", output)
