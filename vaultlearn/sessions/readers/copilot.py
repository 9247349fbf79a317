"""GitHub Copilot CLI: one event a line."""

import re
from collections.abc import Iterator

from vaultlearn.model.session import CallOutcome, Session
from vaultlearn.sessions.builder import SessionBuilder
from vaultlearn.sessions.logfile import UNKNOWN, Fields, Log, RewoundError, Sample, text_beside

_BOOKKEEPING = ("session.", "hook.", "system.", "assistant.", "tool.", "permission.", "skill.", "subagent.", "user")
_EXIT_CODE = re.compile(r"\n?<[^<>\n]{0,60}exit code (-?\d+)>\s*\Z")
_TITLE = re.compile(r"^(?:name|summary): ([^|>].*)", re.MULTILINE)
_MACHINE_SOURCES = ("skill-", "agent-", "schedule-", "system")
_ANSWERED = "User responded: "  # as against "User selected: "


def recognises(sample: Sample) -> bool:
    return sample.record["type"] in ("session.start", "user.message") and "data" in sample.record


def read(log: Log) -> Iterator[Session]:
    session = None
    questions: set[str] = set()
    identities: dict[str, str] = {}  # of the events so far, by id
    for event in log.objects():
        session = session or _begin(log, event)
        content = f"{event.text('data.toolCallId')} {event.text('data.content')}"
        identity = identities[event.text("id")] = session.identity(event.text("id"), event.time("timestamp"), content)
        if event["type"] == "session.snapshot_rewind" and (first := event.text("data.upToEventId")):
            if log.resumed_at and first not in identities:
                raise RewoundError
            # Where the client has already cut the event from the file, an earlier read may still have given it.
            session.unsaid(first)
            while first in identities:
                session.unsaid(identities.popitem()[1])
        if event["type"] == "user.message" and not session.waiting:
            log.checkpoint()
        if not event["agentId"]:
            _take(session, identity, event, questions)
    if session:
        yield session.build()


def _begin(log: Log, first: Fields) -> SessionBuilder:
    named = log.path.parent.name if log.path.stem == "events" else log.path.stem
    session = SessionBuilder(log, "copilot", first.text("data.sessionId") or named, first.time("timestamp"))
    if title := _TITLE.search(text_beside(log.path.with_name("workspace.yaml"))):
        session.title = title[1].strip("\"'")
    context = first.part("data.context")
    session.folder, session.branch = context.text("gitRoot", "cwd"), context.text("branch")
    if repository := context.text("repository"):
        session.origin = f"https://{context.text('repositoryHost') or 'github.com'}/{repository}"
    return session


def _take(session: SessionBuilder, identity: str, event: Fields, questions: set[str]) -> None:
    kind, at, data = event.text("type"), event.time("timestamp"), event.part("data")
    call_id = data.text("toolCallId")
    if kind == "user.message":
        if not data["isAutopilotContinuation"] and not data.text("source").startswith(_MACHINE_SOURCES):
            session.said(identity, at, data.text("content"))
    elif kind == "assistant.message":
        session.replied(identity, at, data.text("content"))
    elif kind == "tool.execution_start":
        session.called(identity, at, data.text("toolName"), data["arguments"], call_id)
        questions.update([call_id] if data["toolName"] == "ask_user" else ())
    elif kind == "tool.execution_complete":
        outcome, output = _ending(data)
        session.finished(call_id, at, outcome, output)
        session.said(identity, at, output.partition(_ANSWERED)[2] if call_id in questions else "", "answer")
    elif data["result.kind"] == "denied-interactively-by-user":
        session.finished(call_id, at, "rejected")
        session.said(identity, at, data.text("result.feedback"), "rejection")
    elif kind == "abort":
        session.interrupted(identity, at)
    elif not kind.startswith(_BOOKKEEPING):
        session.log.skipped[UNKNOWN] += 1


def _ending(data: Fields) -> tuple[CallOutcome, str]:
    output = data.text("error.message", "error") or data.text("result.content")
    exit_code = data["shellExecution.exitCode"]
    if stated := _EXIT_CODE.search(output, max(0, len(output) - 100)):
        output, exit_code = output[: stated.start()], exit_code or int(stated[1])
    return "failed" if data["success"] is False or exit_code else "ok", output
