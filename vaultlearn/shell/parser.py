"""Reads a shell line into the programs that it runs. Nothing is executed."""

import re
from collections.abc import Iterable
from itertools import takewhile

SUBSTITUTION = "$(…)"
_OPENERS = {"$(": ")", "<(": ")", ">(": ")", "`": "`"}
# A quote that is never closed runs to the end, so no pattern is tried twice over the same text.
_PLAIN = r"""[^\s\\'"`$<>()|&;]++"""
_BARE = re.compile(
    rf"""(?P<words>(?:(?!#){_PLAIN} )++)|\\\r?\n|\\.|'[^']*'?|\$'(?:[^'\\]|\\.)*+'?|[$<>]\("""
    rf"|\d?(?:<<[<-]?|>[>|&]?|<[&>]?)|&>>?|\|[|&]|{_PLAIN}|.",
    re.DOTALL,
)
_QUOTED = re.compile(r'\\.|\$\(|[^\\"`$]+|.', re.DOTALL)


class Subshell:
    """Brackets, a substitution or `sh -c`. A `cd` inside doesn't outlast it."""

    def __init__(self, parent: "Subshell | None") -> None:
        self.parent = parent


class Command:
    """One simple command."""

    def __init__(self, subshell: Subshell | None = None, words: Iterable[str] = ()) -> None:
        self.subshell = subshell
        self.words = list(words)
        self.prefix: list[str] = []  # the assignments and wrappers that stood before the words
        self.writes: list[str] = []  # files that its output is redirected to
        self.reads: list[str] = []  # files that its input is redirected from
        self.fed = ""  # a here-document or here-string
        self.piped = False  # it reads the output of the command before it


class _Level:
    """The state within one pair of brackets or backticks."""

    def __init__(self, closer: str, subshell: Subshell | None) -> None:
        self.closer = closer
        self.command = Command(subshell)
        self.pieces: list[str] = []
        self.redirection = ""
        self.quoted = False


class _Scanner:
    def __init__(self, line: str, subshell: Subshell | None) -> None:
        self.line = line
        self.position = 0
        self.levels = [_Level("", subshell)]
        self.commands: list[Command] = []
        self.documents: list[tuple[str, Command]] = []

    def scan(self) -> list[Command]:
        """The simple commands as written, with a substitution ahead of the command that holds it."""
        while found := (_QUOTED if self.levels[-1].quoted else _BARE).match(self.line, self.position):
            self.position, level = found.end(), self.levels[-1]
            if found.lastgroup:  # most of a line is plain words, taken at once
                first, *others = found[0].split()
                level.pieces.append(first)
                self._end_word(level)
                level.command.words += others
            else:
                self._take(found[0], level)
        for level in reversed(self.levels):
            self._end_command(level)
        return self.commands

    def _take(self, token: str, level: _Level) -> None:
        if token == level.closer and not level.quoted:
            self._end_command(self.levels.pop())
        elif token in _OPENERS:
            level.pieces.append(SUBSTITUTION)
            self.levels.append(_Level(_OPENERS[token], Subshell(level.command.subshell)))
        elif token == '"':
            level.quoted = not level.quoted
            level.pieces.append("")
        elif token[0] == "\\":
            if token[-1] != "\n":
                level.pieces.append(token if level.quoted and token[-1] not in '"\\`$' else token[-1])
        elif level.quoted:
            level.pieces.append(token)
        else:
            self._take_bare(token, level)

    def _take_bare(self, token: str, level: _Level) -> None:
        if token.startswith(("'", "$'")):
            level.pieces.append(token.partition("'")[2].removesuffix("'"))
        elif token in ("\n", ";", "|", "|&", "||", "&", "(", ")"):
            self._end_command(level)
            level.command.piped |= token in ("|", "|&")
            if token == "(":
                self.levels.append(_Level(")", Subshell(level.command.subshell)))
            elif token == "\n":
                self._read_documents()
        elif token.isspace():
            self._end_word(level)
        elif "<" in token or ">" in token:
            self._end_word(level)
            level.redirection = token.lstrip("0123456789")
        elif token[0] == "#" and not level.pieces:
            self.position = self._end_of_line()
        else:
            level.pieces.append(token)

    def _end_word(self, level: _Level) -> None:
        if not level.pieces:
            return
        word, redirection = "".join(level.pieces), level.redirection
        level.pieces, level.redirection = [], ""
        if not redirection:
            level.command.words.append(word)
        elif redirection == "<<<":
            level.command.fed = word
        elif redirection.startswith("<<"):
            self.documents.append((word, level.command))
        elif ">" in redirection and redirection != ">&":
            level.command.writes.append(word)
        elif redirection == "<":
            level.command.reads.append(word)

    def _end_command(self, level: _Level) -> None:
        self._end_word(level)
        if level.command.words or level.command.writes or level.command.reads:
            self.commands.append(level.command)
            level.command = Command(level.command.subshell)
        level.redirection = ""

    def _read_documents(self) -> None:
        for delimiter, command in self.documents:
            # In `$((1 << 2))` it is a shift, and the lines that follow are commands.
            if delimiter.isdigit():
                continue
            body = []
            while self.position < len(self.line):
                end = self._end_of_line()
                text, self.position = self.line[self.position : end], end + 1
                if text.strip() == delimiter:
                    break
                body.append(text)
            command.fed = "\n".join(body)
        self.documents = []

    def _end_of_line(self) -> int:
        end = self.line.find("\n", self.position)
        return end if end >= 0 else len(self.line)


