"""What a miner is, what it is given, and how it quotes and counts evidence."""

from collections import defaultdict
from collections.abc import Callable, Collection, Iterable, Mapping, Sequence, Set
from dataclasses import dataclass, field
from functools import cached_property
from statistics import fmean
from typing import Any, Generic, NamedTuple, TypeVar

from vaultlearn.config.settings import Thresholds
from vaultlearn.mining.classifier import labels_of
from vaultlearn.mining.clauses import MIN_PASTED_PROBABILITY
from vaultlearn.mining.clustering import CLUSTERING_VERSION, Similarity
from vaultlearn.model.graph import Surroundings
from vaultlearn.model.lesson import MERGED_INTO, OPEN_STATUSES, SAID_KINDS, Finding, Kind, Lesson, Role, Sighting
from vaultlearn.model.session import Event, Reply, Session, Turn
from vaultlearn.model.times import day, days_between
from vaultlearn.search.embedder import Embedder
from vaultlearn.text.terminal import counted
from vaultlearn.text.words import content_words, overlap

Signal = TypeVar("Signal")

MIN_TAKEN_OVERLAP = 0.3


@dataclass(frozen=True)
class MiningContext:
    lessons: Mapping[str, Lesson]  # every note by id, archived and promoted ones too
    filed: Mapping[str, Sequence[Sighting]]  # every sighting by lesson id; a merged lesson's are under its heir
    embedder: Embedder
    thresholds: Thresholds
    newest: str  # the time of the latest event, which stands in for the clock
    surroundings: Surroundings
    earlier: Sequence[Finding] = field(default_factory=tuple)  # from the miners that ran before in this sync
    clusters: Sequence[Sequence[Any]] = ()  # the signals that `aggregate` was given, by cluster
    quotes_of: Callable[[str], Sequence[tuple[str, str]]] = lambda _turn: ()  # those filed, each with its lesson's id

    def filed_under(self, sighting: Sighting, kinds: Collection[Kind]) -> str | None:
        """The lesson of one of these kinds that already holds this quote. Filed evidence stays put."""
        for lesson_id, quote in self.quotes_of(sighting.turn):
            own, filed = _words(sighting.quote), _words(quote)
            if self.lessons[lesson_id].kind in kinds and (own in filed or filed in own):
                return lesson_id
        return None

    def follows_from(self, lesson: Lesson, sessions: Set[str]) -> bool:
        """Whether the note rests on these sessions alone and the person has left it be, so it can be found afresh."""
        quoted = {each.session for each in self.filed.get(lesson.id, ())} if lesson.is_as_mined else set()
        is_at_hand = bool(quoted) and quoted <= sessions
        return is_at_hand and lesson.id not in self._heirs and self.surroundings.is_untouched(lesson)

    @cached_property
    def _heirs(self) -> set[str]:
        return {lesson.text_of(MERGED_INTO).lower() for lesson in self.lessons.values() if lesson.status == "merged"}


def withdrawals(lessons: Iterable[Lesson], findings: Iterable[Finding]) -> list[Finding]:
    """For those of the open notes that none of the findings continues."""
    continued, reasons = {finding.id for finding in findings}, ("With the sessions since, it no longer stands out.",)
    left = (lesson for lesson in lessons if lesson.status in OPEN_STATUSES and lesson.id not in continued)
    return [Finding(lesson.id, lesson.kind, (), withdrawn=True, reasons=reasons) for lesson in left]


def _words(quote: str) -> str:
    """A quote without the spacing and cut marks that writing it to a note may have changed."""
    return "".join(quote.replace("…", " ").split())


