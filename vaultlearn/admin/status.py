"""Overviews of what was read: the vault's status, its sessions, and how tools fared."""

from collections import Counter, defaultdict

from msgspec import Struct

from vaultlearn.ledger.sessions import SessionStore
from vaultlearn.mining.steps import steps_of
from vaultlearn.mining.summary import Diary, write_diary
from vaultlearn.mining.turns import STUMBLES
from vaultlearn.model.lesson import ARCHIVED_STATUSES, STATUSES
from vaultlearn.model.session import session_named
from vaultlearn.vault.library import BRANCH
from vaultlearn.workspace.lessons import read_catalog
from vaultlearn.workspace.workspace import Workspace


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
    judge: str | None  # the back end that was chosen, or "off"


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
        judge=workspace.user.llm.backend,
    )


class ToolStats(Struct, frozen=True):
    tool: str  # the agent's name for it; a shell call goes under its first program that does more than look around
    calls: int
    failed: int
    timed_out: int
    denied: int  # by a hook or a policy
    rejected: int  # by the person; no stumble of the tool's
    stumble_rate: float  # failed, timed out or denied, among the calls
    projects: int
    projects_stumbled: int


def tool_stats(workspace: Workspace) -> list[ToolStats]:
    """The most called first."""
    outcomes: dict[str, Counter[str]] = defaultdict(Counter)
    stumbled_in: dict[str, dict[str, bool]] = defaultdict(dict)
    for session in SessionStore(workspace.ledger).each():
        for call in session.calls:
            steps = steps_of(call) if call.action == "shell" else ()
            tool = steps[0].name.split()[0] if steps else call.tool
            outcomes[tool][call.outcome] += 1
            stumbled_in[tool][session.project] = stumbled_in[tool].get(session.project) or call.outcome in STUMBLES
    stats = [
        ToolStats(
            tool=tool,
            calls=counts.total(),
            failed=counts["failed"],
            timed_out=counts["timeout"],
            denied=counts["denied"],
            rejected=counts["rejected"],
            stumble_rate=round(sum(counts[outcome] for outcome in STUMBLES) / counts.total(), 3),
            projects=len(stumbled_in[tool]),
            projects_stumbled=sum(stumbled_in[tool].values()),
        )
        for tool, counts in outcomes.items()
    ]
    return sorted(stats, key=lambda one: (-one.calls, one.tool))


def read_diary(workspace: Workspace, reference: str) -> Diary:
    """`reference` is a session's id, or the start of just one."""
    store = SessionStore(workspace.ledger)
    [session] = store.each([session_named(reference, store.revisions())])
    decisions = (lesson for lesson in read_catalog(workspace).lessons.values() if lesson.kind == "decision")
    made_here = (each for each in decisions if any(quote.session == session.id for quote in each.evidence))
    return write_diary(session, [each.statement for each in made_here if each.status not in ARCHIVED_STATUSES])
