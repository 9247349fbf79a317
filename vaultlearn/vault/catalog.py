"""A vault as read at one moment: its lessons by id, its files and their links."""

import re
from collections.abc import Collection, Iterable, Iterator, Mapping, Sequence
from functools import cached_property, partial
from pathlib import Path

from vaultlearn.config.settings import Folders
from vaultlearn.errors import VaultlearnError
from vaultlearn.model.graph import VaultNote
from vaultlearn.model.lesson import LIBRARY_STATUSES, MERGED_INTO, OPEN_STATUSES, Lesson, Status
from vaultlearn.model.reporting import Reporter
from vaultlearn.vault.backlinks import RELATED
from vaultlearn.vault.files import VaultFile, describe_file, exclusion_test, is_under, list_files, name_key
from vaultlearn.vault.library import BRANCH, INBOX_NAME, INDEX_NAME
from vaultlearn.vault.links import Link, LinkWriter, Resolver, detect_style, link_name, note_title
from vaultlearn.vault.note import STUB
from vaultlearn.vault.scan import ScannedNote, note_cache

MIN_PREFIX = 3
_INDEX_ENDING = f"/{INDEX_NAME}"
MAX_UNVALIDATED_SHOWN = 3


class Catalog:
    def __init__(self, files: Sequence[VaultFile], scanned: Mapping[str, ScannedNote], folders: Folders) -> None:
        self.files = files
        self.folders = folders
        self._unusable = {path: note for path, note in scanned.items() if note.trouble}
        self.unreadable_ids = {note.unreadable_id for note in self._unusable.values()} - {""}
        found = [note.lesson for note in scanned.values() if note.lesson]
        self.lessons: dict[str, Lesson] = {lesson.id: lesson for lesson in found}
        self.duplicates: dict[str, list[Lesson]] = {}
        for twice in dict.fromkeys(lesson.id for lesson in found if self.lessons[lesson.id] is not lesson):
            copies = sorted((lesson for lesson in found if lesson.id == twice), key=self._precedence)
            self.lessons[twice], *self.duplicates[twice] = copies
        self.versions = {lesson.id: scanned[lesson.path].digest for lesson in self.lessons.values()}

    def find(self, reference: str) -> Lesson:
        """The note with this id, unique start of an id, or title."""
        wanted = name_key(reference.strip())
        if wanted in self.lessons:
            return self.lessons[wanted]
        title = re.sub(r"^.*[/\\]|\.md$", "", wanted)
        found = [
            lesson
            for lesson in self.lessons.values()
            if name_key(lesson.title) == title or (len(wanted) >= MIN_PREFIX and lesson.id.startswith(wanted))
        ]
        if len(found) == 1:
            return found[0]
        if found:
            ids = ", ".join(lesson.id for lesson in found)
            raise VaultlearnError(f"`{reference}` fits several lessons: {ids}.", "Give the whole id.")
        if wanted in self.unreadable_ids:
            raise VaultlearnError(f"The note of {wanted} can't be read.", "Run `vaultlearn doctor` to see why.")
        if len(wanted) < MIN_PREFIX:
            raise VaultlearnError(f"`{reference}` is too short for an id.", f"Give at least {MIN_PREFIX} characters.")
        raise VaultlearnError(f"No lesson has the id `{reference}`.", "See the ids with `vaultlearn list`.")

    def resolve(self, reference: str) -> Lesson:
        """Like `find`, but a merged lesson gives the one that it was merged into."""
        return self.lessons[heir_of(self.find(reference).id, self.lessons)]

    def with_status(self, *statuses: Status) -> list[Lesson]:
        return best_first(lesson for lesson in self.lessons.values() if lesson.status in statuses)

    def inbox(self) -> list[Lesson]:
        return list(self._waiting)

    @cached_property
    def _waiting(self) -> list[Lesson]:
        return waiting_for_review(self.lessons.values())

    def troubles(self) -> list[str]:
        """A sentence or two on each note that is passed over, with what to do about it."""
        unusable = (
            note.trouble for path, note in self._unusable.items() if note.unreadable_id or _is_ours(path, self.folders)
        )
        empty = (
            f"{file.path} is empty. Restore it, or delete it to reject the lesson."
            for file in self.files
            if not file.size and file.is_note and not file.placeholder and is_under(file.path, self.folders.workshop)
        )
        twice = (
            _about_copy(self.lessons[lesson_id], copy)
            for lesson_id, copies in self.duplicates.items()
            for copy in copies
            if not copy.properties.get(STUB)
        )
        return [*unusable, *empty, *twice]

    def _precedence(self, lesson: Lesson) -> tuple[bool, bool, bool, int, str]:
        in_library = is_under(lesson.path, self.folders.library)
        is_stub = bool(lesson.properties.get(STUB))
        return is_stub, lesson.status not in LIBRARY_STATUSES, not in_library, len(lesson.path), lesson.path


