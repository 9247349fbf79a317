"""Applies the guards that the person turned on."""

import json
from collections.abc import Iterator
from functools import cache, partial

from vaultlearn.hooks.guards import Guard
from vaultlearn.hooks.project import changed_files
from vaultlearn.hooks.snapshot import Entry
from vaultlearn.hooks.visit import Visit

DENIAL = "A guard that the user turned on stopped this call. Follow its lesson, or ask the user:"
WARNING = "That call goes against a lesson that the user guards:"


def refuse_call(visit: Visit) -> None:
    guards = list(_in_force(visit, "deny", "require"))
    for entry, guard in guards:
        if guard.action == "deny" and guard.is_broken_by(visit.steps):
            _say(visit, visit.answer.refusal, entry, "denied", DENIAL)
    requiring = [(entry, guard) for entry, guard in guards if guard.action == "require"]
    if visit.answer.refusal or not visit.event.session:
        return  # without a session to remember it by, one reminder would be a block for good
    changed = cache(partial(changed_files, visit.root))
    for entry, guard in requiring:
        if guard.reminds_before(visit.steps, visit.marks, changed):
            _say(visit, visit.answer.refusal, entry, "reminded", _reminder(guard, "repeat the call"))
    if not visit.answer.refusal:
        for _, guard in requiring:
            guard.observe(visit.steps, visit.marks)


def warn_about_call(visit: Visit) -> None:
    for entry, guard in _in_force(visit, "warn"):
        if guard.is_broken_by(visit.steps):
            _say(visit, visit.answer.context, entry, "warned", WARNING)


def refuse_stop(visit: Visit) -> None:
    changed = cache(partial(changed_files, visit.root))
    for entry, guard in _in_force(visit, "require"):
        if guard.reminds_at_stop(visit.marks, changed):
            _say(visit, visit.answer.refusal, entry, "reminded", _reminder(guard, "say why and finish"))


def _in_force(visit: Visit, *actions: str) -> Iterator[tuple[Entry, Guard]]:
    for position, projects, rule in visit.snapshot.guards():
        fields = json.loads(rule)
        if fields.get("action", "warn") in actions and {"*", visit.project.casefold()} & set(json.loads(projects)):
            yield from ((entry, Guard(entry.id, **fields)) for entry in visit.entries([position]))


def _reminder(guard: Guard, otherwise: str) -> str:
    steps = [*(f"run `{command}`" for command in guard.commands), *(f"change `{path}`" for path in guard.paths)]
    return f"A step is missing: {' or '.join(steps)} first. If it doesn't apply here, {otherwise}. The user's lesson:"


def _say(visit: Visit, lines: list[str], entry: Entry, outcome: str, opening: str) -> None:
    lines += [opening, entry.line]
    visit.mark_as_given(entry)
    visit.record(entry, "stop" if visit.event.moment == "stop" else "call", outcome, f"{opening}\n{entry.line}")
