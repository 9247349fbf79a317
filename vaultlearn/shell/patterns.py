"""Whether a command or a path fits a pattern. A pattern is words and wildcards, never a regular expression."""

import re
from fnmatch import fnmatchcase
from itertools import pairwise, takewhile

from vaultlearn.shell.parser import Command
from vaultlearn.shell.programs import SCRIPT_RUNNERS, SUBCOMMAND_PROGRAMS, invocations, plain_program

_SPELLINGS = {
    "git push": {"-f": "--force", "-d": "--delete", "-n": "--dry-run"},
    "git commit": {"-n": "--no-verify", "-a": "--all"},
    "git add": {"-A": "--all", "-f": "--force"},
    "git clean": {"-f": "--force", "-n": "--dry-run"},
    "npm": {"-g": "--global", "-f": "--force"},
    "rm": {"-r": "--recursive", "-R": "--recursive", "-f": "--force"},
}
_SHORT_SUBCOMMANDS = {"i": "install", "t": "test", "rm": "remove", "un": "uninstall"}
# Options whose value is prose, in which nothing is a command's own option or operand.
_FREE_TEXT = {"git": r"-(?!-).*?m|--(?:message|grep)$", "gh": r"-(?!-).*?[tb]|--(?:title|body)$"}
_TEXT_PROGRAMS = ("echo", "printf", "grep", "egrep", "rg", "sed", "awk")
_REHEARSALS = {"--help", "--dry-run"}


def runs(command: Command, pattern: list[str]) -> bool:
    """The pattern names a program, then operands and options that must all be there. Others may be there too."""
    if pattern[0].startswith("-"):
        words = _without_prose(command.words) if command.words else [""]
        spellings = _spellings(words)
        return words[0] not in _TEXT_PROGRAMS and _options(pattern, spellings) <= _options(words, spellings)
    program, written = plain_program(pattern[0]), command.prefix + command.words
    start = next((at for at, word in enumerate(command.prefix) if plain_program(word) == program), None)
    if start is not None and _fits(written[start:], pattern):
        return True
    return any(_fits(words, pattern) and not _only_rehearses(words, pattern) for words in invocations(command))


def _fits(words: list[str], pattern: list[str]) -> bool:
    program = plain_program(words[0])
    if not wildcard_fits(program, plain_program(pattern[0])):
        return False
    words, pattern = _without_prose(words), _without_prose(pattern)
    wanted, given = _operands(program, pattern), _operands(program, words)
    if wanted and program in SUBCOMMAND_PROGRAMS and not _has_subcommand(program, words, wanted[0]):
        return False
    # Each operand is looked for after the one before it. `HEAD:main` names `main` too.
    remaining = iter(given)
    if not all(any(_names(word, operand) for word in remaining) for operand in wanted):
        return False
    spellings = _spellings(words)
    return _options(pattern, spellings) <= _options(words, spellings)


def _only_rehearses(words: list[str], pattern: list[str]) -> bool:
    """Asking for help, the version or a dry run does nothing, unless that is what the pattern is about."""
    rehearsals = _options(_without_prose(words), _spellings(words)) & _REHEARSALS
    return bool((rehearsals | ({"--version"} if words[1:] == ["--version"] else set())) - set(pattern))


def _without_prose(words: list[str]) -> list[str]:
    """`-am "text"` and `-m"text"` keep their letters up to the `m`."""
    free = _FREE_TEXT.get(plain_program(words[0]))
    kept, remaining = [], iter(words)
    for word in remaining:
        option = re.match(free, word) if free else None
        kept.append(option[0] if option else word)
        if option and option[0] == word:
            next(remaining, None)
    return kept


def _operands(program: str, words: list[str]) -> list[str]:
    operands = [_spelled_out(program, word) for word in words[1:] if not word.startswith("-")]
    return operands[1:] if program in SCRIPT_RUNNERS and operands[:1] == ["run"] else operands


def _spelled_out(program: str, word: str) -> str:
    return _SHORT_SUBCOMMANDS.get(word, word) if program in SCRIPT_RUNNERS else word


def _has_subcommand(program: str, words: list[str], subcommand: str) -> bool:
    for previous, word in pairwise(words):
        if wildcard_fits(_spelled_out(program, word), subcommand):
            return True
        may_be_a_value = (previous.startswith("-") and previous != "--no-pager") or previous == "workspace"
        leads_on = word in ("run", "workspace") and program in SCRIPT_RUNNERS
        if not (word.startswith(("-", "+")) or may_be_a_value or leads_on):
            return False
    return False


def _names(word: str, operand: str) -> bool:
    branch = word.rpartition(":")[2].removeprefix("+").removeprefix("refs/heads/")
    return any(wildcard_fits(form, operand) for form in (word, branch, word.removeprefix("./").rstrip("/")))


def _spellings(words: list[str]) -> dict[str, str]:
    """The short options of this command that have a long form."""
    program = plain_program(words[0]) if words else ""
    names = [program, *(f"{program} {word}" for word in words[1:])]
    return next((_SPELLINGS[name] for name in names if name in _SPELLINGS), {})


def _options(words: list[str], spellings: dict[str, str]) -> set[str]:
    """`-rf` is `-r` and `-f`, and `--depth=1` is also `--depth`."""
    found: set[str] = set()
    passes_options_on = bool(words) and plain_program(words[0]) not in ("git", "rm")
    for word in takewhile(lambda word: word != "--" or passes_options_on, words):
        if word.startswith("--"):
            found.update((word, word.partition("=")[0]))
        elif word.startswith("-") and " " not in word:
            found.update(f"-{letter}" for letter in word[1:])
        elif word.startswith("+") and "--delete" in spellings.values():
            found.add("--force")  # a forced refspec
    return {spellings.get(option, option) for option in found}


def wildcard_fits(text: str, pattern: str) -> bool:
    return text == pattern or (("*" in pattern or "?" in pattern) and fnmatchcase(text, pattern))


def path_fits(path: str, glob: str) -> bool:
    """As in .gitignore: a bare name fits at any depth, a folder covers what is in it, and `**` spans folders."""
    parts = path.casefold().split("/")
    pieces = glob.casefold().replace("\\", "/").rstrip("/").split("/")
    if len(pieces) == 1:
        pieces.insert(0, "**")
    reached = {0}
    for piece in pieces:
        if piece == "**":
            reached = set(range(min(reached), len(parts) + 1))
        elif piece not in ("", "."):
            reached = {at + 1 for at in reached if at < len(parts) and wildcard_fits(parts[at], piece)}
        if not reached:
            return False
    return True


def leads_to(folder: str, glob: str) -> bool:
    """Whether a glob that starts at the root names something inside this folder. The root is the empty path."""
    pieces = [piece for piece in glob.casefold().replace("\\", "/").split("/") if piece not in ("", ".")]
    parts = [part for part in folder.casefold().split("/") if part]
    on_the_way = (wildcard_fits(part, piece) and piece != "**" for part, piece in zip(parts, pieces, strict=False))
    return not parts or (len(pieces) > len(parts) and all(on_the_way))


def literal_part(pattern: str) -> str:
    """The longest run of plain characters, which any text that fits must hold."""
    runs_of_text = "".join(" " if letter in "*?/\\" else letter for letter in pattern.partition("[")[0]).split()
    return max(runs_of_text, key=len, default="").casefold()
