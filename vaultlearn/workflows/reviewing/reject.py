"""`reject`: archives a candidate, so that it doesn't come back in other words."""

from vaultlearn.errors import VaultlearnError
from vaultlearn.model.lesson import LIBRARY_STATUSES
from vaultlearn.vault.catalog import BRANCH
from vaultlearn.vault.lesson_note import set_status
from vaultlearn.vault.properties import set_properties
from vaultlearn.workflows.reviewing.verdicts import Outcome, conclude, deliberating, refuse_merged
from vaultlearn.workflows.workspace import Workspace

REJECTED_BECAUSE = "rejected-because"


def reject(workspace: Workspace, lesson_id: str, *, reason: str = "", dry_run: bool = False) -> Outcome:
    with deliberating(workspace, dry_run, must_commit=False) as draft:
        lesson = draft.lesson(lesson_id)
        refuse_merged(lesson)
        if lesson.status in LIBRARY_STATUSES:
            raise VaultlearnError(
                f"{lesson.id} is in the library, and only a candidate can be rejected.",
                f"Use `vaultlearn retire {lesson.id}`, or `vaultlearn revert {lesson.id}` and then reject it.",
            )
        because = {REJECTED_BECAUSE: reason} if reason else {}
        text = set_properties(set_status(draft.text(lesson), "rejected"), {BRANCH: None, **because})
        archived = draft.move_to(lesson, draft.folders.archive, text)
        summary = "Already rejected" if lesson.status == "rejected" else "Rejected"
        return conclude(workspace, draft, "reject", archived, summary, reason, dry_run=dry_run)
