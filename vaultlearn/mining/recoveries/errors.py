"""Reads a failure's output: what went wrong, in a few literal words, and whether it is only work in progress.

The output is untrusted. Only `Trouble.label` may enter a statement, and it holds nothing but set words and one name.
"""

import re
from functools import lru_cache
from typing import Literal, NamedTuple

from vaultlearn.model.session import ToolCall

Cause = Literal[
    "missing", "usage", "folder", "path", "glob", "quoting", "access", "misuse", "timeout", "denied", "other"
]

MAX_FRAGMENT_CHARS = 60
MIN_WORDS = 3
_NAME = r"[\w@.:/-]{1,40}"
_OPEN = "[`'\"]?"
# Tried in order. Each match is a few set words and at most one name, so it is safe to repeat.
_KNOWN: dict[Cause, str] = {
    "glob": r"no matches found",
    "quoting": r"indentationerror: unexpected indent|unexpected eof while looking for matching"
    r"|unterminated string literal",
    "folder": rf"\bcd:(?:\d:| {_NAME}:) no such file or directory|does not contain main module|cannot find main module"
    r"|not a git repository|could not find `cargo.toml`|no configuration file provided|no makefile found",
    "usage": rf"(?:unknown|unrecognized|unexpected|invalid|illegal|no such) (?:json )?"
    rf"(?:flag|option|argument|field|command|switch)s?:? (?:-- )?{_OPEN}(?P<name>-{{0,2}}\w[\w-]{{0,40}}){_OPEN}",
    "missing": rf"command not found: {_NAME}|(?<![\w.-])[\w.-]{{1,40}}: (?:command )?not found$|command not found"
    rf"|(?:cannot find (?:module|package)|no module named|could not locate executable) {_OPEN}{_NAME}{_OPEN}"
    r"|is not recognized as|no version is set for command|not found in module",
    "access": r"operation not permitted|permission denied|read-only file system|could not resolve host"
    r"|error connecting to|connection (?:refused|reset)|network is unreachable|address already in use",
    "misuse": r"has not been read yet|has been modified since read|exceeds maximum allowed tokens"
    r"|illegal operation on a directory|string to replace not found",
    "path": r"no such file or directory|(?:file|path) does not exist",
}
_PATTERNS = {cause: re.compile(pattern, re.MULTILINE) for cause, pattern in _KNOWN.items()}
# A test, a compiler, a linter or a merge has found something in the code.
_WORK_IN_PROGRESS = re.compile(
    r"--- FAIL|\(fail\)|FAILED |AssertionError|expect\(|(?<!port )\b\d+ (?:tests? )?fail|Found \d+ error"
    r"|CONFLICT \(|panic:|\.\w{1,5}(?::\d+:\d+|\(\d+,\d+\))|error(?: TS|\[E)\d|SyntaxError"
    r"|Sibling tool call|Cancelled: parallel"
)
_ERROR_CUES = ("no ", "not ", "error", "unknown", "denied")
_ERROR_LINE = re.compile(r"(?i)\b(?:error|fatal|failed|cannot|unable|refus|deprecated|must|denied|blocked|timed out)")
_SAYS_NOTHING = re.compile(
    r"(?i)exit(?:ed)? (?:with )?(?:code|status)|(?:task|run|command) (?:failed|exited|finished)|error code"
)
_HEADING = re.compile(r"^(?:\s*(?:<tool_use_error>|[\w ]{1,24}:(?= )|ERROR\b))+\s*")
_PARTICULAR = re.compile(r"""[`'"<>|;…]|\S{0,120}[/\\\d]|[.,:!](?:\s|$)| - """)
_MAX_LINE_CHARS = 200


class Trouble(NamedTuple):
    cause: Cause
    fragment: str  # literal, and free of paths and numbers, so that it matches the next time
    line: str  # the line that holds it
    label: str = ""  # the fragment, where it is one of the known ones
    name: str = ""  # the option or field that a program didn't know


@lru_cache(maxsize=1024)  # two miners ask about each call
def _known_trouble(output: str) -> Trouble | None:
    folded = output.replace("İ", "I").lower()  # of the same length, and far quicker to search than by ignoring case
    for cause, pattern in _PATTERNS.items():
        if found := pattern.search(folded):
            fragment = output[slice(*found.span())].strip()
            name = output[slice(*found.span("name"))] if cause == "usage" else ""
            return Trouble(cause, fragment, _line_around(output, found.start()), fragment.replace("`", "'"), name)
    return None


def hidden_trouble(output: str) -> Trouble | None:
    """In the output of a command that reported success, since a pipe or a later line hid its failure."""
    # Nearly all such output is fine, and this is far quicker than trying each pattern.
    return _known_trouble(output) if any(map(output.lower().__contains__, _ERROR_CUES)) else None


@lru_cache(maxsize=256)
def read_trouble(output: str) -> Trouble | None:
    """None for ordinary work, and for output that names no error."""
    known = _known_trouble(output)
    if known and known.cause in ("missing", "quoting"):
        return known
    if _WORK_IN_PROGRESS.search(output):
        return None
    return known or described(output, "other")


def error_of(call: ToolCall) -> Trouble | None:
    """The error that a call met, be it a failing test or one that a pipe hid."""
    if call.outcome in ("failed", "timeout", "denied"):
        return _known_trouble(call.output) or described(call.output, "other")
    return hidden_trouble(call.output) if call.outcome == "ok" and call.action == "shell" else None


@lru_cache(maxsize=256)
def described(output: str, cause: Cause) -> Trouble | None:
    """The first line that describes an error, cut down to its longest stretch of plain words."""
    for line in (line[:_MAX_LINE_CHARS] for line in output.splitlines()):
        if _ERROR_LINE.search(line) and not _SAYS_NOTHING.search(line):
            stretch = max(_PARTICULAR.split(_HEADING.sub("", line)), key=len).strip()
            fragment = (
                stretch if len(stretch) <= MAX_FRAGMENT_CHARS else stretch[:MAX_FRAGMENT_CHARS].rpartition(" ")[0]
            )
            if fragment.count(" ") >= MIN_WORDS - 1:
                return Trouble(cause, fragment, line.strip())
    return None


def _line_around(output: str, place: int) -> str:
    start = max(output.rfind("\n", 0, place) + 1, place - _MAX_LINE_CHARS // 2)
    return output[start : start + _MAX_LINE_CHARS].partition("\n")[0].strip()
