"""A tool call as a series of steps: the commands that it runs, and the files that it changes or reads."""

import os
import posixpath
from collections.abc import Iterable, Iterator
from itertools import islice

from vaultlearn.shell.files import FileUse, file_use
from vaultlearn.shell.parser import SUBSTITUTION, Command, Subshell, parse_commands
from vaultlearn.shell.patterns import leads_to, path_fits
from vaultlearn.shell.programs import invocations, plain_program
from vaultlearn.text.projects import checked_out_branch, path_key, real_path

MAX_EXPANSIONS = 200  # of one word
MAX_REMOVED_FILES = 2000  # looked at in one folder
# A project's own files are not looked for in these, so that deleting them is never taken for deleting one.
_DISPOSABLE = {"node_modules", ".venv", "venv", "vendor", "dist", "build", "target", ".next", ".tox", ".git"}


class WorkingFolders:
    """The folder that a call runs in, and its project's root. Without a `branch`, git's own files are asked."""

    def __init__(self, folder: str, root: str, branch: str = "") -> None:
        self.folder = _forward(folder)
        self.root = _forward(root).rstrip("/")
        self.branch = branch

    def locate(self, paths: Iterable[str]) -> list[str]:
        return [self._relative(self.absolute(path)) for path in paths]

    def enter(self, folder: str) -> "WorkingFolders":
        return WorkingFolders(self.absolute(folder)[:4096], self.root, self.branch)

    def absolute(self, path: str) -> str:
        path = _forward(os.path.expanduser(_forward(path)))
        return posixpath.normpath(path if is_outside(path) else f"{self.folder}/{path}")

    def _relative(self, path: str) -> str:
        """The project may be reached through a symbolic link, or by another spelling of its drive."""
        folder, _, name = path.rpartition("/")
        for spell in (str, path_key, real_path):
            prefix, spelled = f"{spell(self.root)}/", f"{spell(folder)}/{name}"
            if spelled.casefold().startswith(prefix.casefold()):
                return spelled[len(prefix) :]
        return path


class CallStep:
    """Paths have forward slashes. Inside the project they are relative to its root, and outside it absolute."""

    def __init__(self, command: Command | None, place: WorkingFolders, use: FileUse) -> None:
        self.command = command
        self.place = place
        self.changes = place.locate(dict.fromkeys([*use.changes, *use.removes]))
        self.reads = place.locate(use.reads)
        self._removed = [place.absolute(folder) for folder in use.removes]

    def removes(self, glob: str) -> bool:
        """Whether it deletes or moves a folder that holds something which the glob is about."""
        for folder in self._removed:
            holds_project = f"{self.place.root}/".startswith(f"{folder.rstrip('/')}/")
            [path] = [""] if holds_project else self.place.locate([folder])
            if is_outside(glob) and leads_to(folder, posixpath.expanduser(glob)):
                return True
            if not is_outside(glob) and not is_outside(path):
                inside = self.place.locate(islice(_files_in(folder), MAX_REMOVED_FILES))
                if leads_to(path, glob) or any(covers(glob, each) for each in inside):
                    return True
        return False


def is_outside(path: str) -> bool:
    return path.startswith(("/", "~", "$")) or path[1:3] == ":/"


def covers(glob: str, path: str) -> bool:
    """A relative glob is about the project's files, and an absolute one about those outside it."""
    if is_outside(glob) != is_outside(path):
        return False
    return path_fits(path.lstrip("/"), posixpath.expanduser(glob))


def shell_steps(line: str, place: WorkingFolders) -> list[CallStep]:
    return list(map(_ShellLine(place).step, parse_commands(line)))


