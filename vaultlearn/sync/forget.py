"""`forget`: erases sessions from the notes, the ledger and the caches, here and wherever the vault is shared."""

import shlex
from collections.abc import Collection, Iterable, Mapping, Sequence

from msgspec import Struct
from msgspec.structs import replace

from vaultlearn.config.atomic import remove_temporary_files
from vaultlearn.effect.report import erase_report
from vaultlearn.errors import VaultlearnError
from vaultlearn.judge.run import forget_judged
from vaultlearn.ledger.database import scrub
from vaultlearn.ledger.evidence import KnownNotes, ProposalStore, SessionNoteStore, SightingStore
from vaultlearn.ledger.journals import ForgetList, Inbound, Tombstone, read_tombstones
from vaultlearn.ledger.sessions import SessionStore
from vaultlearn.ledger.signals import SignalStore
from vaultlearn.model.lesson import NO_AGENT, Sighting
from vaultlearn.model.session import Reply, Turn, session_named
from vaultlearn.review.verdict import refresh_views, was_promoted
from vaultlearn.text.terminal import counted
from vaultlearn.text.words import content_words
from vaultlearn.vault import git
from vaultlearn.vault.draft import Draft
from vaultlearn.workspace.apply import apply_even_uncommitted, finish_interrupted, plan_diff
from vaultlearn.workspace.erasing import NoteEraser, redact_stored
from vaultlearn.workspace.lessons import Filed, new_draft
from vaultlearn.workspace.pages import Pages
from vaultlearn.workspace.projects import Projects
from vaultlearn.workspace.workspace import Workspace

MIN_PREFIX_CHARS = 6


class Forgotten(Struct, frozen=True):
    sessions: tuple[str, ...]
    deleted: tuple[str, ...]  # notes that rested on these sessions alone
    edited: tuple[str, ...]  # notes that lost quotes
    to_check: tuple[str, ...]  # notes whose wording was changed, or is the person's and may come from these sessions
    commit: str = ""
    history: tuple[str, ...] = ()  # commits that still hold a quote
    remarks: tuple[str, ...] = ()
    diff: str = ""


def forget(
    workspace: Workspace, sessions: Sequence[str], projects: Sequence[str], *, dry_run: bool = False
) -> Forgotten:
    """Safe to repeat, and a repeat finishes one that was cut short."""
    with workspace.locked():
        if not dry_run:
            finish_interrupted(workspace)
        draft, listed = new_draft(workspace), ForgetList(workspace.data_folder)
        project_of = _project_by_session(workspace, draft)
        known = Projects(workspace)
        names = {*project_of.values(), *listed.projects, *known.names()}
        names |= {name for lesson in draft.lessons.values() for name in lesson.scope}
        for project in projects:
            is_name = project.casefold() not in listed.projects and not any(mark in project for mark in "/\\")
            if is_name and (now := known.current_name(project)).casefold() != project.casefold():
                command = shlex.join(["vaultlearn", "forget", "--project", now])
                raise VaultlearnError(f"`{project}` is now part of `{now}`.", f"To erase all of that, run: {command}")
        projects = [project if project in names else known.resolve(project) for project in projects]
        for project in projects:
            if project in ("", "*") or project.casefold() not in map(str.casefold, names):
                raise VaultlearnError(f"No project is called `{project}`.", "See the names with `vaultlearn sessions`.")
        named = {session_named(name, {*project_of, *listed.sessions}, MIN_PREFIX_CHARS) for name in sessions}
        former = {name for name in names if known.current_name(name).casefold() in map(str.casefold, projects)}
        projects = sorted({*projects, *former})
        tombstone = Tombstone.of(named | _own_sessions(workspace, projects), projects, _own_address(workspace))
        earlier = read_tombstones(workspace.root / draft.folders.library)
        if not dry_run and not any(
            each.author == tombstone.author and tombstone.hashes <= each.hashes for each in earlier
        ):
            draft.put(tombstone.path_in(draft.folders.library), tombstone.text())
        result = _erase(workspace, draft, tombstone, project_of, named, dry_run=dry_run)
        if not dry_run:
            listed.note_heeded({tombstone.name, *tombstone.hashes})
        return result


def catch_up(workspace: Workspace) -> None:
    """Erases what was forgotten on other machines, and the secrets that an earlier release missed."""
    while tombstone := workspace.unheeded_tombstone():
        _heed(workspace, tombstone)
    if not workspace.redaction_mark.exists():
        forget_judged(workspace, ())  # its records are redacted as they are loaded, and this saves them
        redact_stored(workspace, new_draft(workspace))


def _heed(workspace: Workspace, tombstone: Tombstone) -> None:
    """A teammate's sessions go everywhere. The person's own in that project are theirs alone to erase."""
    draft, is_own = new_draft(workspace), tombstone.is_by(_own_address(workspace))
    binding = tombstone if is_own else replace(tombstone, projects=frozenset())
    result = _erase(workspace, draft, binding, _project_by_session(workspace, draft), set(), dry_run=False)
    ForgetList(workspace.data_folder).note_heeded({tombstone.name, *binding.hashes})
    kept = set(SessionStore(workspace.ledger).projects().values())
    for project in sorted(project for project in kept if tombstone.covers("", project)):
        command = shlex.join(["vaultlearn", "forget", "--project", project])
        workspace.reporter.notice(f"A teammate had the vault forget {project}. To erase your sessions too: {command}")
    if result.sessions:
        erased = counted(len(result.sessions), "session")
        workspace.reporter.notice(f"Erased {erased}, since `forget` was run in another copy of this vault.")
    for remark in (*result.remarks, *(f"Check the wording of {path}." for path in result.to_check)):
        workspace.reporter.notice(remark)


