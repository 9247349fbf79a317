"""Claude Code: one JSON record a line, each naming its session."""

import os
from collections.abc import Iterator
from typing import Any

import msgspec

from vaultlearn.agents.registry import action_of
from vaultlearn.model.session import CallOutcome, Session, When
from vaultlearn.sessions.authorship import RecordTree
from vaultlearn.sessions.builder import HowSaid, SessionBuilder
from vaultlearn.sessions.logfile import SUB_AGENT, UNKNOWN, Fields, Log, RewoundError, Sample, text_beside, text_of
from vaultlearn.sessions.tools import offered_options
from vaultlearn.sessions.user_text import between

_CONVERSATION = ("user", "assistant", "attachment", "queue-operation")
_BOOKKEEPING = (
    "system", "progress", "file-history", "summary", "last-prompt", "mode", "tag",
    "permission-mode", "pr-link", "frame-link", "cost-state", "api-request", "agent-", "worktree-state",
    "tools-used", "call-started", "declined-call", "atis-latch",
)  # fmt: skip
# Their arguments set an option, and say nothing to the agent.
SETTINGS_COMMANDS = {"model", "effort", "rename", "resume", "add-dir", "config", "mcp", "plugin", "export", "copy"}
_CONDUCTOR = "/conductor/"  # in the folders of this app, whose buttons send the following
_BUTTONS = (
    "Create a PR",
    "Commit and push all changes",
    "Please review the changes in this workspace",
    "Fix the failing CI actions. I've attached the failure logs.",
    "Then, commit and push your changes.",
)
# What apps with a person at the keyboard add to a prompt that they send through the SDK.
_APP_CONTEXT = ("<system_instruction>", "<ide_", "<current_note", "<linked_", "<editor_selection")
_COMMAND_TAGS = ("<bash-", "<command-", "<local-command-", "Caveat: ")
_MAX_QUEUED_MESSAGES = 50
INTERRUPTED = "[Request interrupted by user"
_REJECTED = "The user doesn't want to"
_DENIED = ("PreToolUse:", "Permission to use", "Permission for this", "<tool_use_error>Blocked:")
_NEVER_RAN = ("<tool_use_error>Sibling tool call errored", "<tool_use_error>Cancelled:")


class _ClaudeBlock(msgspec.Struct, gc=False):
    type: str = ""
    text: str | None = None
    id: str | None = None
    name: str | None = None
    input: Any = None
    tool_use_id: str | None = None
    content: Any = None
    is_error: bool | None = None


class _ClaudeMessage(msgspec.Struct, gc=False):
    content: str | list[_ClaudeBlock] | None = None
    model: str | None = None


class _ClaudeLine(msgspec.Struct, gc=False, rename="camel"):
    type: str = ""
    uuid: str | None = None
    parent_uuid: str | None = None
    session_id: str | None = None
    request_session_id: str | None = None
    timestamp: When = None
    cwd: str | None = None
    git_branch: str | None = None
    message: _ClaudeMessage | str | None = None
    attachment: Any = None
    origin: Any = None
    prompt_source: str | None = None
    entrypoint: str | None = None
    is_meta: bool | None = None
    is_sidechain: bool | None = None
    is_compact_summary: bool | None = None
    plan_content: str | None = None
    tool_denial_kind: str | None = None
    tool_use_result: msgspec.Raw = msgspec.Raw(b"null")
    operation: str | None = None
    ai_title: str | None = None
    custom_title: str | None = None
    content: Any = None

    @property
    def blocks(self) -> list[_ClaudeBlock]:
        content = self.message.content if isinstance(self.message, _ClaudeMessage) else self.message
        return [_ClaudeBlock("text", content)] if isinstance(content, str) else content or []

    @property
    def may_begin_a_read(self) -> bool:
        """Not a command's record, which may be the only sign of a rewind when the retyped prompt comes."""
        return self.type == "user" and not any((each.text or "").startswith(_COMMAND_TAGS) for each in self.blocks)

    @property
    def is_machine(self) -> bool:
        flagged = self.is_meta or self.is_compact_summary or self.plan_content or self.prompt_source == "system"
        origins = (Fields(self.origin)["kind"], Fields(self.attachment)["origin.kind"])
        return bool(flagged) or any(kind not in (None, "human") for kind in origins)


_DECODER = msgspec.json.Decoder(_ClaudeLine)


def recognises(sample: Sample) -> bool:
    record = sample.record
    is_named = ("sessionId" in record or "uuid" in record) and "_audit_timestamp" not in record  # Cowork's second copy
    return is_named and record["type"] in _CONVERSATION


