"""Checks a call against one guard. The hooks and the replay over past sessions share it."""

from collections.abc import Callable, Sequence

from vaultlearn.shell.calls import CallStep, WorkingFolders, covers, is_outside, shell_steps
from vaultlearn.shell.files import FileUse
from vaultlearn.shell.parser import Command, parse_commands
from vaultlearn.shell.patterns import runs

STOP = "stop"
MOMENTS = {"commit": ["git commit"], "push": ["git push"], "pr": ["gh pr create", "glab mr create"], STOP: []}
_NO_MOMENTS = ("git push --delete",)
_PROSE = (".md", ".mdx", ".txt", ".rst")


def tool_steps(tool: str, action: str, command: str, paths: list[str], place: WorkingFolders) -> list[CallStep]:
    """For a live call and for a logged one alike, so that a guard's replay is what it enforces."""
    name = tool.casefold()
    if action == "shell":
        return shell_steps(command.replace("\\", "/") if name == "powershell" else command, place)
    shows_contents = action == "read" or (action == "search" and ("grep" in name or "content" in name or name == "rg"))
    reads = [path.rstrip("*") or "." for path in paths] if shows_contents else []
    changes = paths if action == "edit" else []
    return [CallStep(None, place, FileUse(changes=changes, reads=reads, removes=changes if "delete" in name else ()))]


class Guard:
    """`marks` is what a session remembers. A guard that requires a step keeps its state there."""

    def __init__(
        self,
        lesson: str,
        action: str = "warn",
        commands: Sequence[str] = (),
        paths: Sequence[str] = (),
        reads: Sequence[str] = (),
        unless: Sequence[str] = (),
        before: Sequence[str] = (),
    ) -> None:
        self.action = action
        self.commands, self.paths, self.reads, self.unless, self.before = commands, paths, reads, unless, before
        self._watched, self._excepted = _patterns(commands), _patterns([*unless, *(_NO_MOMENTS if before else ())])
        self._moments = _patterns([command for moment in before for command in MOMENTS.get(moment, [moment])])
        self._ran, self._changed, self._edited, self._reminded = (
            f"{mark}:{lesson}" for mark in ("ran", "changed", "edited", "reminded")
        )

    def is_broken_by(self, steps: list[CallStep]) -> bool:
        """For `warn` and `deny`."""
        return any(
            self._runs(step)
            or self._touches(self.paths, step.changes)
            or self._touches(self.reads, step.reads)
            or any(map(step.removes, self.paths))
            for step in steps
            if not _runs_any(step.command, self._excepted)
        )

    def reminds_before(self, steps: list[CallStep], marks: set[str], changed_files: Callable[[], list[str]]) -> bool:
        """For `require`: whether the call reaches a guarded moment with the step still undone."""
        ahead = set(marks)
        for step in steps:
            arrives = _runs_any(step.command, self._moments) and not _runs_any(step.command, self._excepted)
            if arrives and self._is_owed(ahead, changed_files):
                marks.add(self._reminded)
                return True
            self.observe([step], ahead)
        return False

    def reminds_at_stop(self, marks: set[str], changed_files: Callable[[], list[str]]) -> bool:
        """A turn that changed nothing owes nothing."""
        if STOP in self.before and self._edited in marks and self._is_owed(marks, changed_files):
            marks.add(self._reminded)
            return True
        return False

    def observe(self, steps: list[CallStep], marks: set[str]) -> None:
        """Notes what a call that goes ahead does. A required command has to run again after code is edited."""
        for step in steps:
            inside = [path for path in step.changes if not is_outside(path)]
            if self._runs(step):
                marks.add(self._ran)
            elif self._touches(self.paths, inside):
                marks.add(self._changed)
            elif self._touches(["*"], [path for path in inside if not path.endswith(_PROSE)]):
                marks.add(self._edited)
                if not self.paths:
                    marks.discard(self._ran)

    def observe_failure(self, steps: list[CallStep], marks: set[str]) -> None:
        """A required command that failed is still owed."""
        if any(map(self._runs, steps)):
            marks.discard(self._ran)

    def _is_owed(self, marks: set[str], changed_files: Callable[[], list[str]]) -> bool:
        if marks & {self._ran, self._changed, self._reminded}:
            return False
        return not (self.paths and self._touches(self.paths, changed_files()))

    def _runs(self, step: CallStep) -> bool:
        return _runs_any(step.command, self._watched)

    def _touches(self, globs: Sequence[str], paths: list[str]) -> bool:
        return any(
            any(covers(glob, path) for glob in globs) and not any(covers(glob, path) for glob in self.unless)
            for path in paths
        )


def pattern_words(pattern: str) -> list[str]:
    """The words of a pattern's first command, its wrappers included."""
    return next((command.prefix + command.words for command in parse_commands(pattern)), [])


def _patterns(written: Sequence[str]) -> list[list[str]]:
    return [words for pattern in written if (words := pattern_words(pattern))]


def _runs_any(command: Command | None, patterns: list[list[str]]) -> bool:
    return command is not None and any(runs(command, pattern) for pattern in patterns)
