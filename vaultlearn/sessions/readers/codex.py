"""Codex CLI: a header, then events and the items sent to the model, which repeat one another."""

import glob
import hashlib
import re
from collections import Counter
from collections.abc import Iterator
from functools import lru_cache
from itertools import chain
from pathlib import Path, PureWindowsPath
from typing import Any

import msgspec

from vaultlearn.model.session import Session, When
from vaultlearn.sessions.builder import HowSaid, SessionBuilder
from vaultlearn.sessions.logfile import SUB_AGENT, UNKNOWN, Fields, Log, RewoundError, Sample, text_beside, text_of
from vaultlearn.sessions.readers.codex_calls import CodexCalls, Execution
from vaultlearn.sessions.user_text import typed_words

_EVENTS = ("event_msg", "turn_context")
_TYPES = ("session_meta", "response_item", *_EVENTS, "compacted", "world_state", "token_usage_record")
_IMPORTED_TURN = "external-import-turn-"
_AUTOMATION = re.compile(r"(?:Automation: .*+\s++)?Automation ID: ")


class _CodexPayload(Execution):
    """The fields of events and of items. The header is read apart."""

    cwd: str | None = None
    turn_id: str | None = None
    turn_attribution: Any = None
    reason: Any = None
    message: Any = None
    item: Execution | None = None
    role: str | None = None
    labels: Any = msgspec.field(default=None, name="internal_chat_message_metadata_passthrough")
    name: str | None = None
    thread_name: str | None = None
    num_turns: int | None = None
    started_at: float | None = None
    started_at_ms: float | None = None
    arguments: Any = None
    input: Any = None
    action: Any = None
    output: Any = None


class _CodexLine(msgspec.Struct, gc=False):
    type: str = ""
    timestamp: When = None
    ordinal: int | None = None
    payload: _CodexPayload = msgspec.field(default_factory=_CodexPayload)


_DECODER = msgspec.json.Decoder(_CodexLine)


def recognises(sample: Sample) -> bool:
    return sample.record["type"] in _TYPES and "payload" in sample.record


def read(log: Log) -> Iterator[Session]:
    first = next(Log(log.path).objects(), Fields())
    header = first.part("payload") if first["type"] == "session_meta" else Fields()
    if "subagent" in header.part("source") or header["thread_source"] == "subagent" or header["parent_thread_id"]:
        log.skipped[SUB_AGENT] += 1
        return
    thread_id = header.text("id") or log.path.name.partition(".")[0]
    session = SessionBuilder(log, "codex", thread_id, first.time("timestamp"))
    if _home(log.path).parts[-2:] == ("agent", "codex-home"):  # OpenClaw's, whose own log says who wrote each turn
        yield session.build()
        return
    session.folder, session.parent = header.text("cwd"), header.text("forked_from_id")
    session.branch, session.origin = header.text("git.branch"), header.text("git.repository_url")
    if (index := _home(log.path) / "session_index.jsonl").exists():
        session.title = _titles(index, index.stat().st_mtime_ns).get(session.id, "")
    for identity in () if log.resumed_at else _reverted(session, first):
        session.unsaid(identity)
    thread = _Thread(session, header)
    for line in log.records(_DECODER):
        if line.type == "response_item":
            thread.take_item(line.payload, line.timestamp)
        elif line.type in _EVENTS:
            turn = line.payload.turn_id if line.payload.type == "task_started" else ""
            if turn and not turn.startswith(_IMPORTED_TURN) and thread.calls.is_settled:
                log.checkpoint()
            thread.take_event(line.payload, line.timestamp)
        elif line.type not in _TYPES:
            log.skipped[UNKNOWN] += 1
    yield from thread.finish()


def _reverted(session: SessionBuilder, header: Fields) -> Iterator[str]:
    """A rewind leaves the old file whole, and goes on in `<thread>_<new id>.jsonl` from one of its ordinals."""
    path = session.log.path
    if f"{session.id}_" not in path.name and header["payload.history_base.thread_id"] != session.id:
        return
    first = header.first("payload.history_base.end_ordinal_exclusive", "ordinal") or 0
    name = f"*{glob.escape(session.id)}*"
    places = (f"sessions/*/*/*/{name}", f"sessions/{name}", f"archived_sessions/{name}", name)
    for older in sorted(file for place in places for file in _home(path).glob(place) if file.name < path.name):
        abandoned = _Thread(SessionBuilder(log := Log(older), "codex", session.id), Fields())
        for line in log.records(_DECODER):
            if line.type == "event_msg" and (line.ordinal or 0) >= first:
                abandoned.take_event(line.payload, line.timestamp)
        yield from chain.from_iterable(abandoned.undoable)


def _home(log: Path) -> Path:
    return next((up.parent for up in log.parents if up.name in ("sessions", "archived_sessions")), log.parent)


@lru_cache(maxsize=1)
def _titles(index: Path, _changed: int) -> dict[str, str]:
    return {entry.text("id"): entry.text("thread_name") for entry in map(Fields, text_beside(index).split("\n"))}


def _imported_from(thread: SessionBuilder) -> SessionBuilder | None:
    """The Claude Code session that the thread began as, which takes its imported turns so that they count once."""
    for record in Fields(text_beside(_home(thread.log.path) / "external_agent_session_imports.json")).parts("records"):
        if record["imported_thread_id"] == thread.id and (source := record.text("source_path")):
            original = SessionBuilder(thread.log, "claude", PureWindowsPath(source).stem)
            original.folder, original.title = thread.folder, thread.title
            original.may_be_scripted = True  # the import keeps no sign of `claude -p`
            return original
    return None