def read(log: Log) -> Iterator[Session]:
    conversations: dict[str, _Conversation] = {}
    titles: dict[str, str] = {}
    session_id, tree = log.path.stem, RecordTree()
    for line in log.records(_DECODER):
        if line.uuid and log.line_start >= log.resumed_at:
            tree.parents[line.uuid] = line.parent_uuid
        if line.is_sidechain:
            log.skipped[SUB_AGENT] = 1
        elif line.type in _CONVERSATION:
            session_id = line.session_id or session_id
            if session_id not in conversations:
                conversations[session_id] = _Conversation(_begin(log, session_id), tree)
            if line.may_begin_a_read and all(map(_Conversation.is_settled, conversations.values())):
                log.checkpoint()
            conversations[session_id].take(line)
        elif line.type == "custom-title":
            titles[line.session_id or session_id] = line.custom_title or ""
            log.memo["named"] = "by the person"
        elif line.type == "ai-title":
            if "named" not in log.memo:
                titles[line.session_id or session_id] = line.ai_title or ""
        elif not line.type.startswith(_BOOKKEEPING):
            log.skipped[UNKNOWN] += 1
    return (conversation.finish(titles.get(name, "")) for name, conversation in conversations.items())


def _begin(log: Log, session_id: str) -> SessionBuilder:
    """Cowork runs Claude Code in a scratch folder, `local_<id>`, beside which it notes the person's folders."""
    scratch = next((up for up in log.path.parents[3:4] if up.name.startswith("local_")), None)
    session = SessionBuilder(log, "cowork" if scratch else "claude", session_id)
    if scratch:
        about = Fields(text_beside(scratch.with_name(f"{scratch.name}.json")))
        session.folder, session.title = about.text("userSelectedFolders.0") or "cowork", about.text("title")
    return session