class _ShellLine:
    """Follows the folder, the branch and the variables from one command to the next."""

    def __init__(self, place: WorkingFolders) -> None:
        self._places: dict[Subshell, WorkingFolders] = {(): place}
        self._left = place  # where `cd -` and `popd` go back to
        self._variables = {"HOME": ["~"], "CLAUDE_PROJECT_DIR": [place.root]}
        self._printed = SUBSTITUTION  # the folder that the last command printed, for the substitution around it
        self._found: list[str] = []  # what `{}` stands for

    def step(self, command: Command) -> CallStep:
        enclosing = (command.subshell[:depth] for depth in range(len(command.subshell), -1, -1))
        place = next(self._places[subshell] for subshell in enclosing if subshell in self._places)
        self._variables["PWD"] = [place.folder]
        command.words = [value for word in command.words for value in self._substituted(word)]
        uses = [FileUse(command.writes, command.reads)]
        uses += (file_use(words, command.fed) for words in invocations(command))
        *named, found = ([path for paths in of_a_kind for path in paths] for of_a_kind in zip(*uses, strict=True))
        program, *arguments = command.words or [""]
        here = place.enter(arguments[1]) if program == "git" and arguments[:1] == ["-C"] and arguments[1:] else place
        if plain_program(program) == "git":
            _name_pushed_branch(command, here)
        use = FileUse(*([each for path in paths for each in self._expanded(path, here)] for paths in named))
        self._follow(command, place)
        self._found = found or self._found
        return CallStep(command, here, use)

    def _follow(self, command: Command, place: WorkingFolders) -> None:
        program, *arguments = command.words or [""]
        operands = [word for word in arguments if not word.startswith("-")]
        if program == "popd" or command.words == ["cd", "-"]:
            self._places[command.subshell], self._left = self._left, place
        elif program.lower() in ("cd", "pushd", "set-location"):
            self._places[command.subshell], self._left = place.enter(operands[0] if operands else "~"), place
        elif program == "git" and operands[:1] in (["checkout"], ["switch"]) and operands[1:] and "--" not in arguments:
            self._places[command.subshell] = WorkingFolders(place.folder, place.root, operands[1])
        elif command.prefix[:1] == ["for"] and len(command.prefix) > 1:
            self._variables[command.prefix[1]] = command.prefix[3 : 3 + MAX_EXPANSIONS]
        for setting in arguments if program == "export" else () if program else command.prefix:
            name, equals, value = setting.partition("=")
            self._variables |= {name: self._substituted(value)} if equals else {}
        asks_for_root = program == "git" and "--show-toplevel" in arguments
        self._printed = place.root if asks_for_root else place.folder if program == "pwd" else SUBSTITUTION

    def _substituted(self, word: str) -> list[str]:
        """With each value of a variable that starts it, where the line itself has set that."""
        if word == "{}" and self._found:
            return self._found
        if word.startswith(SUBSTITUTION):
            return [word.replace(SUBSTITUTION, self._printed, 1)]
        start, slash, rest = word.partition("/")
        values = self._variables.get(start.strip("${}"), ()) if start.startswith("$") else ()
        return [value + slash + rest for value in values] or [word]

    def _expanded(self, word: str, place: WorkingFolders) -> Iterator[str]:
        for value in self._substituted(word):
            before, _, rest = value.partition("{")
            choices, closed, after = rest.partition("}")
            for path in [before + each + after for each in choices.split(",")][:MAX_EXPANSIONS] if closed else [value]:
                # `src/*` stands for what is on disk, and for `src/` itself in case that is another machine's.
                yield path.rstrip("*") or "." if path.endswith("*") and not path.endswith(".*") else path
                yield from _matching_files(place.absolute(path))


def _name_pushed_branch(command: Command, place: WorkingFolders) -> None:
    """A push that names no branch pushes the current one, so it is written out."""
    if "push" not in command.words or "stash" in command.words or "--tags" in command.words:
        return
    named = [word for word in command.words[command.words.index("push") + 1 :] if not word.startswith("-")]
    if named[1:] in ([], ["HEAD"]) and (branch := place.branch or checked_out_branch(place.folder)):
        command.words.append(branch)


def _matching_files(pattern: str) -> list[str]:
    if not any(mark in pattern for mark in "*?[") or pattern.startswith("//"):
        return []
    import glob

    return list(islice(glob.iglob(pattern), MAX_EXPANSIONS))


def _files_in(folder: str) -> Iterator[str]:
    if folder.startswith("//") or _DISPOSABLE.intersection(folder.split("/")[-2:]):
        return
    for parent, folders, files in os.walk(folder):
        folders[:] = (name for name in folders if name not in _DISPOSABLE)
        yield from (f"{parent}/{name}" for name in (*folders, *files))


def _forward(path: str) -> str:
    """With forward slashes, and nothing that the system would refuse in a file's name."""
    return path.replace("\\", "/").replace("\0", "").encode(errors="replace").decode()
