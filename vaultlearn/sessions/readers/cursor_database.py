"""Cursor's databases: the editor's `state.vscdb`, and the command line's `store.db`. Both hold the calls' results."""

import re
import sqlite3
from collections.abc import Iterator
from contextlib import suppress
from functools import cache
from itertools import takewhile

from vaultlearn.model.session import CallOutcome, Session
from vaultlearn.sessions.builder import SessionBuilder
from vaultlearn.sessions.logfile import SUB_AGENT, Fields, Log, Sample, UnreadableLogError, text_of
from vaultlearn.sessions.readers.cursor import take_prompt
from vaultlearn.sessions.readers.vscode import path_of, workspace_folder

_USER_BUBBLE = 1
_SUB_AGENT_MARKS = ("subagentInfo", "isSubagent", "isBestOfNSubcomposer")
_UNRUN: dict[str, CallOutcome] = {"cancelled": "interrupted", "loading": "unknown"}
_MESSAGE_LINK = re.compile(rb"\n (.{32})", re.DOTALL)  # protobuf's field 1, holding a SHA-256
_WORKSPACE = re.compile(r"^Workspace Path: (.+)", re.MULTILINE)
_FAILED_RESULT = re.compile(r"Exit code: -?[1-9]|Error\b")


def recognises(sample: Sample) -> bool:
    return "cursorDiskKV" in sample.tables or sample.tables == {"blobs", "meta"}


def read(log: Log) -> Iterator[Session]:
    with log.database() as db:
        yield from _read_store(log, db) if "blobs" in log.tables else _read_editor_state(log, db)


def _value(db: sqlite3.Connection, table: str, key: str) -> Fields:
    row = db.execute(f"SELECT CAST(value AS TEXT) FROM {table} WHERE key = ?", (key,)).fetchone()
    return Fields(row and row[0])


def _read_editor_state(log: Log, db: sqlite3.Connection) -> Iterator[Session]:
    folders = cache(lambda: _folders_by_chat(log, db))
    query = "SELECT key, CAST(value AS TEXT) FROM cursorDiskKV WHERE key > 'composerData:' AND key < 'composerData;'"
    for key, value in db.execute(query):
        chat_id, chat = key.partition(":")[2], Fields(value)
        headers = chat.parts("fullConversationHeadersOnly", "conversation")
        state = f"{chat['lastUpdatedAt']} {len(headers)} {len(value or '')}"
        if chat.first(*_SUB_AGENT_MARKS):
            log.skipped[SUB_AGENT] += 1
        elif headers and log.memo.get(chat_id) != state:
            session = SessionBuilder(log, "cursor", chat_id, chat["createdAt"])
            session.title, session.is_snapshot = chat.text("name"), True
            session.folder = path_of(chat["workspaceIdentifier.uri"]) or folders().get(chat_id, "")
            for bubble in headers:  # early releases keep each bubble in the list itself
                bubble.update(_value(db, "cursorDiskKV", f"bubbleId:{chat_id}:{bubble['bubbleId']}"))
                _take_bubble(session, bubble)
            if chat["status"] != "generating":
                log.memo[chat_id] = state
            yield session.build()


def _folders_by_chat(log: Log, db: sqlite3.Connection) -> dict[str, str]:
    """From Cursor 3's one index of chats, and from the index that each workspace had before."""
    folders: dict[str, str] = {}
    for other in sorted(log.path.absolute().parent.parent.glob("workspaceStorage/*/state.vscdb")):
        with suppress(OSError, UnreadableLogError), Log(other).database() as workspace:
            chats = _value(workspace, "ItemTable", "composer.composerData").parts("allComposers")
            folders |= dict.fromkeys((chat.text("composerId") for chat in chats), workspace_folder(other.parent))
    index = _value(db, "ItemTable", "composer.composerHeaders") if "ItemTable" in log.tables else Fields()
    listed = {chat.text("composerId"): path_of(chat["workspaceIdentifier.uri"]) for chat in index.parts("allComposers")}
    return folders | {chat_id: folder for chat_id, folder in listed.items() if folder}


