"""The lists of past prompts that Claude Code and Codex keep, which outlast their transcripts."""

import re
import zlib
from collections.abc import Iterator

from vaultlearn.model.session import Session
from vaultlearn.model.times import stamp_of
from vaultlearn.sessions.builder import SessionBuilder
from vaultlearn.sessions.logfile import UNKNOWN, Log, Sample
from vaultlearn.sessions.readers.claude import SETTINGS_COMMANDS

_SLASH_COMMAND = re.compile(r"/([\w:-]{1,64})\s")
_ONLY_ATTACHMENTS = re.compile(r"(?:\[(?:Pasted (?:text|Content)|Image) [^\]\n]{0,40}\]\s*)+")


def recognises(sample: Sample) -> bool:
    fields = sample.record.keys()
    return "role" not in fields and (fields >= {"display", "timestamp"} or fields >= {"session_id", "ts", "text"})


def read(log: Log) -> Iterator[Session]:
    sessions: dict[str, SessionBuilder] = {}
    for entry in log.objects():
        log.checkpoint()
        agent, text = ("codex", entry["text"]) if "text" in entry else ("claude", entry["display"])
        at, folder = stamp_of(entry.time("timestamp", "ts")), entry.text("project")
        if not isinstance(text, str) or not at:
            log.skipped[UNKNOWN] += 1
            continue
        # Early releases name no session. A day in a folder counts as one, so that no repeat is made up.
        session_id = entry.text("sessionId", "session_id") or f"{zlib.crc32(folder.encode()):08x}-{at[:10]}"
        if session_id not in sessions:
            sessions[session_id] = SessionBuilder(log, agent, session_id)
            sessions[session_id].folder = folder
        _take(sessions[session_id], at, text.strip())
    return (session.build() for session in sessions.values())


def _take(session: SessionBuilder, at: str, text: str) -> None:
    """The placeholders for pasted text stay as they are, since what was pasted is not the person's words."""
    session.end_if_ours(text)
    command = _SLASH_COMMAND.match(text)
    if command and command[1] not in SETTINGS_COMMANDS:
        session.recalled(at, text[command.end() :], "command")
    elif not (command or text.startswith("!") or _ONLY_ATTACHMENTS.fullmatch(text)):
        session.recalled(at, text)
