"""Pi: a header, then entries that form a tree. OpenClaw writes the same records."""

from collections.abc import Iterable, Iterator
from pathlib import PureWindowsPath

from vaultlearn.model.session import CallOutcome, Session, When
from vaultlearn.sessions.authorship import RecordTree
from vaultlearn.sessions.builder import SessionBuilder
from vaultlearn.sessions.logfile import UNKNOWN, Fields, Log, Sample
from vaultlearn.sessions.user_text import without_chat_metadata

_BOOKKEEPING = {
    "session", "compaction", "branch_summary", "custom", "custom_message", "context_edit", "model_change",
    "thinking_level_change", "label",
}  # fmt: skip


def recognises(sample: Sample) -> bool:
    kind = sample.record["type"]
    return "id" in sample.record if kind == "session" else kind == "message" and bool(sample.record.part("message"))


def read(log: Log, agent: str = "pi") -> Iterator[Session]:
    yield build(SessionBuilder(log, agent, log.path.name.partition(".")[0]), log.objects())


def build(session: SessionBuilder, entries: Iterable[Fields]) -> Session:
    """`session` stands where the entries open with no header."""
    tree, identities = RecordTree(), {}
    for entry in entries:
        name, at, text = entry.text("id"), entry.time("timestamp"), entry.text("message.content")
        if entry["type"] == "session" and not tree.parents:
            session = SessionBuilder(session.log, session.agent, name or session.id, at)
            # The parent is given as a path, which ends in <time>_<id>.jsonl.
            session.parent = PureWindowsPath(entry.text("parentSession", "branchedFrom")).stem.rpartition("_")[2]
            session.folder = entry.text("cwd")
        tree.parents[name] = entry.text("parentId")
        if entry["type"] == "message" and (message := entry.part("message")):
            identity = f"{at or name or session.id} {name or None} {text}"
            if _take(session, identity, at, message, text) and name:
                identities[name] = identity
                tree.add_prompt(name, text)
        elif entry["type"] == "session_info":
            session.title = entry.text("name") or session.title
        elif entry.text("type") not in _BOOKKEEPING:
            session.log.skipped[UNKNOWN] += 1
    for record in tree.abandoned(identities):
        session.unsaid(identities[record])
    return session.build()


def _take(session: SessionBuilder, identity: str, at: When, message: Fields, text: str) -> bool:
    """Returns whether it was a turn."""
    if message["role"] == "toolResult":
        session.finished(message.text("toolCallId"), at, _outcome(message["isError"], text), text)
    elif message["role"] == "user" and _is_the_owners(message):
        session.end_if_ours(text)
        return session.said(identity, at, without_chat_metadata(text))
    elif message["role"] == "assistant":
        session.replied(identity, at, text)
        for call in message.parts("content"):
            if call["type"] == "toolCall":
                session.called(f"{identity} {call['id']}", at, call.text("name"), call["arguments"], call.text("id"))
        if message["stopReason"] == "aborted":
            session.interrupted(identity, at)
    return False


def _is_the_owners(message: Fields) -> bool:
    is_relayed = message["provenance"] is not None and message["provenance.kind"] != "external_user"
    return not is_relayed and message["__openclaw.senderIsOwner"] is not False


def _outcome(is_error: bool, output: str) -> CallOutcome:
    last_line = output.rstrip().rpartition("\n")[2]
    if is_error and last_line.endswith(("Command aborted", "Operation aborted")):
        return "interrupted"
    return "failed" if is_error or last_line.startswith("Command exited with code") else "ok"
