"""Gemini CLI: one JSON document, or a header and lines to replay."""

import hashlib
import re
from collections.abc import Iterable, Iterator
from pathlib import Path

from vaultlearn.model.session import MAX_QUEUE_SECONDS, CallOutcome, Session
from vaultlearn.model.times import shifted, stamp_of
from vaultlearn.sessions.builder import SessionBuilder
from vaultlearn.sessions.logfile import (
    SUB_AGENT,
    UNKNOWN,
    Fields,
    Log,
    Sample,
    decode,
    objects_in,
    text_beside,
    text_of,
)

_REFERENCED_FILES = "--- Content from referenced files ---"
_SHELL_MODE = "I ran the following shell command:\n```sh\n"
_FAILED_EXIT = re.compile(r"^Exit Code: -?[1-9]", re.MULTILINE)


def recognises(sample: Sample) -> bool:
    return "sessionId" in sample.record and ("projectHash" in sample.record or "startTime" in sample.record)


def read(log: Log) -> Iterator[Session]:
    header, title, rewound = Fields(), "", []
    messages: dict[str, Fields] = {}
    for line in log.objects():
        header = line if line["sessionId"] and not header else header
        title = line.text("$set.summary", "summary") or title
        while line.text("$rewindTo") in messages:
            rewound.append(messages.popitem()[1])
        _replay(line, messages)
    if header["kind"] == "subagent":
        log.skipped[SUB_AGENT] += 1
        return
    session = SessionBuilder(log, "gemini", header.text("sessionId") or log.path.stem, header.time("startTime"))
    session.title, session.may_be_scripted = title, _has_no_terminal(log.path, session.id, messages.values())
    for message in rewound:
        session.unsaid(_identity(session, message))
    for message in messages.values():
        _take(session, message)
    project = header.text("projectHash")
    found = _registered_folder(log.path) or session.folder_where(
        lambda folder: hashlib.sha256(folder.encode()).hexdigest() == project
    )
    session.folder, session.is_unplaced = found or (project and f"gemini-{project[:8]}"), not found
    yield session.build()


def _has_no_terminal(log: Path, session_id: str, messages: Iterable[Fields]) -> bool:
    """Only the interactive client lists its prompts in `tmp/<project>/logs.json`: `gemini -p` and editors don't."""
    if log.parts[-4:-1:2] != ("tmp", "chats") or session_id in (listed := text_beside(log.parents[1] / "logs.json")):
        return False
    # After /clear, they are still listed under the former session's id.
    sent = {message.text("displayContent", "content"): stamp_of(message.time("timestamp")) for message in messages}
    pairs = ((sent.get(each.text("message")), stamp_of(each.time("timestamp"))) for each in objects_in(decode(listed)))
    return not any(at and typed and typed <= at <= shifted(typed, MAX_QUEUE_SECONDS) for at, typed in pairs)


def _replay(line: Fields, messages: dict[str, Fields]) -> None:
    # Compaction restates the list. What it leaves out was still said, and what it repeats was said once.
    restated = line.parts("$set.messages")
    known = {(message.text("type"), message.text("content")) for message in messages.values()} if restated else ()
    for message in restated or line.parts("messages") or ([line] if line["type"] else []):
        if message.text("id") in messages or (message.text("type"), message.text("content")) not in known:
            messages[message.text("id") or f"#{len(messages)}"] = message


def _identity(session: SessionBuilder, message: Fields) -> str:
    return session.identity(message.text("id"), message.time("timestamp"), message.text("displayContent", "content"))


def _take(session: SessionBuilder, message: Fields) -> None:
    kind, at, text = message["type"], message.time("timestamp"), message.text("displayContent", "content")
    identity = _identity(session, message)
    if kind == "user":
        if text.strip() not in ("Please continue.", "System: Please continue.") and not text.startswith(_SHELL_MODE):
            session.said(identity, at, text.partition(_REFERENCED_FILES)[0])
    elif kind == "gemini":
        parts = message["content"] if isinstance(message["content"], list) else [message["content"]]
        session.replied(identity, at, text_of([part for part in parts if not Fields(part)["thought"]]))
        for call in message.parts("toolCalls"):
            session.called(f"{identity} {call.text('id')}", at, call.text("name"), call["args"], call.text("id"))
            session.finished(call.text("id"), call.time("timestamp"), *_ending(call))
    elif kind == "info" and text == "Request cancelled.":
        session.interrupted(identity, at)
    elif kind not in ("info", "error", "warning"):
        session.log.skipped[UNKNOWN] += 1


def _ending(call: Fields) -> tuple[CallOutcome, str]:
    response = Fields(call.first("result.0.functionResponse.response", "result.functionResponse.response"))
    output = (response.text("error", "output") or call.text("result")).removeprefix("Output: ")
    if call["status"] == "cancelled":
        return "rejected" if "User" in output[:100] else "interrupted", output
    if call["status"] not in ("success", "error"):
        return "unknown", output
    return "failed" if call["status"] == "error" or _FAILED_EXIT.search(output[-300:]) else "ok", output


def _registered_folder(log: Path) -> str:
    """From the files that Gemini keeps around `tmp/<project>/chats/`."""
    project = log.parent.parent
    known = Fields(text_beside(project.parent.parent / "projects.json")).part("projects")
    listed = next((folder for folder, slug in known.items() if slug == project.name), "")
    return text_beside(project / ".project_root").strip() or listed
