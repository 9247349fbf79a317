"""Puts a candidate in the place of a library lesson."""

from msgspec.structs import replace

from vaultlearn.workflows.reviewing.promote import promote
from vaultlearn.workflows.reviewing.retire import retire
from vaultlearn.workflows.reviewing.verdicts import Outcome
from vaultlearn.workflows.syncing.approvals import in_words
from vaultlearn.workflows.workspace import Workspace


def supersede(workspace: Workspace, lesson_id: str, *, superseded_by: str, reason: str = "") -> Outcome:
    """Two commits: the successor's promotion, then the retirement that links both notes."""
    with workspace.locked():
        retire(workspace, lesson_id, dry_run=True)  # nothing is promoted for a lesson that can't be retired
        promotion = promote(workspace, superseded_by, reason=reason)
        outcome = retire(workspace, lesson_id, reason=reason, superseded_by=promotion.id)
    return replace(outcome, remarks=(in_words(replace(promotion, remarks=())), *outcome.remarks))
