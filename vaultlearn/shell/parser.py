"""Reads a shell line into the programs that it runs. Nothing is executed."""

import re
from collections.abc import Iterable, Iterator
from itertools import takewhile

SUBSTITUTION = "$(…)"
MAX_SUBSHELL_DEPTH = 64
# One mark for each pair of brackets, substitution or `sh -c` around a command. A `cd` inside doesn't outlast it.
Subshell = tuple[object, ...]

_PLAIN = r"""[^\s\\'"`$<>()|&;]++"""
_BLANKS = r"(?:[^\S\n]|\\\r?\n)*+"
# Words with nothing to undo, which are most of a line, and any comment after them.
_PLAIN_WORDS = re.compile(rf"((?: *+(?!#){_PLAIN}(?!\S))*+){_BLANKS}(?:#.*+)?")
_REDIRECTION = re.compile(rf"(?![<>]\()(?:\d(?=[<>]))?(<<[<-]?|>[>|&]?|<[&>]?|&>>?){_BLANKS}")
_LINE = re.compile(r"(.*+)\n?")
_SEPARATOR = re.compile(r"(\|[|&]?|[\n;&()])")
# A quote that is never closed runs to the end, so no pattern is tried twice over the same text.
_EITHER_WAY = r'\\\r?\n|\\.?|\$\(|`(?:[^`\\]|\\.)*+`?|["$]'
_BARE = re.compile(rf"""({_PLAIN}|'[^']*+'?|\$'(?:[^'\\]|\\.)*+'?|[<>]\(|{_EITHER_WAY})""", re.DOTALL)
_QUOTED = re.compile(rf'([^\\"`$]++|{_EITHER_WAY})', re.DOTALL)


class Command:
    """One simple command."""

    def __init__(self, subshell: Subshell = (), words: Iterable[str] = (), piped: bool = False) -> None:
        self.subshell = subshell
        self.words = list(words)
        self.prefix: list[str] = []  # the assignments and wrappers that stood before the words
        self.writes: list[str] = []  # files that its output is redirected to
        self.reads: list[str] = []  # files that its input is redirected from
        self.fed = ""  # a here-document or here-string
        self.piped = piped  # it reads the output of the command before it


class _Scanner:
    def __init__(self, line: str) -> None:
        self.line = line
        self.position = 0
        self.commands: list[Command] = []
        self.documents: list[tuple[str, Command]] = []  # those that begin on the next line, with their delimiters

    def scan(self, around: Subshell, closer: str = "") -> list[Command]:
        """The simple commands as written, with a substitution ahead of the command that holds it."""
        subshell, piped = (*around, object()), False
        while self.position < len(self.line) and len(subshell) <= MAX_SUBSHELL_DEPTH:
            command = self._fill(Command(subshell, piped=piped))
            if command.words or command.writes or command.reads:
                self.commands.append(command)
                piped = False
            separator = self._take(_SEPARATOR)
            piped |= separator in ("|", "|&")
            if separator == closer:
                break
            if separator == "(":
                self.scan(subshell, ")")
            elif separator == "\n":
                self._read_documents()
        return self.commands

    def _take(self, pattern: re.Pattern[str]) -> str:
        found = pattern.match(self.line, self.position)
        self.position = found.end() if found else self.position
        return found[1] if found else ""

    def _fill(self, command: Command) -> Command:
        while True:
            command.words += self._take(_PLAIN_WORDS).split()
            if self.line.startswith(("|", "&&", ";", "\n"), self.position) or self.position == len(self.line):
                return command
            redirection, pieces = self._take(_REDIRECTION), list(self._pieces(command.subshell))
            if not pieces and not redirection:
                return command
            word = "".join(pieces)
            if not redirection:
                command.words.append(word)
            elif redirection == "<<<":
                command.fed = word
            elif redirection.startswith("<<") and pieces and not word.isdigit():  # in `$((1 << 2))` it is a shift
                self.documents.append((word, command))
            elif word and ">" in redirection and redirection != ">&":
                command.writes.append(word)
            elif word and redirection == "<":
                command.reads.append(word)

    def _pieces(self, subshell: Subshell) -> Iterator[str]:
        """Those of one word, without their quotes and escapes."""
        quoted = False
        while token := self._take(_QUOTED if quoted else _BARE):
            if token == '"':
                quoted, token = not quoted, ""
            elif token[0] == "`":
                self.commands += _Scanner(token[1:].removesuffix("`")).scan(subshell)
                token = SUBSTITUTION
            elif token == "$(" or (token in ("<(", ">(") and not quoted):
                self.scan(subshell, ")")
                token = SUBSTITUTION
            elif token[0] == "\\":
                token = "" if token[-1] == "\n" else token if quoted and token[-1] not in '"\\`$' else token[-1]
            elif not quoted and token.startswith(("'", "$'")):
                token = token.partition("'")[2].removesuffix("'")
            yield token

    def _read_documents(self) -> None:
        for delimiter, command in self.documents:
            body = []
            while self.position < len(self.line) and (text := self._take(_LINE)).strip() != delimiter:
                body.append(text)
            command.fed = "\n".join(body)
        self.documents = []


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
    return unwrapped(_Scanner(line).scan(()))


def unwrapped(written: list[Command], depth: int = 0) -> list[Command]:
    """Each command with its wrappers set aside, followed by those that it has a shell or `find` run."""
    commands: list[Command] = []
    for command in map(_unwrap, written):
        script = _script_of(command, commands[-1] if commands else None) if depth < MAX_NESTED_SHELLS else ""
        if script:
            # What stays of `sudo bash -c … > file` is its wrapper and its redirection.
            command.prefix, command.words = command.prefix + command.words[:1], []
        commands.append(command)
        commands += unwrapped(_Scanner(script).scan(command.subshell), depth + 1) if script else []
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
