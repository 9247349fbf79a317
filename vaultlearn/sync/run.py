"""`sync`: read what is new, then update the workshop if anything that it depends on has changed."""

import os
import sqlite3
from collections.abc import Sequence
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING

from msgspec import Struct

from vaultlearn.config.settings import JUDGEMENTS_FILE, REQUESTS_FOLDER, BackendName
from vaultlearn.hooks.snapshot import sound_digest
from vaultlearn.ledger.database import is_damage
from vaultlearn.ledger.sessions import SessionStore
from vaultlearn.model.reporting import LlmReport, WorkshopUpdate
from vaultlearn.sync.ingest import IntakeReport, take_in
from vaultlearn.vault.files import signature
from vaultlearn.vault.inbox import summarise
from vaultlearn.workspace.apply import finish_interrupted
from vaultlearn.workspace.lessons import map_vault
from vaultlearn.workspace.sync_state import SyncState, inputs_of
from vaultlearn.workspace.workspace import Workspace

if TYPE_CHECKING:
    from vaultlearn.sync.workshop import WorkshopSync


class SyncReport(Struct, frozen=True):
    intake: IntakeReport
    sessions: int  # in the ledger, like the turns
    turns: int
    workshop: WorkshopUpdate
    warnings: tuple[str, ...]
    llm: LlmReport | None = None


def sync(
    workspace: Workspace,
    sources: Sequence[Path] = (),
    *,
    dry_run: bool = False,
    llm: BackendName | None = None,
    unattended: bool = False,
) -> SyncReport:
    """`llm` overrides the back end in the user's config. An `unattended` sync lets turns gather for the judge."""
    backend = llm or workspace.user.llm.backend or "off"
    run = partial(_dry_run if dry_run else partial(_sync, unattended=unattended), workspace, sources, backend)
    try:
        return run()
    except sqlite3.DatabaseError as error:
        if dry_run or not is_damage(error):
            raise
    finally:
        workspace.stop_workers()
    if kept := workspace.set_ledger_aside():
        workspace.reporter.warn(f"The ledger was damaged, so it is rebuilt from notes and logs. The old one is {kept}.")
    return run()


def _sync(workspace: Workspace, sources: Sequence[Path], backend: BackendName, unattended: bool) -> SyncReport:
    with workspace.locked():
        finish_interrupted(workspace)
        if workspace.unheeded_tombstone() or not workspace.redaction_mark.exists():
            from vaultlearn.sync.forget import catch_up

            catch_up(workspace)
        intake = take_in(workspace, sources)
        if idle := _idle_report(workspace, intake, backend):
            return idle
        update = _start_update(workspace)
        update.follow_person()
        if backend == "off":
            return _report(workspace, intake, update.finish(judged=False), None)
        asked_about = inputs_of(workspace)
    from vaultlearn.judge.run import judge

    llm = judge(workspace, backend, gather=unattended)  # the vault stays unlocked while the model thinks
    with workspace.locked():
        finish_interrupted(workspace)
        update.follow_person()
        judged = llm.is_settled and asked_about == inputs_of(workspace)
        return _report(workspace, intake, update.finish(judged=judged), llm)


def _dry_run(workspace: Workspace, sources: Sequence[Path], backend: BackendName) -> SyncReport:
    with workspace.locked(), workspace.ledger.dry_run():
        intake = take_in(workspace, sources)
        if idle := _idle_report(workspace, intake, backend):
            return idle
        update = _start_update(workspace).dry_run()
        if backend == "off":
            return _report(workspace, intake, update, None)
        from vaultlearn.judge.run import estimate

        return _report(workspace, intake, update, estimate(workspace, backend))


def _start_update(workspace: Workspace) -> "WorkshopSync":
    # Clustering is many small products, and on a busy machine numpy's threads spend them waiting for each other.
    os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")
    # Imported here: the miners cost more than all the rest of a sync with nothing new.
    from vaultlearn.sync.workshop import WorkshopSync

    return WorkshopSync(workspace)


def _idle_report(workspace: Workspace, intake: IntakeReport, backend: BackendName) -> SyncReport | None:
    """None unless everything is as the last sync left it."""
    settled, data = SyncState.load(workspace.ledger).settled, workspace.data_folder
    if (
        intake.changed
        or not settled
        or (backend != "off" and not (settled.judged and (data / JUDGEMENTS_FILE).exists()))
    ):
        return None
    vault = map_vault(workspace)
    if (settled.inputs, settled.files) != (inputs_of(workspace), signature(vault.files)) or not sound_digest(str(data)):
        return None
    llm = None if backend == "off" else LlmReport(backend, str(data / REQUESTS_FOLDER))
    inbox = summarise(vault.catalog.inbox(), vault.catalog.lessons.values(), vault.folders)
    return _report(workspace, intake, WorkshopUpdate(inbox), llm)


def _report(workspace: Workspace, intake: IntakeReport, update: WorkshopUpdate, llm: LlmReport | None) -> SyncReport:
    sessions, turns = SessionStore(workspace.ledger).totals()
    return SyncReport(intake, sessions, turns, update, tuple(workspace.reporter.warnings), llm)
