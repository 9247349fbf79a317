"""Checks a call against the guards that are on. The hooks and the replay over past sessions share it."""

import json
import os
from collections.abc import Callable, Iterator, Sequence
from functools import partial

from vaultlearn.hooks.context import HookContext
from vaultlearn.hooks.snapshot import CompiledLesson
from vaultlearn.shell.calls import CallStep, covers, is_outside
from vaultlearn.shell.parser import Command, parse_commands
from vaultlearn.shell.patterns import runs
from vaultlearn.text.projects import checkout_root, git_paths

STOP = "stop"
MOMENTS = {"commit": ["git commit"], "push": ["git push"], "pr": ["gh pr create", "glab mr create"], STOP: []}
_NO_MOMENTS = ("git push --delete",)
MAX_FOLDERS = 8  # of one step's paths, in which other projects are looked for
_PROSE = (".md", ".mdx", ".txt", ".rst")

DENIAL = "A guard that the user turned on stopped this call. Follow its lesson, or ask the user:"
WARNING = "That call goes against a lesson that the user guards:"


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


def refuse_call(hook: HookContext) -> None:
    guards = list(_in_force(hook, "deny", "require"))
    for entry, guard, steps in guards:
        if guard.action == "deny" and guard.is_broken_by(steps):
            _say(hook, hook.answer.refusal, entry, "denied", DENIAL)
    requiring = [each for each in guards if each[1].action == "require"]
    if hook.answer.refusal or not hook.event.session:
        return  # without a session to remember it by, one reminder would be a block for good
    for entry, guard, steps in requiring:
        if guard.reminds_before(steps, hook.marks, partial(changed_files, steps[0].place.root)):
            _say(hook, hook.answer.refusal, entry, "reminded", _reminder(guard, "repeat the call"))
    if not hook.answer.refusal:
        for _, guard, steps in requiring:
            guard.observe(steps, hook.marks)


def warn_about_call(hook: HookContext) -> None:
    for entry, guard, steps in _in_force(hook, "warn"):
        if guard.is_broken_by(steps):
            _say(hook, hook.answer.context, entry, "warned", WARNING)


def note_failure(hook: HookContext) -> None:
    for _, guard, steps in _in_force(hook, "require"):
        guard.observe_failure(steps, hook.marks)


def refuse_stop(hook: HookContext) -> None:
    for entry, guard, steps in _in_force(hook, "require"):
        if guard.reminds_at_stop(hook.marks, partial(changed_files, steps[0].place.root)):
            _say(hook, hook.answer.refusal, entry, "reminded", _reminder(guard, "say why and finish"))


def changed_files(root: str) -> list[str]:
    """What git shows as changed on this branch or not yet committed."""
    questions = ("ls-files -o --exclude-standard", "diff --name-only HEAD", "diff --name-only origin...")
    return [path for question in questions for path in git_paths(root, question)]


def _in_force(hook: HookContext, *actions: str) -> Iterator[tuple[CompiledLesson, Guard, list[CallStep]]]:
    """Each guard with the steps that reach into one of its projects, their paths from that project's root."""
    for position, projects, rule in hook.snapshot.guards():
        fields, scope = json.loads(rule), json.loads(projects)
        if fields.get("action", "warn") not in actions:
            continue
        reached = [
            (name, hook.steps_from(root)[number])
            for number, step in enumerate(hook.steps)
            for name, root in _projects_reached(hook, step).items()
            if "*" in scope or name.casefold() in scope
        ]
        entries = (entry for name, _ in reached for entry in hook.snapshot.entries([position], name))
        if entry := next(entries, None):
            yield entry, Guard(entry.id, **fields), [step for _, step in reached]


def _projects_reached(hook: HookContext, step: CallStep) -> dict[str, str]:
    """By name, with their roots. A step that runs in no checkout still belongs to the session's project."""
    place = step.place
    folders = [os.path.dirname(os.path.join(place.root, path)) for path in step.changes + step.reads]
    reached = hook.projects_around(place.folder if _is_in_a_checkout(place.folder) else hook.event.folder)
    for folder in filter(_is_in_a_checkout, list(dict.fromkeys(folders))[:MAX_FOLDERS]):
        reached = hook.projects_around(folder) | reached
    return reached


def _is_in_a_checkout(folder: str) -> bool:
    return os.path.exists(f"{checkout_root(folder)}/.git")


def _reminder(guard: Guard, otherwise: str) -> str:
    steps = [*(f"run `{command}`" for command in guard.commands), *(f"change `{path}`" for path in guard.paths)]
    return f"A step is missing: {' or '.join(steps)} first. If it doesn't apply here, {otherwise}. The user's lesson:"


def _say(hook: HookContext, lines: list[str], entry: CompiledLesson, outcome: str, opening: str) -> None:
    lines += [opening, entry.line]
    hook.record(entry, "stop" if hook.event.moment == "stop" else "call", outcome, f"{opening}\n{entry.line}")
