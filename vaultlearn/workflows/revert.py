"""`revert`: takes a lesson back to the workshop. It is planned from today's files, so later commits don't matter."""

from vaultlearn.model.lesson import OPEN_STATUSES, Lesson
from vaultlearn.vault import evidence
from vaultlearn.vault.backlinks import remove_backlinks
from vaultlearn.vault.catalog import BRANCH
from vaultlearn.vault.lesson_note import set_status
from vaultlearn.vault.linked_draft import LinkedDraft
from vaultlearn.vault.properties import set_properties
from vaultlearn.workflows.lessons import sightings_by_lesson
from vaultlearn.workflows.retire import RETIREMENT
from vaultlearn.workflows.verdicts import Outcome, conclude, deliberating, require_library
from vaultlearn.workflows.workshop_folder import prepare_workshop
from vaultlearn.workflows.workspace import Workspace


def revert(workspace: Workspace, lesson_id: str, *, reason: str = "", dry_run: bool = False) -> Outcome:
    with deliberating(workspace, dry_run) as draft:
        lesson = draft.lesson(lesson_id)
        if lesson.status in OPEN_STATUSES or lesson.status == "approved":
            return _call_off(workspace, draft, lesson, dry_run)
        require_library(lesson, "reverted", "To bring it back, set its status to `ready` and run `vaultlearn sync`.")
        if not dry_run:
            prepare_workshop(workspace)  # in a fresh clone, nothing would yet keep the returned quotes out of git
        in_own_notes = workspace.settings.library.backlinks_in_own_notes
        draft.remove_backlinks(lesson.path, lambda path: in_own_notes or bool(draft.vault.notes[path].lesson_id))
        path = draft.free_path(f"{draft.folders.workshop}/{lesson.kind}", lesson.title, lesson.path)
        candidate = draft.relocate(lesson, path, _as_candidate(workspace, draft, lesson))
        draft.update_indexes(lesson)
        return conclude(workspace, draft, "revert", candidate, f"Moved back to {path}", reason, dry_run=dry_run)


def _as_candidate(workspace: Workspace, draft: LinkedDraft, lesson: Lesson) -> str:
    """With the person's edits, and with the quotes that the promotion left out."""
    text = remove_backlinks(draft.text(lesson), lambda _target: True)
    text = set_properties(text, dict.fromkeys(("standing", "promoted", *RETIREMENT)))
    sightings = sightings_by_lesson(workspace, draft.lessons).get(lesson.id, [])
    return set_status(evidence.set_evidence(text, evidence.sample(sightings)), "ready", by_person=True)


def _call_off(workspace: Workspace, draft: LinkedDraft, lesson: Lesson, dry_run: bool) -> Outcome:
    """A promotion that hasn't reached the library: one that is only approved, or waits on a branch."""
    text = set_properties(draft.text(lesson), {BRANCH: None})
    if lesson.status == "approved":
        text = set_status(text, "ready", by_person=True)
    if branch := lesson.text_of(BRANCH):
        draft.remarks.append(f"Its commit is still on the branch {branch}.")
    summary = "Already in the workshop" if text == draft.text(lesson) else "Back in the inbox"
    return conclude(workspace, draft, "revert", draft.write(lesson.path, text), summary, dry_run=dry_run, commit=False)
