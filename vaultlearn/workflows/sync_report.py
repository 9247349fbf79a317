"""What a sync tells its caller."""

from msgspec import Struct

from vaultlearn.workflows.intake import IntakeReport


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


class SyncReport(Struct, frozen=True):
    intake: IntakeReport
    sessions: int  # in the ledger, like the turns
    turns: int
    workshop: WorkshopUpdate
    warnings: tuple[str, ...]
