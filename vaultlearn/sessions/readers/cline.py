"""Cline, and its forks Roo Code and Kilo Code: what a task showed the person, or else what the model was sent."""

import re
from collections import defaultdict, deque
from collections.abc import Iterator
from functools import lru_cache
from pathlib import Path

from vaultlearn.model.session import CallOutcome, Session
from vaultlearn.model.times import parse, stamp_of
from vaultlearn.sessions.builder import SessionBuilder
from vaultlearn.sessions.logfile import SUB_AGENT, Fields, Log, Sample, decode, objects_in, text_beside, text_of
from vaultlearn.sessions.tools import offered_options

_SHOWN, _SENT = "ui_messages.json", "api_conversation_history.json"
_FORKS = {"roo-cline": "roo", "roo-code": "roo", "kilo-code": "kilo"}  # by the end of the extension's folder
_MAX_SECONDS_TO_APPROVE = 86_400
_TYPED = re.compile(r"<(task|feedback|answer|user_message|user_input)(?: [^<>]{0,80})?>(.*?)(?:</\1>|\Z)", re.DOTALL)
_FOLDER = re.compile(r"^# Current (?:Working|Workspace) Directory \((.+)\) Files", re.MULTILINE)
_RESULT = re.compile(r"\A\[execute_command for '(.{1,4000}?)'\] Result:", re.DOTALL)
_EXIT_CODE = re.compile(r"(?i)\bexit code:? (-?\d+)")
_REFUSED = re.compile(r'The user denied this operation|"status": ?"denied"')


def recognises(sample: Sample) -> bool:
    record = sample.record
    is_shown = "ts" in record and record["type"] in ("say", "ask")
    is_session = isinstance(record["messages"], list) and record.keys() >= {"sessionId", "updated_at"}
    return is_shown or is_session or (sample.path.name == _SENT and "role" in record)


def read(log: Log) -> Iterator[Session]:
    folder = log.path.absolute().parent
    if (log.path.name == _SENT and (folder / _SHOWN).exists()) or not (records := list(log.objects())):
        return
    agent = next((fork for end, fork in _FORKS.items() for up in folder.parents if up.name.endswith(end)), "cline")
    session = SessionBuilder(log, agent, records[0].text("sessionId") or folder.name)
    about = Fields(text_beside(folder / "history_item.json") or text_beside(folder / f"{session.id}.json"))
    if about["parentTaskId"] or records[0]["agent"] not in (None, "lead"):
        log.skipped[SUB_AGENT] += 1
        return
    session.folder, session.title = about.text("workspace", "cwd"), about.text("metadata.title")
    if records[0]["type"]:
        # Some releases also show the text of each request to the model.
        requests = (each.part("text")["request"] for each in records if each["say"] == "api_req_started")
        sent = objects_in(decode(text_beside(folder / _SENT)) or [{"content": text} for text in requests])
        session.is_snapshot = True
        _take_shown(session, records, _results_by_command(sent))
    else:
        sent = records[0].parts("messages") or records
        session.may_be_scripted = about["interactive"] is False
        session.parent = about.text("metadata.fork.forkedFromSessionId")
        offered: dict[str, list[str]] = {}
        for place, message in enumerate(sent):
            identity = session.identity(message.text("id") or str(place), message.time("ts"))
            _take_sent(session, identity, message, offered)
    if sent and not session.folder and (named := _FOLDER.search(sent[0].text("content"))):
        session.folder = named[1]
    yield session.build()


def _results_by_command(sent: list[Fields]) -> dict[str, deque[str]]:
    """Only the model is told how a command ended: in a tool's result, or in older releases in prose."""
    results: dict[str, deque[str]] = defaultdict(deque)
    commands = {}
    for message in sent:
        for block in message.parts("content"):
            if block["name"] == "execute_command":
                commands[block.text("id")] = block.text("input.command")
            elif command := commands.get(block.text("tool_use_id")):
                results[command.strip()].append(_RESULT.sub("", block.text("content"), 1))
        if heading := _RESULT.match(prose := message.text("content")):
            results[heading[1].strip()].append(prose[heading.end() :].partition("<environment_details>")[0])
    return results


