"""Aider's chat history: many sessions in one Markdown file, with typed lines as `####` headings."""

import re
from collections.abc import Iterator
from datetime import datetime
from itertools import groupby, takewhile

from vaultlearn.model.session import Session
from vaultlearn.sessions.builder import SessionBuilder
from vaultlearn.sessions.logfile import Log, Sample

_START = re.compile(r"^# aider chat started at (\d{4}-\d\d-\d\d \d\d:\d\d:\d\d)[ \t]*$", re.MULTILINE)
# It writes down its command line, and with one of these options it ends after that one prompt.
_ONE_MESSAGE = re.compile(
    r"(?m)^> \S*(?:aider(?:\.exe)?|__main__\.py)\b(?![-/\\]).*?(?<!python)(?<!python3) (?:--message|--msg|-m |-f )"
)
_LINE_END = "  "  # on Aider's own lines, and not on a heading or a quote in a reply
_SPOKEN_COMMANDS = ("/ask", "/code", "/architect", "/context")
_SHELL_COMMANDS = ("/run", "/test")
_COMMAND = re.compile(r"(?:/[\w-]+(?:\s|\Z)|!)")


def recognises(sample: Sample) -> bool:
    return sample.head.lstrip().startswith("# aider chat started at ") or sample.path.name == ".aider.chat.history.md"


def read(log: Log) -> Iterator[Session]:
    text = log.text()
    line_end = _LINE_END if f"{_LINE_END}\n" in text else ""  # an editor may have trimmed them all
    pieces = _START.split(text)
    for started, body in zip(pieces[1::2], pieces[2::2], strict=True):
        session = SessionBuilder(log, "aider", "aider-" + re.sub(r"\D", "", started), _local_time(started))
        session.folder = str(log.path.absolute().parent)
        asked = ""
        session.may_be_scripted = bool(_ONE_MESSAGE.search(body.partition("\n#### ")[0]))
        for place, (mark, lines) in enumerate(_runs(body, line_end)):
            identity, text = f"{session.id} {place}", "\n".join(lines)
            if mark == "####":
                _take_typed(session, identity, [] if text == asked else lines)  # /ask writes its question down twice
                asked = text.partition(" ")[2] if text.startswith(_SPOKEN_COMMANDS) else ""
            elif mark == ">":
                for number, line in enumerate(lines):
                    _take_notice(session, f"{identity} {number}", line)
            else:
                session.replied(identity, None, text)
        yield session.build()


def _runs(body: str, line_end: str) -> Iterator[tuple[str, list[str]]]:
    def marker(line: str) -> str:
        mark = line.partition(" ")[0]
        return mark if mark in ("####", ">") and line.endswith(line_end) else ""

    for mark, lines in groupby(body.split("\n"), marker):
        yield mark, [line[len(mark) + 1 :].rstrip() if mark else line for line in lines]


def _take_typed(session: SessionBuilder, identity: str, lines: list[str]) -> None:
    typed = [line for line in lines if "(Y)es/(N)o" not in line and line != "<blank>"]
    commands = list(takewhile(lambda line: _COMMAND.match(line) and not line.startswith(_SPOKEN_COMMANDS), typed))
    for number, (name, _, rest) in enumerate(line.partition(" ") for line in commands):
        if name == "/undo":
            session.interrupted(f"{identity} {number}", None)
        elif name in _SHELL_COMMANDS and rest:
            session.called(f"{identity} {number}", None, "shell", {"command": rest})
    text = "\n".join(typed[len(commands) :])
    if text.startswith(_SPOKEN_COMMANDS):
        session.said(f"{identity} {text}", None, text.partition(" ")[2], "command")
    else:
        session.said(f"{identity} {text}", None, text)


def _take_notice(session: SessionBuilder, identity: str, line: str) -> None:
    if line.startswith("Applied edit to "):
        session.ran(identity, None, "edit", {"path": line.removeprefix("Applied edit to ")}, "ok")
    elif line.startswith("Running "):
        session.called(identity, None, "shell", {"command": line.removeprefix("Running ")})
    elif "?" in line and line.endswith((": n", "? n")):
        session.ran(identity, None, "confirm", {"description": line.partition("?")[0] + "?"}, "rejected")
    elif line == "^C again to exit":
        session.interrupted(identity, None)


def _local_time(written: str) -> str | None:
    try:
        return datetime.fromisoformat(written).astimezone().isoformat()
    except (ValueError, OverflowError, OSError):
        return None
