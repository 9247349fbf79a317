"""`status`: the overview."""

from collections import Counter

from msgspec import Struct

from vaultlearn.ledger.session_store import SessionStore
from vaultlearn.model.lesson import STATUSES
from vaultlearn.vault.catalog import BRANCH
from vaultlearn.workflows.lessons import read_catalog
from vaultlearn.workflows.workspace import Workspace


class Overview(Struct, frozen=True):
    vault: str
    sessions: int
    turns: int
    newest: str
    agents: dict[str, int]  # sessions of each, most first
    projects: dict[str, int]
    lessons: dict[str, int]  # by status
    ready: dict[str, int]  # by kind
    on_branches: dict[str, str]  # promotions that wait to be merged, by lesson id
    unworded: list[str]  # approved, and held until they are worded
    troubles: list[str]


def overview(workspace: Workspace) -> Overview:
    store, catalog = SessionStore(workspace.ledger), read_catalog(workspace)
    sessions = store.summaries()
    statuses = Counter(lesson.status for lesson in catalog.lessons.values() if not lesson.text_of(BRANCH))
    return Overview(
        vault=str(workspace.root),
        sessions=len(sessions),
        turns=sum(session.turns for session in sessions),
        newest=store.newest(),
        agents=dict(Counter(session.agent for session in sessions).most_common()),
        projects=dict(Counter(session.project for session in sessions if session.project).most_common()),
        lessons={status: statuses[status] for status in STATUSES},
        ready=dict(Counter(lesson.kind for lesson in catalog.inbox() if lesson.status == "ready").most_common()),
        on_branches={each.id: branch for each in catalog.lessons.values() if (branch := each.text_of(BRANCH))},
        unworded=[lesson.id for lesson in catalog.with_status("approved") if lesson.needs_wording],
        troubles=catalog.troubles(),
    )
