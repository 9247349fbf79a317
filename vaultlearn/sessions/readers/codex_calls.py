"""Codex's tool calls: direct ones, and in code mode those that a script of JavaScript makes."""

import re
from typing import Any, NamedTuple

import msgspec

from vaultlearn.model.session import CallOutcome, When
from vaultlearn.sessions.builder import SessionBuilder
from vaultlearn.sessions.logfile import Fields, decode, text_of
from vaultlearn.sessions.tools import describe

_HEADERS = ("Chunk ID:", "Command:", "Exit code:", "Wall time:", "Process ", "Script ")
_EXIT_CODE = re.compile(r"^(?:Process exited with code|Exit code:) (-?\d+)", re.MULTILINE)
_BY_EXIT_CODE: dict[str, CallOutcome] = {"0": "ok", "124": "timeout"}
_STILL_RUNNING = re.compile(r"^(?:Process running with session|Script running with cell) ID (\S+)", re.MULTILINE)
_POLLED = {"write_stdin": "session_id", "wait": "cell_id"}  # the tools that wait, and the argument that says for what
_OPENINGS: dict[CallOutcome, tuple[str, ...]] = {
    "interrupted": ("aborted",),
    "denied": ("Command blocked by", "Tool call blocked by"),
    "rejected": ("exec command rejected by user", "patch rejected by user", "rejected by user"),
    "failed": ("apply_patch verification failed", "exec_command failed", "failed to ", "failed in sandbox", "err: "),
}
_REFUSAL = re.compile(r"(rejected by user)|` rejected: |Rejected\(\W++approval ")
_MAX_PENDING_OUTPUT_CHARS = 100_000

_STRING = "|".join(rf"{quote}(?:[^{quote}\\]|\\.)*+{quote}?" for quote in "\"'`")
_SCRIPT_TOKEN = re.compile(rf"\btools\.(\w+)\(|(?:[\"']?\b(\w++)[\"']?\s*+:\s*+)?({_STRING})|//.*")
_ESCAPE = re.compile(r"\\(.)")
_SCRIPT_ERROR = re.compile(r"Script error:\s*+|(?:^|Error: |\":\")(?=(?:Command|Tool call) blocked by \w+ hook)", re.M)


class Execution(msgspec.Struct, gc=False):
    """A command or a patch as Codex ran it, whoever asked: a completed item, or in older logs an event."""

    type: str = ""
    id: str | None = None
    call_id: str | None = None
    source: Any = None
    status: Any = None
    command: Any = None
    content: Any = None  # of an item that is a message
    exit_code: int | None = None
    # Left undecoded, since for a direct call they repeat its result.
    changes: msgspec.Raw = msgspec.Raw(b"null")
    aggregated_output: msgspec.Raw = msgspec.Raw(b"null")
    stderr: msgspec.Raw = msgspec.Raw(b"null")


class _Script(NamedTuple):
    identity: str
    at: When
    unreported: list[tuple[str, dict[str, str]]]  # the calls in its source that no execution has told of
    unexplained: list[str]  # the ids of executions that never started, whose reason is in the script's result


class CodexCalls:
    def __init__(self, session: SessionBuilder) -> None:
        self._session = session
        self._direct: set[str] = set()
        self._scripts: dict[str, _Script] = {}  # by call, until it ends
        self._running: dict[str, tuple[str, str]] = {}  # process or cell -> the call that started it, and its output
        self._polls: dict[str, str] = {}  # call -> process or cell
        self._inferred: dict[str, tuple[str, When]] = {}  # subject -> a call that is known only from a script's source

    @property
    def is_settled(self) -> bool:
        return not (self._scripts or self._session.waiting)

    def begin_turn(self) -> None:
        self._inferred.clear()

    def take_call(self, scope: str, call_id: str, at: When, tool: str, arguments: Any) -> None:
        identity = f"{scope} {call_id} {arguments if len(call_id) < 20 else ''}"
        if tool in _POLLED and (awaited := Fields(arguments)[_POLLED[tool]]) is not None:
            self._polls[call_id] = str(awaited)
        elif tool == "exec" and isinstance(arguments, str) and not Fields(arguments):
            self._scripts[call_id] = _Script(identity, at, _calls_in(arguments), [])
        else:
            self._direct.add(call_id)
            self._session.called(identity, at, tool, arguments, call_id)

    def take_execution(self, scope: str, run: Execution, started: When, at: When) -> None:
        call_id = run.call_id or run.id or ""
        if call_id in self._direct or run.source in ("user_shell", "unified_exec_interaction"):
            return
        tool, arguments = ("exec_command", {"cmd": run.command}) if run.command else ("apply_patch", _patch(run))
        subject = describe(tool, arguments).subject
        script = next(reversed(self._scripts.values()), None)
        identity = f"{scope} {call_id}"
        if not (script and _cross_off(script, tool, subject)):  # a slow command ends after the script that began it
            identity, started = self._inferred.pop(subject, (identity, started))
        self._session.called(identity, started, tool, arguments, call_id)
        output = text_of(decode(run.aggregated_output) or decode(run.stderr))
        if run.status == "declined":
            self._session.finished(call_id, at, "rejected")
        elif run.exit_code is not None:
            self._session.finished(call_id, at, _BY_EXIT_CODE.get(str(run.exit_code), "failed"), output)
        elif run.status == "failed" and script and not output:
            script.unexplained.append(call_id)
        else:
            self._session.finished(call_id, at, "failed" if run.status == "failed" else "ok", output)

    def take_output(self, call_id: str, at: When, text: str) -> None:
        earlier = ""
        if call_id in self._polls:
            call_id, earlier = self._running.pop(self._polls.pop(call_id), ("", ""))
        header, output = _split(text)
        if call_id and (running := _STILL_RUNNING.search(header)):
            self._running[running[1]] = (call_id, (earlier + output)[-_MAX_PENDING_OUTPUT_CHARS:])
        elif script := self._scripts.pop(call_id, None):
            self._end_script(script, at, earlier + output)
        elif call_id:
            self._session.finished(call_id, at, _outcome(header, output), earlier + output)

    def finish(self) -> None:
        for call_id, output in self._running.values():
            self._session.finished(call_id, None, "unknown", output)

    def _end_script(self, script: _Script, at: When, output: str) -> None:
        """A call that was refused has no execution, and in older logs no command has one."""
        printed, *errors = _SCRIPT_ERROR.split(output)
        error = errors[-1] if errors else output if output.startswith("aborted") else ""
        ending = _outcome("", error)  # "ok" if there is no error, or it is the script's own
        for call_id in script.unexplained:
            self._session.finished(call_id, at, "failed" if ending == "ok" else ending, error)
        calls = [] if script.unexplained else script.unreported
        results = [result for line in printed.split("\n") if "exit_code" in (result := Fields(line))]
        culprit = None if ending == "ok" else _culprit(calls, error, len(results))
        calls = calls if culprit is None else calls[: culprit + 1]  # the error ended the script
        for number, (tool, arguments) in enumerate(calls):
            identity = f"{script.identity} {number}"
            self._session.called(identity, script.at, tool, arguments, identity)
            if number == culprit:
                self._session.finished(identity, at, ending, error)
                return
            if len(results) == len(calls) - (culprit is not None):
                text = results[number].text("output")
                self._session.finished(identity, at, _outcome(f"Exit code: {results[number]['exit_code']}", text), text)
            else:
                self._session.finished(identity, at, "unknown", printed if len(calls) == 1 else "")
            self._inferred[describe(tool, arguments).subject] = (identity, script.at)


