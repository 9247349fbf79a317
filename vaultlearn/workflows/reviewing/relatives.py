"""The notes to link a new lesson with, and the library lesson that may already say it."""

from vaultlearn.config.files import require_room
from vaultlearn.model.lesson import Lesson
from vaultlearn.search.index import IndexUnavailableError
from vaultlearn.vault import library
from vaultlearn.vault.linked_draft import LinkedDraft
from vaultlearn.workflows.related import Match, NoteSearch
from vaultlearn.workflows.sameness import LIKELY, likeness
from vaultlearn.workflows.workspace import Workspace

CONSIDERED = 20
INDEX_ROOM_BYTES = 4 << 20
MAX_RELATED = 3
CLOSE = 0.45  # a cosine that is enough on its own
NEAR = 0.35  # enough for a note that is also linked with a close one


def find_relatives(workspace: Workspace, draft: LinkedDraft, lesson: Lesson) -> tuple[list[str], Lesson | None]:
    """A shared lesson has no personal relatives, since linking to one would name it."""
    search = NoteSearch(workspace, draft.vault)
    try:
        (matches,) = search.nearest([lesson.statement], CONSIDERED)
    except IndexUnavailableError as error:
        # A full disk soon passes, while a promotion made without its links would stay so.
        require_room(workspace.cache_folder, INDEX_ROOM_BYTES)
        workspace.reporter.warn(f"Related notes were not looked for. {error}")
        return [], None
    hidden = {lesson.path}
    if not library.is_personal(lesson, draft.folders):
        hidden |= {each.path for each in draft.lessons.values() if library.is_personal(each, draft.folders)}
    matches = [match for match in matches if match.path not in hidden and match.similarity >= NEAR]
    return _related(search, lesson, matches), _twin(draft, lesson, matches)


def _related(search: NoteSearch, lesson: Lesson, matches: list[Match]) -> list[str]:
    close = {match.path: match.similarity for match in matches if match.similarity >= CLOSE}
    if len(close) >= MAX_RELATED or len(close) == len(matches):
        return list(close)[:MAX_RELATED]
    seeds = {**close, **({lesson.path: 1.0} if lesson.path in search.vault.notes else {})}
    near = {match.path for match in matches} - close.keys()
    return [*close, *(path for path in search.neighbours(seeds) if path in near)][:MAX_RELATED]


def _twin(draft: LinkedDraft, lesson: Lesson, matches: list[Match]) -> Lesson | None:
    scores = {
        match.lesson_id: likeness(lesson, draft.lessons[match.lesson_id], match.similarity)
        for match in matches
        if match.lesson_id in draft.lessons
    }
    best = max(scores, key=scores.__getitem__, default="")
    return draft.lessons[best] if best and scores[best] >= LIKELY else None
