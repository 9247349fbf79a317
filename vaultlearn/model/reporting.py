"""How a command talks to whoever is waiting for it."""

from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from typing import Literal, TypeVar

from msgspec import Struct

MIN_ITEMS_FOR_PROGRESS = 200
_Item = TypeVar("_Item")


class Reporter:
    """Keeps the warnings and shows nothing. A front overrides what it can display."""

    def __init__(self) -> None:
        self.warnings: list[str] = []

    def notice(self, message: str) -> None:
        pass

    def warn(self, message: str) -> None:
        self.warnings.append(message)

    @contextmanager
    def progress(self, label: str, total: int) -> Iterator[Callable[[int], None]]:
        """Yields a function that advances the bar by so many units."""
        yield lambda _units: None

    def batches(self, label: str, items: Sequence[_Item], size: int) -> Iterator[Sequence[_Item]]:
        """The items, so many at a time, with a bar if they are many."""
        with self.progress(label, len(items) if len(items) >= MIN_ITEMS_FOR_PROGRESS else 0) as advance:
            for start in range(0, len(items), size):
                yield items[start : start + size]
                advance(size)

    def track(self, label: str, items: Sequence[_Item]) -> Iterator[_Item]:
        return (item for (item,) in self.batches(label, items, 1))


class Check(Struct, frozen=True):
    """One line of `doctor`."""

    subject: str
    level: Literal["ok", "warning", "problem"]
    detail: str
    fix: str = ""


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
    outdated: int = 0  # library lessons that wait for `upgrade`


class WorkshopUpdate(Struct, frozen=True):
    inbox: InboxSummary
    new: tuple[str, ...] = ()  # lesson ids, like the next two
    newly_ready: tuple[str, ...] = ()
    promoted: tuple[str, ...] = ()
    verdicts: tuple[str, ...] = ()  # what was promoted or folded, in words
    diff: str = ""  # what a dry run would have written


class LlmReport(Struct):
    """What the judge did in one sync. Tokens are counted at four bytes each, but for the model's own two."""

    backend: str
    folder: str  # where the `files` back end keeps its requests
    pending: int = 0  # requests that have no reply yet
    waiting_sessions: int = 0  # that the budget didn't reach
    answered: int = 0
    dropped: int = 0  # operations and citations that didn't check out
    dropped_because: dict[str, int] = {}
    calls: int = 0
    estimated_tokens: int = 0  # of the requests that this sync opened or found open
    max_tokens: int = 0  # in a dry run, the most that all rounds would send
    sent_tokens: int = 0
    input_tokens: int = 0
    output_tokens: int = 0
    problem: str = ""  # what keeps the back end from working, like the fix
    fix: str = ""

    @property
    def is_settled(self) -> bool:
        return not (self.pending or self.waiting_sessions)
