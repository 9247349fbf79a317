"""Stumbles that belong to no one command: a wrong path, the shell's own habits, a tool's precondition."""

import re
from collections.abc import Sequence

from vaultlearn.mining.programs import INTERPRETERS
from vaultlearn.mining.recoveries.errors import Trouble
from vaultlearn.mining.recoveries.remedies import Fix, Remedy, worked
from vaultlearn.mining.steps import in_scratch, within_project
from vaultlearn.model.session import ToolCall
from vaultlearn.text.shell import program_name, simple_commands

SHELL = "the shell"
_PLAIN_PATH = re.compile(r"[\w.@/-]{3,100}")
_HOME = re.compile(r"^/(?:home|Users)/[^/]+/")
_INLINE_OPTIONS = ("-c", "-e")
_NEXT_FEW = 5


def find_detour(call: ToolCall, trouble: Trouble, later: Sequence[ToolCall], folder: str) -> tuple[str, Fix] | None:
    """What the stumble is about, and its fix."""
    successes = [one for one in later[:_NEXT_FEW] if worked(one)]
    if trouble.cause == "path":
        return _wrong_path(call, trouble, successes, folder)
    if trouble.cause == "misuse" and call.action != "shell":
        return _precondition(call, successes)
    if trouble.cause == "quoting":
        return _inline_script(call, later)
    retry = next((one for one in successes if one.action == "shell"), None)
    if retry and trouble.cause == "glob":
        return SHELL, Fix(Remedy("quote"), retry)
    if retry and trouble.cause == "folder" and _lost_its_place(call, trouble, retry):
        return SHELL, Fix(Remedy("absolute"), retry)
    return None


def _lost_its_place(call: ToolCall, trouble: Trouble, retry: ToolCall) -> bool:
    """A relative `cd` failed, and the rest of the line worked without it: the shell was there already."""
    first, *rest = simple_commands(call.subject) or [[""]]
    is_relative_cd = first[0] == "cd" and first[-1][:1].isalpha() and ":" not in first[-1]
    went_on = any(words in rest or words == ["pwd"] for words in simple_commands(retry.subject))
    return is_relative_cd and "cd:" in trouble.line and went_on


def _inline_script(call: ToolCall, later: Sequence[ToolCall]) -> tuple[str, Fix] | None:
    """A script of several lines was mangled on the command line, and the interpreter then read one from elsewhere."""
    inline = [words for words in _interpreted(call) if words[1] in _INLINE_OPTIONS and "\n" in words[-1]]
    for success in filter(worked, later if inline else ()):
        if any(words[0][:4] == inline[0][0][:4] and words[1] not in _INLINE_OPTIONS for words in _interpreted(success)):
            return f"{program_name(inline[0][0]).rstrip('3')} {inline[0][1]}", Fix(Remedy("file"), success)
    return None


def _interpreted(call: ToolCall) -> list[list[str]]:
    commands = simple_commands(call.subject) if call.action == "shell" else []
    return [words for words in commands if words[1:] and program_name(words[0]) in INTERPRETERS]


def _wrong_path(call: ToolCall, trouble: Trouble, successes: list[ToolCall], folder: str) -> tuple[str, Fix] | None:
    named = [path for path in _paths(call) if call.action != "shell" or path in trouble.line]
    wrong = within_project(named[0], folder) if named else ""
    if not _PLAIN_PATH.fullmatch(wrong) or in_scratch(wrong):
        return None
    for success in successes:
        for path in _paths(success):
            right = within_project(path, folder) or _HOME.sub("~/", path)
            if "directory" in trouble.fragment and "no such" not in trouble.fragment.lower():
                if right == wrong or right.startswith(f"{wrong}/"):
                    return wrong, Fix(Remedy("list"), success)
            elif _is_elsewhere(wrong, right):
                return wrong, Fix(Remedy("moved", right), success)
    return None


def _is_elsewhere(wrong: str, right: str) -> bool:
    """The same file in another folder. Where one path ends in the other, only the working directory differed."""
    same_file = right.rpartition("/")[2] == wrong.rpartition("/")[2] and "." in wrong.rpartition("/")[2]
    is_outside = right.startswith("~/")
    is_plain = _PLAIN_PATH.fullmatch(right.removeprefix("~")) and not right.startswith("/")
    return bool(same_file and is_plain) and (is_outside or not (right.endswith(wrong) or wrong.endswith(right)))


def _precondition(call: ToolCall, successes: list[ToolCall]) -> tuple[str, Fix] | None:
    """Another tool was used on the same file, and then the same call worked."""
    same_file = [one for one in successes if one.subject == call.subject]
    if len(same_file) >= 2 and same_file[0].tool != call.tool == same_file[1].tool:
        return f"tool {call.tool}", Fix(Remedy("first", f"tool {same_file[0].tool}"), same_file[1])
    return None


def _paths(call: ToolCall) -> list[str]:
    if call.action != "shell":
        return list(call.paths)
    return [word for words in simple_commands(call.subject) for word in words if "/" in word and " " not in word]