def _is_ours(path: str, folders: Folders) -> bool:
    return is_under(path, folders.workshop) or is_under(path, folders.library)


def _about_copy(lesson: Lesson, copy: Lesson) -> str:
    if copy.text_of(BRANCH):
        return (
            f"{copy.path} has reached the library from its branch. A sync removes this copy, unless you edited it: "
            f"then move your words to {lesson.path} and delete it."
        )
    return f"{lesson.path} and {copy.path} have the same id, so neither is updated. Delete one."


def best_first(lessons: Iterable[Lesson]) -> list[Lesson]:
    """Chores come last, and before them the unvalidated discoveries beyond the best few."""
    ranked = sorted(lessons, key=lambda lesson: (lesson.status != "ready", -lesson.score, -lesson.sessions, lesson.id))
    surplus = {lesson.id for lesson in surplus_discoveries(ranked)}
    return sorted(ranked, key=lambda lesson: (lesson.is_chore, lesson.id in surplus))


def surplus_discoveries(ranked: Iterable[Lesson]) -> list[Lesson]:
    unvalidated = [lesson for lesson in ranked if lesson.kind == "discovery" and lesson.status == "seen"]
    return unvalidated[MAX_UNVALIDATED_SHOWN:]


def waiting_for_review(lessons: Iterable[Lesson]) -> list[Lesson]:
    return best_first(lesson for lesson in lessons if lesson.status in OPEN_STATUSES and not lesson.text_of(BRANCH))


def heir_of(lesson_id: str, lessons: Mapping[str, Lesson]) -> str:
    passed = {lesson_id}
    while lessons[lesson_id].status == "merged":
        heir = lessons[lesson_id].text_of(MERGED_INTO).lower()
        if heir not in lessons or heir in passed:
            break
        passed.add(heir)
        lesson_id = heir
    return lesson_id


