"""Runs the miners: each looks at the sessions that changed, then concludes from everything it has noticed."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import Any

from vaultlearn.ledger.session_store import SessionStore, SessionSummary
from vaultlearn.ledger.signals import SignalStore
from vaultlearn.mining.miner import Miner, MiningContext
from vaultlearn.mining.registry import miners
from vaultlearn.model import moments
from vaultlearn.model.finding import Finding
from vaultlearn.model.lesson import Lesson
from vaultlearn.workflows.editor_changes import absent_lessons
from vaultlearn.workflows.embedding import load_embedder
from vaultlearn.workflows.lessons import sightings_by_lesson
from vaultlearn.workflows.surroundings import WorkspaceSurroundings
from vaultlearn.workflows.workspace import Workspace

# A costly miner concludes at every sync of a short history, and on a long one when this much is new.
SHORT_HISTORY_SESSIONS = 500
DUE_GROWTH = 1.02
DUE_DAYS = 7


def mining_context(workspace: Workspace, present: Mapping[str, Lesson]) -> MiningContext:
    lessons = dict(sorted({**absent_lessons(workspace, present), **present}.items()))
    return MiningContext(
        lessons=lessons,
        filed=sightings_by_lesson(workspace, lessons),
        embedder=load_embedder(workspace),
        thresholds=workspace.settings.thresholds,
        newest=SessionStore(workspace.ledger).newest(),
        surroundings=WorkspaceSurroundings(workspace),
    )


def notice_signals(workspace: Workspace) -> None:
    """Brings the ledger's signals up to date with its sessions."""
    sessions, store, everyone = SessionStore(workspace.ledger), SignalStore(workspace.ledger), miners()
    revisions = {summary.id: summary.revision for summary in sessions.summaries()}
    noticed = {miner.name: store.revisions(miner.name) for miner in everyone}
    behind = {
        session: waiting
        for session, revision in revisions.items()
        if (waiting := [each for each in everyone if noticed[each.name].get(session) != f"{each.version}:{revision}"])
    }
    with workspace.ledger.transaction(), workspace.reporter.progress("Looking for lessons", len(behind)) as advance:
        store.remove_sessions({session for seen in noticed.values() for session in seen} - revisions.keys())
        for session in sessions.each(list(behind)) if behind else ():
            for miner in behind[session.id]:
                store.save(miner.name, session.id, f"{miner.version}:{revisions[session.id]}", miner.notice(session))
            advance(1)


def conclude(workspace: Workspace, context: MiningContext) -> list[Finding]:
    summaries = SessionStore(workspace.ledger).summaries()
    store, order = SignalStore(workspace.ledger), [summary.id for summary in summaries]
    findings: list[Finding] = []
    for miner in miners():
        if not miner.costly or _take_turn(workspace, miner, summaries, context.newest):
            signals = store.load(miner.name, order, miner.signal_type)
            findings += miner.conclude(signals, replace(context, earlier=tuple(findings)))
    return findings


def _take_turn(workspace: Workspace, miner: Miner[Any], summaries: Sequence[SessionSummary], newest: str) -> bool:
    mark = f"concluded:{miner.name}:{miner.version}"
    sessions_then, _, newest_then = workspace.ledger.mark(mark).partition(" ")
    is_due = (
        not newest_then
        or len(summaries) <= SHORT_HISTORY_SESSIONS
        or len(summaries) >= int(sessions_then) * DUE_GROWTH
        or moments.days_between(newest_then, newest) >= DUE_DAYS
    )
    if is_due:
        workspace.ledger.set_mark(mark, f"{len(summaries)} {newest}")
    return is_due
