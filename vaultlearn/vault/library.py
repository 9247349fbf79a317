"""The library's layout: where a lesson goes, and the index of each folder."""

import posixpath
from collections.abc import Iterable

from vaultlearn.config.vault import Folders
from vaultlearn.model.lesson import LIBRARY_STATUSES, Kind, Lesson
from vaultlearn.text.markdown import gap_before, splice
from vaultlearn.vault.files import is_under
from vaultlearn.vault.link_style import LinkWriter

INDEX_NAME = "index.md"
PERSONAL = "personal"  # the folder, and the property that sends a candidate there
IGNORE_PERSONAL = "# Personal lessons are delivered to your agents, and never committed.\n*\n"
FOLDER_NAMES: dict[Kind, str] = {
    "correction": "rules",
    "preference": "style",
    "routine": "routines",
    "fact": "facts",
    "procedure": "procedures",
    "recovery": "tips",
    "question": "questions",
    "decision": "decisions",
    "discovery": "discoveries",
    "principle": "principles",
}
_LIST_START = "<!-- vaultlearn keeps this list current. Write above or below it. -->"
_LIST_END = "<!-- end of list -->"


def personal_folder(folders: Folders) -> str:
    return f"{folders.library}/{PERSONAL}"


def is_personal(lesson: Lesson, folders: Folders) -> bool:
    return lesson.text_of(PERSONAL).lower() in ("true", "yes") or is_under(lesson.path, personal_folder(folders))


def index_items(folder: str, lessons: Iterable[Lesson], folders: Folders, link: LinkWriter) -> list[str]:
    """A line for each lesson in the folder and, at the top, for each folder.

    They hold no counts or dates, which every promotion would change and two clones would disagree on.
    """
    source = f"{folder}/{INDEX_NAME}"
    listed = [
        lesson
        for lesson in lessons
        if lesson.status in LIBRARY_STATUSES and is_under(lesson.path, folder) and not is_personal(lesson, folders)
    ]
    items = [
        f"- {link(source, lesson.path, lesson.title)}{' (retired)' if lesson.status == 'retired' else ''}"
        for lesson in listed
        if posixpath.dirname(lesson.path) == folder
    ]
    if folder == folders.library:
        below = {posixpath.dirname(lesson.path) for lesson in listed} - {folder}
        items += (f"- {link.by_path(source, f'{each}/{INDEX_NAME}', _heading(each))}" for each in below)
    return sorted(items, key=str.casefold)


def with_index_items(text: str | None, folder: str, items: list[str]) -> str | None:
    """The index with our list replaced. None when the list is empty and the person has written nothing there."""
    blank = f"# {_heading(folder)}\n"
    if not items and _LIST_START not in (text or ""):
        return text
    text = blank if text is None else text
    start, end = text.find(_LIST_START), text.rfind(_LIST_END)
    listing = "\n".join([_LIST_START, "", *items, "", _LIST_END])
    if not 0 <= start < end:
        return splice(text, len(text), len(text), f"{gap_before(text, len(text))}{listing}\n")
    end += len(_LIST_END)
    is_only_ours = (text[:start] + text[end:]).strip() == blank.strip()
    return None if is_only_ours and not items else splice(text, start, end, listing)


def _heading(folder: str) -> str:
    name = posixpath.basename(folder)
    return name[:1].upper() + name[1:]
