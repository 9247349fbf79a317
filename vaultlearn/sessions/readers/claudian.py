"""Claudian, the agent inside Obsidian: a header, then messages. Later releases leave the log to Claude Code."""

from collections.abc import Iterator

from vaultlearn.model.session import CallOutcome, Session, When
from vaultlearn.sessions.builder import SessionBuilder
from vaultlearn.sessions.logfile import UNKNOWN, Fields, Log, Sample
from vaultlearn.sessions.readers.claude import INTERRUPTED
from vaultlearn.text.projects import plain_path

_UNRUN: dict[str, CallOutcome] = {"blocked": "denied", "running": "unknown"}


def recognises(sample: Sample) -> bool:
    return sample.record["type"] == "meta" and sample.record.keys() >= {"id", "createdAt"}


def read(log: Log) -> Iterator[Session]:
    header, messages = Fields(), []
    for line in log.objects():
        if line["type"] == "meta":
            header = line
        elif message := line.part("message"):
            messages.append(message)
        else:
            log.skipped[UNKNOWN] += 1
    # Under Claude Code's id, so that its log of the same session doesn't count as well.
    session = SessionBuilder(log, "claudian", header.text("sessionId", "id") or log.path.stem, header.time("createdAt"))
    session.title, session.is_snapshot = header.text("title"), True
    logged_vault, here = _logged_vault(messages), log.path.absolute().parent
    is_in_vault = here.name == "sessions" and here.parent.name in (".claude", ".claudian")
    session.folder = str(here.parents[1]) if is_in_vault else logged_vault
    for message in messages:
        at = message.time("timestamp")
        identity = session.identity(message.text("id"), at, message.text("content"))
        if message["role"] == "user":
            _take_prompt(session, identity, at, message)
        else:
            _take_reply(session, identity, at, message, logged_vault)
    yield session.build()


def _logged_vault(messages: list[Fields]) -> str:
    """Where the vault was then, which may be on another device: a call's whole path ends in an open note's."""
    notes = {f"/{message['currentNote']}" for message in messages if message["currentNote"]}
    paths = (plain_path(call.text("input.file_path")) for message in messages for call in message.parts("toolCalls"))
    vaults = (path.removesuffix(note) for path in paths for note in notes if path.endswith(note))
    return min(vaults, default="", key=len)


def _take_prompt(session: SessionBuilder, identity: str, at: When, message: Fields) -> None:
    text = message.text("displayContent", "content")  # as typed, where `content` is a slash command's expansion
    session.end_if_ours(text)
    if note := message.text("currentNote"):
        session.had_open(identity, at, note)
    if message["isInterrupt"] or text.startswith(INTERRUPTED):
        session.interrupted(identity, at)
    elif message["displayContent"] and text.startswith("/"):
        session.said(identity, at, text.partition(" ")[2], "command")
    elif not message["isRebuiltContext"]:
        session.said(identity, at, text)


def _take_reply(session: SessionBuilder, identity: str, at: When, message: Fields, vault: str) -> None:
    calls = {call.text("id"): call for call in message.parts("toolCalls")}
    in_order = [{"type": "text", "content": message["content"]}, *({"toolId": name} for name in calls)]
    for place, block in enumerate(message.parts("contentBlocks") or map(Fields, in_order)):
        if block["type"] == "text":
            session.replied(f"{identity} {place}", at, block.text("content"))
        elif call := calls.get(block.text("toolId")):
            arguments, output = call.part("input"), call.text("result")
            if vault and (path := plain_path(arguments.text("file_path"))).startswith(f"{vault}/"):
                arguments["file_path"] = path.removeprefix(f"{vault}/")
            outcome = _UNRUN.get(call.text("status")) or ("failed" if call["status"] == "error" else "ok")
            session.ran(f"{identity} {call.text('id')}", at, call.text("name"), arguments, outcome, output)
