"""Project pages, topic pages and the library's indexes: where each is, which lessons link to it, and what it lists."""

import posixpath
from collections import defaultdict
from collections.abc import Collection, Iterable, Iterator, Sequence
from functools import cache, cached_property
from itertools import islice

from vaultlearn.graph.topics import other_spellings, topic_key
from vaultlearn.model.lesson import GLOBAL_SCOPE, LIBRARY_STATUSES, OPEN_STATUSES, Kind, Lesson
from vaultlearn.text import inert
from vaultlearn.text.terminal import counted, shorten
from vaultlearn.text.words import words
from vaultlearn.vault import library, pages
from vaultlearn.vault.catalog import best_first
from vaultlearn.vault.draft import Draft
from vaultlearn.vault.files import is_under, name_key, safe_name
from vaultlearn.vault.links import note_title, whole_link_target
from vaultlearn.vault.note import PROJECTS, TOPICS, link_label
from vaultlearn.vault.pages import PageKind
from vaultlearn.workspace.lessons import kept_out_of_git
from vaultlearn.workspace.workspace import Workspace

DISMISSED = ("rejected", "merged")
MIN_NOTES_FOR_A_TOPIC = 2
MAX_LATEST = 10
MAX_WORKSHOP_ITEMS = 100
MAX_STATEMENT_CHARS = 400
HEADINGS: dict[Kind, str] = {
    "fact": "Facts",
    "discovery": "Discoveries",
    "recovery": "Discoveries",
    "decision": "Decision log",
    "procedure": "Procedures",
    "question": "Questions",
}

Subject = tuple[PageKind, str]  # with the key of its name


@cache
def _named(kind: PageKind, name: str) -> Subject:
    return kind, topic_key(name) if kind == "topic" else name_key(name)


