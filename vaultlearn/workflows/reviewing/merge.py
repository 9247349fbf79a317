"""`merge`: one lesson's evidence goes to another, and its id leads there from then on."""

from vaultlearn.errors import VaultlearnError
from vaultlearn.model.lesson import GLOBAL_SCOPE, LIBRARY_STATUSES, Lesson, PropertyValue, Sighting
from vaultlearn.vault import evidence, library
from vaultlearn.vault.candidate_note import Tally, write_tally
from vaultlearn.vault.catalog import BRANCH, MERGED_INTO
from vaultlearn.vault.lesson_note import set_status
from vaultlearn.vault.library_note import library_quotes
from vaultlearn.vault.linked_draft import LinkedDraft
from vaultlearn.vault.properties import set_properties
from vaultlearn.workflows.lessons import sightings_by_lesson
from vaultlearn.workflows.reviewing.verdicts import Outcome, conclude, deliberating, refuse_merged
from vaultlearn.workflows.workspace import Workspace


def merge(workspace: Workspace, lesson_id: str, into: str, *, reason: str = "", dry_run: bool = False) -> Outcome:
    """The heir keeps its wording, and gains the other's quotes, sessions and projects."""
    with deliberating(workspace, dry_run) as draft:
        lesson, heir = draft.lesson(lesson_id), draft.lesson(draft.catalog.resolve(into).id)
        summary = f"Merged into {heir.id}, {heir.title}"
        if lesson.status == "merged" and draft.catalog.resolve(lesson.id).id == heir.id:
            return conclude(workspace, draft, "merge", lesson, f"Already m{summary[1:]}", dry_run=dry_run)
        _check(draft, lesson, heir)
        if library.is_personal(lesson, draft.folders) and not library.is_personal(heir, draft.folders):
            draft.remarks.append("Its quotes were kept out of the other note, since it is personal.")
        else:
            _inherit(workspace, draft, lesson, heir)
        merged = mark_merged(draft, lesson, heir)
        if library.is_personal(heir, draft.folders):
            return conclude(workspace, draft, "merge", merged, summary, dry_run=dry_run, commit=False)
        # The commit is about the library's note. A candidate's title is unreviewed, and stays out of history.
        about = merged if lesson.status in LIBRARY_STATUSES else heir
        grounds = f"{lesson.id} says the same as {heir.id}: {heir.statement}"
        return conclude(workspace, draft, "merge", merged, summary, grounds, reason, dry_run=dry_run, about=about)


def mark_merged(draft: LinkedDraft, lesson: Lesson, heir: Lesson) -> Lesson:
    """A candidate is archived. A library note stays, so that other clones learn where its id leads."""
    text = set_properties(draft.text(lesson), {MERGED_INTO: heir.id, BRANCH: None})
    if lesson.status not in LIBRARY_STATUSES:
        return draft.move_to(lesson, draft.folders.archive, set_status(text, "merged"))
    merged = draft.write(lesson.path, set_properties(text, {"status": "merged", "standing": None}))
    draft.remove_backlinks(lesson.path, lambda path: path == heir.path)
    draft.add_link(lesson.path, heir.path, heir.title)
    draft.update_indexes(merged)
    return merged


def _check(draft: LinkedDraft, lesson: Lesson, heir: Lesson) -> None:
    refuse_merged(lesson)
    if lesson.id == heir.id:
        raise VaultlearnError(f"{lesson.id} can't be merged into itself.", "Name another lesson after --into.")
    if lesson.status not in LIBRARY_STATUSES:
        return
    other_way = f"Merge them the other way: vaultlearn merge {heir.id} --into {lesson.id}"
    if heir.status not in ("promoted", lesson.status):
        raise VaultlearnError(f"{lesson.id} is in the library, and {heir.id} is {heir.status}.", other_way)
    if library.is_personal(heir, draft.folders) and not library.is_personal(lesson, draft.folders):
        raise VaultlearnError(f"{heir.id} is personal, and a shared note must not name it.", other_way)


def _inherit(workspace: Workspace, draft: LinkedDraft, lesson: Lesson, heir: Lesson) -> None:
    filed = sightings_by_lesson(workspace, draft.lessons)
    tally = _joint_tally(lesson, heir, filed.get(lesson.id, []), filed.get(heir.id, []))
    if heir.status not in LIBRARY_STATUSES:
        draft.write(heir.path, write_tally(draft.text(heir), tally))
        return
    counts: dict[str, PropertyValue | None] = {
        "scope": list(tally.scope) or None,
        "sessions": tally.sessions,
        "first-seen": tally.first_seen or None,
        "last-seen": tally.last_seen or None,
    }
    text = set_properties(draft.text(heir), counts)
    if not workspace.settings.library.private:
        # One new quote at least, and none taken away: the diff shows what was merged.
        gained = library_quotes(lesson.evidence, workspace.settings)[-1:]
        text = evidence.set_evidence(text, evidence.sample([*heir.evidence, *gained]))
    draft.write(heir.path, text)


def _joint_tally(lesson: Lesson, heir: Lesson, its: list[Sighting], heirs: list[Sighting]) -> Tally:
    """From the notes' own counts, since the sessions behind a teammate's lesson are not in this ledger."""
    in_both = {sighting.session for sighting in its} & {sighting.session for sighting in heirs}
    projects = {*heir.scope, *lesson.scope}
    days = sorted(filter(None, (lesson.first_seen, lesson.last_seen, heir.first_seen, heir.last_seen))) or [""]
    return Tally(
        scope=(GLOBAL_SCOPE,) if GLOBAL_SCOPE in projects else tuple(sorted(projects)),
        sessions=max(heir.sessions, heir.sessions + lesson.sessions - len(in_both)),
        first_seen=days[0],
        last_seen=days[-1],
        sample=tuple(evidence.sample([*heir.evidence, *lesson.evidence])),
    )