@dataclass(frozen=True)
class Miner(Generic[Signal]):
    """Pure steps, whose results the ledger keeps, so that a sync works only on what is new.

    `aggregate` gets the signals of the clusters that have changed, or that a verdict bears on, oldest first.
    So a finding may depend on its own cluster and on the lessons, but on no other cluster, nor on the date.
    """

    name: str
    version: int  # raise it when the signals, or the way they are clustered, change
    signal_type: type[Signal]  # a msgspec Struct
    extract: Callable[[Session], Sequence[Signal]]
    aggregate: Callable[[Sequence[Signal], MiningContext], Sequence[Finding]]
    key: Callable[[Signal], str] = lambda _signal: ""  # signals with different keys are never in one cluster
    similarity: Similarity[Signal] | None = None  # without it, each key is one cluster
    reads_notes: bool = False  # it gets every cluster when one of the person's own notes has changed
    # A verdict on a lesson of these kinds, or an edit, bears on the clusters near it. If none are named, any on all.
    heeds: Collection[Kind] = ()
    yields_to: Kind | None = None  # a finding of this kind bears on the clusters of the tool output that it quotes

    @property
    def method(self) -> str:
        """What a session's revision is prefixed with, where its signals are kept."""
        return f"{self.version}:{CLUSTERING_VERSION}:"


def taken_by(kinds: Collection[Kind], context: MiningContext) -> Callable[[Sighting], bool]:
    """Tells whether a quote is filed under one of these kinds, or was claimed for one earlier in this sync."""
    claimed = defaultdict(list)
    for finding in context.earlier:
        for sighting in finding.sightings if finding.kind in kinds else ():
            claimed[sighting.turn].append((sighting.quote, finding))

    def is_taken(sighting: Sighting) -> bool:
        words, filed = sighting.quote, context.filed_under(sighting, kinds)
        claims = (finding for quote, finding in claimed.get(sighting.turn, ()) if words in quote or quote in words)
        # A rule's quote shows the sentences around it, and those are not taken.
        return any(
            each.kind not in SAID_KINDS
            or overlap(content_words(each.statement), content_words(words)) >= MIN_TAKEN_OVERLAP
            for each in (*claims, *([context.lessons[filed]] if filed else ()))
        )

    return is_taken


HALF_LIFE_DAYS = 60


class Recurrence(NamedTuple):
    times: int
    sessions: int
    days: int
    first: str
    last: str

    def reaches(self, sessions: int, days: int) -> bool:
        """Sessions must also span days, since a burst is one task."""
        return self.sessions >= sessions and self.days >= min(days, sessions)

    def freshness(self, newest: str) -> float:
        """1 for something seen in the newest session, halving with every `HALF_LIFE_DAYS` before it."""
        return float(0.5 ** (max(0.0, days_between(self.last, newest or self.last)) / HALF_LIFE_DAYS))

    def in_words(self) -> str:
        return f"in {counted(self.sessions, 'session')} on {counted(self.days, 'day')}"


def recurrence(sightings: Iterable[Sighting]) -> Recurrence:
    """Of one sighting or more. Copies of a turn in forks and exports count once."""
    turns: dict[str, Sighting] = {}
    for sighting in sightings:
        turns.setdefault(sighting.turn, sighting)
    times = [sighting.at for sighting in turns.values()]
    sessions = {sighting.session for sighting in turns.values()}
    return Recurrence(len(turns), len(sessions), len(set(map(day, times))), min(times), max(times))


SHORTEST_PASTE = 80


def sighting_of(session: Session, event: Event, quote: str, after: str = "") -> Sighting:
    role: Role = "person" if isinstance(event, Turn) else "agent" if isinstance(event, Reply) else "tool"
    return Sighting(event.key, session.id, session.agent, event.at, role, quote, after, session.project)


def passage(text: str, clauses: Sequence[str]) -> str:
    """The verbatim stretch of `text` that these clauses of it cover, with a cut mark for anything pasted between."""
    quote, position = "", 0
    for clause in clauses:
        start = text.index(clause, position)
        between = text[position:start]
        if quote:
            quote += between if len(between.split()) <= 3 else " … "
        quote += clause
        position = start + len(clause)
    return quote


def is_pasted(clauses: Sequence[str]) -> bool:
    """Whether they read like a machine's prose. A few words are too few to tell by."""
    is_long = sum(map(len, clauses)) > SHORTEST_PASTE
    return is_long and fmean(labels_of(clause).pasted for clause in clauses) >= MIN_PASTED_PROBABILITY


def last_reply(events: Sequence[Event]) -> Reply | None:
    return next((event for event in reversed(events) if isinstance(event, Reply)), None)


def without_emphasis(markdown: str) -> str:
    """An agent's prose without its bold marks, which a note would show as stars."""
    return markdown.replace("**", "")