class _Thread:
    def __init__(self, session: SessionBuilder, header: Fields) -> None:
        self.session = session
        self.calls = CodexCalls(session)
        self._is_headless = self._began_headless = header["source"] == "exec"
        self._is_automation = header["thread_source"] == "automation"
        # A fork restamps what it copies, so a message is known by its turn and its text.
        self._turn = ""
        self._turn_started: When = None
        self._copies: Counter[str] = Counter()
        self.undoable: list[list[str]] = []  # for each prompt, its identity and those of what followed it
        self._unconfirmed: tuple[str, When] | None = None
        self._has_events = False
        self._original: SessionBuilder | None = None

    def take_event(self, event: _CodexPayload, at: When) -> None:
        self.session.folder = self.session.folder or event.cwd or ""
        if event.turn_id and event.turn_id != self._turn and event.type in ("task_started", ""):
            self._turn, self._turn_started = event.turn_id, event.started_at
            # A thread can be resumed in the other mode.
            trigger = Fields(event.turn_attribution).text("turn_trigger")
            self._is_headless = trigger == "exec" or (trigger != "user" and self._began_headless)
            self._copies.clear()
            self.calls.begin_turn()
        kind, content = (event.item.type, event.item.content) if event.item else (event.type, event.message)
        if kind in ("user_message", "UserMessage"):
            self._unconfirmed, self._has_events = None, True
            self._say(text_of(content), at)
        elif kind in ("agent_message", "AgentMessage"):
            self._reply(text_of(content), at)
        elif kind in ("CommandExecution", "FileChange", "exec_command_end", "patch_apply_end"):
            self.calls.take_execution(self._scope(), event.item or event, event.started_at_ms or at, at)
        elif kind == "turn_aborted" and event.reason in ("interrupted", None):
            identity = self.session.identity(event.turn_id, at)
            self.session.interrupted(identity, at)
            for latest in self.undoable[-1:]:
                latest.append(identity)
        elif kind == "thread_rolled_back":
            self._roll_back(event.num_turns or 0)
        elif kind == "thread_name_updated":
            self.session.title = event.thread_name or ""

    def take_item(self, item: _CodexPayload, at: When) -> None:
        if item.role == "user":
            if not self._has_events and (words := _typed_in(item)):
                self._accept_unconfirmed()
                self._unconfirmed = (words, at)
        elif item.role == "assistant":
            self._reply(text_of(item.content), at)
        elif item.type in ("function_call", "custom_tool_call", "local_shell_call"):
            self._accept_unconfirmed()
            arguments = item.arguments or item.input or item.action
            self.calls.take_call(self._scope(), item.call_id or "", at, item.name or "shell", arguments)
        elif item.type in ("function_call_output", "custom_tool_call_output"):
            self.calls.take_output(item.call_id or "", at, text_of(item.output))
        elif item.type == "web_search_call":
            self.session.ran(f"{self._turn or at} {item.action}", at, "web_search", item.action, "ok")

    def finish(self) -> list[Session]:
        if not self._turn:  # else its event is about to be written
            self._accept_unconfirmed()
        self.calls.finish()
        return [each.build() for each in (self.session, self._original) if each]

    def _roll_back(self, prompts: int) -> None:
        if prompts > len(self.undoable) and self.session.log.resumed_at:
            raise RewoundError
        for _ in range(min(prompts, len(self.undoable))):
            for identity in self.undoable.pop():
                self.session.unsaid(identity)

    def _accept_unconfirmed(self) -> None:
        """The oldest logs have no events, so there the item sent to the model is the only copy of a prompt."""
        if self._unconfirmed:
            self._say(*self._unconfirmed)
            self._unconfirmed = None

    def _say(self, text: str, at: When) -> None:
        words = typed_words(text)
        is_mid_turn = bool(self._turn and self._copies)
        self._copies[words] += 1
        identity = f"{self._scope()} {self._copies[words]} {words}"
        if not is_mid_turn or not self.undoable:
            self.undoable.append([])
        self.undoable[-1].append(identity)
        if not self._turn.startswith(_IMPORTED_TURN):
            self.session.said(identity, at, text, self._how(words, is_mid_turn))
        elif not words.startswith("<command-") and (original := self._original or _imported_from(self.session)):
            self._original = original
            original.recalled(self._turn_started or at, words)

    def _how(self, words: str, is_mid_turn: bool) -> HowSaid:
        is_scheduled = bool(_AUTOMATION.match(words))
        if self._is_automation:  # its first prompt is the job's, and the person may answer the report
            digest = hashlib.sha256(words.encode(errors="replace")).hexdigest()
            is_scheduled |= self.session.log.memo.setdefault("job", digest) == digest
        return "script" if self._is_headless or is_scheduled else "queued" if is_mid_turn else "prompt"

    def _reply(self, text: str, at: When) -> None:
        self._accept_unconfirmed()
        if not self._turn.startswith(_IMPORTED_TURN):
            self.session.replied(f"{self._scope()} {text}", at, text)

    def _scope(self) -> str:
        return self._turn if len(self._turn) >= 20 else f"{self.session.parent or self.session.id} {self._turn}"


def _typed_in(item: _CodexPayload) -> str:
    blocks = item.content if isinstance(item.content, list) else [item.content]
    if isinstance(kinds := Fields(item.labels).first("content_item_kinds"), list):
        blocks = [block for block, kind in zip(blocks, kinds, strict=False) if kind == "user.text"]
    return "\n".join(filter(None, (typed_words(text_of(block)) for block in blocks)))
