"""The programs that a shell line runs, seen through compound commands and wrappers, in linear time."""

from vaultlearn.text.shell_syntax import Command, scan

__all__ = ["Command", "parse_commands", "program_name", "simple_commands"]

MAX_NESTED_SHELLS = 8
_SHELLS = {"sh", "bash", "zsh", "dash", "ksh", "fish", "pwsh", "powershell"}
_KEYWORDS = {"if", "then", "elif", "else", "fi", "while", "until", "do", "done", "esac", "!", "{", "}"}
_HEADS = {"for", "case", "select"}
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


def parse_commands(line: str, depth: int = 0) -> list[Command]:
    """As `simple_commands`, with each command's wrappers and redirections."""
    commands = []
    for command in scan(line):
        _unwrap(command)
        script = _script_of(command) if depth < MAX_NESTED_SHELLS else ""
        if script:
            # What stays of `sudo bash -c … > file` is its wrapper and its redirection.
            command.prefix, command.words = command.prefix + command.words[:1], []
        commands.append(command)
        commands += parse_commands(script, depth + 1) if script else _run_by_find(command)
    return commands


def program_name(word: str) -> str:
    """`/usr/bin/git` and `git.exe` are both `git`."""
    return word.replace("\\", "/").rpartition("/")[2].removesuffix(".exe").removesuffix(".cmd")


def _unwrap(command: Command) -> None:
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


def _past_wrapper(words: list[str], start: int) -> int:
    wrapper = program_name(words[start])
    valued = _WRAPPERS[wrapper].split()
    position = start + 1
    while position < len(words) and words[position].startswith("-"):
        position += 2 if words[position] in valued else 1
    return position + wrapper.endswith("timeout")  # its first argument is the duration


def _script_of(command: Command) -> str:
    """The text that a shell or `eval` is given to run."""
    program, *arguments = command.words or [""]
    if program == "eval":
        return " ".join(arguments)
    if program_name(program) not in _SHELLS:
        return ""
    for position, word in enumerate(arguments):
        if word.lower() == "-command" or (word.startswith("-") and word[1:].isalpha() and "c" in word):
            return next((later for later in arguments[position + 1 :] if not later.startswith("-")), "")
    return command.fed


def _run_by_find(command: Command) -> list[Command]:
    words = command.words
    if not words or program_name(words[0]) != "find":
        return []
    found, current = [], None
    for word in words:
        if word in ("-exec", "-execdir"):
            current = Command()
            found.append(current)
        elif word in (";", "+"):
            current = None
        elif current:
            current.words.append(word)
    for inner in found:
        _unwrap(inner)
    return found
