"""`doctor`: checks each part, and carries on past a check that can't be made."""

import os
import sqlite3
import time
from collections import Counter
from collections.abc import Iterator, Sequence
from pathlib import Path

from msgspec.structs import replace

from vaultlearn.admin.init import COMMIT_SETTINGS
from vaultlearn.agents.registry import HOOKS
from vaultlearn.config.folders import user_config_path
from vaultlearn.config.settings import REQUESTS_FOLDER, GuardRule
from vaultlearn.delivery.export.run import review_exports
from vaultlearn.delivery.guards import declared_guard, flaw_of
from vaultlearn.delivery.install import HookFile, installations
from vaultlearn.delivery.snapshot import deliverable
from vaultlearn.errors import VaultlearnError
from vaultlearn.hooks import journal
from vaultlearn.hooks.snapshot import sound_digest
from vaultlearn.judge.run import open_backend
from vaultlearn.judge.state import load_state
from vaultlearn.ledger.database import FILE_NAME
from vaultlearn.ledger.journals import Inbound, read_records
from vaultlearn.ledger.sessions import CursorStore, SessionStore
from vaultlearn.model.lesson import GLOBAL_SCOPE, Lesson
from vaultlearn.model.reporting import Check
from vaultlearn.model.times import day, days_between, now
from vaultlearn.paths import SETTINGS_FILE
from vaultlearn.review.withdraw import how_it_left, missing_from_library
from vaultlearn.search.index import check_server, is_built
from vaultlearn.sessions.discover import LogFile, Source, days_kept, find_logs
from vaultlearn.sessions.read import plug_ins
from vaultlearn.sync.ingest import UNRECOGNISED, default_sources, named_sources, trouble_with
from vaultlearn.text.redact import redact
from vaultlearn.text.terminal import counted, one_line
from vaultlearn.vault import git
from vaultlearn.vault.files import is_under
from vaultlearn.vault.library import BRANCH, outdated
from vaultlearn.workspace.apply import has_unfinished_work
from vaultlearn.workspace.editor import require_workshop
from vaultlearn.workspace.ignored import ignored_folders
from vaultlearn.workspace.lessons import map_vault, read_catalog
from vaultlearn.workspace.workspace import Workspace

UNCOMMITTED = "so verdicts are not committed."
FAULT_SHOWN_DAYS = 7
MAX_NOTES_NAMED = 3
EXPIRY_WARNING_DAYS = 7


def check_stores(workspace: Workspace) -> Iterator[Check]:
    config = user_config_path()
    yield Check("config", "ok", str(config) if config.exists() else f"Defaults. Yours would be {config}")
    catalog = read_catalog(workspace)
    workshop = workspace.root / catalog.folders.workshop
    require_workshop(workspace)
    if not os.access(workshop if workshop.is_dir() else workspace.root, os.W_OK):
        yield Check("vault", "problem", f"{workspace.root} is read-only.", "Give yourself write access to the vault.")
    else:
        yield Check("vault", "ok", f"{workspace.root}, with {counted(len(catalog.lessons), 'lesson')}")
    if old := outdated(catalog.lessons.values()):
        detail = f"The library has {counted(len(old), 'lesson')} without links to projects and topics."
        yield Check("vault", "warning", detail, "Run: vaultlearn upgrade")
    for trouble in catalog.troubles():
        yield Check("notes", "warning", trouble)
    (finding,) = workspace.ledger.db.execute("PRAGMA quick_check(1)").fetchone()
    if finding != "ok":
        raise sqlite3.DatabaseError(finding)
    yield Check("ledger", "ok", str(workspace.data_folder))


def check_git(workspace: Workspace) -> Iterator[Check]:
    if has_unfinished_work(workspace):
        yield Check("git", "warning", "A change to the vault was cut short.", "Run: vaultlearn sync")
    if not git.is_installed():
        yield Check("git", "warning", f"git is not installed, {UNCOMMITTED}", "Install git.")
    elif (repository := git.find_repository(workspace.root)) is None:
        fix = f"Run: vaultlearn init {workspace.root} --git"
        yield Check("git", "warning", f"The vault is not in a repository, {UNCOMMITTED}", fix)
    else:
        faults = list(_faults(workspace, repository))
        yield from faults or [Check("git", "ok", f"Verdicts are committed on {repository.current_branch()}.")]


