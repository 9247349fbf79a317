"""Writes invented logs in the agents' own formats.

write_log(folder, "s1", "2026-03-02", [said("run the tests"), ran("pytest", ok=False, output="no database")])
"""

import json
import uuid
from datetime import datetime, timedelta
from pathlib import Path
from typing import NamedTuple

REJECTION = "The user doesn't want to proceed with this tool use."


class Step(NamedTuple):
    kind: str
    text: str = ""
    tool: str = ""
    arguments: dict | None = None
    ok: bool = True


def said(text):
    return Step("said", text)


def replied(text):
    return Step("replied", text)


def called(tool, arguments, ok=True, output=""):
    return Step("call", output, tool, arguments, ok)


def ran(command, ok=True, output=""):
    return called("Bash", {"command": command}, ok, output)


def edited(path, text="changed", ok=True, output=""):
    return called("Edit", {"file_path": str(path), "new_string": text}, ok, output)


def read(path, ok=True, output=""):
    return called("Read", {"file_path": str(path)}, ok, output)


def rejected(command, reason=""):
    """The person refuses a shell command. Claude Code only."""
    said_why = f" To tell you how to proceed, the user said:\n{reason}" if reason else ""
    return Step("rejected", REJECTION + said_why, "Bash", {"command": command}, ok=False)


def interrupted():
    return Step("interrupted")


def write_log(folder, session_id, day, steps, cwd="/work/shop-api", agent="claude", origin=""):
    """`day` is an ISO date or time, or a number of days after 1 March 2026. Writing again with more steps appends."""
    return write_records(Path(folder) / f"{session_id}.jsonl", records(session_id, day, steps, cwd, agent, origin))


def write_records(path, lines):
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_bytes("".join(json.dumps(line) + "\n" for line in lines).encode())
    return path


def records(session_id, day, steps, cwd="/work/shop-api", agent="claude", origin=""):
    start = datetime(2026, 3, 1) + timedelta(days=day) if isinstance(day, int) else datetime.fromisoformat(str(day))
    start = start.replace(tzinfo=None) if "T" in str(day) else start.replace(hour=9)
    header, write_step = {"claude": (None, _claude), "codex": (_codex_header, _codex), "pi": (_pi_header, _pi)}[agent]
    lines = [{**header(session_id, str(cwd), origin), "timestamp": _time(start)}] if header else []
    shared = {"sessionId": session_id, "cwd": str(cwd), "gitBranch": "main"} if agent == "claude" else {}
    for number, step in enumerate(steps):
        step_id = str(uuid.uuid5(uuid.NAMESPACE_URL, f"{session_id}/{number}"))
        for part, line in enumerate(write_step(step, step_id)):
            lines.append({**line, **shared, "timestamp": _time(start + timedelta(seconds=20 * number + part))})
    return lines


def _time(moment):
    return moment.isoformat(timespec="milliseconds") + "Z"


def _claude(step, step_id):
    def line(role, content, record_id=step_id):
        return {"type": role, "uuid": record_id, "message": {"role": role, "content": content}}

    if step.kind == "said":
        return [line("user", step.text)]
    if step.kind == "interrupted":
        return [line("user", "[Request interrupted by user]")]
    if step.kind == "replied":
        return [line("assistant", [{"type": "text", "text": step.text}])]
    output = f"Exit code 1\n{step.text}" if (step.kind, step.tool, step.ok) == ("call", "Bash", False) else step.text
    result = {"type": "tool_result", "tool_use_id": step_id, "content": output, "is_error": not step.ok}
    return [
        line("assistant", [{"type": "tool_use", "id": step_id, "name": step.tool, "input": step.arguments}]),
        line("user", [result], f"{step_id}-result"),
    ]


def _codex_header(session_id, cwd, origin):
    git = {"branch": "main", "repository_url": origin}
    return {"type": "session_meta", "payload": {"id": session_id, "cwd": cwd, "source": "cli", "git": git}}


def _codex(step, step_id):
    def event(kind, **fields):
        return {"type": "event_msg", "payload": {"type": kind, **fields}}

    def item(kind, **fields):
        return {"type": "response_item", "payload": {"type": kind, **fields}}

    if step.kind == "said":
        sent = item("message", role="user", content=[{"type": "input_text", "text": step.text}])
        return [event("task_started", turn_id=step_id), sent, event("user_message", message=step.text)]
    if step.kind == "interrupted":
        return [event("turn_aborted", turn_id=step_id, reason="interrupted")]
    if step.kind == "replied":
        sent = item("message", role="assistant", content=[{"type": "output_text", "text": step.text}])
        return [event("agent_message", message=step.text), sent]
    output = f"Wall time: 1 seconds\nProcess exited with code {int(not step.ok)}\nOutput:\n{step.text}"
    if step.tool == "Edit":
        patch = "*** Begin Patch\n*** Update File: {file_path}\n+{new_string}\n*** End Patch".format(**step.arguments)
        call = item("custom_tool_call", name="apply_patch", input=patch, call_id=step_id)
    else:
        name, arguments = ("exec_command", {"cmd": step.arguments["command"]}) if step.tool == "Bash" else step[2:4]
        call = item("function_call", name=name, arguments=json.dumps(arguments), call_id=step_id)
    return [call, item(call["payload"]["type"] + "_output", call_id=step_id, output=output)]


def _pi_header(session_id, cwd, _origin):
    return {"type": "session", "version": 3, "id": session_id, "cwd": cwd}


def _pi(step, step_id):
    def line(role, content, entry_id=step_id[:8], **fields):
        return {"type": "message", "id": entry_id, "message": {"role": role, "content": content, **fields}}

    text = [{"type": "text", "text": step.text}]
    if step.kind == "interrupted":
        return [line("assistant", [], stopReason="aborted")]
    if step.kind != "call":
        return [line("user" if step.kind == "said" else "assistant", text)]
    return [
        line(
            "assistant", [{"type": "toolCall", "id": step_id, "name": step.tool.lower(), "arguments": step.arguments}]
        ),
        line("toolResult", text, step_id[-8:], toolCallId=step_id, isError=not step.ok),
    ]
