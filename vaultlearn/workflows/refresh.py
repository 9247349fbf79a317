"""Brings what is derived from the notes up to date. Every sync and verdict ends here."""

from vaultlearn.model.plan import FileChange, Plan
from vaultlearn.vault import inbox
from vaultlearn.vault.catalog import Catalog
from vaultlearn.vault.writing import read_if_present
from vaultlearn.workflows.applying import apply_plan
from vaultlearn.workflows.delivering.snapshot import write_snapshot
from vaultlearn.workflows.delivering.stale_exports import refresh_exports
from vaultlearn.workflows.lessons import read_catalog
from vaultlearn.workflows.notes import link_writer
from vaultlearn.workflows.syncing.editor_changes import remember_notes
from vaultlearn.workflows.workspace import Workspace


def refresh_views(workspace: Workspace) -> None:
    with workspace.locked():
        catalog = read_catalog(workspace)
        remember_notes(workspace, catalog)
        write_snapshot(workspace, catalog)
        # Making the folder here would hide from the next sync that the workshop has gone missing.
        if (workspace.root / catalog.folders.workshop).is_dir():
            apply_plan(workspace, _plan_inbox(workspace, catalog), skip_edited=True)
        refresh_exports(workspace)


def _plan_inbox(workspace: Workspace, catalog: Catalog) -> Plan:
    note, base = (f"{catalog.folders.workshop}/{name}" for name in (inbox.NOTE_NAME, inbox.BASE_NAME))
    current, link = read_if_present(workspace.root / note), link_writer(workspace)
    size = workspace.settings.workshop.inbox_size
    text = inbox.render_inbox(
        catalog.inbox(), size, lambda path: link(note, path), (current or b"").decode(errors="replace")
    )
    changes = [FileChange(note, current, text.encode())]
    # Obsidian saves column widths and sorting in the base, so it is the person's once it exists.
    if not (workspace.root / base).exists():
        changes.append(FileChange(base, None, inbox.render_base(catalog.folders).encode()))
    return Plan(tuple(changes))
