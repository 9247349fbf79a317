"""After a pull: candidates that the library covers leave the inbox, and lessons that git dropped return to it."""

from vaultlearn.errors import VaultlearnError
from vaultlearn.ledger.evidence import KnownNotes
from vaultlearn.model.lesson import LIBRARY_STATUSES, OPEN_STATUSES, Lesson
from vaultlearn.review.amend import mark_merged
from vaultlearn.review.verdict import was_promoted
from vaultlearn.review.withdraw import how_it_left, merged_into, missing_from_library, revert
from vaultlearn.vault import git
from vaultlearn.vault.candidate import own_lines
from vaultlearn.vault.catalog import Catalog, VaultMap
from vaultlearn.vault.draft import Draft
from vaultlearn.vault.files import is_under
from vaultlearn.vault.note import SET_BY_PERSON
from vaultlearn.workspace.apply import apply_plan
from vaultlearn.workspace.lessons import map_vault
from vaultlearn.workspace.workspace import Workspace


def fold_covered(workspace: Workspace, vault: VaultMap) -> bool:
    """A folded candidate's sightings count for the library's lesson. Returns whether any note may have changed."""
    if returned := _follow_departures(workspace, vault.catalog):
        vault = map_vault(workspace)
    copies, rewordings = _copies(vault.catalog), _rewordings(workspace, vault.catalog)
    if not copies and not rewordings:
        return bool(returned)
    draft, folded = Draft(vault), []
    for candidate, lesson in (*copies, *rewordings):
        try:
            if candidate.id != lesson.id:
                mark_merged(draft, candidate, lesson)
            elif all(line in draft.text(lesson) for line in own_lines(draft.text(candidate))):
                draft.drop(candidate.path, lesson.path)
            else:  # a copy with words of the person's that the library note lacks stays, and is reported as a duplicate
                continue
            folded.append((candidate, lesson))
        except VaultlearnError as error:
            workspace.reporter.warn(f"{candidate.path} was left as it is. {error.problem}")
    skipped = apply_plan(workspace, draft.plan(), skip_edited=True).skipped
    for candidate, lesson in folded:
        if candidate.path not in skipped:
            workspace.reporter.notice(f"The library now covers “{candidate.title}”, in {lesson.path}.")
    return True


def _follow_departures(workspace: Workspace, catalog: Catalog) -> list[str]:
    """Returns the lessons that are now candidates again."""
    missing = missing_from_library(workspace, catalog)
    repository = git.find_repository(workspace.root) if missing else None
    if repository is None or not repository.current_branch() or repository.unfinished_operation():
        return []
    returned: list[str] = []
    for lesson in missing.values():
        departure = how_it_left(repository, lesson)
        if departure == "reverted":  # its note went to that clone's workshop
            KnownNotes(workspace.ledger).forget([lesson.id])
            workspace.ledger.clear_marks()
            folded = (each for each in merged_into(catalog.lessons, lesson.id) if not was_promoted(each))
            returned += (revert(workspace, each.id).id for each in folded)
            workspace.reporter.notice(f"“{lesson.title}” was reverted. If your logs teach it, it is a candidate again.")
        elif departure == "dropped by git":
            returned.append(revert(workspace, lesson.id).id)
            workspace.reporter.notice(f"Git took “{lesson.title}” out of the library, so it is back in the inbox.")
    return returned


def _copies(catalog: Catalog) -> list[tuple[Lesson, Lesson]]:
    """Candidates whose own id has reached the library: from a merged branch, or a laptop with the same logs."""
    return [
        (copy, catalog.lessons[lesson_id])
        for lesson_id, copies in catalog.duplicates.items()
        for copy in copies
        if is_under(catalog.lessons[lesson_id].path, catalog.folders.library)
        and is_under(copy.path, catalog.folders.workshop)
        and copy.status not in LIBRARY_STATUSES
    ]


def _rewordings(workspace: Workspace, catalog: Catalog) -> list[tuple[Lesson, Lesson]]:
    promoted = catalog.with_status("promoted")
    waiting = [lesson for lesson in catalog.lessons.values() if lesson.status in OPEN_STATUSES]
    if not promoted or not waiting:
        return []
    from vaultlearn.search.similarity import CERTAIN, alike_pairs
    from vaultlearn.workspace.search import load_embedder

    pairs = sorted(alike_pairs(waiting, promoted, load_embedder(workspace), CERTAIN), key=lambda pair: pair[2])
    pairs = [pair for pair in pairs if not pair[0].is_reworded and pair[0].digests.get("status") != SET_BY_PERSON]
    # A candidate from another project stays: widening the lesson to it takes a verdict.
    best = {each.id: (each, lesson) for each, lesson, _ in pairs if all(map(lesson.applies_to, each.scope))}
    return list(best.values())
