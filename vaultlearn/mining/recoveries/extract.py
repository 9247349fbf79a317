"""Finds failures that the agent got past, and what it changed to do so."""

import re
from collections.abc import Iterator, Sequence
from itertools import chain, pairwise, product
from typing import Literal, NamedTuple

from msgspec import Struct
from msgspec.structs import replace

from vaultlearn.mining.miner import sighting_of
from vaultlearn.mining.recoveries.errors import Cause, Trouble, described, hidden_trouble, read_trouble
from vaultlearn.mining.steps import PARAMETER, QUOTE_CHARS, TOOL, Step, in_scratch, is_command, steps_of, within_project
from vaultlearn.mining.turns import STUMBLES
from vaultlearn.model.lesson import Sighting
from vaultlearn.model.session import Event, Reply, Session, ToolCall
from vaultlearn.shell.parser import program_name, simple_commands
from vaultlearn.shell.programs import INTERPRETERS, WRITING_OPTIONS, is_chore, is_everyday, purpose_of
from vaultlearn.text.terminal import one_line, shorten
from vaultlearn.text.words import content_words

Change = Literal[
    "first", "setting", "folder", "drop", "add", "instead", "again", "moved", "absolute", "quote", "file", "avoid"
]  # fmt: skip

LOOK_AHEAD = 12  # calls within which a fix still belongs to a failure
NEXT_FEW = 5  # and within which another command or path may stand in for it
MAX_ADMISSION_CHARS = 200
SHELL = "the shell"

# Getting past a safeguard is no lesson, however well it worked.
_BYPASS = re.compile(
    r"(?i)force|no-verify|insecure|admin|unsafe|danger|skip|no-?(?:gpg|ssl|check)|break-system|allow"
    r"|ssl|tls|husky|token|secret|passw|preload|^path=|proxy|registry|index-url"
)
_PLAIN_SETTING = re.compile(r"\w{1,40}=[\w./:-]{1,40}")
_PLAIN_OPTION = re.compile(r"--?[A-Za-z][\w-]{0,40}(?:=[\w.-]{1,20})?")
_FORCING = re.compile(r"-[a-z]?[fk]")
_PREPARES = re.compile(r"\bbuild\b|^git (?:stash|pull)")
_PLAIN_PATH = re.compile(r"[\w.@/-]{3,100}")
_HOME = re.compile(r"^/(?:home|Users)/[^/]+/")
_INLINE_OPTIONS = ("-c", "-e")
_ADMISSION = re.compile(r"n['’]t work\b|not (?:going to )?work\b")


class Workaround(Struct, frozen=True, array_like=True, gc=False):
    change: Change
    value: str = ""  # the step, setting, folder, option or path


class Stumble(Struct, frozen=True, array_like=True, gc=False):
    sighting: Sighting
    step: str  # a step's name, a tool's, or a path
    cause: Cause
    error: str
    label: str
    remedy: Workaround
    worked: str  # the call that got past it, shortened
    tries: int = 1
    fix: str = ""  # the key of the call that made the change


def extract_stumbles(session: Session) -> list[Stumble]:
    """A stumble that repeats within the session is kept once, with its number of tries."""
    found: dict[tuple[str, Workaround], Stumble] = {}
    for stumble in chain(_failures(session), _dead_ends(session)):
        first = found.get((stumble.step, stumble.remedy))
        found[stumble.step, stumble.remedy] = replace(first, tries=first.tries + 1) if first else stumble
    return list(found.values())


def worked(call: ToolCall) -> bool:
    return call.outcome == "ok" and not (call.action == "shell" and hidden_trouble(call.output))


class _Fix(NamedTuple):
    step: str  # what the stumble is about
    remedy: Workaround
    call: ToolCall  # the one that made the change


def _failures(session: Session) -> Iterator[Stumble]:
    calls = session.calls
    for place, call in enumerate(calls):
        trouble = _trouble_of(call)
        if not trouble or trouble.cause == "misuse":  # the agent's own tool has already said what to do
            continue
        later = calls[place + 1 : place + 1 + LOOK_AHEAD]
        fixes = chain(_detours(call, trouble, later, session.folder), _fixes(call, trouble, later, session.folder))
        if fix := next(fixes, None):
            # "No such file" would match any slip, so a wrong path is known by the path.
            error = fix.step if fix.remedy.change == "moved" and fix.step in trouble.line else trouble.fragment
            sighting = _sighting(session, call, trouble.line, call)
            step, remedy, mending = fix
            yield Stumble(
                sighting, step, trouble.cause, error, trouble.label, remedy, _summary(mending), fix=mending.key
            )


def _trouble_of(call: ToolCall) -> Trouble | None:
    if call.outcome == "failed":
        return read_trouble(call.output)
    if call.outcome == "timeout" or call.outcome == "denied":
        found = described(call.output, call.outcome)
        return Trouble(
            call.outcome,
            found.fragment if found else "",
            one_line(call.output)[: QUOTE_CHARS * 2] or call.subject[:QUOTE_CHARS],
        )
    if call.outcome == "ok" and call.action == "shell" and ("|" in call.subject or "\n" in call.subject):
        return hidden_trouble(call.output)
    return None