def _faults(workspace: Workspace, repository: git.Repository) -> Iterator[Check]:
    library = workspace.settings.folders.library
    if operation := repository.unfinished_operation():
        yield Check("git", "problem", f"A {operation} is in progress.", f"Finish it, or run: git {operation} --abort")
    elif not repository.current_branch():
        yield Check("git", "warning", "No branch is checked out, so verdicts are refused.", "Run: git switch -")
    if (lock := repository.git_dir / "index.lock").exists():
        yield Check("git", "problem", f"{lock} is held.", git.LOCK_FIX)
    if repository.is_untracked(SETTINGS_FILE):
        yield Check("git", "warning", f"{SETTINGS_FILE} is not in git.", COMMIT_SETTINGS)
    if repository.ignored([f"{library}/note.md"]):
        yield Check("git", "warning", f"git ignores {library}/, {UNCOMMITTED}", "Take it out of your .gitignore.")
    for lesson in read_catalog(workspace).lessons.values():
        if (branch := lesson.text_of(BRANCH)) and not repository.has_branch(branch):
            fix = f"Pull, if it was merged. To put it back in the inbox: vaultlearn revert {lesson.id}"
            yield Check("git", "warning", f"{lesson.id} waits on the branch {branch}, which is gone.", fix)
    if tracked := repository.tracked(ignored_folders(workspace.settings)):
        fix = "Untrack each with `git rm --cached`. Commits that hold them stay in the history."
        yield Check("git", "warning", f"git tracks {counted(len(tracked), 'personal file')}, as {tracked[0]}.", fix)


def check_library(workspace: Workspace) -> Iterator[Check]:
    catalog, repository = read_catalog(workspace), git.find_repository(workspace.root)
    for lesson in missing_from_library(workspace, catalog).values():
        departure = how_it_left(repository, lesson) if repository else "deleted"
        detail = f"{lesson.id}, “{lesson.title}”, is missing from the library ({departure})."
        fix = f"To bring it back to the inbox: vaultlearn revert {lesson.id}"
        if departure == "deleted":
            yield Check("library", "ok", f"{detail} {fix}")
        else:
            yield Check("library", "warning", detail, fix)
    for lesson in catalog.with_status("promoted", "retired"):
        text = "\n".join([lesson.statement, *(each.quote for each in lesson.evidence)])
        if redact(text) != text:
            fix = "Change the secret, since git history holds it too, and take it out of the note."
            yield Check("library", "warning", f"{lesson.path} seems to hold a secret.", fix)


def check_hooks(workspace: Workspace) -> Iterator[Check]:
    installed = installations()
    lessons = {lesson.id: lesson for lesson in deliverable(read_catalog(workspace))}
    yield from (_check_installation(workspace, found) for found in installed)
    if not installed:
        yield Check("hooks", "warning" if lessons else "ok", "No agent has them.", "Run `vaultlearn install AGENT`.")
    elif not sound_digest(str(workspace.data_folder)):
        yield Check("hooks", "problem", "The snapshot that they read is missing or damaged.", "Run `vaultlearn sync`.")
    for fault in read_records(Path(journal.fault_file())):
        if days_between(fault["at"], now()) <= FAULT_SHOWN_DAYS:
            detail = f"{fault['source']} had a fault at {fault['at']}: {fault['problem']}"
            yield Check("hooks", "warning", detail, f"{fault['fix']} To clear this, delete {journal.fault_file()}")
    for lesson_id, rule in workspace.user.delivery.guards.items():
        if lesson_id in lessons:
            yield from _check_guard(lessons[lesson_id], rule)


def _check_installation(workspace: Workspace, found: HookFile) -> Check:
    subject, again = f"{found.agent} hooks", f"Run `vaultlearn install {found.agent}` again."
    if found.command and not os.path.isfile(found.command[0]):
        return Check(subject, "problem", f"{found.path} runs {found.command[0]}, which is gone.", again)
    if not found.serves(workspace.root):
        detail = f"{found.path} names another vault, so this one's lessons aren't given."
        return Check(subject, "warning", detail, again)
    if found.is_outdated(workspace):
        return Check(subject, "problem", f"The hooks in {found.path} are out of date, and may not work.", again)
    ran = Path(journal.last_run_file(str(workspace.data_folder), found.agent))
    if not ran.exists():
        return Check(subject, "warning", f"Installed in {found.path}, and not yet run.", HOOKS[found.agent].trust_step)
    return Check(subject, "ok", f"Installed in {found.path}, and last run on {day(ran.read_text('ascii'))}.")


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


def check_index(workspace: Workspace) -> Iterator[Check]:
    """It builds no index."""
    vault, cache = map_vault(workspace), workspace.cache_folder
    notes = counted(len(vault.searchable), "note")
    if server := workspace.user.index.server:
        check_server(cache, server)
        yield Check("index", "ok", f"{notes} to search, on {server}")
    elif is_built(cache):
        yield Check("index", "ok", f"{notes} to search, in {cache}")
    else:
        yield Check("index", "ok", f"{notes} to search. The index is built when it is next needed.")
    if unread := [f"{path} ({note.problem})" for path, note in vault.searchable.items() if note.problem]:
        detail = f"{counted(len(unread), 'note')} can't be fully read: {'; '.join(unread[:MAX_NOTES_NAMED])}"
        yield Check("index", "warning", detail, "They stay link targets, and get no backlinks until they are mended.")
    for path, target in vault.dead_links():
        if meant := vault.link_by_alias(path, target):
            fix = f"An alias doesn't resolve: write {meant}"
        elif is_under(path, vault.folders.workshop):
            fix = "A sync mends the links that it wrote. Correct any other, or remove it."
        elif path not in vault.notes:
            fix = "The next verdict on the library mends its lists. Correct any other link, or remove it."
        else:
            fix = "Correct the link, or remove it."
        yield Check("links", "warning", f"{path} links to {target}, which isn't there.", fix)


