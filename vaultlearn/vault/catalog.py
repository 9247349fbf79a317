"""Finds the lessons in a vault by id, wherever the person has put them."""

import re
from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence
from pathlib import Path

from vaultlearn.config.vault import Folders
from vaultlearn.errors import VaultlearnError
from vaultlearn.model.lesson import LIBRARY_STATUSES, OPEN_STATUSES, Lesson, Status
from vaultlearn.vault.files import VaultFile, is_under
from vaultlearn.vault.lesson_note import STUB
from vaultlearn.vault.lesson_scan import Scanned, scan_lessons
from vaultlearn.vault.names import name_key

BRANCH = "branch"  # marks a candidate whose promotion waits on a branch
MERGED_INTO = "merged-into"
MIN_PREFIX = 3


class Catalog:
    def __init__(self, files: Sequence[VaultFile], scanned: Mapping[str, Scanned], folders: Folders) -> None:
        self.files = files
        self.folders = folders
        self.problems = {path: entry.problem for path, entry in scanned.items() if entry.problem}
        self.unreadable_ids = {entry.lesson_id for entry in scanned.values() if entry.problem and entry.lesson_id}
        copies = defaultdict(list)
        for entry in scanned.values():
            if entry.lesson:
                copies[entry.lesson.id].append(entry.lesson)
        ranked = {lesson_id: sorted(found, key=self._precedence) for lesson_id, found in copies.items()}
        self.lessons: dict[str, Lesson] = {lesson_id: found[0] for lesson_id, found in ranked.items()}
        self.duplicates = {lesson_id: found[1:] for lesson_id, found in ranked.items() if len(found) > 1}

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
        return waiting_for_review(self.lessons.values())

    def troubles(self) -> list[str]:
        """A sentence or two on each note that is passed over, with what to do about it."""
        twice = (
            _about_copy(self.lessons[lesson_id], copy)
            for lesson_id, copies in self.duplicates.items()
            for copy in copies
            if not copy.properties.get(STUB)
        )
        return [*self.problems.values(), *twice]

    def _precedence(self, lesson: Lesson) -> tuple[bool, bool, bool, int, str]:
        in_library = is_under(lesson.path, self.folders.library)
        is_stub = bool(lesson.properties.get(STUB))
        return is_stub, lesson.status not in LIBRARY_STATUSES, not in_library, len(lesson.path), lesson.path


def _about_copy(lesson: Lesson, copy: Lesson) -> str:
    if copy.text_of(BRANCH):
        return (
            f"{copy.path} has reached the library from its branch. A sync removes this copy, unless you edited it: "
            f"then move your words to {lesson.path} and delete it."
        )
    return f"{lesson.path} and {copy.path} have the same id, so neither is updated. Delete one."


def load_catalog(root: Path, files: Sequence[VaultFile], folders: Folders, cache: Path) -> Catalog:
    return Catalog(files, scan_lessons(root, files, folders, cache), folders)


def best_first(lessons: Iterable[Lesson]) -> list[Lesson]:
    return sorted(lessons, key=lambda lesson: (lesson.status != "ready", -lesson.score, -lesson.sessions, lesson.id))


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
