"""The vault's notes and lessons as they stand now, with all of their sightings."""

from collections import defaultdict
from collections.abc import Collection, Iterable, Iterator, Mapping
from functools import cached_property

from vaultlearn.ledger.evidence import SightingStore
from vaultlearn.ledger.sessions import SessionStore
from vaultlearn.model.lesson import Kind, Lesson, Sighting, Status
from vaultlearn.vault import git
from vaultlearn.vault.catalog import Catalog, VaultMap, heir_of
from vaultlearn.vault.draft import Draft
from vaultlearn.vault.files import is_under
from vaultlearn.vault.library import is_personal
from vaultlearn.workspace.ignored import ignored_folders
from vaultlearn.workspace.workspace import Workspace


def read_catalog(workspace: Workspace) -> Catalog:
    """Reads the vault afresh. Unchanged notes come from a cache."""
    return map_vault(workspace).catalog


def list_lessons(
    workspace: Workspace, statuses: Collection[Status], kinds: Collection[Kind], *, chores: bool = False
) -> list[Lesson]:
    """Best first. No kinds means all, and no statuses those that wait for review: the chores, or all but them."""
    catalog = read_catalog(workspace)
    for trouble in catalog.troubles():
        workspace.reporter.warn(trouble)
    lessons = catalog.with_status(*statuses) if statuses else catalog.inbox()
    if chores or not statuses:
        lessons = [lesson for lesson in lessons if lesson.is_chore == chores]
    return [lesson for lesson in lessons if not kinds or lesson.kind in kinds]


class Filed(Mapping[str, list[Sighting]]):
    """By lesson, the ledger's sightings and any that only a note still has, oldest first.

    A merged lesson's go to its heir. Each lesson's are read when they are first asked for.
    """

    def __init__(self, workspace: Workspace, lessons: Mapping[str, Lesson]) -> None:
        self._lessons = lessons = dict(lessons)
        self._store = SightingStore(workspace.ledger)
        self._retracted = SessionStore(workspace.ledger).retracted()
        self._heirs = {each.id: heir_of(each.id, lessons) for each in lessons.values() if each.status == "merged"}
        self._read: dict[str, list[Sighting]] = {}

    def __getitem__(self, lesson_id: str) -> list[Sighting]:
        if lesson_id not in self._read:
            family = sorted(each for each in {lesson_id, *self._heirs} if self._heirs.get(each, each) == lesson_id)
            if not family or lesson_id not in self._lessons:
                raise KeyError(lesson_id)
            found = [sighting for each in family for sighting in self._store.of(each)]
            for each in family:
                turns = {sighting.turn for sighting in found}
                found += (sighting for sighting in self._lessons[each].evidence if sighting.turn not in turns)
            kept = (sighting for sighting in found if sighting.turn not in self._retracted)
            self._read[lesson_id] = sorted(kept, key=lambda sighting: sighting.at)
        return self._read[lesson_id]

    def __iter__(self) -> Iterator[str]:
        return (each for each in sorted(self._lessons) if self._heirs.get(each, each) == each)

    def __len__(self) -> int:
        return sum(1 for _ in self)

    def quotes_of(self, turn: str) -> list[tuple[str, str]]:
        """Each with its lesson's id."""
        if turn in self._retracted:
            return []
        quotes = [(heir, quote) for each, quote in self._store.quotes_of(turn) for heir in self._heirs_of([each])]
        filed = {lesson_id for lesson_id, _ in quotes}
        for lesson in self._showing.get(turn, ()):
            if (heir := self._heirs.get(lesson.id, lesson.id)) not in filed:
                quotes += ((heir, sighting.quote) for sighting in lesson.evidence if sighting.turn == turn)
        return sorted(quotes)

    def lessons_from(self, session: str) -> set[str]:
        """The ids of those that rest on it."""
        showing = (lesson.id for lesson in self._showing.get(session, ()))
        return self._heirs_of([*self._store.lessons_from(session), *showing])

    def _heirs_of(self, ids: Iterable[str]) -> set[str]:
        return {self._heirs.get(each, each) for each in ids if each in self._lessons}

    @cached_property
    def _showing(self) -> dict[str, list[Lesson]]:
        """By each turn and each session, the lessons whose notes quote it and may be alone in that."""
        showing = defaultdict(list)
        for lesson in map(self._lessons.__getitem__, self._lessons.keys() & self._store.unfiled_notes()):
            for key in {key for each in lesson.evidence for key in (each.turn, each.session)}:
                showing[key].append(lesson)
        return showing


def map_vault(workspace: Workspace) -> VaultMap:
    return VaultMap(workspace.root, workspace.settings.folders, workspace.cache_folder, workspace.reporter)


def new_draft(workspace: Workspace) -> Draft:
    return Draft(map_vault(workspace))


def kept_out_of_git(workspace: Workspace, draft: Draft, paths: Collection[str]) -> set[str]:
    """Those of `paths` that no committed note may link to. git is asked once for each."""
    if unknown := {path for path in paths if path not in draft.is_ignored}:
        personal = {lesson.path for lesson in draft.lessons.values() if is_personal(lesson, draft.folders)}
        folders = ignored_folders(workspace.settings)
        ignored = {path for path in unknown if path in personal or any(is_under(path, each) for each in folders)}
        try:
            repository = git.find_repository(workspace.root) if unknown - ignored else None
            ignored |= repository.ignored(unknown - ignored) if repository else set()
        except git.GitError:
            ignored = unknown
        draft.is_ignored |= {path: path in ignored for path in unknown}
    return {path for path in paths if draft.is_ignored[path]}