def check_llm(workspace: Workspace) -> Iterator[Check]:
    """Nothing is sent."""
    settings = workspace.user.llm
    if settings.backend is None or settings.backend == "off":
        yield Check("llm", "ok", "Off. Nothing is sent unless you pass `sync --llm`.")
    elif settings.backend == "files":
        yield Check("llm", "ok", f"Each sync writes its requests to {workspace.data_folder / REQUESTS_FOLDER}")
    else:
        open_backend(settings.backend, settings)
        budget = settings.budget_for(settings.backend)
        yield Check("llm", "ok", f"Each sync sends {settings.backend} at most {budget:,} tokens.")
    if requests := load_state(workspace.data_folder).requests:
        fix = "Sync with --llm again. For `files`, answer them first."
        yield Check("llm", "warning", f"The judge has {counted(len(requests), 'unanswered request')}.", fix)


def check_sources(workspace: Workspace) -> Iterator[Check]:
    cursors = CursorStore(workspace.ledger)
    turns = {summary.id: summary.turns for summary in SessionStore(workspace.ledger).summaries()}
    sources = {source.path: source for source in (*named_sources(workspace), *default_sources(workspace))}
    found = {source: files for source in sources.values() if (files := find_logs(source))}
    known = cursors.signatures()
    for source, files in found.items():
        unread = [file for file in files if file.signature not in known]
        yield from _check_source(source, files, len(unread), cursors, turns)
        yield from _check_expiry(source, unread)
    if not found:
        places = ", ".join(str(path) for path in sources if path != Inbound(workspace.data_folder).folder)
        yield Check("logs", "warning", f"None found in {places}.", "Name their folder: vaultlearn sync --source PATH")
    for name, error in plug_ins()[1].items():
        yield Check(f"reader {name}", "problem", f"Could not be loaded: {error}", "Upgrade or remove its package.")


def _check_source(
    source: Source, files: Sequence[LogFile], unread: int, cursors: CursorStore, turns: dict[str, int]
) -> Iterator[Check]:
    read = {file: cursor for file in files if (cursor := cursors.get(file.path))}
    sessions = {session for cursor in read.values() for session in cursor.sessions if session in turns}
    typed = sum(turns[session] for session in sessions)
    skipped = sum((Counter(cursor.skipped) for cursor in read.values()), Counter[str]())
    skipped[UNRECOGNISED] += sum(
        not cursor.reader and not cursor.problem and file.size > 0 for file, cursor in read.items()
    )

    detail = f"{source.path}: {counted(len(files), 'file')}, {counted(len(sessions), 'session')}"
    detail += f", {counted(typed, 'typed turn')}." + (f" Not yet synced: {unread:,}." if unread else "")
    if +skipped:
        detail += " Skipped: " + ", ".join(f"{what} ({count:,})" for what, count in (+skipped).most_common()) + "."
    subject = f"{source.agent} logs".strip()
    if typed or unread:
        yield Check(subject, "ok", detail)
    else:
        yield Check(subject, "warning", detail, "Check their format, and the [projects] filters in your config.")
    if troubles := [trouble for file, cursor in read.items() if (trouble := trouble_with(file, cursor))]:
        more = f" ({counted(len(troubles), 'file')} in all)" if len(troubles) > 1 else ""
        yield Check(subject, "warning", troubles[0] + more, "If the file is sound, upgrade vaultlearn.")


def _check_expiry(source: Source, unread: Sequence[LogFile]) -> Iterator[Check]:
    if (days := days_kept(source)) is None:
        return
    cutoff = time.time() - max(0, days - EXPIRY_WARNING_DAYS) * 86_400
    if expiring := sum(file.modified < cutoff for file in unread):
        detail = f"{counted(expiring, 'log')} not yet synced will be deleted within {EXPIRY_WARNING_DAYS} days"
        fix = "Run: vaultlearn sync"
        yield Check(f"{source.agent} logs", "warning", f"{detail}: the agent keeps them for {days:g} days.", fix)


CHECKS = {
    "stores": check_stores,
    "exports": review_exports,
    "git": check_git,
    "library": check_library,
    "hooks": check_hooks,
    "index": check_index,
    "llm": check_llm,
    "sources": check_sources,
}


def examine(workspace: Workspace) -> list[Check]:
    results: list[Check] = []
    for name, check in CHECKS.items():
        try:
            results += check(workspace)
        except VaultlearnError as error:
            results.append(Check(name, "problem", error.problem, error.fix))
        except sqlite3.DatabaseError as error:
            fix = f"Delete {workspace.data_folder / FILE_NAME} and sync: it is rebuilt from your notes and logs."
            results.append(Check("ledger", "problem", f"The ledger can't be read: {one_line(str(error))}.", fix))
        except OSError as error:
            results.append(Check(name, "problem", f"{error}.", "Check that the path exists and that you may use it."))
    return list(dict.fromkeys(results))
