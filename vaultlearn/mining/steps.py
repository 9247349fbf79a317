"""Tool calls as steps with parameters: `git commit`, `gh pr create`, `edit .changeset/*`."""

import re
from functools import lru_cache
from itertools import zip_longest
from typing import NamedTuple

from vaultlearn.model.session import ToolCall
from vaultlearn.shell.parser import parse_commands
from vaultlearn.shell.programs import CHORES, PLUMBING, command_name
from vaultlearn.text.terminal import shorten

PARAMETER = "…"
EDIT, SKILL, TOOL = "edit ", "skill ", "tool "  # how the name of a step starts when it is no shell command
MAX_WORDS = 12
QUOTE_CHARS = 140

_QUOTED = re.compile(r"'[^']*+'|(?<!\\)\"(?:[^\"\\$`]|\\.)*+\"")
_FIRST_WORD = re.compile(r"(?:^|[;&|\n(`]) *+([^\s;&|()]++(?: (?:status|diff|log|show)\b)?)")
_PLAIN_LOOKS = (PLUMBING - CHORES) | {"git status", "git diff", "git log", "git show"}
_CHANGES_FOLDER = frozenset({"cd", "pushd", "Set-Location"})
_SCRATCH = re.compile(r"(?i)(?:^|[/\\])(?:te?mp|scratch[\w.-]{0,20})(?:[/\\]|$)|^\$")
# Files that a process makes people touch. Edits to any other file are the task itself.
_PROCESS_FILE = re.compile(
    r"(?i)(?:^|/)(?:(?P<folder>\.changeset|changelog\.d|newsfragments|migrations|locales|i18n)/"
    r"|(?P<file>(?:changelog|changes|release-?notes|version|openapi|swagger|schema)(?:\.(?:md|rst|txt|json|ya?ml|sql))?)$"
    r"|[^/]{1,80}(?P<type>\.(?:proto|graphqls?|prisma))$)"
)
_BOOKKEEPING = re.compile(
    r"(?i)todo|plan|^task|stdin|toolsearch|output$|wait|agent|message|think|monitor|goal|wakeup|findings"
)
_TEXT_OPTIONS = frozenset({"-m", "-b", "-run", "-k", "--message", "--title", "--body", "--jq", "--json", "--head"})
_VARYING = re.compile(r"\s|^$|…|\$|^[/~]|^[A-Z]:|^[a-z]:[/\\]|://|\[redacted|^[\d.]+$|^(?=\D*\d)[0-9a-f]{7,40}$|`")
_NUMBER_IN_PATH = re.compile(r"(?<=/)\d+(?=/|$)")


class Step(NamedTuple):
    name: str
    words: tuple[str, ...] = ()  # the command as run, unquoted
    settings: tuple[str, ...] = ()  # its `NAME=value` prefixes
    folder: str = ""  # where the same call had changed to, as written
    masked: bool = False  # a pipe or a later command hides how it ended

    @property
    def form(self) -> str:
        """The command with `…` for what belongs to one task: `gh pr view … --comments`."""
        form: list[str] = []
        for previous, word in zip(("", *self.words), self.words[:MAX_WORDS], strict=False):
            general = _general(word, previous in _TEXT_OPTIONS and word not in self.name.split())
            if general != PARAMETER or form[-1:] != [PARAMETER]:
                form.append(general)
        if len(self.words) > MAX_WORDS and form[-1] != PARAMETER:
            form.append(PARAMETER)
        return " ".join([*map(_general, self.settings), *form]) or self.name


def steps_of(call: ToolCall) -> tuple[Step, ...]:
    """What a call did, leaving out reading, searching, shell plumbing and edits to ordinary files."""
    if call.action == "shell":
        return _shell_steps(call.subject)
    if call.action == "edit":
        return tuple(Step(EDIT + name) for name in dict.fromkeys(map(_process_file, call.paths)) if name)
    if call.action == "skill" and re.fullmatch(r"/?[\w:.-]{1,60}", call.subject):
        return (Step(SKILL + call.subject),)
    if call.action == "other" and re.fullmatch(r"[\w:.-]{1,80}", call.tool) and not _BOOKKEEPING.search(call.tool):
        return (Step(TOOL + call.tool),)
    return ()


