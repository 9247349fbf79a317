"""VS Code's chat, where Copilot runs: one JSON document, an export of it, or a log of changes to it."""

import re
from collections.abc import Iterator
from functools import reduce
from itertools import groupby
from operator import getitem
from pathlib import Path, PurePosixPath
from typing import Any
from urllib.parse import unquote, urlsplit

from vaultlearn.agents.registry import action_of
from vaultlearn.model.session import CallOutcome, Session, When
from vaultlearn.sessions.builder import SessionBuilder
from vaultlearn.sessions.logfile import BROKEN, UNKNOWN, Fields, Log, Sample, objects_in, text_beside, text_of

_INITIAL, _SET, _PUSH, _DELETE = range(4)
_REFUSALS = (False, {"type": 0}, {"type": 5})  # `isConfirmed`, for a call that was denied or skipped
_CANCELLED = 2
_PROSE = (None, "markdownContent", "inlineReference")
_ADDRESS = re.compile(r"(?:@[\w-]+\s+(?=/))?/[\w-]+\s")  # a slash command, perhaps a participant's


def recognises(sample: Sample) -> bool:
    chat = sample.record.part("v") if sample.record["kind"] == _INITIAL else sample.record
    return isinstance(chat["requests"], list) and bool(chat.keys() & {"responderUsername", "sessionId"})


def read(log: Log) -> Iterator[Session]:
    chat = Fields()
    for record in log.objects():
        if "requests" in record or record["kind"] == _INITIAL:
            chat = Fields(record.get("v", record))
        elif record["kind"] in (_SET, _PUSH, _DELETE):
            try:
                _change(chat, record)
            except (LookupError, TypeError, ValueError, AttributeError):
                log.skipped[BROKEN] += 1
        else:
            log.skipped[UNKNOWN] += 1
    # An export has no id. Its requests keep theirs, so beside its chat it is known for a copy.
    session_id = chat.text("sessionId", "requests.0.requestId") or log.path.stem
    session = SessionBuilder(log, "vscode", session_id, chat["creationDate"])
    session.title, session.is_snapshot = chat.text("customTitle"), True
    session.folder = workspace_folder(log.path.absolute().parent.parent)
    for request in chat.parts("requests"):
        _take_request(session, request)
    yield session.build()


def workspace_folder(storage: Path) -> str:
    """The folder that one of an editor's `workspaceStorage` folders stands for."""
    named = Fields(text_beside(storage / "workspace.json"))
    if several := path_of(named["workspace"]):
        return str(PurePosixPath(several).parent) if several.endswith(".code-workspace") else ""
    return path_of(named["folder"])


def path_of(uri: Any) -> str:
    """Of an address as the editor stores it: a string, or an object."""
    try:
        path = unquote(urlsplit(uri).path) if isinstance(uri, str) else Fields(uri).text("path", "fsPath")
    except ValueError:
        return ""
    return path[1:] if path[2:3] == ":" else path


def _change(chat: Fields, change: Fields) -> None:
    *way, last = change["k"]
    holder, value = reduce(getitem, way, chat), change["v"]
    if change["kind"] == _PUSH:  # `i` first cuts the list to that length
        value = (holder.get(last) or [])[: change["i"]] + (value or [])
    holder[last] = value


def _take_request(session: SessionBuilder, request: Fields) -> None:
    at, text = request["timestamp"], request.text("message")
    identity = session.identity(request.text("requestId"), at, text)
    if not request.first("confirmation", "isSystemInitiated"):  # a button's or a notice's words
        session.end_if_ours(text)
        address = _ADDRESS.match(text)
        session.said(identity, at, text[address.end() :] if address else text, "command" if address else "prompt")
    parts = [part for part in request.parts("response") if not part["subAgentInvocationId"]]
    for place, (is_prose, run) in enumerate(groupby(parts, lambda part: part["kind"] in _PROSE)):
        if is_prose:
            prose = "".join(map(_prose, run))
            session.replied(f"{identity} {place}", at, prose if prose.strip("`\n ") else "")  # else an edit's fence
        else:
            for number, part in enumerate(run):
                _take_step(session, f"{identity} {place} {number}", at, part)
    if request["isCanceled"] or request["modelState.value"] == _CANCELLED:
        session.interrupted(identity, at)


def _prose(part: Fields) -> str:
    if part["kind"] != "inlineReference":
        return part.text("content.value", "value")
    return f"`{part.text('name', 'inlineReference.name') or PurePosixPath(path_of(part['inlineReference'])).name}`"


def _take_step(session: SessionBuilder, identity: str, at: When, part: Fields) -> None:
    if part["kind"] == "textEditGroup":
        edits = [edit for group in part["edits"] or () for edit in objects_in(group)]
        session.ran(identity, at, "edit", {"path": path_of(part["uri"]), "content": text_of(edits)}, "ok")
    elif part["kind"] == "questionCarousel":
        typed = (Fields(answer).text("freeformValue") for answer in part.part("data").values())
        session.said(identity, at, "\n".join(typed), "answer")
    elif part["kind"] == "toolInvocationSerialized":
        tool, terminal = part.text("toolId"), part.part("toolSpecificData")
        outcome, output = _ending(part, terminal)
        arguments = {
            "command": terminal.first("commandLine.userEdited", "commandLine.original", "command"),
            "paths": [path_of(uri) for uri in part.part("invocationMessage.uris").values()],
            "query": part.first("invocationMessage.value", "invocationMessage"),
        }
        if action_of(tool) != "edit" or outcome != "ok":  # else its edit group tells of it
            session.ran(identity, at, tool, arguments, outcome, output)


def _ending(call: Fields, terminal: Fields) -> tuple[CallOutcome, str]:
    output, exit_code = terminal.text("terminalCommandOutput"), terminal["terminalCommandState.exitCode"]
    if call["isConfirmed"] in _REFUSALS:
        return "rejected", ""
    if terminal["kind"] == "terminal" and exit_code is None:
        return "unknown", output
    return "failed" if exit_code or call["resultDetails.isError"] else "ok", output
