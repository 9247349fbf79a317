"""Finds logs, reads what is new in them, and stores each session under its project."""

import json
import os
from collections import Counter
from collections.abc import Sequence
from functools import cache
from pathlib import Path

from msgspec import Struct, field
from msgspec.structs import replace

from vaultlearn.errors import VaultlearnError
from vaultlearn.ledger.journals import ForgetList, Inbound
from vaultlearn.ledger.sessions import CursorStore, SessionStore
from vaultlearn.model.session import Cursor, Session
from vaultlearn.paths import JUDGE_FOLDER
from vaultlearn.sessions.discover import PARSER_VERSION, LogFile, Source, find_logs, package_times, usual_sources
from vaultlearn.text.projects import plain_path
from vaultlearn.text.terminal import counted
from vaultlearn.workspace.projects import Projects
from vaultlearn.workspace.sync_state import SyncState, digest_of
from vaultlearn.workspace.workspace import Workspace

UNREADABLE = "files that could not be read"
UNRECOGNISED = "files in no known format"
TEAMMATES = "Claudian logs that someone else committed"
FILTERED = "sessions of projects that are filtered out"
FORGOTTEN = "forgotten sessions"
OUR_OWN = "sessions that vaultlearn itself started"
BYTES_PER_WORKER = 24 << 20
_MAX_FILES_NAMED = 3
_MAX_SOURCES_REMEMBERED = 10


class IntakeReport(Struct):
    looked_in: tuple[str, ...] = ()
    logs_found: int = 0
    logs_read: int = 0
    changed: bool = False  # whether any stored session is new, different or gone
    sessions_added: int = 0
    turns_added: int = 0
    skipped: dict[str, int] = field(default_factory=dict)  # by what was skipped, as a plural phrase


def take_in(workspace: Workspace, sources: Sequence[Path] = ()) -> IntakeReport:
    """With no sources, reads the usual folders and the configured ones. The caller holds the lock."""
    ledger = workspace.ledger
    conditions = digest_of(workspace.user.projects, package_times())  # filters and readers decide what is passed over
    is_settled = SyncState.load(ledger).filters == conditions
    if not is_settled:
        CursorStore(ledger).retry_passed_over()
    found = {source: find_logs(source) for source in chosen_sources(workspace, sources)}
    files = {file.path: file for files in found.values() for file in files}
    shown = (source for source in found if source.path != Inbound(workspace.data_folder).folder)
    report = IntakeReport(tuple(str(source.path) for source in shown), len(files))
    known = CursorStore(ledger).signatures()
    due = [file for file in files.values() if file.signature not in known]
    if due or not is_settled:
        SyncState.update(ledger, filters="")  # so that the run after an interrupted one settles the projects
        _read(workspace, due, report)
        SyncState.update(ledger, filters=conditions)
        _remember_sources(workspace, list(found) if sources else ())
        _warn_of_barren_sources(workspace, found, set(due))
    return report


def chosen_sources(workspace: Workspace, sources: Sequence[Path]) -> list[Source]:
    return [given_source(path) for path in sources] or default_sources(workspace)


def default_sources(workspace: Workspace) -> list[Source]:
    settings = workspace.user.sources
    configured = [Source(Path(path).expanduser().absolute()) for path in settings.paths]
    for source in configured:
        if not source.path.exists():
            workspace.reporter.warn(f"{source.path} is listed under [sources] in your config, but does not exist.")
    received = Source(Inbound(workspace.data_folder).folder)
    return [*(usual_sources(workspace.root) if settings.usual_folders else ()), *configured, received]


def named_sources(workspace: Workspace) -> list[Source]:
    """The latest that were given with --source, for `doctor`. A plain sync does not read them."""
    return [Source(Path(path)) for path in json.loads(workspace.ledger.mark("named-sources") or "[]")]


def _remember_sources(workspace: Workspace, sources: Sequence[Source]) -> None:
    paths = dict.fromkeys(str(source.path) for source in (*sources, *named_sources(workspace)))
    workspace.ledger.set_mark("named-sources", json.dumps(list(paths)[:_MAX_SOURCES_REMEMBERED]))


def given_source(path: Path) -> Source:
    path = path.expanduser().absolute()
    if not (path.is_file() or path.is_dir()):
        raise VaultlearnError(f"There is no log file or folder at {path}.", "Check the path given to --source.")
    if not os.access(path, os.R_OK):
        raise VaultlearnError(f"You may not read {path}.", "Change its permissions, or name another source.")
    return Source(path)


