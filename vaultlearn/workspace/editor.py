"""Follows what the person did to the workshop in an editor."""

from collections.abc import Mapping

from msgspec.structs import replace

from vaultlearn.config.settings import Folders
from vaultlearn.errors import VaultlearnError
from vaultlearn.ledger.evidence import KnownNotes, NewsStore, SightingStore
from vaultlearn.model.lesson import ARCHIVED_STATUSES, LIBRARY_STATUSES, OPEN_STATUSES, Lesson, Status
from vaultlearn.vault.candidate import stub_note
from vaultlearn.vault.catalog import Catalog, VaultMap
from vaultlearn.vault.draft import Draft
from vaultlearn.vault.files import is_under
from vaultlearn.workspace.ignored import restore_ignore_files
from vaultlearn.workspace.sync_state import SyncState
from vaultlearn.workspace.workspace import Workspace

CANDIDATE_STATUSES: frozenset[Status] = OPEN_STATUSES | {"approved"}


def follow_editor(workspace: Workspace, vault: VaultMap) -> Draft:
    """The notes as they are once every edit has had its effect."""
    require_workshop(workspace)
    draft, catalog = Draft(vault), vault.catalog
    for lesson in catalog.lessons.values():
        if lesson.id in draft.duplicated:
            continue
        try:
            for stub in catalog.duplicates.get(lesson.id, ()):
                draft.delete(stub)
            _follow_status(draft, lesson)
        except VaultlearnError as error:
            workspace.reporter.warn(f"{lesson.path} was left as it is. {error.problem}")
    for lesson in deleted_among(KnownNotes(workspace.ledger).absent_from(catalog.lessons), catalog):
        if lesson.status in CANDIDATE_STATUSES:
            draft.write(draft.claim(draft.folders.archive, lesson.title), stub_note(lesson))
    return draft


def remember_notes(workspace: Workspace, catalog: Catalog) -> None:
    """Records the notes as they stand, which of them are new, and the quotes that the person has taken out."""
    store, sightings = KnownNotes(workspace.ledger), SightingStore(workspace.ledger)
    versions, weighed = store.versions(), SyncState.load(workspace.ledger).weighed
    lessons = [catalog.lessons[each] for each, version in catalog.versions.items() if version != versions.get(each)]
    known = store.get(lesson.id for lesson in lessons)
    changed = [(lesson, known.get(lesson.id)) for lesson in lessons]
    with workspace.ledger.transaction():
        for lesson, before in changed:
            is_edited = catalog.versions[lesson.id] != weighed.get(lesson.id)
            if before and is_edited and {before.status, lesson.status} <= {*OPEN_STATUSES, "dormant"}:
                kept = {sighting.turn for sighting in lesson.evidence}
                sightings.hide(lesson.id, {sighting.turn for sighting in before.evidence} - kept)
        NewsStore(workspace.ledger).add([lesson.id for lesson, before in changed if _is_news(lesson, before)])
        sightings.note_unfiled(lessons)
        store.remember(lessons, catalog.versions)


def _is_news(lesson: Lesson, before: Lesson | None) -> bool:
    """New, newly ready or back from dormancy, and by no doing of the person's."""
    if lesson.is_chore or lesson.status not in OPEN_STATUSES or lesson.digests.get("status") != lesson.status:
        return False
    return before is None or before.status == "dormant" or (before.status, lesson.status) == ("seen", "ready")


def absent_lessons(workspace: Workspace, present: Mapping[str, Lesson]) -> dict[str, Lesson]:
    """Lessons whose note is gone or unreadable. They still take their evidence, so that they aren't found anew."""
    return {
        lesson_id: replace(lesson, status="rejected") if lesson.status == "dormant" else lesson
        for lesson_id, lesson in KnownNotes(workspace.ledger).absent_from(present).items()
    }


def require_workshop(workspace: Workspace) -> None:
    workshop = workspace.settings.folders.workshop
    known = {} if (workspace.root / workshop).is_dir() else KnownNotes(workspace.ledger).all()
    held = sum(lesson.status in CANDIDATE_STATUSES and is_under(lesson.path, workshop) for lesson in known.values())
    if held:
        raise VaultlearnError(
            f"The workshop, {workspace.root / workshop}, is missing. It held {held} of your candidates.",
            "Restore it, or give its new place under [folders] in vaultlearn.toml. "
            f"To start it again from the logs, run: vaultlearn init {workspace.root}",
        )


def deleted_among(absent: Mapping[str, Lesson], catalog: Catalog) -> list[Lesson]:
    """A note that is only unreadable, or in the cloud, is not deleted."""
    paths = {file.path for file in catalog.files} if absent else ()
    return [each for each in absent.values() if each.id not in catalog.unreadable_ids and each.path not in paths]


def _follow_status(draft: Draft, lesson: Lesson) -> None:
    status = _intended_status(lesson, draft.folders)
    if status in LIBRARY_STATUSES:
        return
    folder = _folder_for(lesson, status, draft.folders)
    if status != lesson.status or folder != lesson.path.rpartition("/")[0]:
        draft.move(lesson, folder, draft.note(lesson).set_status(status, by_person=status in OPEN_STATUSES).text)


def _intended_status(lesson: Lesson, folders: Folders) -> Status:
    """Where the status and the folder disagree, the one that the person changed wins."""
    ours = lesson.digests.get("status", "")
    in_archive = is_under(lesson.path, folders.archive)
    if lesson.status in LIBRARY_STATUSES:
        if ours in ("", *LIBRARY_STATUSES):
            return lesson.status
        return "approved" if lesson.status == "promoted" else "rejected"
    status_is_ours = ours == lesson.status
    if is_under(lesson.path, folders.library) and (lesson.status in OPEN_STATUSES or status_is_ours):
        return "approved"
    if in_archive and lesson.status in OPEN_STATUSES and ours not in ARCHIVED_STATUSES:
        return "rejected"
    if not in_archive and lesson.status in ARCHIVED_STATUSES and status_is_ours:
        return "seen" if is_under(lesson.path, folders.workshop) else lesson.status
    return lesson.status


def _folder_for(lesson: Lesson, status: Status, folders: Folders) -> str:
    """A note stays where the person put it, unless that is on the wrong side of the archive's door."""
    current = lesson.path.rpartition("/")[0]
    in_archive = is_under(lesson.path, folders.archive)
    if status in ARCHIVED_STATUSES:
        return folders.archive if is_under(lesson.path, folders.workshop) and not in_archive else current
    return f"{folders.workshop}/{lesson.kind}" if in_archive else current


def prepare_workshop(workspace: Workspace) -> None:
    (workspace.root / workspace.settings.folders.workshop).mkdir(parents=True, exist_ok=True)
    restore_ignore_files(workspace)