MAX_NESTED_SHELLS = 8
_SHELLS = {"sh", "bash", "zsh", "dash", "ksh", "fish", "pwsh", "powershell"}
_KEYWORDS = {"if", "then", "elif", "else", "fi", "while", "until", "do", "done", "esac", "!", "{", "}"}
_HEADS = {"for", "case", "select"}
_FIND_ACTIONS = ("-exec", "-execdir")
# Each wrapper, with its options that take a value.
_WRAPPERS = {
    "sudo": "-u -g -h -p -C -D -R -T -U --user --group",
    "doas": "-u -C",
    "env": "-u -C --unset --chdir",
    "timeout": "-s -k --signal --kill-after",
    "gtimeout": "-s -k --signal --kill-after",
    "xargs": "-a -d -E -I -L -n -P -s --max-args --max-procs",
    "nice": "-n",
    "ionice": "-c -n",
    "stdbuf": "-i -o -e",
    "time": "-f -o",
    "watch": "-n",
    "exec": "-a",
    **dict.fromkeys(("nohup", "setsid", "command", "builtin", "caffeinate"), ""),
}


def simple_commands(line: str) -> list[list[str]]:
    """The words of each command, in order: `sudo make && ls` gives `[["make"], ["ls"]]`."""
    return [command.words for command in parse_commands(line) if command.words]


def parse_commands(line: str) -> list[Command]:
    """As `simple_commands`, with each command's wrappers and redirections."""
    return unwrapped(_Scanner(line, None).scan())


def unwrapped(written: list[Command], depth: int = 0) -> list[Command]:
    """Each command with its wrappers set aside, followed by those that it has a shell or `find` run."""
    commands: list[Command] = []
    for command in map(_unwrap, written):
        script = _script_of(command, commands[-1] if commands else None) if depth < MAX_NESTED_SHELLS else ""
        if script:
            # What stays of `sudo bash -c … > file` is its wrapper and its redirection.
            command.prefix, command.words = command.prefix + command.words[:1], []
        commands.append(command)
        commands += unwrapped(_Scanner(script, Subshell(command.subshell)).scan(), depth + 1) if script else []
        commands += _run_by_find(command)
    return commands


def program_name(word: str) -> str:
    """`/usr/bin/git` and `git.exe` are both `git`."""
    return word.replace("\\", "/").rpartition("/")[2].removesuffix(".exe").removesuffix(".cmd")


def _unwrap(command: Command) -> Command:
    words, start = command.words, 0
    while start < len(words):
        word = words[start]
        if word in _KEYWORDS or ("=" in word and word.partition("=")[0].isidentifier()):
            start += 1
        elif word == "function":
            start += 2
        elif word in _HEADS:
            start = len(words)
        elif program_name(word) in _WRAPPERS and words[start : start + 2] != ["command", "-v"]:
            start = _past_wrapper(words, start)
        else:
            break
    command.prefix, command.words = [word for word in words[:start] if word not in _KEYWORDS], words[start:]
    return command


def _past_wrapper(words: list[str], start: int) -> int:
    wrapper = program_name(words[start])
    valued = _WRAPPERS[wrapper].split()
    position = start + 1
    while position < len(words) and words[position].startswith("-"):
        position += 2 if words[position] in valued else 1
    return position + wrapper.endswith("timeout")  # its first argument is the duration


def _script_of(command: Command, feeder: Command | None) -> str:
    """The text that a shell or `eval` is given to run. `feeder` is the command before it."""
    program, *arguments = command.words or [""]
    if program == "eval":
        return " ".join(arguments)
    if program_name(program) not in _SHELLS:
        return ""
    for position, word in enumerate(arguments):
        if word.lower() == "-command" or (word.startswith("-") and word[1:].isalpha() and "c" in word):
            return next((later for later in arguments[position + 1 :] if not later.startswith("-")), "")
    if any(not word.startswith("-") for word in arguments) and "-s" not in arguments:
        return ""
    if command.piped and feeder and feeder.words[:1] in (["echo"], ["printf"]):
        return " ".join(feeder.words[1:])
    return feeder.fed if command.piped and feeder else command.fed


def _run_by_find(command: Command) -> list[Command]:
    if not command.words or program_name(command.words[0]) != "find":
        return []
    remaining = iter(command.words)
    actions = (takewhile(lambda word: word not in (";", "+"), remaining) for word in remaining if word in _FIND_ACTIONS)
    return [_unwrap(Command(command.subshell, words)) for words in actions]
