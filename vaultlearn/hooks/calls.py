"""What a hook does around a tool call, and with guards at a turn's end. Only these moments load the shell parser."""

import json
import os
from collections.abc import Iterator
from functools import cache, cached_property, partial

from vaultlearn.agents.registry import action_of
from vaultlearn.hooks.context import HookContext
from vaultlearn.hooks.guards import Guard, tool_steps
from vaultlearn.hooks.protocol import HEARS_BEFORE_A_CALL
from vaultlearn.hooks.snapshot import CompiledLesson
from vaultlearn.shell.calls import CallStep, WorkingFolders, covers
from vaultlearn.shell.files import patched_files
from vaultlearn.shell.patterns import runs
from vaultlearn.text.projects import checkout_root, git_paths

MAX_FOLDERS = 8  # of one step's paths, in which other projects are looked for
DENIAL = "A guard that the user turned on stopped this call. Follow its lesson, or ask the user:"
WARNING = "That call goes against a lesson that the user guards:"


class Call:
    """The end of a turn counts as a call that does nothing, in the session's folder."""

    def __init__(self, hook: HookContext) -> None:
        self._hook = hook
        self._steps_from, self._projects_around = cache(self._read_steps), cache(hook.projects.around)
        self._steps = self._steps_from(hook.root)
        self._commands = [step.command for step in self._steps if step.command]

    def answer(self) -> None:
        {"call": self._before, "stop": self._at_stop}.get(self._hook.event.moment, self._after)()

    def _before(self) -> None:
        hook = self._hook
        for entry, guard, steps in self._guards("deny"):
            if guard.is_broken_by(steps):
                self._say(entry, "denied", DENIAL)
        # Without a session to remember it by, one reminder would be a block for good.
        requiring = list(self._guards("require")) if hook.event.session and not hook.answer.refusal else []
        for entry, guard, steps in requiring:
            if guard.reminds_before(steps, hook.marks, partial(_changed_files, steps[0].place.root)):
                self._say(entry, "reminded", _reminder(guard, "repeat the call"))
        if not hook.answer.refusal:
            for _, guard, steps in requiring:
                guard.observe(steps, hook.marks)
            if hook.event.agent in HEARS_BEFORE_A_CALL:
                self._advise()

    def _after(self) -> None:
        hook = self._hook
        hook.give_core_if_due()
        hook.give_matches(hook.snapshot.positions(hook.take_waiting()), "prompt")
        if hook.snapshot.guards() and hook.event.has_failed():
            for _, guard, steps in self._guards("require"):
                guard.observe_failure(steps, hook.marks)
        # Not every agent says that a command failed. The error's own words do, unless a file was only being read.
        if hook.event.moment == "failure" or not (self._steps and all(step.reads for step in self._steps)):
            self._advise_on_error()
        if hook.event.agent not in HEARS_BEFORE_A_CALL:
            self._advise()

    def _at_stop(self) -> None:
        for entry, guard, steps in self._guards("require"):
            if guard.reminds_at_stop(self._hook.marks, partial(_changed_files, steps[0].place.root)):
                self._say(entry, "reminded", _reminder(guard, "say why and finish"))

    def _read_steps(self, root: str) -> list[CallStep]:
        event = self._hook.event
        place = WorkingFolders(event.folder, root).enter(event.call_folder)
        paths = list(filter(None, event.paths)) or patched_files(event.patch)
        return tool_steps(event.tool, action_of(event.tool), event.command, paths, place)

    def _advise(self) -> None:
        for entry, guard, steps in self._guards("warn"):
            if guard.is_broken_by(steps):
                self._say(entry, "warned", WARNING)
        cues, paths = self._hook.snapshot.cues, [path for step in self._steps for path in step.changes]
        written = " ".join(word for command in self._commands for word in command.prefix + command.words)
        found = {at for at, pattern in cues("command", written) if self._runs(json.loads(pattern))}
        found |= {at for at, glob in cues("path", " ".join(paths)) if any(covers(glob, path) for path in paths)}
        # For a finding, reading its file is enough: that is where finding the same thing again would start.
        touched = {path.casefold() for step in self._steps for path in step.changes + step.reads}
        findings = [at for at, path in cues("file", " ".join(touched)) if path in touched]
        self._hook.give_matches(sorted(found) + findings, "call")

    def _advise_on_error(self) -> None:
        """The lesson that quotes most of the error comes first."""
        lengths = {}
        for position, pattern in self._hook.snapshot.cues("error", self._hook.event.output()):
            error, programs = json.loads(pattern)
            if not (programs and self._commands) or any(self._runs([name]) for name in programs):
                lengths[position] = len(error)
        self._hook.give_matches(sorted(lengths, key=lambda position: -lengths[position]), "failure")

    def _runs(self, pattern: list[str]) -> bool:
        return any(runs(command, pattern) for command in self._commands)

    def _guards(self, action: str) -> Iterator[tuple[CompiledLesson, Guard, list[CallStep]]]:
        """Each with the steps that reach into one of its projects."""
        for position, projects, rule in self._hook.snapshot.guards():
            fields, scope = json.loads(rule), json.loads(projects)
            if fields.get("action", "warn") != action:
                continue
            reached = [(name, step) for name, step in self._reached if "*" in scope or name.casefold() in scope]
            entries = (entry for name, _ in reached for entry in self._hook.snapshot.entries([position], name))
            if entry := next(entries, None):
                yield entry, Guard(entry.id, **fields), [step for _, step in reached]

    @cached_property
    def _reached(self) -> list[tuple[str, CallStep]]:
        """Each project that a step reaches into, with that step as seen from the project's root."""
        return [
            (name, self._steps_from(root)[number])
            for number, step in enumerate(self._steps)
            for name, root in self._projects_reached(step).items()
        ]

    def _projects_reached(self, step: CallStep) -> dict[str, str]:
        """By name, with their roots. A step that runs in no checkout still belongs to the session's project."""
        place = step.place
        folders = [os.path.dirname(os.path.join(place.root, path)) for path in step.changes + step.reads]
        reached = self._projects_around(place.folder if _is_in_a_checkout(place.folder) else self._hook.event.folder)
        for folder in filter(_is_in_a_checkout, list(dict.fromkeys(folders))[:MAX_FOLDERS]):
            reached = self._projects_around(folder) | reached
        return reached

    def _say(self, entry: CompiledLesson, outcome: str, opening: str) -> None:
        hook = self._hook
        (hook.answer.context if outcome == "warned" else hook.answer.refusal).extend([opening, entry.line])
        hook.record(entry, "stop" if hook.event.moment == "stop" else "call", outcome, f"{opening}\n{entry.line}")


def _changed_files(root: str) -> list[str]:
    """What git shows as changed on this branch or not yet committed."""
    questions = ("ls-files -o --exclude-standard", "diff --name-only HEAD", "diff --name-only origin...")
    return [path for question in questions for path in git_paths(root, question)]


def _is_in_a_checkout(folder: str) -> bool:
    return os.path.exists(f"{checkout_root(folder)}/.git")


def _reminder(guard: Guard, otherwise: str) -> str:
    steps = [*(f"run `{command}`" for command in guard.commands), *(f"change `{path}`" for path in guard.paths)]
    return f"A step is missing: {' or '.join(steps)} first. If it doesn't apply here, {otherwise}. The user's lesson:"
