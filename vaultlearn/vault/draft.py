"""Changes to notes and the links around them, held in memory until they become one plan."""

import posixpath
from collections.abc import Callable, Collection
from contextlib import suppress
from functools import partial
from itertools import count, filterfalse

from vaultlearn.errors import EditedMeanwhileError, VaultlearnError
from vaultlearn.model.lesson import FileChange, Lesson, Plan
from vaultlearn.vault import backlinks
from vaultlearn.vault.backlinks import retarget_links
from vaultlearn.vault.candidate import Candidate
from vaultlearn.vault.catalog import VaultMap
from vaultlearn.vault.files import is_under, name_key, safe_name
from vaultlearn.vault.frontmatter import read_properties
from vaultlearn.vault.links import LinkWriter, link_name, note_links, note_title, parse_links, relative_address
from vaultlearn.vault.note import PROJECTS, STUB, TOPICS, Note
from vaultlearn.vault.scan import digest_of_note
from vaultlearn.vault.writing import read_if_present


class Draft:
    def __init__(self, vault: VaultMap) -> None:
        self.vault = vault
        self.root = vault.root
        self.catalog = catalog = vault.catalog
        self.folders = catalog.folders
        self.lessons = dict(catalog.lessons)
        self.duplicated = {
            lesson_id
            for lesson_id, copies in catalog.duplicates.items()
            if not all(copy.properties.get(STUB) for copy in copies)
        }
        self.remarks: list[str] = []
        self.resolver = vault.resolver.copy()  # as the files will be
        self.link = LinkWriter(vault.link.style, self.resolver)
        self.is_ignored: dict[str, bool] = {}  # what git has said of paths so far
        self._moves: dict[str, str] = {}
        self._paths = set(vault.path_keys)
        self._before: dict[str, str | None] = {}
        self._after: dict[str, str | None] = {}

    def text(self, lesson: Lesson) -> str:
        with suppress(VaultlearnError):
            if (text := self.read(lesson.path)) is not None:
                return text
        raise EditedMeanwhileError(lesson.path)

    def note(self, lesson: Lesson) -> Candidate:
        return Candidate(self.text(lesson))

    def has_file(self, path: str) -> bool:
        return name_key(path) in self._paths

    @property
    def path_keys(self) -> Collection[str]:
        """The `name_key` of every file, as they will be."""
        return self._paths

    def claim(self, folder: str, title: str, source: str = "") -> str:
        """A path for a new note, or the one at `source`. No other note has its name, so it captures no links."""
        name = title if source else safe_name(title)
        for number in count(1):
            path = f"{folder}/{name}.md" if number == 1 else f"{folder}/{name} {number}.md"
            is_free = path == source or not self.has_file(path)
            if is_free and self.resolver.namesakes(path) in ([], [source]) and link_name(path) != "index":
                break
        self._paths.add(name_key(path))
        self.resolver.add(path)
        return path

    def write(self, path: str, text: str) -> Lesson:
        lesson = Note(text).as_lesson(path)
        if lesson is None:
            raise EditedMeanwhileError(path)
        self._before.setdefault(path, None)
        self._set(path, text)
        self.lessons[lesson.id] = lesson
        return lesson

    def move(self, lesson: Lesson, folder: str, text: str) -> Lesson:
        """Keeps the note's name, so that links to it hold and no other note changes."""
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
        self._set(lesson.path, None)

    def _set(self, path: str, text: str | None) -> None:
        self._after[path] = text
        (self._paths.discard if text is None else self._paths.add)(name_key(path))
        (self.resolver.remove if text is None else self.resolver.add)(path)

    def plan(self, message: str = "") -> Plan:
        changes = (
            FileChange(path, _encoded(self._before[path]), _encoded(after))
            for path, after in self._after.items()
            if after != self._before[path]
        )
        return Plan(tuple(changes), message)

    def versions(self) -> dict[str, str]:
        """The catalog's, as they will be."""
        texts = ((lesson, text) for lesson in self.lessons.values() if (text := self._after.get(lesson.path)))
        return self.catalog.versions | {each.id: digest_of_note(each.path, text.encode()) for each, text in texts}

    def outcome(self) -> VaultMap:
        """The vault once the plan is carried out. Of the other files, only what agents are given is looked at again."""
        promoted = (lesson.path for lesson in self.lessons.values() if lesson.status == "promoted")
        return self.vault.refreshed([*self._after, *promoted])

    def lesson(self, reference: str) -> Lesson:
        """The lesson that a verdict names."""
        lesson = self.catalog.find(reference)
        if lesson.id in self.duplicated:
            paths = " and ".join(copy.path for copy in (lesson, *self.catalog.duplicates[lesson.id]))
            raise VaultlearnError(f"{paths} have the same id, {lesson.id}.", "Delete the copy, or give it another id.")
        return lesson

    def read(self, path: str) -> str | None:
        """Any text file, as the draft has it so far."""
        if path not in self._after:
            try:
                content = read_if_present(self.root / path)
                self._before[path] = self._after[path] = None if content is None else content.decode()
            except UnicodeDecodeError:
                raise VaultlearnError(f"{path} is not UTF-8.", "Save it as UTF-8.") from None
        return self._after[path]

    def put(self, path: str, text: str | None) -> None:
        self.read(path)
        self._set(path, text)

    def relocate(self, lesson: Lesson, text: str, folder: str = "", name: str = "") -> Lesson:
        """Gives a note another folder or name, and mends the links to it and from it that this would break."""
        path = self.claim(folder or posixpath.dirname(lesson.path), name or note_title(lesson.path), lesson.path)
        if path == lesson.path:
            return self.write(path, text)
        if self.has_file(lesson.path):  # on a branch, it has no candidate to leave
            self.delete(lesson)
        self._moves[lesson.path] = path
        moved = self.write(path, retarget_links(text, partial(self._new_address, lesson.path)))
        self._mend_links_to(lesson.path)
        return moved

    def move_file(self, old: str, folder: str) -> str:
        """Like `relocate`, for a note that is no lesson. Returns its new path."""
        text, new = self.read(old) or "", self.claim(folder, note_title(old), old)
        self.drop(old, new)
        self.put(new, retarget_links(text, partial(self._new_address, old)))
        return new

    def drop(self, copy: str, kept: str) -> None:
        """Deletes a second note of one lesson or subject. Links to it lead to the note that is kept."""
        self.put(copy, None)
        self._moves[copy] = kept
        self._mend_links_to(copy)

    def add_link(self, source: str, target: str, label: str = "", reason: str = "") -> bool:
        """Lists `target` under the note's Related heading. Returns whether the note now links to it."""
        text = self.editable_text(source)
        # Kanban boards and Excalidraw drawings are notes that a plugin parses.
        if text is None or any(name.endswith("-plugin") for name in read_properties(text)):
            return False
        link = backlinks.with_reason(self.link(source, target, label), reason)
        linked = backlinks.add_backlink(text, link, self._means(source, target))
        if linked is None:
            self.remarks.append(f"No link was added to {source}: a code fence or comment left open would hide it.")
        else:
            self.put(source, linked)
        return linked is not None

    def remove_backlinks(self, target: str, may_edit: Callable[[str], bool]) -> None:
        for source in filter(may_edit, self.vault.linking_by_name([target])):
            self._edit(source, partial(backlinks.remove_backlinks, means=self._means(source, target)))

    def without_links_to(self, source: str, text: str, barred: Callable[[Collection[str]], set[str]]) -> str:
        """The note at `source`, with no link to the files that `barred` picks. Its projects and topics are left."""
        meant = {link.target: self.resolver.resolve(source, link.target) for link in note_links(text)}
        paths = barred(set(filter(None, meant.values())) - {source})
        targets = {target for target, path in meant.items() if path in paths}
        note = Candidate(text)

        def is_barred(markdown: str) -> bool:
            return any(link.target in targets for link in parse_links(markdown))

        def wording(target: str, label: str) -> str | None:
            if target not in targets:
                return None
            self.remarks.append(f"The link to {meant[target]} was taken out, since git ignores that note.")
            shows_title = link_name(label.partition("#")[0]) == link_name(target) and label not in note.statement
            return (
                "a private note" if shows_title and not is_under(meant[target] or "", self.folders.workshop) else label
            )

        for heading, body in note.sections.items():
            if is_barred(body):
                note.write_section(heading, "\n".join(filterfalse(is_barred, body.splitlines())))
        for name, value in list(note.properties.items()):
            items = value if isinstance(value, list) else [str(value)]
            if name not in (PROJECTS, TOPICS) and any(map(is_barred, items)):
                note.set_links({name: list(filterfalse(is_barred, items))})
        note.drop_items(lambda line: bool(backlinks.LINK_ITEM.fullmatch(line)) and is_barred(line))
        return backlinks.unlink(note.text, wording)

    def _means(self, source: str, path: str) -> backlinks.Means:
        return lambda target: self.resolver.resolve(source, target) == path

    def editable_text(self, path: str) -> str | None:
        """None for a note that we couldn't fully read: it is never rewritten."""
        note = None if self.vault.is_view(path) else self.vault.notes.get(path) or self.vault.pages.get(path)
        try:
            return None if note and note.problem else self.read(path)
        except VaultlearnError:
            return None

    def _edit(self, path: str, change: Callable[[str], str]) -> None:
        if (text := self.editable_text(path)) is not None:
            self.put(path, change(text))

    def _mend_links_to(self, old: str) -> None:
        for source in self.vault.linking_by_name([old], with_pages=True):
            self._edit(source, partial(retarget_links, new_address=partial(self._new_address, source)))

    def _new_address(self, source: str, target: str) -> str | None:
        meant = self.vault.resolver.resolve(source, target)
        if meant is None:
            return None
        source, meant = self._moves.get(source, source), self._moves.get(meant, meant)
        if self.resolver.resolve(source, target) == meant:
            return None
        if target.startswith(("./", "../")):
            return relative_address(source, meant)
        return meant if "/" in target else self.link.address(source, meant)


def _encoded(text: str | None) -> bytes | None:
    return None if text is None else text.encode()
