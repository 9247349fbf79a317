"""`upgrade`: gives a library that release 0.2 made its links and pages, as one commit."""

from msgspec import Struct

from vaultlearn.model.lesson import WORDED_BY
from vaultlearn.review.rewording import add_topics
from vaultlearn.review.verdict import deliberating, refresh_views
from vaultlearn.vault import library, sharing
from vaultlearn.workspace.pages import Pages
from vaultlearn.workspace.workspace import Workspace


class Upgrade(Struct, frozen=True):
    lessons: int
    files: tuple[str, ...] = ()  # those that were changed, or would be
    commit: str = ""
    remarks: tuple[str, ...] = ()
    diff: str = ""  # only from a dry run


def upgrade_library(workspace: Workspace, *, dry_run: bool = False) -> Upgrade:
    """Statements, titles and what the person wrote stay. Quotes lose what a commit no longer carries."""
    with deliberating(workspace, dry_run) as draft:
        outdated = [lesson for lesson in library.outdated(draft.lessons.values()) if lesson.id not in draft.duplicated]
        if not outdated:
            return Upgrade(0)
        for lesson in outdated:
            note = draft.note(lesson)
            add_topics(note, lesson)
            text = note.set_properties({WORDED_BY: lesson.worded_by}).text
            if not draft.is_personal(lesson):
                note.replace_evidence(sharing.shareable_quotes(lesson, lesson.evidence, sharing.TakenOut()))
                text = draft.without_links_to(lesson.path, note.text, draft.private)
            draft.write(lesson.path, text)
        subjects = Pages(workspace, draft)
        for lesson in sorted(outdated, key=draft.is_personal):
            subjects.link(draft.lessons[lesson.id])
        subjects.update_library()
        applied = draft.apply(
            "Link the library to project and topic pages\n\n"
            "Each lesson gains its projects, topics and tag, and the index becomes a\n"
            "home page. Quotes lose their context lines, home folders and unrelated\n"
            "tool output. No statement changes.\n"
        )
        if not dry_run:
            refresh_views(workspace, relink=True)
        return Upgrade(len(outdated), applied.written, applied.commit, applied.remarks, applied.diff)
