"""Changes to lesson notes, held in memory until they become one plan."""

import posixpath
from pathlib import Path

from vaultlearn.errors import EditedMeanwhileError
from vaultlearn.model.lesson import Lesson
from vaultlearn.model.plan import FileChange, Plan
from vaultlearn.vault.catalog import Catalog
from vaultlearn.vault.files import read_note
from vaultlearn.vault.lesson_note import STUB, parse_lesson
from vaultlearn.vault.names import Names, name_key


class Draft:
    def __init__(self, root: Path, catalog: Catalog) -> None:
        self.root = root
        self.catalog = catalog
        self.folders = catalog.folders
        self.lessons = dict(catalog.lessons)
        self.duplicated = {
            lesson_id
            for lesson_id, copies in catalog.duplicates.items()
            if not all(copy.properties.get(STUB) for copy in copies)
        }
        self._names = Names(file.path for file in catalog.files)
        self._paths = {name_key(file.path) for file in catalog.files}
        self._before: dict[str, str | None] = {}
        self._after: dict[str, str | None] = {}

    def text(self, lesson: Lesson) -> str:
        if lesson.path not in self._after:
            try:
                self._before[lesson.path] = self._after[lesson.path] = read_note(self.root, lesson.path)
            except (FileNotFoundError, UnicodeDecodeError):
                raise EditedMeanwhileError(lesson.path) from None
        return self._after[lesson.path] or ""

    def has_file(self, path: str) -> bool:
        return name_key(path) in self._paths

    def claim(self, folder: str, title: str) -> str:
        """A path for a new note, with a name that no other note has."""
        return self._names.claim(folder, title)

    def write(self, path: str, text: str) -> Lesson:
        lesson = parse_lesson(path, text)
        if lesson is None:
            raise EditedMeanwhileError(path)
        self._before.setdefault(path, None)
        self._after[path] = text
        self._paths.add(name_key(path))
        self.lessons[lesson.id] = lesson
        return lesson

    def move(self, lesson: Lesson, folder: str, text: str) -> Lesson:
        """Keeps the note's name, so that links to it hold."""
        path = posixpath.join(folder, posixpath.basename(lesson.path))
        if path != lesson.path:
            self.delete(lesson)
            if self.has_file(path):
                path = self.claim(folder, lesson.title)
        return self.write(path, text)

    def delete(self, lesson: Lesson) -> None:
        self.text(lesson)
        # Last in the plan, so that the creation of a moved note directly follows its deletion.
        del self._after[lesson.path]
        self._after[lesson.path] = None
        self._paths.discard(name_key(lesson.path))

    def plan(self, message: str = "") -> Plan:
        changes = (
            FileChange(path, _encoded(self._before[path]), _encoded(after))
            for path, after in self._after.items()
            if after != self._before[path]
        )
        return Plan(tuple(changes), message)


def _encoded(text: str | None) -> bytes | None:
    return None if text is None else text.encode()
