"""What a hook does before and after a tool call. It reads shell, so the other moments don't load it."""

import json

from vaultlearn.hooks import guards
from vaultlearn.hooks.context import HookContext
from vaultlearn.hooks.protocol import HEARS_BEFORE_A_CALL
from vaultlearn.shell.calls import covers
from vaultlearn.shell.patterns import runs


def before_call(hook: HookContext) -> None:
    guards.refuse_call(hook)
    if not hook.answer.refusal and hook.event.agent in HEARS_BEFORE_A_CALL:
        _advise_on_call(hook)


def after_call(hook: HookContext) -> None:
    hook.give_core_if_due()
    hook.give_matches(hook.snapshot.positions(hook.take_waiting()), "prompt")
    if hook.snapshot.guards() and hook.event.has_failed():
        guards.note_failure(hook)
    # Not every agent says that a command failed. The error's own words do, unless a file was only being read.
    if hook.event.moment == "failure" or not (hook.steps and all(step.reads for step in hook.steps)):
        _advise_on_error(hook)
    if hook.event.agent not in HEARS_BEFORE_A_CALL:
        _advise_on_call(hook)


def _advise_on_error(hook: HookContext) -> None:
    """The lesson that quotes most of the error comes first."""
    commands = [step.command for step in hook.steps if step.command]
    lengths = {}
    for position, pattern in hook.snapshot.cues("error", hook.event.output()):
        error, programs = json.loads(pattern)
        if not (programs and commands) or any(runs(command, [name]) for command in commands for name in programs):
            lengths[position] = len(error)
    hook.give_matches(sorted(lengths, key=lambda position: -lengths[position]), "failure")


def _advise_on_call(hook: HookContext) -> None:
    guards.warn_about_call(hook)
    commands = [step.command for step in hook.steps if step.command]
    paths = [path for step in hook.steps for path in step.changes]
    written = " ".join(word for command in commands for word in command.prefix + command.words)
    by_command, by_path = hook.snapshot.cues("command", written), hook.snapshot.cues("path", " ".join(paths))
    found = {at for at, pattern in by_command if any(runs(command, json.loads(pattern)) for command in commands)}
    found |= {at for at, glob in by_path if any(covers(glob, path) for path in paths)}
    # For a finding, reading its file is enough: that is where finding the same thing again would start.
    touched = {path.casefold() for step in hook.steps for path in step.changes + step.reads}
    findings = [at for at, path in hook.snapshot.cues("file", " ".join(touched)) if path in touched]
    hook.give_matches(sorted(found) + findings, "call")