def _failed_step(call: ToolCall, trouble: Trouble) -> Step | None:
    """The step that the error names, else the only one. Among several, the first that can have raised it."""
    steps = [step for step in steps_of(call) if not in_scratch(step.folder) and not is_chore(step.name)]
    if trouble.name:
        return next((step for step in steps if trouble.name in " ".join(step.words)), None)
    about = content_words(trouble.line)
    named = [step for step in steps if content_words(step.name.split()[0]) <= about]
    if named or len(steps) == 1 or trouble.cause in ("missing", "folder"):
        return max(named or steps, key=lambda step: len(content_words(step.name) & about), default=None)
    return None


def _fixes(failure: ToolCall, trouble: Trouble, later: Sequence[ToolCall], folder: str) -> Iterator[_Fix]:
    """What changed by the time that the failed step worked, or what took its place. After an edit, that may be why."""
    if not (step := _failed_step(failure, trouble)):
        return
    between: dict[Step, ToolCall] = {}
    for call in filter(worked, later):
        for taken in steps_of(call):
            if taken.name == step.name:
                remedy = _difference(step, taken, trouble, folder) or _meanwhile(step, taken, trouble, list(between))
                if remedy:
                    preparing = (
                        between[each] for each in between if remedy.change == "first" and _prepares(each, step)
                    )
                    yield _Fix(step.name, remedy, next(preparing, call))
                return
            if call in later[:NEXT_FEW] and _replaces(taken, step, trouble):
                yield _Fix(step.name, Workaround("instead", taken.form), call)
            between.setdefault(taken, call)
        if call.action == "edit" and trouble.cause not in ("missing", "usage"):
            break
    passed = (taken.name for call in later if call.outcome not in STUMBLES for taken in steps_of(call))
    is_the_cause = failure.action != "shell" or failure.subject.startswith(step.words[0])
    if trouble.cause == "denied" and is_the_cause and "temporar" not in trouble.line and step.name not in passed:
        yield _Fix(step.name, Workaround("avoid"), failure)


def _difference(failed: Step, retried: Step, trouble: Trouble, session_folder: str) -> Workaround | None:
    if trouble.cause == "usage":
        had, has = (any(trouble.name in re.split("[,=]", word) for word in step.words) for step in (failed, retried))
        return Workaround("drop", trouble.name) if had and not has else None
    settings = [setting for setting in retried.settings if setting not in failed.settings]
    if settings and all(_PLAIN_SETTING.fullmatch(one) and not _BYPASS.search(one) for one in settings):
        return Workaround("setting", " ".join(settings))
    folder = within_project(retried.folder, session_folder)
    if trouble.cause in ("folder", "other") and folder and folder != within_project(failed.folder, session_folder):
        return Workaround("folder", folder) if failed.words[:3] == retried.words[:3] else None
    added = _added_options(failed, retried)
    if added and trouble.cause in ("other", "timeout") and not any(map(_BYPASS.search, retried.words)):
        return Workaround("add", added)
    return None


def _added_options(failed: Step, retried: Step) -> str:
    """What the retry added, if it kept every word and added only options with their values."""
    if not set(failed.words) < set(retried.words):
        return ""
    added = [word for word in retried.words if word not in failed.words]
    if len(added) > 4 or not _PLAIN_OPTION.fullmatch(added[0]) or any(map(_FORCING.fullmatch, added)):
        return ""
    return " ".join(word if re.fullmatch(r"[\w.=-]{1,40}", word) else PARAMETER for word in added)


def _meanwhile(failed: Step, retried: Step, trouble: Trouble, between: Sequence[Step]) -> Workaround | None:
    """What was prepared before the retry, or that nothing was."""
    forms = dict.fromkeys(_bare(step) for step in between if _prepares(step, failed))
    if trouble.cause in ("missing", "other", "access") and 0 < len(forms) <= 2:
        return Workaround("first", "\n".join(forms))
    is_unchanged = failed.words == retried.words and all(is_everyday(step.name) for step in between)
    return Workaround("again") if is_unchanged and trouble.cause in ("access", "timeout") else None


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


def _replaces(other: Step, failed: Step, trouble: Trouble) -> bool:
    """Another command that was given the same job: the same arguments, or the same object."""
    if trouble.cause not in ("missing", "other", "denied", "timeout") or not is_command(other.name):
        return False
    if any(map(_BYPASS.search, (*other.words, *other.settings))):
        return False
    program, other_program = failed.name.split()[0], other.name.split()[0]
    if trouble.cause == "denied" and other_program not in re.findall(r"[\w.-]+", trouble.line):
        return False  # only the way that the refusal itself points to
    if other_program != program:
        job = failed.words[1:]
        return bool(job) and job == other.words[-len(job) :] and (trouble.cause != "missing" or program in trouble.line)
    # The program's raw API, made to change the thing that the failed command named by number.
    named = {part for word in other.words for part in word.split("/") if part.isdigit()}
    return bool(named.intersection(failed.words) and WRITING_OPTIONS.intersection(other.words))