class VaultMap:
    """Reads no note until `catalog` or `notes` is asked for."""

    def __init__(
        self, root: Path, folders: Folders, cache: Path, reporter: Reporter, files: Sequence[VaultFile] | None = None
    ) -> None:
        self.root = root
        self.folders = folders
        self.files = list_files(root) if files is None else files
        self.cache = note_cache(root, cache)
        self.is_ours = partial(_is_ours, folders=folders)
        self._reporter = reporter
        self._templates = name_key(f"{folders.templates}/")
        self._overviews = (f"{folders.workshop}/{INBOX_NAME}", f"{folders.workshop}/Report.md")

    def refreshed(self, paths: Iterable[str]) -> "VaultMap":
        """The vault as it is now, for a caller that knows which of its files can have changed."""
        changed = {path: describe_file(path, self.root / path) for path in paths}
        listed = sorted(filter(None, ({file.path: file for file in self.files} | changed).values()))
        later = VaultMap(self.root, self.folders, self.cache.folder, self._reporter, listed)
        later.resolver = self.resolver.copy()
        later.link = LinkWriter(self.link.style, later.resolver)
        for path, file in changed.items():
            (later.resolver.add if file else later.resolver.remove)(path)
        return later

    @cached_property
    def catalog(self) -> Catalog:
        return Catalog(self.files, self._scanned, self.folders)

    @cached_property
    def path_keys(self) -> frozenset[str]:
        return frozenset([name_key(file.path) for file in self.files])

    @cached_property
    def resolver(self) -> Resolver:
        return Resolver(file.path for file in self.files)

    @cached_property
    def link(self) -> LinkWriter:
        return LinkWriter(detect_style(self.root, self.files, self.folders), self.resolver)

    @cached_property
    def notes(self) -> dict[str, ScannedNote]:
        """All but sync copies and the pages that we generate."""
        paths = (file.path for file in self.files if file.path not in self.pages and not file.is_sync_copy)
        return {path: self._scanned[path] for path in paths if path in self._scanned and not self.is_view(path)}

    @cached_property
    def pages(self) -> dict[str, ScannedNote]:
        """Our pages and session notes. A page that the person has moved elsewhere is theirs."""
        return {
            path: note
            for path, note in self._scanned.items()
            if note.page and (note.page[0] == "session" or self.is_ours(path))
        }

    @cached_property
    def searchable(self) -> dict[str, ScannedNote]:
        """The promoted lessons and the person's own notes, less those that they keep out of search."""
        is_excluded = exclusion_test(self.root, self._reporter.warn)
        return {
            path: note
            for path, note in self.notes.items()
            if (note.lesson.status == "promoted" if note.lesson else not is_excluded(path))
            and not is_under(path, self.folders.workshop)
        }

    def describe_all(self, paths: Iterable[str] | None = None) -> list[VaultNote]:
        parsed = self._links(self.notes if paths is None else sorted(paths))
        return [self._describe(path, links) for path, links in parsed.items()]

    def describe(self, path: str) -> VaultNote:
        return self.describe_all([path])[0]

    def _describe(self, path: str, written: Iterable[Link]) -> VaultNote:
        note = self.notes[path]
        links: dict[str, bool] = {}  # whether the person wrote it
        for link in written:
            target = self.resolver.resolve(path, link.target)
            if target and target != path and target in self.notes:
                lesson = self.notes[target].lesson
                is_backlink = link.listed_under == RELATED.casefold() and lesson and lesson.status in LIBRARY_STATUSES
                is_ours = is_backlink or bool(note.lesson_id and link.listed_under)
                links[target] = links.get(target, False) or not is_ours
        personal = tuple(target for target, is_personal in links.items() if is_personal)
        return VaultNote(path, note_title(path), note.summary, tuple(links), personal, note.lesson_id)

    def linking_by_name(self, paths: Collection[str], *, with_pages: bool = False) -> list[str]:
        """The notes that seem to link to the name of one of `paths`, whichever file it resolves to."""
        names = set(map(link_name, paths))
        hint = f"\n{min(names)}\n" if len(names) == 1 else "\n"  # one name is quicker to find than lists are to split
        likely = ((source, note.link_names) for source, note in self._scanned.items() if hint in note.link_names)
        sources = (source for source, linked in likely if not names.isdisjoint(linked.split("\n")))
        return sorted(source for source in sources if source in self.notes or (with_pages and source in self.pages))

    def links_to(self, path: str, *, from_workshop: bool = True) -> Iterator[tuple[str, Link]]:
        """Each with the note or page that holds it."""
        name, sources = link_name(path), self.linking_by_name([path], with_pages=True)
        wanted = [source for source in sources if from_workshop or not is_under(source, self.folders.workshop)]
        for source, links in self._links(wanted).items():
            named = (link for link in links if link_name(link.target) == name)
            yield from ((source, link) for link in named if self.resolver.resolve(source, link.target) == path)

    def dead_links(self) -> Iterator[tuple[str, str]]:
        """The note and the target of each, in the workshop and the library."""
        for path, links in self._links(filter(self.is_ours, self._scanned)).items():
            targets = dict.fromkeys(link.target for link in links)
            yield from ((path, target) for target in targets if self.resolver.resolve(path, target) is None)

    def link_by_alias(self, source: str, target: str) -> str:
        """Obsidian doesn't resolve `[[alias]]`. This is the link that it would have written, or ""."""
        owners = (path for path, note in self.notes.items() if name_key(target) in map(name_key, note.aliases))
        owner = next(owners, None)
        return f"[[{self.link.address(source, owner).removesuffix('.md')}|{target}]]" if owner else ""

    @cached_property
    def _scanned(self) -> dict[str, ScannedNote]:
        return self.cache.scan([file for file in self.files if file.is_note], self._reporter)

    def _links(self, paths: Iterable[str]) -> dict[str, list[Link]]:
        return self.cache.links({path: self._scanned[path] for path in paths}, self._reporter)

    def is_view(self, path: str) -> bool:
        if path.endswith(_INDEX_ENDING) and is_under(path, self.folders.library):
            return True
        return path in self._overviews or name_key(path).startswith(self._templates)
