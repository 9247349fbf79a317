"""The sessions that were read, and the diary of one."""

from typing import TYPE_CHECKING

from vaultlearn.errors import VaultlearnError
from vaultlearn.ledger.session_store import SessionStore, SessionSummary
from vaultlearn.workflows.workspace import Workspace

if TYPE_CHECKING:
    from vaultlearn.mining.diary import Diary

MOST_NAMED = 5


def list_sessions(workspace: Workspace) -> list[SessionSummary]:
    """Oldest first."""
    return SessionStore(workspace.ledger).summaries()


def read_diary(workspace: Workspace, reference: str) -> "Diary":
    """`reference` is a session's id, or the start of just one."""
    from vaultlearn.mining.diary import write_diary  # it loads numpy, which the list has no use for

    store = SessionStore(workspace.ledger)
    ids = [summary.id for summary in store.summaries()]
    found = [reference] if reference in ids else [one for one in ids if one.lower().startswith(reference.lower())]
    if len(found) > 1:
        raise VaultlearnError(
            f"{len(found)} sessions start with {reference!r}, such as {', '.join(found[:MOST_NAMED])}.",
            "Give more of the id.",
        )
    session = store.get(found[0]) if found else None
    if session is None:
        raise VaultlearnError(f"No session has the id {reference!r}.", "List them with: vaultlearn sessions")
    return write_diary(session)
