"""What each source of logs gave and skipped, and which logs an agent will delete before they are read."""

import time
from collections import Counter
from collections.abc import Iterator, Sequence

from vaultlearn.ledger.cursors import CursorStore
from vaultlearn.ledger.inbound import Inbound
from vaultlearn.ledger.session_store import SessionStore
from vaultlearn.model.reporting import Check
from vaultlearn.sessions.finding import LogFile, Source, find_logs
from vaultlearn.sessions.registry import plug_ins
from vaultlearn.sessions.retention import days_kept
from vaultlearn.text.terminal import counted
from vaultlearn.workflows.syncing.intake import UNRECOGNISED, default_sources, named_sources, trouble_with
from vaultlearn.workflows.workspace import Workspace

_WARNING_DAYS = 7
_SYNC = "Run: vaultlearn sync"


def check(workspace: Workspace) -> Iterator[Check]:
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
    days = days_kept(source)
    if days is None:
        return
    cutoff = time.time() - max(0, days - _WARNING_DAYS) * 86_400
    if expiring := sum(file.modified < cutoff for file in unread):
        detail = f"{counted(expiring, 'log')} not yet synced will be deleted within {_WARNING_DAYS} days"
        yield Check(f"{source.agent} logs", "warning", f"{detail}: the agent keeps them for {days:g} days.", _SYNC)
