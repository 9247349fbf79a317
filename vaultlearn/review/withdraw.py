"""The verdicts that take a lesson out of use: `reject`, `retire` and `revert`."""

from collections.abc import Mapping
from typing import Literal

from msgspec.structs import replace

from vaultlearn.errors import VaultlearnError
from vaultlearn.ledger.evidence import KnownNotes
from vaultlearn.model import times
from vaultlearn.model.lesson import GLOBAL_SCOPE, LIBRARY_STATUSES, MERGED_INTO, OPEN_STATUSES, Lesson
from vaultlearn.review.verdict import Deliberation, Outcome, deliberating, unless_deleted, unless_merged, was_promoted
from vaultlearn.vault import evidence, git
from vaultlearn.vault.backlinks import remove_backlinks
from vaultlearn.vault.candidate import Tally
from vaultlearn.vault.catalog import Catalog
from vaultlearn.vault.library import BRANCH
from vaultlearn.vault.note import Note
from vaultlearn.workspace.editor import deleted_among
from vaultlearn.workspace.lessons import Filed
from vaultlearn.workspace.workspace import Workspace

REJECTED_BECAUSE = "rejected-because"
RETIREMENT = RETIRED, RETIRED_BECAUSE, SUPERSEDED_BY = "retired", "retired-because", "superseded-by"
# A merged note records these of its heir, so that `revert` can give them back.
BEFORE_MERGE = HEIRS_SCOPE, HEIRS_SESSIONS = "heirs-scope", "heirs-sessions"
SET_BY_VERDICTS = ("standing", "promoted", *RETIREMENT, REJECTED_BECAUSE, MERGED_INTO, *BEFORE_MERGE, BRANCH)

Departure = Literal["on a branch", "reverted", "dropped by git", "deleted"]


def reject(workspace: Workspace, lesson_id: str, *, reason: str = "", dry_run: bool = False) -> Outcome:
    with deliberating(workspace, dry_run) as draft:
        lesson = unless_merged(draft.lesson(lesson_id))
        if lesson.status in LIBRARY_STATUSES:
            raise VaultlearnError(
                f"{lesson.id} is in the library, and only a candidate can be rejected.",
                f"Use `vaultlearn retire {lesson.id}`, or `vaultlearn revert {lesson.id}` and then reject it.",
            )
        because = {REJECTED_BECAUSE: reason} if reason else {}
        note = draft.note(lesson).set_status("rejected").set_properties({BRANCH: None, **because})
        archived = draft.relocate(lesson, note.text, draft.folders.archive)
        summary = "Already rejected" if lesson.status == "rejected" else "Rejected"
        return draft.conclude("reject", archived, summary, reason)


def retire(
    workspace: Workspace, lesson_id: str, *, reason: str = "", superseded_by: str = "", dry_run: bool = False
) -> Outcome:
    """`superseded_by` names the promoted lesson that takes its place. The two notes are linked both ways."""
    with deliberating(workspace, dry_run) as draft:
        lesson = unless_merged(draft.lesson(lesson_id))
        if lesson.status not in LIBRARY_STATUSES:
            raise VaultlearnError(
                f"{lesson.id} is {lesson.status}, and only a library lesson can be retired.",
                f"Reject it instead: vaultlearn reject {lesson.id}",
            )
        day, because = lesson.text_of(RETIRED) or times.day(times.now()), {RETIRED_BECAUSE: reason} if reason else {}
        retired = draft.set_properties(lesson, {"status": "retired", "standing": "deprecated", RETIRED: day, **because})
        succession = _hand_over(draft, lesson, draft.catalog.resolve(superseded_by)) if superseded_by else ""
        summary = "Already retired" if lesson.status == "retired" else "Retired, and no longer delivered"
        return draft.conclude("retire", retired, summary, reason, succession)


def _hand_over(draft: Deliberation, lesson: Lesson, successor: Lesson) -> str:
    """Returns a line for the commit message."""
    if successor.id == lesson.id:
        raise VaultlearnError("A lesson can't supersede itself.", "Name the lesson that takes its place.")
    if successor.status != "promoted":
        raise VaultlearnError(
            f"{successor.id} is {successor.status}, so it can't take a lesson's place.",
            f"Promote it first: vaultlearn promote {successor.id}",
        )
    if draft.is_personal(successor) and not draft.is_personal(lesson):
        raise VaultlearnError(
            f"{successor.id} is personal, and a shared note must not name it.", "Leave out --superseded-by."
        )
    draft.set_properties(lesson, {SUPERSEDED_BY: successor.id})
    draft.add_link(lesson.path, successor.path, successor.title)
    if draft.is_personal(lesson) == draft.is_personal(successor):
        draft.add_link(successor.path, lesson.path, lesson.title)
    return f"Superseded by {successor.id}: {successor.statement}"