def _detours(failure: ToolCall, trouble: Trouble, later: Sequence[ToolCall], folder: str) -> Iterator[_Fix]:
    """Ways past a wrong path, a mangled script or a habit of the shell, whatever the step."""
    for call in filter(worked, later if trouble.cause == "quoting" else later[:NEXT_FEW]):
        if trouble.cause == "path":
            yield from _moved(failure, trouble, call, folder)
        elif trouble.cause == "quoting":
            yield from _read_from_file(failure, call)
        elif call.action == "shell":
            if trouble.cause == "glob":
                yield _Fix(SHELL, Workaround("quote"), call)
            elif trouble.cause == "folder" and _lost_its_place(failure, trouble, call):
                yield _Fix(SHELL, Workaround("absolute"), call)
            return


def _lost_its_place(call: ToolCall, trouble: Trouble, retry: ToolCall) -> bool:
    """A relative `cd` failed, and the rest of the line worked without it: the shell was there already."""
    first, *rest = simple_commands(call.subject) or [[""]]
    is_relative_cd = first[0] == "cd" and first[-1][:1].isalpha() and ":" not in first[-1]
    went_on = any(words in rest or words == ["pwd"] for words in simple_commands(retry.subject))
    return is_relative_cd and "cd:" in trouble.line and went_on


def _read_from_file(failure: ToolCall, success: ToolCall) -> Iterator[_Fix]:
    """A script of several lines was mangled on the command line, and the interpreter then read one from elsewhere."""
    for (program, option, *rest), retried in product(_interpreted(failure), _interpreted(success)):
        was_inline = option in _INLINE_OPTIONS and "\n" in "".join(rest)
        if was_inline and retried[0][:4] == program[:4] and retried[1] not in _INLINE_OPTIONS:
            yield _Fix(f"{program_name(program).rstrip('3')} {option}", Workaround("file"), success)


def _interpreted(call: ToolCall) -> list[list[str]]:
    commands = simple_commands(call.subject) if call.action == "shell" else []
    return [words for words in commands if words[1:] and program_name(words[0]) in INTERPRETERS]


def _moved(failure: ToolCall, trouble: Trouble, success: ToolCall, folder: str) -> Iterator[_Fix]:
    named = (path for path in _paths(failure) if failure.action != "shell" or path in trouble.line)
    wrong = within_project(next(named, ""), folder)
    for path in _paths(success) if _PLAIN_PATH.fullmatch(wrong) and not in_scratch(wrong) else ():
        if _is_elsewhere(wrong, right := within_project(path, folder) or _HOME.sub("~/", path)):
            yield _Fix(wrong, Workaround("moved", right), success)


def _is_elsewhere(wrong: str, right: str) -> bool:
    """The same file in another folder. Where one path ends in the other, only the working directory differed."""
    same_file = right.rpartition("/")[2] == wrong.rpartition("/")[2] and "." in wrong.rpartition("/")[2]
    is_outside = right.startswith("~/")
    is_plain = _PLAIN_PATH.fullmatch(right.removeprefix("~")) and not right.startswith("/")
    return bool(same_file and is_plain) and (is_outside or not (right.endswith(wrong) or wrong.endswith(right)))


def _paths(call: ToolCall) -> list[str]:
    if call.action != "shell":
        return list(call.paths)
    return [word for words in simple_commands(call.subject) for word in words if "/" in word and " " not in word]


def _dead_ends(session: Session) -> Iterator[Stumble]:
    """The agent says that the command it has just run won't work, and does the same job in another way."""
    for place, (tried, reply) in enumerate(pairwise(session.events), 2):
        if not (isinstance(tried, ToolCall) and isinstance(reply, Reply)):
            continue
        said = reply.text[:MAX_ADMISSION_CHARS].lower()
        if not ("dead end" in said or "wrong approach" in said or (" work" in said and _ADMISSION.search(said))):
            continue
        later = [each for each in session.events[place : place + LOOK_AHEAD] if isinstance(each, ToolCall)]
        for step in steps_of(tried):
            job = content_words(step.name.split()[-1]) & content_words(said)
            ways = ((way, call) for call in filter(worked, later) for way in steps_of(call))
            way, call = next((pair for pair in ways if job & content_words(pair[0].name)), (step, tried))
            is_a_way = is_command(step.name) and purpose_of(step.name) != "check" and not is_everyday(step.name)
            if is_a_way and way.name != step.name:
                sighting = _sighting(session, reply, shorten(reply.text, MAX_ADMISSION_CHARS), tried)
                yield Stumble(sighting, step.name, "other", "", "", Workaround("instead", way.form), _summary(call))


def _sighting(session: Session, event: Event, quote: str, call: ToolCall) -> Sighting:
    after = f"{'ran' if call.action == 'shell' else 'called'} {_summary(call)}"
    return sighting_of(session, event, quote, after)


def _summary(call: ToolCall) -> str:
    return shorten(one_line(call.subject if call.action == "shell" else f"{call.tool} {call.subject}"), QUOTE_CHARS)