def _read(workspace: Workspace, files: Sequence[LogFile], report: IntakeReport) -> None:
    from vaultlearn.sessions.read import LogReading, read_log

    cursors, writer = CursorStore(workspace.ledger), SessionWriter(workspace)
    sessions_before, turns_before = writer.store.totals()
    jobs = [(Path(file.path), cursors.get(file.path)) for file in files]
    total_bytes = sum(file.size for file in files)
    workspace.workers.start(min(len(jobs), total_bytes // BYTES_PER_WORKER))
    readings = workspace.workers.map(read_log, jobs, LogReading)
    skipped: Counter[str] = Counter()
    troubles, by_teammates = [], cache(_committed_by_teammates)
    with workspace.reporter.progress("Reading logs", total_bytes) as advance:
        for reading, file, (_, last) in zip(readings, files, jobs, strict=True):
            cursor, sessions_read = reading.cursor, reading.sessions
            if cursor.reader == "claudian" and (path := Path(file.path)).name in by_teammates(path.parent):
                cursor, sessions_read = replace(cursor, skipped={TEAMMATES: 1}), ()
            is_outdated = last is not None and last.parser != PARSER_VERSION
            with workspace.ledger.transaction():
                left_out = Counter(writer.write(session, afresh=is_outdated) for session in sessions_read)
                if not reading.may_pass:
                    cursors.save(
                        file.path, file.signature, cursor, passed_over=FILTERED in left_out or not cursor.reader
                    )
            del left_out[""]
            skipped += left_out + Counter(cursor.skipped)
            if cursor.reader:
                report.logs_read += 1
            elif file.size:
                skipped[UNREADABLE if cursor.problem else UNRECOGNISED] += 1
            if trouble := trouble_with(file, cursor):
                troubles.append(trouble)
            advance(file.size)
    with workspace.ledger.transaction():
        writer.settle_projects()
    sessions, turns = writer.store.totals()
    report.changed, report.skipped = writer.changed, dict(skipped)
    report.sessions_added, report.turns_added = max(0, sessions - sessions_before), max(0, turns - turns_before)
    for trouble in troubles[:_MAX_FILES_NAMED]:
        workspace.reporter.warn(trouble)
    if len(troubles) > _MAX_FILES_NAMED:
        workspace.reporter.warn(f"{counted(len(troubles) - _MAX_FILES_NAMED, 'more file')} gave nothing either.")
    if skipped[FILTERED] and not sessions:
        where = ", ".join(folder for folder in report.looked_in if os.path.exists(folder))
        workspace.reporter.warn(f"The [projects] filters in your config leave out every session found in {where}.")


def _committed_by_teammates(folder: Path) -> set[str]:
    """Claudian keeps its logs in the vault, so a pull can bring someone else's."""
    from vaultlearn.vault import git

    repository = git.find_repository(folder)
    return repository.changed_by_others() if repository and repository.has_remote() else set()


def trouble_with(file: LogFile, cursor: Cursor) -> str:
    """Why a file that should have given turns gave none. Empty if all is well."""
    from vaultlearn.sessions.logfile import BROKEN, UNKNOWN

    if cursor.problem:
        return f"Skipped {file.path}: {cursor.problem}."
    if cursor.reader and not cursor.has_turns and cursor.skipped.keys() & {BROKEN, UNKNOWN}:
        return f"{file.path} gave no typed turns, and has records that could not be read. Its format may have changed."
    return ""


def _warn_of_barren_sources(workspace: Workspace, found: dict[Source, list[LogFile]], read: set[LogFile]) -> None:
    cursors = CursorStore(workspace.ledger)
    for source, files in found.items():
        is_new = any(file.size and file in read for file in files)
        if is_new and not any((cursors.get(file.path) or Cursor()).has_turns for file in files):
            workspace.reporter.warn(
                f"No typed turns were found in {source.path}. Is it in a format that vaultlearn reads?"
            )


class SessionWriter:
    def __init__(self, workspace: Workspace) -> None:
        self.store = SessionStore(workspace.ledger)
        self.changed = False
        self._ledger = workspace.ledger
        self._projects = Projects(workspace)
        self._forgotten = ForgetList(workspace.data_folder)
        self._cursors = CursorStore(workspace.ledger)
        self._filtered: set[tuple[str, str]] = set()
        self._replaced: set[str] = set()
        self._hides_projects = bool(workspace.user.projects.exclude or self._forgotten.projects)

    def write(self, session: Session, *, afresh: bool = False) -> str:
        """Returns why the session was left out, if it was. `afresh` drops what older readers made of it."""
        if f"/{JUDGE_FOLDER}" in plain_path(session.folder):
            return OUR_OWN
        session = replace(session, folder=session.folder or session.project)
        session = replace(session, origin=self._projects.learn_from(session))
        session = replace(
            self._forgotten.without_copies(session), project=self._projects.name(session.folder, session.origin)
        )
        if why := self._why_left_out(session):
            if why == FILTERED and not self._projects.admits(session.folder, session.origin):
                self._filtered.add((session.folder, session.origin))
            return why
        self._projects.learn_remotes(session)
        self.changed |= self.store.save(session, afresh=afresh and session.id not in self._replaced)
        self._replaced.update(() if session.is_recalled else [session.id])
        return ""

    def settle_projects(self) -> None:
        """Applies today's names and filters to every stored session. A new log can show two projects to be one."""
        self._projects.rename()
        removed: set[str] = set()
        for (folder, origin, former), ids in self.store.by_place().items():
            name = self._projects.name(folder, origin)
            is_admitted = self._projects.admits(folder, origin)
            removed.update(each for each in ids if not is_admitted or self._forgotten.names(each, name))
            if name != former:
                self.store.set_project(ids, name)
                self._reweigh()
        if removed:
            self.store.remove(removed)
            self._cursors.pass_over(removed)
            self._reweigh()
        if any(self._projects.admits(*logged) for logged in self._filtered):
            self._cursors.retry_passed_over()

    def _reweigh(self) -> None:
        """Notes that no cluster leads to may rest on these sessions too."""
        SyncState.update(self._ledger, conditions="")
        self.changed = True

    def _why_left_out(self, session: Session) -> str:
        if self._forgotten.covers(session):
            return FORGOTTEN
        if self._hides_projects and (session.is_unplaced or (session.is_recalled and not session.folder)):
            return FILTERED  # it may be the hidden project's
        return "" if self._projects.admits(session.folder, session.origin) else FILTERED
