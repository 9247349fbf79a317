"""Whether the settings, the notes and the ledger can be used, and where each is."""

import os
from collections.abc import Iterator

from vaultlearn.config.folders import user_config_path
from vaultlearn.ledger.database import FILE_NAME
from vaultlearn.ledger.known_notes import KnownNotes
from vaultlearn.model.reporting import Check
from vaultlearn.text.terminal import counted, one_line
from vaultlearn.workflows.lessons import read_catalog
from vaultlearn.workflows.syncing.editor_changes import require_workshop
from vaultlearn.workflows.workspace import Workspace


def check(workspace: Workspace) -> Iterator[Check]:
    config = user_config_path()
    yield Check("config", "ok", str(config) if config.exists() else f"Defaults. Yours would be {config}")
    yield from _check_vault(workspace)
    (finding,) = workspace.ledger.db.execute("PRAGMA quick_check(1)").fetchone()
    yield Check("ledger", "ok", str(workspace.data_folder)) if finding == "ok" else damaged_ledger(workspace, finding)


def damaged_ledger(workspace: Workspace, cause: str) -> Check:
    fix = f"Delete {workspace.data_folder / FILE_NAME} and sync: it is rebuilt from your notes and logs."
    return Check("ledger", "problem", f"The ledger can't be read: {one_line(cause)}.", fix)


def _check_vault(workspace: Workspace) -> Iterator[Check]:
    catalog = read_catalog(workspace)
    workshop = workspace.root / catalog.folders.workshop
    require_workshop(workspace, KnownNotes(workspace.ledger).all())
    if not os.access(workshop if workshop.is_dir() else workspace.root, os.W_OK):
        yield Check("vault", "problem", f"{workspace.root} is read-only.", "Give yourself write access to the vault.")
    else:
        yield Check("vault", "ok", f"{workspace.root}, with {counted(len(catalog.lessons), 'lesson')}")
    for trouble in catalog.troubles():
        yield Check("notes", "warning", trouble)
