"""Finds what the agent changed between a command that failed and the one that then worked."""

import re
from collections.abc import Iterator, Sequence
from typing import Literal, NamedTuple

from msgspec import Struct

from vaultlearn.mining.programs import WRITING_OPTIONS, is_chore, is_everyday, purpose_of
from vaultlearn.mining.recoveries.errors import Trouble, hidden_trouble
from vaultlearn.mining.steps import PARAMETER, TOOL, Step, is_command, steps_of, within_project
from vaultlearn.model.session import ToolCall

Change = Literal[
    "first",
    "setting",
    "folder",
    "drop",
    "add",
    "instead",
    "again",
    "moved",
    "list",
    "absolute",
    "quote",
    "file",
    "avoid",
]

# Getting past a safeguard is no lesson, however well it worked.
_BYPASS = re.compile(
    r"(?i)force|no-verify|insecure|admin|unsafe|danger|skip|no-?(?:gpg|ssl|check)|break-system|allow"
    r"|ssl|tls|husky|token|secret|passw|preload|^path=|proxy|registry|index-url"
)
_PLAIN_SETTING = re.compile(r"\w{1,40}=[\w./:-]{1,40}")
_PLAIN_OPTION = re.compile(r"--?[A-Za-z][\w-]{0,40}(?:=[\w.-]{1,20})?")
_FORCING = re.compile(r"-[a-z]?[fk]")
_PREPARES = re.compile(r"\bbuild\b|^git (?:stash|pull)")
_NEXT_FEW = 5


class Remedy(Struct, frozen=True, array_like=True, gc=False):
    change: Change
    value: str = ""  # the step, setting, folder, option or path


class Fix(NamedTuple):
    remedy: Remedy
    call: ToolCall  # the one that worked


def find_fix(step: Step, trouble: Trouble, later: Sequence[ToolCall], session_folder: str) -> Fix | None:
    """`later` holds the calls that followed the failure of `step`."""
    between: list[Step] = []
    edited = False
    for call, taken in _successes(later):
        if taken and taken.name == step.name:
            remedy = _difference(step, taken, trouble, session_folder) if not edited or trouble.name else None
            remedy = remedy or (
                None if edited else _preparation(step, between, trouble) or _retry(step, taken, trouble, between)
            )
            return Fix(remedy, call) if remedy else None
        if taken and call in later[:_NEXT_FEW] and not edited and _replaces(taken, step, trouble):
            return Fix(Remedy("instead", taken.form), call)
        between += [taken] if taken else []
        edited = edited or (call.action == "edit" and trouble.cause != "missing")
    return None


def worked(call: ToolCall) -> bool:
    return call.outcome == "ok" and not (call.action == "shell" and hidden_trouble(call.output))


def _successes(calls: Sequence[ToolCall]) -> Iterator[tuple[ToolCall, Step | None]]:
    for call in filter(worked, calls):
        for step in steps_of(call) or (None,):
            yield call, step


def _difference(failed: Step, retried: Step, trouble: Trouble, session_folder: str) -> Remedy | None:
    if trouble.cause == "usage":
        had, has = (any(trouble.name in re.split("[,=]", word) for word in step.words) for step in (failed, retried))
        return Remedy("drop", trouble.name) if had and not has else None
    settings = [setting for setting in retried.settings if setting not in failed.settings]
    if settings and all(_PLAIN_SETTING.fullmatch(one) and not _BYPASS.search(one) for one in settings):
        return Remedy("setting", " ".join(settings))
    folder = within_project(retried.folder, session_folder)
    if trouble.cause in ("folder", "other") and folder and folder != within_project(failed.folder, session_folder):
        return Remedy("folder", folder) if failed.words[:3] == retried.words[:3] else None
    added = _added_options(failed, retried)
    if added and trouble.cause in ("other", "timeout") and not any(map(_BYPASS.search, retried.words)):
        return Remedy("add", added)
    return None


def _added_options(failed: Step, retried: Step) -> str:
    """What the retry added, if it kept every word and added only options with their values."""
    if not set(failed.words) < set(retried.words):
        return ""
    added = [word for word in retried.words if word not in failed.words]
    if len(added) > 4 or not _PLAIN_OPTION.fullmatch(added[0]) or any(map(_FORCING.fullmatch, added)):
        return ""
    return " ".join(word if re.fullmatch(r"[\w.=-]{1,40}", word) else PARAMETER for word in added)


def _preparation(failed: Step, between: Sequence[Step], trouble: Trouble) -> Remedy | None:
    if trouble.cause not in ("missing", "other", "access"):
        return None
    forms = dict.fromkeys(_bare(step) for step in between if _prepares(step, failed))
    return Remedy("first", "\n".join(forms)) if 0 < len(forms) <= 2 else None


def _prepares(step: Step, failed: Step) -> bool:
    if step.name.startswith("git ") and not failed.name.startswith(("git ", "gh ")):
        return False
    if failed.name.startswith(TOOL):
        return step.name.startswith(TOOL)
    if is_chore(step.name):
        return step.name.startswith("source ") and step.name.endswith("/activate")
    return is_command(step.name) and (purpose_of(step.name) == "set-up" or bool(_PREPARES.search(step.name)))


def _bare(step: Step) -> str:
    """Its arguments stay out, since the failure's own text may have proposed them."""
    if step.name.endswith(" up") and {"-d", "--detach"}.intersection(step.words):
        return f"{step.name} -d"  # without it the command never returns
    extra = len(step.words) > len(step.name.split()) and step.words[-1][:1] != "-" and "install" in step.name
    return f"{step.name} {PARAMETER}" if extra else step.name


def _retry(failed: Step, retried: Step, trouble: Trouble, between: Sequence[Step]) -> Remedy | None:
    unchanged = failed.words == retried.words and all(
        step.name == failed.name or is_everyday(step.name) for step in between
    )
    return Remedy("again") if unchanged and trouble.cause in ("access", "timeout") else None


def _replaces(other: Step, failed: Step, trouble: Trouble) -> bool:
    """Another command that was given the same job: the same arguments, or the same object."""
    if trouble.cause not in ("missing", "other", "denied", "timeout") or not is_command(other.name):
        return False
    if any(map(_BYPASS.search, (*other.words, *other.settings))):
        return False
    program, other_program = failed.name.split()[0], other.name.split()[0]
    if trouble.cause == "denied" and other_program not in re.findall(r"[\w.-]+", trouble.line):
        return False  # only the way that the refusal itself points to
    if trouble.cause == "missing" and program not in trouble.line:
        return False
    if other_program != program:
        job, other_job = failed.words[1:], other.words[1:]
        is_pointed_to = trouble.cause == "missing" or other_program in re.findall(r"[\w.-]+", trouble.line)
        return bool(job) and (job == other_job[-len(job) :] or (is_pointed_to and job[:1] == other_job[:1]))
    # The program's raw API, made to change the thing that the failed command named by number.
    named = {part for word in other.words for part in word.split("/") if part.isdigit()}
    return bool(named.intersection(failed.words) and WRITING_OPTIONS.intersection(other.words))
