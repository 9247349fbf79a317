"""A note as an agent may read it."""

from vaultlearn.errors import VaultlearnError
from vaultlearn.hooks.journal import count_tokens
from vaultlearn.text.decoding import decode_text
from vaultlearn.text.redact import redact
from vaultlearn.text.terminal import printable, shorten
from vaultlearn.vault.files import MAX_NOTE_BYTES
from vaultlearn.vault.names import name_key
from vaultlearn.vault.resolver import note_title
from vaultlearn.workflows.delivering.deliveries import record_delivery
from vaultlearn.workflows.delivering.recall import Library
from vaultlearn.workflows.workspace import Workspace

MAX_CHARACTERS = 20_000


def read_note_for_agent(workspace: Workspace, reference: str, project: str, agent: str = "") -> str:
    """By id, path or title. The reference is looked up among the notes that may be read, never opened as a path."""
    library = Library(workspace)
    lessons = {lesson.path: lesson for lesson in library.lessons if lesson.applies_to(project)}
    notes = library.search.vault.searchable
    readable = [path for path, note in notes.items() if path in lessons or not note.lesson_id]
    wanted = name_key(reference.strip().strip("[]").replace("\\", "/")).removesuffix(".md")
    by_place = (
        path for path in readable if wanted in (name_key(path).removesuffix(".md"), notes[path].lesson_id or None)
    )
    by_title = (path for path in readable if wanted == name_key(note_title(path)))
    path = next(by_place, None) or next(by_title, None)
    if path is None or (workspace.root / path).is_symlink():
        raise VaultlearnError(
            f"There is no note `{shorten(reference, 200)}` that an agent in this project may read.",
            "Use an id from `recall`, or the title or path of a note that a lesson links to.",
        )
    text = shorten(redact(printable(_read(workspace, path))), MAX_CHARACTERS)
    if path in lessons:
        record_delivery(workspace, lessons[path].id, "mcp", tokens=count_tokens(text), agent=agent, project=project)
    return text


def _read(workspace: Workspace, path: str) -> str:
    file = workspace.root / path
    if file.stat().st_size > MAX_NOTE_BYTES:
        raise VaultlearnError(f"{path} is over 2 MiB.", "Ask the user for the part that you need.")
    try:
        return decode_text(file.read_bytes())
    except UnicodeDecodeError:
        raise VaultlearnError(f"{path} is not UTF-8.", "Ask the user to save it as UTF-8.") from None
