"""`revert`: takes a lesson back to the inbox. It is planned from today's files, so later commits don't matter."""

from vaultlearn.model.lesson import OPEN_STATUSES, Lesson
from vaultlearn.vault import evidence
from vaultlearn.vault.backlinks import remove_backlinks
from vaultlearn.vault.catalog import BRANCH, MERGED_INTO
from vaultlearn.vault.lesson_note import set_status
from vaultlearn.vault.linked_draft import LinkedDraft
from vaultlearn.vault.properties import set_properties
from vaultlearn.workflows.lessons import sightings_by_lesson
from vaultlearn.workflows.reviewing.reject import REJECTED_BECAUSE
from vaultlearn.workflows.reviewing.retire import RETIREMENT
from vaultlearn.workflows.reviewing.verdicts import Outcome, conclude, deliberating, refuse_stub, was_promoted
from vaultlearn.workflows.syncing.workshop_folder import prepare_workshop
from vaultlearn.workflows.workspace import Workspace

SET_BY_VERDICTS = ("standing", "promoted", *RETIREMENT, REJECTED_BECAUSE, MERGED_INTO, BRANCH)


def revert(workspace: Workspace, lesson_id: str, *, reason: str = "", dry_run: bool = False) -> Outcome:
    """Undoes a promotion, and also an approval, a rejection or a merge."""
    with deliberating(workspace, dry_run) as draft:
        lesson = draft.lesson(lesson_id)
        refuse_stub(lesson)
        if lesson.status in OPEN_STATUSES and not lesson.text_of(BRANCH):
            return conclude(workspace, draft, "revert", lesson, "Already in the inbox", dry_run=dry_run)
        if not dry_run:
            prepare_workshop(workspace)  # in a fresh clone, nothing would yet keep the returned quotes out of git
        text = _unlinked(workspace, draft, lesson) if was_promoted(lesson) else draft.text(lesson)
        text = set_status(set_properties(text, dict.fromkeys(SET_BY_VERDICTS)), "ready", by_person=True)
        path = draft.free_path(f"{draft.folders.workshop}/{lesson.kind}", lesson.title, lesson.path)
        candidate = draft.relocate(lesson, path, text)
        draft.update_indexes(lesson)
        if branch := lesson.text_of(BRANCH):
            draft.remarks.append(f"Its commit is still on the branch {branch}.")
        if heir := lesson.text_of(MERGED_INTO):
            draft.remarks.append(f"The note of {heir} keeps the quotes and projects that it gained.")
        return conclude(workspace, draft, "revert", candidate, f"Back in the inbox, as {path}", reason, dry_run=dry_run)


def _unlinked(workspace: Workspace, draft: LinkedDraft, lesson: Lesson) -> str:
    """Takes the backlinks out. Gives the note with the person's edits, and the quotes that the promotion left out."""
    in_own_notes = workspace.settings.library.backlinks_in_own_notes
    draft.remove_backlinks(lesson.path, lambda path: in_own_notes or bool(draft.vault.notes[path].lesson_id))
    sightings = [*lesson.evidence, *sightings_by_lesson(workspace, draft.lessons).get(lesson.id, ())]
    return evidence.set_evidence(remove_backlinks(draft.text(lesson), lambda _: True), evidence.sample(sightings))
