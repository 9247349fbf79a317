"""`retire`: stops delivering a lesson. Its note stays in the library, with its history and incoming links."""

from vaultlearn.errors import VaultlearnError
from vaultlearn.model.lesson import LIBRARY_STATUSES, Lesson, PropertyValue
from vaultlearn.vault import library
from vaultlearn.vault.linked_draft import LinkedDraft
from vaultlearn.vault.properties import set_properties
from vaultlearn.workflows.reviewing.verdicts import Outcome, conclude, deliberating, refuse_merged, today
from vaultlearn.workflows.workspace import Workspace

RETIRED = "retired"
RETIRED_BECAUSE = "retired-because"
SUPERSEDED_BY = "superseded-by"
RETIREMENT = (RETIRED, RETIRED_BECAUSE, SUPERSEDED_BY)


def retire(
    workspace: Workspace, lesson_id: str, *, reason: str = "", superseded_by: str = "", dry_run: bool = False
) -> Outcome:
    """`superseded_by` names the promoted lesson that takes its place. The two notes are linked both ways."""
    with deliberating(workspace, dry_run) as draft:
        lesson = draft.lesson(lesson_id)
        refuse_merged(lesson)
        if lesson.status not in LIBRARY_STATUSES:
            raise VaultlearnError(
                f"{lesson.id} is {lesson.status}, and only a library lesson can be retired.",
                f"Reject it instead: vaultlearn reject {lesson.id}",
            )
        successor = _successor(draft, lesson, superseded_by) if superseded_by else None
        changes: dict[str, PropertyValue] = {
            "status": "retired",
            "standing": "deprecated",
            RETIRED: lesson.text_of(RETIRED) or today(),
            **({RETIRED_BECAUSE: reason} if reason else {}),
            **({SUPERSEDED_BY: successor.id} if successor else {}),
        }
        retired = draft.write(lesson.path, set_properties(draft.text(lesson), changes))
        if successor:
            draft.add_link(lesson.path, successor.path, successor.title)
            if library.is_personal(lesson, draft.folders) == library.is_personal(successor, draft.folders):
                draft.add_link(successor.path, lesson.path, lesson.title)
        draft.update_indexes(retired)
        summary = "Already retired" if lesson.status == "retired" else "Retired, and no longer delivered"
        succession = f"Superseded by {successor.id}: {successor.statement}" if successor else ""
        return conclude(workspace, draft, "retire", retired, summary, reason, succession, dry_run=dry_run)


def reinstate(workspace: Workspace, draft: LinkedDraft, lesson: Lesson, dry_run: bool) -> Outcome:
    changes = {"status": "promoted", "standing": "established", **dict.fromkeys(RETIREMENT)}
    promoted = draft.write(lesson.path, set_properties(draft.text(lesson), changes))
    draft.update_indexes(promoted)
    summary = "Brought back from retirement"
    return conclude(workspace, draft, "promote", promoted, summary, f"{summary}.", dry_run=dry_run)


def _successor(draft: LinkedDraft, lesson: Lesson, reference: str) -> Lesson:
    successor = draft.catalog.resolve(reference)
    if successor.id == lesson.id:
        raise VaultlearnError("A lesson can't supersede itself.", "Name the lesson that takes its place.")
    if successor.status != "promoted":
        raise VaultlearnError(
            f"{successor.id} is {successor.status}, so it can't take a lesson's place.",
            f"Promote it first: vaultlearn promote {successor.id}",
        )
    if library.is_personal(successor, draft.folders) and not library.is_personal(lesson, draft.folders):
        raise VaultlearnError(
            f"{successor.id} is personal, and a shared note must not name it.", "Leave out --superseded-by."
        )
    return successor