def revert(workspace: Workspace, lesson_id: str, *, reason: str = "", dry_run: bool = False) -> Outcome:
    """Undoes a promotion, and also an approval, a rejection or a merge, or brings back a missing lesson.

    It is planned from today's files, so later commits don't matter.
    """
    with deliberating(workspace, dry_run) as draft:
        if missing := missing_from_library(workspace, draft.catalog).get(lesson_id):
            candidate = _to_inbox(draft, missing, _last_version(workspace, missing).set_evidence(missing.evidence))
            return draft.carry_out("revert", candidate, f"Back in the inbox, as {candidate.path}")
        lesson = unless_deleted(draft.lesson(lesson_id))
        if lesson.status in OPEN_STATUSES and not lesson.text_of(BRANCH):
            return draft.conclude("revert", lesson, "Already in the inbox")
        note = draft.note(lesson)
        if was_promoted(lesson):
            in_own_notes = workspace.settings.library.backlinks_in_own_notes
            draft.remove_backlinks(lesson.path, lambda path: in_own_notes or bool(draft.vault.notes[path].lesson_id))
            left_out = Filed(workspace, draft.lessons).get(lesson.id, ())
            note.set_evidence(evidence.sample([*lesson.evidence, *left_out]))
        candidate = _to_inbox(draft, lesson, note)
        if branch := lesson.text_of(BRANCH):
            draft.remarks.append(f"Its commit is still on the branch {branch}.")
        heir = _take_back(draft, lesson)
        about = heir if heir and was_promoted(heir) and not was_promoted(lesson) else None
        return draft.conclude("revert", candidate, f"Back in the inbox, as {candidate.path}", reason, about=about)


def _to_inbox(draft: Deliberation, lesson: Lesson, note: Note) -> Lesson:
    from vaultlearn.workspace.erasing import redact_note

    if was_promoted(lesson):
        note.body = remove_backlinks(note.body, lambda _: True)
    note.set_properties(dict.fromkeys(SET_BY_VERDICTS)).set_status("ready", by_person=True)
    candidate = draft.relocate(lesson, note.text, f"{draft.folders.workshop}/{lesson.kind}", lesson.title)
    redact_note(draft, candidate)  # the release that promoted it may have missed a secret
    return draft.lessons[lesson.id]


def _take_back(draft: Deliberation, merged: Lesson) -> Lesson | None:
    """The lesson that it was merged into loses the projects, sessions and quotes that it gained."""
    heir, before = draft.lessons.get(merged.text_of(MERGED_INTO).lower()), merged.text_of(HEIRS_SESSIONS)
    if heir is None or heir.id in draft.duplicated or not before.isdecimal():
        return None
    others = (name for each in merged_into(draft.lessons, heir.id) for name in each.scope)
    scope = {*merged.list_of(HEIRS_SCOPE), *(set(heir.scope) - set(merged.scope)), *others}
    sessions, given = max(heir.sessions - merged.sessions, int(before)), {each.turn for each in merged.evidence}
    own = tuple(each for each in heir.evidence if each.turn not in given) or heir.evidence
    filed = Filed(draft.workspace, draft.lessons | {heir.id: replace(heir, evidence=own)}).get(heir.id)
    days = sorted(times.day(each.at) for each in filed or ())
    first = days[0] if days and heir.first_seen == merged.first_seen else heir.first_seen
    last = days[-1] if days and heir.last_seen == merged.last_seen else heir.last_seen
    tally = Tally((GLOBAL_SCOPE,) if GLOBAL_SCOPE in scope else tuple(sorted(scope)), sessions, first, last, own)
    return draft.write(heir.path, draft.note(heir).write_tally(tally, overrule=True).text)


def merged_into(lessons: Mapping[str, Lesson], heir_id: str) -> list[Lesson]:
    return [each for each in lessons.values() if each.status == "merged" and each.text_of(MERGED_INTO) == heir_id]


def _last_version(workspace: Workspace, lesson: Lesson) -> Note:
    repository = git.find_repository(workspace.root)
    note = Note(repository.last_version_of(lesson.path) if repository else "")
    if not note.properties or note.statement != lesson.statement:  # git has lost it, or never had this wording
        note = Note().set_properties(lesson.properties).set_statement(lesson.statement)
        for heading, content in lesson.sections.items():
            note.set_section(heading, content)
    return note


def missing_from_library(workspace: Workspace, catalog: Catalog) -> dict[str, Lesson]:
    """Those whose note has left the library without a verdict. The ledger still knows them."""
    absent = KnownNotes(workspace.ledger).absent_from(catalog.lessons)
    return {each.id: each for each in deleted_among(absent, catalog) if each.status == "promoted"}


def how_it_left(repository: git.Repository, lesson: Lesson) -> Departure:
    """`reverted` is the verdict, given in another clone. `git revert`, a reset or a deleted branch drop a lesson."""
    last_change = repository.last_change_to(lesson.path)
    if "\nVerdict: revert" in last_change:
        return "reverted"
    if last_change:
        is_git_revert = last_change.startswith("Revert") or "This reverts commit" in last_change
        return "dropped by git" if is_git_revert else "deleted"
    if repository.branches_with(lesson.path):
        return "on a branch"
    return "dropped by git" if repository.last_version_of(lesson.path) else "deleted"
