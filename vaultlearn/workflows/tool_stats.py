"""How often each tool was called, and how often it stumbled."""

from collections import Counter, defaultdict

from msgspec import Struct

from vaultlearn.ledger.session_store import SessionStore
from vaultlearn.mining.outcome import STUMBLES
from vaultlearn.mining.steps import steps_of
from vaultlearn.model.session import ToolCall
from vaultlearn.workflows.workspace import Workspace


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
            tool = _tool_of(call)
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


def _tool_of(call: ToolCall) -> str:
    steps = steps_of(call) if call.action == "shell" else ()
    return steps[0].name.split()[0] if steps else call.tool