def _culprit(calls: list[tuple[str, dict[str, str]]], error: str, results: int) -> int | None:
    """The call that an error names, or else the first that printed no result."""
    named = (
        place
        for place, (tool, arguments) in enumerate(calls)
        if (tool == "apply_patch" and error.startswith(tool)) or error.endswith(f"Command: {arguments.get('cmd')}")
    )
    return next(named, min(results, len(calls) - 1) if calls else None)


def _calls_in(source: str) -> list[tuple[str, dict[str, str]]]:
    """Each tool that a script names, with the arguments that are written out as strings."""
    calls: list[tuple[str, dict[str, str]]] = []
    patch = ""  # often put in a variable first
    for tool, name, literal in _SCRIPT_TOKEN.findall(source):
        text = _ESCAPE.sub(lambda escape: {"n": "\n", "t": "\t"}.get(escape[1], escape[1]), literal[1:-1])
        if tool:
            calls.append((tool, {"input": patch} if tool == "apply_patch" else {}))
        elif text.lstrip().startswith("*** Begin Patch"):
            patch = text
            if calls and calls[-1][0] == "apply_patch":
                calls[-1][1]["input"] = patch
        elif name and calls:
            calls[-1][1].setdefault(name, text)
    return [(tool, arguments) for tool, arguments in calls if tool not in _POLLED and _is_spelled_out(tool, arguments)]


def _is_spelled_out(tool: str, arguments: dict[str, str]) -> bool:
    call = describe(tool, arguments)
    return call.action not in ("shell", "edit") or (bool(call.subject) and "${" not in call.subject)


def _cross_off(script: _Script, tool: str, subject: str) -> bool:
    """A patch's paths are relative in the script and whole in its execution, so patches go by their order."""
    for place, (named, arguments) in enumerate(script.unreported):
        if named == tool == "apply_patch" or describe(named, arguments).subject == subject:
            del script.unreported[place]
            return True
    return False


def _patch(run: Execution) -> str:
    """The changes as `apply_patch` would have been given them."""
    lines = ["*** Begin Patch"]
    for path, change in sorted(Fields(run.changes).items()):
        fields = Fields(change)
        added = fields.text("content") if fields["type"] == "add" else ""
        lines += [f"*** Update File: {path}", *(f"+{line}" for line in added.splitlines())]
        lines += [line for line in fields.text("unified_diff").splitlines() if not line.startswith("+++ ")]
        lines += [f"*** Move to: {fields['move_path']}"] if fields["move_path"] else []
    return "\n".join(lines)


def _split(text: str) -> tuple[str, str]:
    """The header that Codex puts on a result, and the tool's own output."""
    if text.startswith('{"output":') and (result := Fields(text)):
        return f"Exit code: {result['metadata.exit_code']}", result.text("output")
    if text.startswith(_HEADERS):
        header, found, output = text.partition("\nOutput:")
        return header, output.removeprefix("\n") if found else text
    return "", text


def _outcome(header: str, output: str) -> CallOutcome:
    if exit_code := _EXIT_CODE.search(header):
        return _BY_EXIT_CODE.get(exit_code[1], "failed")
    if output.startswith("write_stdin failed"):
        return "unknown"
    if output.startswith("exec_command failed") and (refusal := _REFUSAL.search(output)):
        return "rejected" if refusal[1] else "denied"
    return next((outcome for outcome, openings in _OPENINGS.items() if output.startswith(openings)), "ok")