class Pages:
    """A page is in the workshop until a shared lesson links to it, and in the library for as long as one does."""

    def __init__(self, workspace: Workspace, draft: Draft, elsewhere: Iterable[Lesson] = ()) -> None:
        """`elsewhere` are lessons that count towards a topic though the draft lacks them, as a branch's does."""
        self._elsewhere = {lesson.id: lesson for lesson in elsewhere}
        self._workspace = workspace
        self._draft = draft
        self._topic_names: dict[str, str] = {}
        self._folders = draft.folders
        self._subjects = {
            path: note.page for path, note in draft.vault.pages.items() if note.page and note.page[0] != "session"
        }
        # After a pull both folders can hold a page of one subject, and then the library's counts.
        self._paths = {_named(*self._subjects[path]): path for path in sorted(self._subjects, key=self._in_library)}

    def drop_twins(self) -> None:
        """Removes each workshop page that the library has too, before its name makes links to the other ambiguous."""
        for path, about in list(self._subjects.items()):
            kept = self._paths[_named(*about)]
            is_twin = self._in_library(kept) and not self._in_library(path)
            if is_twin and not pages.holds_writing(self._draft.editable_text(path) or "?"):
                self._draft.drop(path, kept)
                del self._subjects[path]

    def link(self, lesson: Lesson) -> Lesson:
        links = self.new_links(lesson)
        return self._draft.write(lesson.path, self._draft.note(lesson).set_links(links).text) if links else lesson

    def new_links(self, lesson: Lesson) -> dict[str, list[str]]:
        """Its `projects` and `topics` as links, where they differ from what it has. Their pages are begun."""
        lesson = self._draft.lessons[lesson.id]
        wanted = {PROJECTS: self._project_links(lesson), TOPICS: self._topic_links(lesson)}
        return {name: links for name, links in wanted.items() if lesson.list_of(name) != links}

    def waiting_for_pages(self, touched: Iterable[Lesson]) -> list[str]:
        """The ids of the lessons that share with these a topic that has no page yet."""
        topics = {subject for lesson in touched for subject in self._subjects_of(lesson) if subject[0] == "topic"}
        return [lesson.id for lesson in self._about(topics - self._paths.keys() - self._own_notes.keys())]

    def project_link(self, source: str, name: str) -> str:
        """From a note that is never committed."""
        own = self._own_notes.get(_named("project", name), "")
        return self._draft.link(source, self._page_for("project", name, own, in_library=False), name)

    def update_library(self, *changed: Lesson) -> None:
        """Links these lessons, and rewrites every list from the notes as they are, which mends it after a rename."""
        for lesson in changed:
            if self._is_shared(lesson) and lesson.status == "promoted":
                self.link(self._draft.lessons[lesson.id])
        home = f"{self._folders.library}/{library.INDEX_NAME}"
        held = [lesson for lesson in self._draft.lessons.values() if self._is_shared(lesson)]
        ignored = self._private([home, *(lesson.path for lesson in held)])
        listed = [
            lesson
            for lesson in held
            if lesson.status in LIBRARY_STATUSES and (lesson.path not in ignored or home in ignored)
        ]
        members, linked = self._by_subject(listed), self._linked_from(held)
        for path in [path for path in self._subjects if self._in_library(path)]:
            self._rewrite(path, self._listing(path, members[_named(*self._subjects[path])]))
            if path not in linked and not self._has_readers(path, shared_only=True):
                self._move(path, self._folders.workshop)
        for lesson in changed:
            if lesson.status in OPEN_STATUSES:  # it was reverted, and its pages may have followed it
                self.link(lesson)
        self._update_indexes(listed)

    def update_workshop(self, changed: Iterable[Lesson] | None = None) -> None:
        """The pages that these lessons belong or belonged to, or all. One that nothing links to is removed."""
        paths = {path: _named(*about) for path, about in self._subjects.items() if not self._in_library(path)}
        if changed is not None:
            versions = (each for lesson in changed for each in (lesson, self._draft.catalog.lessons.get(lesson.id)))
            subjects = {subject for lesson in versions if lesson for subject in self._subjects_of(lesson)}
            paths = {path: subject for path, subject in paths.items() if subject in subjects}
        if not paths:
            return
        lessons = self._about(paths.values())
        ignored = self._private([each.path for each in lessons]) if self._workspace.settings.workshop.track else ()
        linked = self._linked_from(lessons)
        for path, subject in paths.items():
            is_wanted = self._paths[subject] == path and (path in linked or self._has_readers(path))
            if is_wanted or pages.holds_writing(self._draft.editable_text(path) or "?"):
                about = self._about([subject])
                members = best_first(
                    each for each in about if each.status not in DISMISSED and each.path not in ignored
                )
                live = [lesson for lesson in members if lesson.status != "dormant"]
                shown = [*live, *(lesson for lesson in members if lesson.status == "dormant")][:MAX_WORKSHOP_ITEMS]
                more = [f"- {counted(len(members) - len(shown), 'more lesson')}, among this page's backlinks"]
                self._rewrite(path, {**self._listing(path, shown), "More": more * (len(members) > len(shown))})
            else:
                self._draft.drop(path, self._paths[subject])

    def _project_links(self, lesson: Lesson) -> list[str]:
        """They follow `scope`. What the person added stays."""
        before = self._draft.catalog.lessons.get(lesson.id, lesson)
        ours = {name_key(name) for name in (*lesson.scope, *before.scope)}
        added = [
            value
            for value in lesson.list_of(PROJECTS)
            if name_key(link_label(value)) not in ours and self._target(lesson, value) not in (None, *self._subjects)
        ]
        names = [name for name in lesson.scope if name not in ("", GLOBAL_SCOPE)]
        return [*(self._link(lesson, "project", name) for name in names), *added]

    def _topic_links(self, lesson: Lesson) -> list[str]:
        """A topic that no other note shares stays plain text, unless the vault has a note on it."""
        links = []
        for value in lesson.list_of(TOPICS):
            name, target = self._topic_name(lesson, value), self._target(lesson, value)
            subject = _named("topic", name)
            own = self._own_notes.get(subject)
            if target and target not in self._subjects and target != own and not self._barred(lesson, target):
                links.append(value)  # the person chose that note
            elif own or self._is_shared_topic(subject) or self._in_library(self._paths.get(subject, "")):
                links.append(self._link(lesson, "topic", name))
            else:
                links.append(inert.property_text(name))
        return links

    def _link(self, lesson: Lesson, kind: PageKind, name: str) -> str:
        own = self._own_notes.get(_named(kind, name), "")
        own = "" if own and self._barred(lesson, own) else own
        return self._draft.link(lesson.path, self._page_for(kind, name, own, in_library=self._is_shared(lesson)), name)

    def _page_for(self, kind: PageKind, name: str, own: str, *, in_library: bool) -> str:
        """`own` is the person's note on it, which serves unless the library has a page."""
        path = self._paths.get(subject := _named(kind, name), "")
        if own and not self._in_library(path):
            return own
        if not path:
            file, home = f"{safe_name(name)}.md", self._folders.library if in_library else self._folders.workshop
            is_taken = self._draft.resolver.resolve("", file) or name_key(file) in (library.INDEX_NAME, "inbox.md")
            path = self._paths[subject] = self._draft.claim(f"{home}/{kind}s", f"{name} ({kind})" if is_taken else name)
            self._subjects[path] = kind, name
            aliases = [each.rstrip("!") for each in other_spellings(name)] if kind == "topic" else []
            self._draft.put(path, pages.new_page(kind, name, aliases))
        return self._move(path, self._folders.library) if in_library and not self._in_library(path) else path

    def _move(self, path: str, home: str) -> str:
        kind, name = self._subjects.pop(path)
        moved = self._draft.move_file(path, f"{home}/{kind}s")
        self._subjects[moved] = kind, name
        self._paths[_named(kind, name)] = moved
        if home == self._folders.library:
            self._rewrite(moved, {})
            self._draft.put(moved, self._draft.without_links_to(moved, self._draft.read(moved) or "", self._private))
        return moved

    def _listing(self, path: str, lessons: Iterable[Lesson]) -> pages.Listing:
        kind = self._subjects[path][0]
        return pages.in_order((_heading(lesson, kind), self._item(path, lesson)) for lesson in lessons)

    def _item(self, source: str, lesson: Lesson) -> str:
        day = lesson.first_seen or lesson.text_of("promoted")
        item = " ".join(filter(None, ("-", inert.prose(day), self._draft.link(source, lesson.path, lesson.title))))
        if lesson.needs_wording:
            return f"{item} · *needs wording*"
        if words(lesson.statement) != words(lesson.title):
            item += f": {inert.prose(shorten(lesson.statement, MAX_STATEMENT_CHARS))}"
        return f"{item} · *not yet ready*" if lesson.status == "seen" else item

    def _update_indexes(self, lessons: Sequence[Lesson]) -> None:
        top = self._folders.library
        present = (file.path for file in self._draft.vault.files if file.path.endswith(f"/{library.INDEX_NAME}"))
        filled = {posixpath.dirname(lesson.path) for lesson in lessons}
        for folder in sorted({top, *filled, *map(posixpath.dirname, filter(self._in_library, present))}):
            path = f"{folder}/{library.INDEX_NAME}"
            items = [
                ("", f"- {self._draft.link(path, each.path, each.title)}{' (retired)' * (each.status == 'retired')}")
                for each in lessons
                if posixpath.dirname(each.path) == folder
            ]
            items += self._home_items(path, lessons, filled - {top}) if folder == top else ()
            text = self._draft.editable_text(path) if self._draft.has_file(path) else f"# {_folder_title(folder)}\n"
            if text is not None and (items or pages.read_listing(text) is not None):
                is_wanted = items or pages.holds_writing(text)
                self._draft.put(path, pages.with_listing(text, pages.in_order(items)) if is_wanted else None)

    def _home_items(self, home: str, lessons: Sequence[Lesson], folders: Iterable[str]) -> Iterator[tuple[str, str]]:
        link = self._draft.link
        for heading, name in (("Projects", PROJECTS), ("Topics", TOPICS)):
            targets = set(filter(None, (self._target(each, value) for each in lessons for value in each.list_of(name))))
            yield from ((heading, f"- {link(home, path)}") for path in targets - self._private(targets))
        for folder in folders:
            yield "Folders", f"- {link(home, f'{folder}/{library.INDEX_NAME}', _folder_title(folder), by_path=True)}"
        dated = [(each.text_of("promoted"), each.title, each.path) for each in lessons if each.status == "promoted"]
        for day, title, path in sorted(each for each in dated if each[0])[-MAX_LATEST:]:
            yield pages.LATEST, f"- {inert.prose(day)} {link(home, path, title)}"

    def _rewrite(self, path: str, listing: pages.Listing) -> None:
        if (text := self._draft.editable_text(path)) is not None:
            self._draft.put(path, pages.with_listing(text, listing))

    def _by_subject(self, lessons: Iterable[Lesson]) -> dict[Subject, list[Lesson]]:
        members = defaultdict(list)
        for lesson in lessons:
            for subject in set(self._subjects_of(lesson)):
                members[subject].append(lesson)
        return members

    def _subjects_of(self, lesson: Lesson) -> list[Subject]:
        topics = (_named("topic", self._topic_name(lesson, value)) for value in lesson.list_of(TOPICS))
        return [*(_named("project", project) for project in lesson.scope), *topics]

    def _about(self, subjects: Iterable[Subject]) -> list[Lesson]:
        ids = dict.fromkeys(lesson.id for subject in subjects for lesson in self._members[subject])
        return [self._draft.lessons[each] for each in ids if each in self._draft.lessons]

    @cached_property
    def _members(self) -> dict[Subject, list[Lesson]]:
        """Linking a lesson changes none of its subjects."""
        return self._by_subject({**self._elsewhere, **self._draft.lessons}.values())

    def _is_shared_topic(self, subject: Subject) -> bool:
        notes = (lesson for lesson in self._members[subject] if lesson.status not in DISMISSED)
        return len(list(islice(notes, MIN_NOTES_FOR_A_TOPIC))) == MIN_NOTES_FOR_A_TOPIC

    @cached_property
    def _own_notes(self) -> dict[Subject, str]:
        """The person's notes by the subjects that they could be the page of. A name comes before an alias."""
        notes = {path: note for path, note in self._draft.vault.searchable.items() if not note.lesson_id}
        paths = sorted(notes, key=lambda path: (path.count("/"), path))
        names = [(note_title(path), path) for path in paths]
        names += [(alias, path) for path in paths for alias in notes[path].aliases]
        # The vault's README is about the vault, whichever README a lesson means.
        usable = [(name, path) for name, path in reversed(names) if name_key(name) != "readme"]
        return {_named(kind, name): path for name, path in usable for kind in pages.PAGE_KINDS[:2]}

    def _topic_name(self, lesson: Lesson, value: str) -> str:
        if value not in self._topic_names:
            page = self._subjects.get(self._target(lesson, value) or "")
            self._topic_names[value] = page[1] if page else link_label(value)
        return self._topic_names[value]

    def _target(self, lesson: Lesson, value: str) -> str | None:
        target = whole_link_target(value)
        return self._draft.resolver.resolve(lesson.path, target) if target else None

    def _linked_from(self, lessons: Iterable[Lesson]) -> set[str | None]:
        values = ((each, value) for each in lessons for name in (PROJECTS, TOPICS) for value in each.list_of(name))
        return {self._target(lesson, value) for lesson, value in values}

    def _has_readers(self, path: str, *, shared_only: bool = False) -> bool:
        """Whether a note links to the page, other than by a lesson's properties, which this draft may have changed."""
        notes = self._draft.vault.notes
        readers = {
            source
            for source, link in self._draft.vault.links_to(path)
            if self._draft.has_file(source)
            and not (link.listed_under in (PROJECTS, TOPICS) and source in notes and notes[source].lesson_id)
            and not (shared_only and is_under(source, self._folders.workshop))
        }
        return bool(readers - self._private(readers) if shared_only else readers)

    def _barred(self, lesson: Lesson, target: str) -> bool:
        """A note that is committed never links to one that isn't."""
        is_committed = self._is_shared(lesson) or self._workspace.settings.workshop.track
        return is_committed and self._private([lesson.path, target]) == {target}

    def _private(self, paths: Collection[str]) -> set[str]:
        return kept_out_of_git(self._workspace, self._draft, paths)

    def _is_shared(self, lesson: Lesson) -> bool:
        is_promoted = lesson.status in (*LIBRARY_STATUSES, "merged") and self._in_library(lesson.path)
        return is_promoted and not library.is_personal(lesson, self._folders)

    def _in_library(self, path: str) -> bool:
        return is_under(path, self._folders.library) and not is_under(path, library.personal_folder(self._folders))


def _heading(lesson: Lesson, page: PageKind) -> str:
    """A topic's page goes by project, and a project's by kind."""
    if lesson.status in ("retired", "dormant"):
        return lesson.status.capitalize()
    if lesson.is_chore:
        return "Chores"
    if page == "project":
        return HEADINGS.get(lesson.kind, "Rules")
    return "In every project" if GLOBAL_SCOPE in lesson.scope else inert.prose(f"In {', '.join(lesson.scope)}")


def _folder_title(folder: str) -> str:
    name = posixpath.basename(folder)
    return inert.prose(name[:1].upper() + name[1:])