def _take_shown(session: SessionBuilder, shown: list[Fields], results: dict[str, deque[str]]) -> None:
    options: list[str] = []  # those of the question just asked
    is_refused = False
    for place, message in enumerate(shown):
        at, kind, text = message["ts"], message.first("say", "ask"), message.text("text")
        identity, given = f"{session.id} {at} {kind}", Fields(text)
        if place == 0:
            session.said(
                identity, at, "" if _is_a_brief(text, session.log.path, stamp_of(message.time("ts"))) else text
            )
        elif kind == "user_feedback":
            if text not in options:
                session.said(identity, at, text, "answer" if options else "rejection" if is_refused else "prompt")
            options, is_refused = [], False
        elif kind in ("text", "completion_result"):
            options, is_refused = [], False
            session.replied(identity, at, text)
        elif kind in ("followup", "plan_mode_respond"):
            offered = given["options"] or [each["answer"] for each in given.parts("suggest")]
            options = [text_of(option) for option in offered] if isinstance(offered, list) else []
            session.replied(identity, at, given.text("question", "response") if given else text)
        elif kind == "command":
            command = text.removesuffix("REQ_APP").strip()
            output = results[command].popleft() if results[command] else ""
            is_refused = (outcome := _outcome(output)) == "rejected"
            session.ran(identity, at, "execute_command", {"command": command}, outcome, "" if is_refused else output)
        elif kind == "tool" and given:
            session.called(identity, at, given.text("tool"), given | {"pattern": given["regex"]})
        elif kind == "api_req_started" and given["cancelReason"] == "user_cancelled":
            session.interrupted(identity, at)


def _is_a_brief(text: str, log: Path, at: str) -> bool:
    """Whether the model wrote it in another task, to start this one. Older releases and Kilo keep no other sign."""
    log = log.absolute()
    tasks = _tasks_in(log.parents[1], log.parents[1].stat().st_mtime_ns) if log.name == _SHOWN else []
    earliest = parse(at).timestamp() - _MAX_SECONDS_TO_APPROVE if at else 0
    return any(text.strip() in _briefs(path, changed) and path != log for path, changed in tasks if changed >= earliest)


@lru_cache(maxsize=4)
def _tasks_in(folder: Path, _changed: int) -> list[tuple[Path, float]]:
    return [(path, path.stat().st_mtime) for path in folder.glob(f"*/{_SHOWN}")]


@lru_cache(maxsize=4096)
def _briefs(log: Path, _changed: float) -> set[str]:
    text = text_beside(log)
    shown = objects_in(decode(text)) if "newTask" in text or "new_task" in text else []
    subtasks = (each.text("text") for each in shown if each["ask"] == "new_task")
    tools = (each.part("text") for each in shown if each["ask"] == "tool")
    return set(map(str.strip, (*subtasks, *(tool.text("content") for tool in tools if tool["tool"] == "newTask"))))


def _outcome(output: str) -> CallOutcome:
    opening = output[:400].partition("Output:")[0]
    if _REFUSED.search(opening):
        return "rejected"
    exit_code = _EXIT_CODE.search(opening)
    return "unknown" if not exit_code else "ok" if exit_code[1] == "0" else "failed"


def _take_sent(session: SessionBuilder, identity: str, message: Fields, offered: dict[str, list[str]]) -> None:
    """`offered` gathers the options of each question, by its call's id."""
    at, text = message["ts"], message.text("content")
    if message["role"] == "assistant":
        session.replied(identity, at, text)
    elif not message.first("isSummary", "metadata.kind"):
        own = text.partition("<environment_details>")[0]
        is_output = own.startswith("[") and not own.startswith(("[attempt_", "[ask_", "[plan_", "[TASK RESUMPTION"))
        session.said(identity, at, "" if is_output else "\n".join(typed for _, typed in _TYPED.findall(own)))
    # A tool may take several commands or files, and gives a result for each.
    for block in message.parts("content"):
        if block["type"] == "tool_use":
            if block["name"] == "ask_question":
                offered[block.text("id")] = offered_options(block.part("input"))
            batch = block.first("input.commands", "input.files")
            for number, each in enumerate(batch if isinstance(batch, list) else [block.part("input")]):
                call_id = f"{block['id']} {number}"
                arguments = each if isinstance(each, dict) else {"command": each, "path": each}
                session.called(f"{identity} {call_id}", at, block.text("name"), arguments, call_id)
        elif block["type"] == "tool_result":
            options, answer = offered.get(block.text("tool_use_id")), block.text("content")
            if options is not None and answer not in options:
                session.said(f"{identity} {answer}", at, "" if block["is_error"] else answer, "answer")
            results = [each for each in block.parts("content") if "success" in each] or [block.part("content")]
            for number, result in enumerate(results):
                output = result.text("result", "error") if "success" in result else block.text("content")
                has_failed = block["is_error"] or result["success"] is False
                outcome = "failed" if has_failed else "ok" if "success" in result else _outcome(output)
                session.finished(f"{block['tool_use_id']} {number}", at, outcome, output)
