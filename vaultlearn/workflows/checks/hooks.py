"""Whether lessons can reach the agents, and what last went wrong on the way."""

import os
from collections.abc import Iterator
from pathlib import Path

from msgspec.structs import replace

from vaultlearn.config.delivery import GuardRule
from vaultlearn.delivery.guard_proposal import declared_guard, flaw_of
from vaultlearn.hooks import journal
from vaultlearn.hooks.snapshot import sound_digest
from vaultlearn.ledger.append_only import read_records
from vaultlearn.model.lesson import GLOBAL_SCOPE, Lesson
from vaultlearn.model.moments import day, days_between, now
from vaultlearn.model.reporting import Check
from vaultlearn.workflows.delivering.install import Installation, installations
from vaultlearn.workflows.delivering.snapshot import deliverable
from vaultlearn.workflows.lessons import read_catalog
from vaultlearn.workflows.workspace import Workspace

FAULT_SHOWN_DAYS = 7


def check(workspace: Workspace) -> Iterator[Check]:
    installed = installations()
    lessons = {lesson.id: lesson for lesson in deliverable(read_catalog(workspace))}
    yield from (_check_installation(workspace, found) for found in installed)
    if not installed:
        yield Check("hooks", "warning" if lessons else "ok", "No agent has them.", "Run `vaultlearn install AGENT`.")
    elif not sound_digest(str(workspace.data_folder)):
        yield Check("hooks", "problem", "The snapshot that they read is missing or damaged.", "Run `vaultlearn sync`.")
    yield from _check_fault()
    for lesson_id, rule in workspace.user.delivery.guards.items():
        if lesson_id in lessons:
            yield from _check_guard(lessons[lesson_id], rule)


def _check_installation(workspace: Workspace, found: Installation) -> Check:
    subject, again = f"{found.agent.name} hooks", f"Run `vaultlearn install {found.agent.name}` again."
    if not os.path.isfile(found.command[0]):
        return Check(subject, "problem", f"{found.path} runs {found.command[0]}, which is gone.", again)
    if not found.serves(workspace.root):
        return Check(
            subject, "warning", f"{found.path} names another vault, so this one's lessons aren't given.", again
        )
    ran = Path(journal.last_run_file(str(workspace.data_folder), found.agent.name))
    if not ran.exists():
        return Check(subject, "warning", f"Installed in {found.path}, and not yet run.", found.agent.next_step)
    return Check(subject, "ok", f"Installed in {found.path}, and last run on {day(ran.read_text('ascii'))}.")


def _check_fault() -> Iterator[Check]:
    for fault in read_records(Path(journal.fault_file())):
        if days_between(fault["at"], now()) <= FAULT_SHOWN_DAYS:
            detail = f"{fault['source']} had a fault at {fault['at']}: {fault['problem']}"
            yield Check("hooks", "warning", detail, f"{fault['fix']} To clear this, delete {journal.fault_file()}")


def _check_guard(lesson: Lesson, rule: GuardRule) -> Iterator[Check]:
    subject, show = f"guard {lesson.id}", f"vaultlearn guard {lesson.id}"
    declared = declared_guard(lesson)
    if flaw := flaw_of(rule):
        yield Check(subject, "warning", f"It won't work as written: {flaw}.", f"Correct it with `{show}`.")
    elif rule.scope and not set(lesson.scope) <= set(rule.scope) and GLOBAL_SCOPE not in rule.scope:
        yield Check(subject, "warning", "The lesson now covers more projects than its guard.", f"Run `{show} --on`.")
    elif declared and replace(declared, scope=rule.scope) != rule:
        detail = "The note describes another guard than the one that you turned on."
        yield Check(subject, "warning", detail, f"To take up the note's, run `{show} --off`, then `{show}`.")
