"""Follows up earlier exports when the library has changed."""

from collections.abc import Iterator

from vaultlearn.errors import VaultlearnError
from vaultlearn.model.reporting import Check
from vaultlearn.workflows.delivering.export_register import known_exports
from vaultlearn.workflows.delivering.snapshot import deliverable
from vaultlearn.workflows.lessons import read_catalog
from vaultlearn.workflows.workspace import Workspace


def refresh_exports(workspace: Workspace) -> None:
    """A project's files are rewritten unasked only with `automatic` on. Otherwise the person is told."""
    for check in review_exports(workspace, rewrite=workspace.user.export.automatic):
        if check.level != "ok":
            workspace.reporter.notice(f"{check.detail} {check.fix}")


def review_exports(workspace: Workspace, *, rewrite: bool = False) -> Iterator[Check]:
    if not (exports := known_exports(workspace)):
        return
    from vaultlearn.workflows.delivering.export import plan_export, write_changes

    library = deliverable(read_catalog(workspace))
    for target in exports:
        subject = f"The {target.view} exported to {target.root}"
        try:
            changes = plan_export(workspace, target, library)
            if rewrite:
                write_changes(changes)
        except (VaultlearnError, OSError) as error:
            yield Check("exports", "warning", f"{subject} can't be kept in step.", " ".join(str(error).split()))
            continue
        if changes.edited or (changes.plan().changes and not rewrite):
            yield Check("exports", "warning", f"{subject} are out of step.", f"Run: {target.command}")
        else:
            yield Check("exports", "ok", f"{subject} are in step.")