def is_command(name: str) -> bool:
    return not name.startswith((EDIT, SKILL, TOOL))


def in_words(form: str) -> str:
    """A step as an order: "run `make lint`", "edit `CHANGELOG.md`"."""
    for start, wording in ((EDIT, "edit `{}`"), (SKILL, "use the `{}` skill"), (TOOL, "call `{}`")):
        if form.startswith(start):
            return wording.format(form.removeprefix(start))
    return f"run `{form}`"


def capitalised(order: str) -> str:
    return order[:1].upper() + order[1:]


def quote_of(step: Step, call: ToolCall) -> str:
    """The call as logged, from where the step starts."""
    text = call.subject or call.tool
    starts = (text.find(" ".join(step.words[:length])) for length in (3, 2, 1))
    start = next((start for start in starts if start >= 0), 0) if len(text) > QUOTE_CHARS else 0
    return ("… " if start else "") + shorten(text[start:], QUOTE_CHARS)


@lru_cache(maxsize=1024)
def in_scratch(path: str) -> bool:
    return bool(_SCRATCH.search(path))


@lru_cache(maxsize=1024)
def within_project(path: str, session_folder: str) -> str:
    """A path from the project's root, however the shell spelt the drive. Empty for the root and for other places."""
    path = path.replace("\\", "/").rstrip("/").removeprefix("./")
    root = session_folder.replace("\\", "/").rstrip("/")
    tail = "/".join(root.partition(":")[2 if ":" in root else 0].split("/")[-2:])
    if tail and tail + "/" in path + "/":
        path = (path + "/").partition(tail + "/")[2].rstrip("/")
    return "" if _VARYING.search(path) or (path.startswith((".", "-")) and not path[1:2].isalpha()) else path


@lru_cache(maxsize=2048)
def _shell_steps(line: str) -> tuple[Step, ...]:
    # Most lines only look around, and this is many times quicker than parsing them.
    unquoted = _QUOTED.sub("''", line)
    if _PLAIN_LOOKS.issuperset(_FIRST_WORD.findall(unquoted)):
        return ()
    steps, folder = [], ""
    carries_on = any(joint in unquoted for joint in (";", "\n", "||"))
    commands = parse_commands(line)
    for command, following in zip_longest(commands, commands[1:]):
        words = command.words
        if words and words[0] in _CHANGES_FOLDER:
            folder = words[-1]
        elif words and (name := _name_of(words)):
            settings = tuple(word for word in command.prefix if "=" in word and word[0] != "-")
            steps.append(
                Step(name, tuple(words), settings, folder, bool(following and (following.piped or carries_on)))
            )
    return tuple(steps)


def _name_of(words: list[str]) -> str:
    if words[0] in CHORES:
        target = words[-1]
        return f"{words[0]} {target}" if words[1:] and _general(target) == target and not in_scratch(target) else ""
    return "" if in_scratch(words[0]) else command_name(words)


@lru_cache(maxsize=256)
def _process_file(path: str) -> str:
    found = _PROCESS_FILE.search(path.replace("\\", "/"))
    if not found:
        return ""
    return f"{found['folder']}/*" if found["folder"] else found["file"] or f"*{found['type']}"


@lru_cache(maxsize=4096)
def _general(word: str, is_text: bool = False) -> str:
    option, equals, value = word.partition("=")
    if equals and not _VARYING.search(option):
        return f"{option}={PARAMETER if _VARYING.search(value) and len(value) > 1 else value[:60]}"
    return PARAMETER if is_text or len(word) > 70 or _VARYING.search(word) else _NUMBER_IN_PATH.sub(PARAMETER, word)
