"""Any harness's runs, as OpenAI-style messages. `docs/logs.md` describes the format.

A record is an episode (a session's fields and some messages) or one message. Records with one session id add up.
"""

import hashlib
import math
import os
import re
from collections.abc import Iterator
from typing import Any

import msgspec

from vaultlearn.model.session import Session, When
from vaultlearn.sessions.builder import SessionBuilder
from vaultlearn.sessions.logfile import UNKNOWN, Log, Sample, text_of

UNKNOWN_OUTCOME = "outcomes that are neither success nor failure"
_REWARDS = {
    **dict.fromkeys(("success", "succeeded", "pass", "passed", "ok", "resolved", "true"), 1.0),
    **dict.fromkeys(("failure", "failed", "fail", "error", "timeout", "unresolved", "false"), 0.0),
}
_LOOKS_FAILED = re.compile(r"(?i)\s{0,9}(?:error\b|traceback \(|fatal:|exit code:? [1-9])")


class CalledFunction(msgspec.Struct):
    name: str | None = None
    arguments: Any = None


class ChatToolCall(CalledFunction):
    id: str | int | None = None
    function: CalledFunction | None = None


class ChatMessage(msgspec.Struct):
    role: str = ""
    id: str | int | None = None
    timestamp: When = None
    content: Any = None
    tool_calls: list[ChatToolCall] | None = None
    tool_call_id: str | int | None = None
    is_error: bool | None = None
    exit_code: int | None = None
    synthetic: bool | None = None  # a user message that the harness wrote
    interrupted: bool | None = None  # an assistant message that the person stopped


class HarnessRun(ChatMessage):
    session: str | int | None = None
    session_id: str | int | None = None
    agent: str | None = None
    project: str | None = None
    cwd: str | None = None
    origin: str | None = None
    branch: str | None = None
    task: str | int | None = None
    outcome: str | bool | None = None
    reward: float | None = None
    messages: list[ChatMessage] | None = None


_DECODER = msgspec.json.Decoder(HarnessRun, strict=False)


def recognises(sample: Sample) -> bool:
    first = sample.record.part("messages.0") or sample.record
    return "role" in first and ("content" in first or "tool_calls" in first)


def read(log: Log) -> Iterator[Session]:
    sessions: dict[str, SessionBuilder] = {}
    unsettled: set[str] = set()
    for number, record in enumerate(log.records(_DECODER)):
        session_id = _session_id(log, record)
        if session_id not in sessions:
            sessions[session_id] = SessionBuilder(log, "generic", session_id, record.timestamp)
        session = sessions[session_id]
        if not unsettled and _stands_alone(record):
            log.checkpoint()
        _describe(session, record)
        for place, message in enumerate(record.messages or ()):
            message.timestamp = message.timestamp or (None if place else record.timestamp)
            _take(session, message, place)
        if record.role:
            _take(session, record, number)
        (unsettled.add if session.waiting else unsettled.discard)(session_id)
    return (session.build() for session in sessions.values())


def _stands_alone(record: HarnessRun) -> bool:
    """Whether it needs no earlier line for its identity or its time."""
    if record.messages:
        return bool(record.timestamp or record.messages[0].timestamp)
    return bool(record.timestamp) and record.id is not None


def _session_id(log: Log, record: HarnessRun) -> str:
    for named in (record.session, record.session_id, None if record.role else record.id):
        if named not in (None, ""):
            return str(named)
    source = msgspec.json.encode(record) if record.messages else os.fsencode(log.path)
    return f"run-{hashlib.sha256(source).hexdigest()[:12]}"


def _describe(session: SessionBuilder, record: HarnessRun) -> None:
    session.agent = record.agent or session.agent
    session.folder = session.folder or record.cwd or record.project or ""
    session.origin = session.origin or record.origin or ""
    session.branch = session.branch or record.branch or ""
    session.task = session.task if record.task is None else str(record.task)
    if record.reward is not None and math.isfinite(record.reward):
        session.reward = min(1.0, max(0.0, record.reward))
    elif str(record.outcome).lower() in _REWARDS:
        session.reward = _REWARDS[str(record.outcome).lower()]
    elif record.outcome:
        session.log.skipped[UNKNOWN_OUTCOME] += 1


def _take(session: SessionBuilder, message: ChatMessage, place: int) -> None:
    text, at, role = text_of(message.content), message.timestamp, message.role.strip().lower()
    identity = f"{session.id} {message.id}" if message.id is not None else f"{session.id} {place} {at} {text}"
    if role == "user":
        if not message.synthetic:
            session.said(identity, at, text)
    elif role == "assistant":
        session.replied(identity, at, text)
        for number, call in enumerate(message.tool_calls or ()):
            function = call.function or call
            session.called(f"{identity} {number} {call.id}", at, function.name or "", function.arguments, str(call.id))
        if message.interrupted:
            session.interrupted(identity, at)
    elif role == "tool":
        is_told = message.is_error is not None or message.exit_code is not None
        has_failed = message.is_error or message.exit_code if is_told else _LOOKS_FAILED.match(text)
        session.finished(str(message.tool_call_id), at, "failed" if has_failed else "ok", text)
    elif role not in ("system", "developer"):
        session.log.skipped[UNKNOWN] += 1
