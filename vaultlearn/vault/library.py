"""The library's layout."""

from collections.abc import Iterable

from vaultlearn.config.settings import Folders
from vaultlearn.model.lesson import LIBRARY_STATUSES, WORDED_BY, Kind, Lesson
from vaultlearn.vault.files import is_under
from vaultlearn.vault.note import PROJECTS, TOPICS

BRANCH = "branch"  # marks a candidate whose promotion waits on a branch
INDEX_NAME = "index.md"
INBOX_NAME = "Inbox.md"
PERSONAL = "personal"  # the folder, and the property that sends a candidate there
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


def personal_folder(folders: Folders) -> str:
    return f"{folders.library}/{PERSONAL}"


def is_personal(lesson: Lesson, folders: Folders) -> bool:
    return lesson.text_of(PERSONAL).lower() in ("true", "yes") or is_under(lesson.path, personal_folder(folders))


def outdated(lessons: Iterable[Lesson]) -> list[Lesson]:
    """Those that release 0.2 promoted, which have none of the properties that a promotion now gives."""
    return [
        lesson
        for lesson in lessons
        if lesson.status in LIBRARY_STATUSES
        and "promoted" in lesson.properties
        and not lesson.properties.keys() & {PROJECTS, TOPICS}
        and not {WORDED_BY, "tags"} <= lesson.properties.keys()
    ]
