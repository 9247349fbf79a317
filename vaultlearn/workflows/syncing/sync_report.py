"""What a sync tells its caller."""

from msgspec import Struct

from vaultlearn.workflows.syncing.intake import IntakeReport


class Headline(Struct, frozen=True):
    id: str
    kind: str
    status: str
    statement: str
    sessions: int


class InboxSummary(Struct, frozen=True):
    path: str
    ready: int
    seen: int
    top: tuple[Headline, ...]


class WorkshopUpdate(Struct, frozen=True):
    inbox: InboxSummary
    new: tuple[str, ...] = ()  # lesson ids, like the next two
    newly_ready: tuple[str, ...] = ()
    promoted: tuple[str, ...] = ()
    verdicts: tuple[str, ...] = ()  # what was promoted or folded, in words
    diff: str = ""  # what a dry run would have written


class LlmReport(Struct):
    """What the judge did in one sync. Tokens are counted at four characters each, but for the model's own two."""

    backend: str
    folder: str  # where the `files` back end keeps its requests
    pending: int = 0  # requests that have no reply yet
    waiting_sessions: int = 0  # that the budget didn't reach
    answered: int = 0
    dropped: int = 0  # operations and citations that didn't check out
    calls: int = 0
    estimated_tokens: int = 0  # of the requests that this sync opened or found open
    sent_tokens: int = 0
    input_tokens: int = 0
    output_tokens: int = 0
    problem: str = ""  # what keeps the back end from working, like the fix
    fix: str = ""

    @property
    def is_settled(self) -> bool:
        return not (self.pending or self.waiting_sessions)


class SyncReport(Struct, frozen=True):
    intake: IntakeReport
    sessions: int  # in the ledger, like the turns
    turns: int
    workshop: WorkshopUpdate
    warnings: tuple[str, ...]
    llm: LlmReport | None = None
