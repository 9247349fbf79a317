"""`guard`: tries a guard on the person's history, and turns it on or off."""

from collections.abc import Mapping
from typing import Any

import msgspec
from msgspec.structs import replace

from vaultlearn.config.folders import user_config_path
from vaultlearn.config.loader import save_setting
from vaultlearn.config.settings import GuardRule, load_user_config
from vaultlearn.delivery.guards import GuardHit, describe, flaw_of, propose_guard, replay
from vaultlearn.delivery.install import refresh_hooks
from vaultlearn.delivery.snapshot import deliverable, write_snapshot
from vaultlearn.errors import VaultlearnError
from vaultlearn.ledger.sessions import SessionStore
from vaultlearn.model.lesson import Lesson
from vaultlearn.workspace.lessons import Filed, read_catalog
from vaultlearn.workspace.projects import Projects
from vaultlearn.workspace.workspace import Workspace

_WATCHED = {"commands", "paths", "reads"}


class GuardState(msgspec.Struct, frozen=True):
    id: str
    statement: str
    rule: GuardRule
    description: str
    on: bool


class Trial(GuardState, frozen=True):
    """A guard with what it would have done."""

    sessions: int
    calls: int
    hits: list[GuardHit]


def list_guards(workspace: Workspace) -> list[GuardState]:
    """Those that are on, then those that could be."""
    pinned = workspace.user.delivery.guards
    states = [
        GuardState(lesson.id, lesson.statement, rule, describe(rule), lesson.id in pinned)
        for lesson in deliverable(read_catalog(workspace))
        if (rule := pinned.get(lesson.id) or propose_guard(lesson))
    ]
    return sorted(states, key=lambda state: not state.on)


def try_guard(workspace: Workspace, reference: str, changes: Mapping[str, Any]) -> Trial:
    """Replays the guard that is on, else the proposed one, with `changes` to its fields. Changes nothing."""
    catalog = read_catalog(workspace)
    lesson = catalog.resolve(reference)
    pinned = workspace.user.delivery.guards.get(lesson.id)
    rule = _draft(lesson, pinned, changes)
    teaching = {sighting.turn for sighting in Filed(workspace, catalog.lessons).get(lesson.id, [])}
    store = SessionStore(workspace.ledger)
    [scoped] = Projects(workspace).rescoped([lesson])
    in_scope = [summary.id for summary in store.summaries() if scoped.applies_to(summary.project)]
    calls, hits = 0, []
    for session in store.each(in_scope):
        calls += len(session.calls)
        hits += replay(rule, session, teaching)
    return Trial(lesson.id, lesson.statement, rule, describe(rule), rule == pinned, len(in_scope), calls, hits)


def turn_on(workspace: Workspace, trial: Trial) -> Trial:
    """Pins the rule as it was replayed: nothing that later arrives in the vault can change it."""
    if trial.id not in (lesson.id for lesson in deliverable(read_catalog(workspace))):
        raise VaultlearnError(
            f"{trial.id} is not a promoted lesson in use, so no agent would meet its guard.",
            f"Promote it first: vaultlearn promote {trial.id}",
        )
    _save(workspace, ("delivery", "guards", trial.id), {"action": trial.rule.action} | msgspec.to_builtins(trial.rule))
    return replace(trial, on=True)


def turn_off(workspace: Workspace, reference: str) -> tuple[str, bool]:
    """The lesson's id, and whether its guard was on. The note needn't exist any more."""
    pinned = workspace.user.delivery.guards
    lesson_id = reference if reference in pinned else read_catalog(workspace).resolve(reference).id
    if lesson_id in pinned:
        others = {other: msgspec.to_builtins(rule) for other, rule in pinned.items() if other != lesson_id}
        _save(workspace, ("delivery", "guards"), others)
    return lesson_id, lesson_id in pinned


def _draft(lesson: Lesson, pinned: GuardRule | None, changes: Mapping[str, Any]) -> GuardRule:
    start = GuardRule() if _WATCHED & set(changes) else pinned or propose_guard(lesson)
    if start is None:
        raise VaultlearnError(
            f"{lesson.id} names no command or path that a guard could check.",
            "Say what to watch for with --command, --path or --read. See `vaultlearn guard --help`.",
        )
    implied = {"action": "require"} if "before" in changes else {}
    rule = replace(start, scope=lesson.scope, **{**implied, **changes})
    if rule.action == "require" and not rule.before:
        rule = replace(rule, before=("push", "pr"))
    if flaw := flaw_of(rule):
        raise VaultlearnError(f"That guard can't be used: {flaw}.", "See `vaultlearn guard --help` for examples.")
    return rule


def _save(workspace: Workspace, names: tuple[str, ...], value: object) -> None:
    with workspace.locked():
        save_setting(user_config_path(), names, value)
        workspace.user = load_user_config()
        write_snapshot(workspace, read_catalog(workspace))
        refresh_hooks(workspace)
