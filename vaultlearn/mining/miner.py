"""What a miner is, and what it is given."""

from collections import defaultdict
from collections.abc import Callable, Collection, Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from typing import Generic, TypeVar

from vaultlearn.config.mining import Thresholds
from vaultlearn.model.finding import Finding
from vaultlearn.model.lesson import Kind, Lesson, Sighting
from vaultlearn.model.session import Session
from vaultlearn.model.surroundings import Surroundings
from vaultlearn.model.vectors import Embedder

Signal = TypeVar("Signal")


@dataclass(frozen=True)
class MiningContext:
    lessons: Mapping[str, Lesson]  # every note by id, archived and promoted ones too
    filed: Mapping[str, Sequence[Sighting]]  # every sighting by lesson id; a merged lesson's are under its heir
    embedder: Embedder
    thresholds: Thresholds
    newest: str  # the time of the latest event, which stands in for the clock
    surroundings: Surroundings
    earlier: Sequence[Finding] = field(default_factory=tuple)  # from the miners that ran before in this sync

    def filed_under(self, sighting: Sighting, kinds: Collection[Kind]) -> str | None:
        """The lesson of one of these kinds that already holds this quote. Filed evidence stays put."""
        quote = _words(sighting.quote)
        for lesson_id, filed_quote in self._quotes_by_turn.get(sighting.turn, ()):
            if self.lessons[lesson_id].kind in kinds and (quote in filed_quote or filed_quote in quote):
                return lesson_id
        return None

    @cached_property
    def _quotes_by_turn(self) -> dict[str, list[tuple[str, str]]]:
        quotes = defaultdict(list)
        for lesson_id in sorted(self.filed.keys() & self.lessons.keys()):
            for sighting in self.filed[lesson_id]:
                quotes[sighting.turn].append((lesson_id, _words(sighting.quote)))
        return quotes


def _words(quote: str) -> str:
    """A quote without the spacing and cut marks that writing it to a note may have changed."""
    return "".join(quote.replace("…", " ").split())


@dataclass(frozen=True)
class Miner(Generic[Signal]):
    """Two pure steps. The ledger keeps what `notice` returns, so each session is looked at once."""

    name: str
    version: int  # raise it when `notice` or the signal's shape changes
    order: int  # lower runs first, and later miners see its findings
    signal_type: type[Signal]  # a msgspec Struct
    notice: Callable[[Session], Sequence[Signal]]
    conclude: Callable[[Sequence[Signal], MiningContext], Sequence[Finding]]  # all signals, oldest session first
    costly: bool = False  # on a long history, `conclude` waits until enough is new
