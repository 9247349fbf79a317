"""Whether the files that were exported still say what the notes do."""

from collections.abc import Iterable

from vaultlearn.model.reporting import Check
from vaultlearn.workflows.delivering.stale_exports import review_exports
from vaultlearn.workflows.workspace import Workspace


def check(workspace: Workspace) -> Iterable[Check]:
    return review_exports(workspace)