def _take_bubble(session: SessionBuilder, bubble: Fields) -> None:
    at, text = bubble.first("createdAt", "timingInfo.clientRpcSendTime"), bubble.text("text")
    identity, call = session.identity(bubble.text("bubbleId"), at, text), bubble.part("toolFormerData")
    session.folder = session.folder or path_of(bubble["workspaceUris.0"])
    if bubble["type"] != _USER_BUBBLE:
        session.replied(identity, at, text)
    elif not bubble.first("isSimulatedMsg", "isPlanExecution"):
        session.said(identity, at, text)
    if tool := call.text("name"):
        session.ran(identity, at, tool.removesuffix("_v2"), call.part("params") | call.part("rawArgs"), *_ending(call))


def _ending(call: Fields) -> tuple[CallOutcome, str]:
    result, status = call.part("result"), call.text("status")
    if call["userDecision"] == "rejected" or result["rejected"]:
        return "rejected", ""
    output = result.text("output") or call.part("error").text("modelVisibleErrorMessage")
    has_failed = "error" in (status, call["additionalData.status"]) or result.first("exitCodeV2", "exitCode")
    return _UNRUN.get(status) or ("failed" if has_failed else "ok"), output


def _read_store(log: Log, db: sqlite3.Connection) -> Iterator[Session]:
    row = db.execute("SELECT CAST(value AS TEXT) FROM meta WHERE key = '0'").fetchone()
    try:
        chat = Fields(bytes.fromhex(row[0]))
    except (TypeError, ValueError):
        raise UnreadableLogError("its `meta` table doesn't describe a Cursor chat") from None
    if chat.first(*_SUB_AGENT_MARKS):
        log.skipped[SUB_AGENT] += 1
        return
    session = SessionBuilder(log, "cursor", chat.text("agentId") or log.path.parent.name, chat["createdAt"])
    session.title, session.is_snapshot = "" if chat["name"] == "New Agent" else chat.text("name"), True
    for name, message in _messages(db, chat.text("latestRootBlobId")):
        _take_message(session, f"{session.id} {name}", message)
    yield session.build()


def _messages(db: sqlite3.Connection, root: str) -> list[tuple[str, Fields]]:
    """Those that the root lists, after any that a summary has replaced in it. The rest were rewound."""
    rows = db.execute("SELECT id, CAST(data AS TEXT) FROM blobs WHERE hex(substr(data, 1, 1)) = '7B' ORDER BY rowid")
    messages = {name: Fields(text) for name, text in rows}
    row = db.execute("SELECT CAST(data AS BLOB) FROM blobs WHERE id = ?", (root,)).fetchone()
    listed = dict.fromkeys(link.hex() for link in _MESSAGE_LINK.findall(row[0] or b"" if row else b""))
    earlier = takewhile(lambda name: name not in listed or messages[name]["role"] != "assistant", messages)
    names = [*(name for name in earlier if name not in listed), *listed]
    return [(name, messages[name]) for name in names if name in messages]


def _take_message(session: SessionBuilder, identity: str, message: Fields) -> None:
    blocks = message.parts("content")
    text = text_of([block for block in blocks if block["type"] == "text"] if blocks else message["content"])
    if message["role"] == "user" and not message["providerOptions.cursor.isSummary"]:
        take_prompt(session, identity, text)
        if not session.folder and (named := _WORKSPACE.search(text)):
            session.folder = named[1].strip()
    elif message["role"] == "assistant":
        session.replied(identity, None, text)
    for number, block in enumerate(blocks):
        call_id, output = block.text("toolCallId"), block.text("result")
        if block["type"] == "tool-call":
            session.called(f"{identity} {number}", None, block.text("toolName"), block["args"], call_id)
        elif block["type"] == "tool-result":
            outcome: CallOutcome = "failed" if block["isError"] or _FAILED_RESULT.match(output) else "ok"
            session.finished(call_id, None, "rejected" if output.startswith("Rejected") else outcome, output)