def _erase(
    workspace: Workspace,
    draft: Draft,
    tombstone: Tombstone,
    project_of: Mapping[str, str],
    named: set[str],
    *,
    dry_run: bool,
) -> Forgotten:
    ids = named | {session for session, project in project_of.items() if tombstone.covers(session, project)}
    names = {*project_of.values(), *(name for lesson in draft.lessons.values() for name in lesson.scope)}
    projects = {name for name in names if tombstone.covers("", name)}
    filed = Filed(workspace, draft.lessons)
    quoted = [each for found in filed.values() for each in found if each.session in ids]
    eraser = NoteEraser(workspace, draft, ids, projects, _private_words(workspace, quoted, ids))
    eraser.erase(filed)
    if any(map(was_promoted, eraser.touched)):
        Pages(workspace, draft).update_library(*(draft.lessons[e.id] for e in eraser.touched if e.id in draft.lessons))
    result = Forgotten(tuple(sorted(ids)), tuple(eraser.deleted), tuple(eraser.edited), tuple(eraser.to_check))
    if dry_run:
        return replace(result, diff=plan_diff(draft.plan()))
    listed, stored = ForgetList(workspace.data_folder), SessionStore(workspace.ledger).each(ids)
    listed.add(ids, projects, (event.key for session in stored for event in session.events))
    gone = [lesson.id for lesson in eraser.touched if lesson.path not in eraser.edited]  # deleted or renamed
    history = _commits_with(workspace, {*gone, *(f"session {each.session} " for each in quoted)})
    # The message names nothing that was forgotten.
    applied = apply_even_uncommitted(workspace, draft.plan(f"Forget {counted(len(ids), 'session')}\n"))
    touched = {lesson.id for lesson in eraser.touched}
    _erase_stores(workspace, ids, touched, touched - draft.lessons.keys())
    return replace(result, commit=applied.commit, history=history, remarks=applied.remarks)


def _project_by_session(workspace: Workspace, draft: Draft) -> dict[str, str]:
    """A quote outlives its session in the ledger, as when the project was excluded, and a note outlives the ledger."""
    lessons = [*KnownNotes(workspace.ledger).all().values(), *draft.lessons.values()]
    quoted = [(each.session, lesson.scope) for lesson in lessons for each in _logged(lesson.evidence)]
    found = {session: "" for session, _ in quoted} | {session: scope[0] for session, scope in quoted if len(scope) == 1}
    for filed in SightingStore(workspace.ledger).by_lesson().values():
        found |= {each.session: each.project or found.get(each.session, "") for each in _logged(filed)}
    return found | SessionStore(workspace.ledger).projects()


def _own_sessions(workspace: Workspace, projects: Collection[str]) -> set[str]:
    """Those that this ledger read. The library's notes may also quote a teammate's."""
    read = list(SessionStore(workspace.ledger).projects().items())
    for filed in SightingStore(workspace.ledger).by_lesson().values():
        read += ((each.session, each.project) for each in _logged(filed))
    wanted = {project.casefold() for project in projects}
    return {session for session, project in read if project.casefold() in wanted}


def _logged(sightings: Iterable[Sighting]) -> list[Sighting]:
    return [each for each in sightings if each.agent != NO_AGENT]


def _own_address(workspace: Workspace) -> str:
    repository = git.find_repository(workspace.root)
    return repository.author()[1] if repository else ""


def _private_words(workspace: Workspace, quoted: Sequence[Sighting], ids: set[str]) -> set[str]:
    """The stems of the erased quotes that no remaining session has."""
    private = {word for each in quoted for word in content_words(f"{each.quote} {each.after}")}
    store = SessionStore(workspace.ledger)
    for session in store.each(store.projects().keys() - ids if private else ()):
        private -= content_words(" ".join(each.text for each in session.events if isinstance(each, Turn | Reply)))
    return private


def _commits_with(workspace: Workspace, texts: Collection[str]) -> tuple[str, ...]:
    repository = git.find_repository(workspace.root)
    if repository is None:
        return ()
    commits = (commit for text in sorted(texts) for commit in repository.commits_with(text))
    return tuple(dict.fromkeys(commits))


def _erase_stores(workspace: Workspace, ids: set[str], touched: set[str], deleted: set[str]) -> None:
    ledger, known, sightings = workspace.ledger, KnownNotes(workspace.ledger), SightingStore(workspace.ledger)
    touched = touched.union(*map(sightings.lessons_from, ids))
    touched |= {lesson.id for lesson in known.all().values() if any(each.session in ids for each in lesson.evidence)}
    Inbound(workspace.data_folder).erase(ids)
    forget_judged(workspace, ids)
    erase_report(workspace)
    with ledger.transaction():
        sightings.remove_sessions(ids)
        for lesson_id in deleted:  # a proposal's quote is in no session
            sightings.replace(lesson_id, ())
        SessionNoteStore(ledger).remove_sessions(ids)
        SignalStore(ledger).remove_all()
        ProposalStore(ledger).remove_about(touched)
        known.forget(touched)
        SessionStore(ledger).remove(ids)
        ledger.clear_marks()
    workspace.erase_cache()
    refresh_views(workspace, relink=True)
    remove_temporary_files(workspace.data_folder)
    scrub(ledger, workspace.data_folder)