class _Conversation:
    def __init__(self, session: SessionBuilder, tree: RecordTree) -> None:
        self.session = session
        self._tree = tree
        self._said: dict[str, str] = {}  # record -> identity, for turns and interruptions
        self._has_person = session.log.resumed_at > 0  # a session that is in doubt leaves no checkpoint
        self._options: dict[str, list[str]] = {}  # by the id of the question that offered them
        # Older releases log a mid-turn message only as it enters and leaves the queue.
        self._queue: list[_ClaudeLine] = []
        self._handed_over: list[_ClaudeLine] = []
        self._from_queue: dict[str, str] = {}  # text -> identity

    def is_settled(self) -> bool:
        is_in_doubt = self.session.may_be_scripted or not (self._said or self._has_person)
        return not (self.session.waiting or self._queue or self._handed_over or is_in_doubt)

    def finish(self, title: str) -> Session:
        self.session.title = self.session.title or title
        for record in self._tree.abandoned(self._said):
            self.session.unsaid(self._said[record])
        return self.session.build()

    def take(self, line: _ClaudeLine) -> None:
        session = self.session
        if not session.folder and line.cwd:  # the shell wanders, so a resumed read must recall where it began
            session.folder = session.log.memo.setdefault(session.id, line.cwd)
        if not session.branch and line.git_branch != "HEAD":
            session.branch = line.git_branch or ""
        if line.request_session_id and line.request_session_id != session.id:
            session.parent = line.request_session_id
        if line.type == "assistant":
            self._take_assistant(line)
        elif line.type == "user":
            self._take_user(line)
        elif line.type == "queue-operation":
            self._follow_queue(line)
        elif (attached := Fields(line.attachment))["type"] == "queued_command":
            self._forget_queued(attached.text("prompt"))
            if attached["commandMode"] in ("prompt", None) and not line.is_machine:
                self._say(line, attached.text("prompt"), "queued")

    def _take_assistant(self, line: _ClaudeLine) -> None:
        for queued in self._handed_over:
            text = text_of(queued.content)
            self._say(queued, text, "queued")
            self._from_queue[text] = self.session.identity(queued.uuid, queued.timestamp, text)
        self._handed_over.clear()
        if isinstance(line.message, _ClaudeMessage) and line.message.model == "<synthetic>":
            return
        for place, block in enumerate(line.blocks):
            identity = f"{self.session.identity(line.uuid, line.timestamp, block.id or block.text or '')} {place}"
            if block.type == "text":
                self.session.replied(identity, line.timestamp, block.text or "")
            elif block.type == "tool_use":
                self.session.called(identity, line.timestamp, block.name or "", block.input, block.id or "")
                if action_of(block.name or "") == "ask":
                    self._options[block.id or ""] = offered_options(Fields(block.input))

    def _take_user(self, line: _ClaudeLine) -> None:
        texts = []
        for block in line.blocks:
            if block.type == "tool_result":
                self._take_result(line, block)
            elif block.type == "text" and block.text:
                texts.append(block.text)
        if not (text := "\n".join(texts)):
            return
        log = self.session.log
        if line.uuid and 0 < log.resumed_at < log.line_start and self._tree.is_detached(line.uuid):
            raise RewoundError
        if line.uuid and text.startswith(_COMMAND_TAGS):
            self._tree.commands.add(line.uuid)
        self._forget_queued(text)
        if text.startswith(INTERRUPTED):
            identity = self._said[line.uuid or ""] = self.session.identity(line.uuid, line.timestamp)
            self.session.interrupted(identity, line.timestamp)
            text = text.partition("]")[2]
        if not line.is_machine:
            self._from_queue.clear()
            self._take_prompt(line, text)

    def _take_prompt(self, line: _ClaudeLine, text: str) -> None:
        session, entrypoint = self.session, line.entrypoint or ""
        is_headless = entrypoint == "sdk-cli"
        if entrypoint.startswith("sdk-") and not is_headless:
            self._has_person |= line.origin is not None or any(tag in text for tag in _APP_CONTEXT)
            is_in_app = _CONDUCTOR in session.folder or os.path.isdir(f"{session.folder}/.claudian")
            session.may_be_scripted = not (self._has_person or is_in_app)
        elif entrypoint:
            self._has_person, session.may_be_scripted = True, False
        if self._say(line, text, "script" if is_headless else "prompt") and line.uuid in self._tree.parents:
            self._tree.add_prompt(line.uuid, text)

    def _take_result(self, line: _ClaudeLine, block: _ClaudeBlock) -> None:
        call_id, output = block.tool_use_id or "", text_of(block.content)
        outcome = _failure(line, output) if block.is_error else "ok"
        self.session.finished(call_id, line.timestamp, outcome, "" if outcome == "rejected" else output)
        options = self._options.pop(call_id, None)
        if outcome == "rejected":
            reason = output.partition("the user said:\n")[2].partition("Note: The user's next message")[0]
            self._say(line, reason, "rejection")
        elif options is not None:
            self._say(line, _typed_answers(line, options), "answer")

    def _follow_queue(self, line: _ClaudeLine) -> None:
        if line.operation == "enqueue":
            if not text_of(line.content).startswith("{"):  # a task's record, which is never taken off
                self._queue = [*self._queue[-_MAX_QUEUED_MESSAGES:], line]
        elif line.operation == "popAll":
            self._queue.clear()
        elif self._queue:
            place = next((place for place, queued in enumerate(self._queue) if queued.content == line.content), 0)
            queued = self._queue.pop(place)
            if line.operation == "remove":
                self._handed_over.append(queued)

    def _forget_queued(self, text: str) -> None:
        """The message has a record of its own after all."""
        if identity := self._from_queue.pop(text, None):
            self.session.unsaid(identity)
        self._handed_over = [queued for queued in self._handed_over if text_of(queued.content) != text]
        for queued in self._queue:
            if text_of(queued.content) == text:
                queued.content = None

    def _say(self, line: _ClaudeLine, text: str, how: HowSaid) -> bool:
        self.session.end_if_ours(text)
        if text.lstrip().startswith(("<command-name>", "<command-message>")):
            if between(text, "command-name").lstrip("/") in SETTINGS_COMMANDS:
                return False
            text, how = between(text, "command-args"), "script" if how == "script" else "command"
        if _CONDUCTOR in self.session.folder and text.rpartition(">")[2].strip().endswith(_BUTTONS):
            return False
        identity = self.session.identity(line.uuid, line.timestamp, text)
        if is_turn := self.session.said(identity, line.timestamp, text, how):
            self._said[line.uuid or ""] = identity
        return is_turn


def _failure(line: _ClaudeLine, output: str) -> CallOutcome:
    if output.startswith(_REJECTED):
        return "rejected"
    if INTERRUPTED in output[:100]:
        return "interrupted"
    if line.tool_denial_kind or output.startswith(_DENIED):
        return "denied"
    return "unknown" if output.startswith(_NEVER_RAN) else "failed"


def _typed_answers(line: _ClaudeLine, options: list[str]) -> str:
    """The answers that are not among the agent's own options."""
    answers = Fields(line.tool_use_result).part("answers")
    offered = {piece for option in options for piece in option.split(", ")}
    texts = (text_of(answer) for answer in answers.values())
    return "\n".join(text for text in texts if options and not offered.issuperset(text.split(", ")))
