"""Follows choices through time: each founds a record, repeats one, or reverses one."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from functools import cached_property

from msgspec.structs import replace

from vaultlearn.mining.decisions.choices import Choice
from vaultlearn.mining.decisions.drafting import turned_down, word
from vaultlearn.mining.decisions.model import subject_odds
from vaultlearn.mining.decisions.odds import REVERSING
from vaultlearn.mining.miner import MiningContext
from vaultlearn.mining.taken import taken_by
from vaultlearn.model.lesson import SAID_KINDS, Lesson, mint_id
from vaultlearn.text.polarity import opposes
from vaultlearn.text.words import content_words, overlap

LISTED_FROM = 2.25  # in log-odds
SUBJECT_WEIGHT = 0.5
DOUBT = 1.2  # a choice further than this from `LISTED_FROM` isn't worth embedding
USUAL_SUBJECT_ODDS = 1.3  # among the turns that get this far
SAME_FROM = 0.72  # the cosine of two statements
SAME_SUBJECT_FROM = 0.4  # the overlap of their words
COMPARED = 3  # earlier records, of those that share most words with a choice
WINDOW = 300  # the latest records of a project that a choice is held against
SUPERSEDED_BY = "superseded-by"

# Every decision has some of these, so they say nothing of its subject.
_DECIDING_WORDS = content_words("switch back keep stay stick option move change mind add new plan revert drop remove")


@dataclass(frozen=True)
class Position:
    """What a decision is for, and what it is against."""

    statement: str
    against: tuple[str, ...] = ()

    @cached_property
    def lost(self) -> list[frozenset[str]]:
        return [content_words(label) - _DECIDING_WORDS for label in self.against]

    @cached_property
    def stems(self) -> frozenset[str]:
        return content_words(self.statement) - _DECIDING_WORDS

    @cached_property
    def won(self) -> frozenset[str]:
        """The words of the choice that none of its alternatives has."""
        return self.stems.difference(*self.lost)

    def takes_up_loser_of(self, other: "Position") -> bool:
        shared = other.stems - other.won
        distinct = (stems - shared for stems in other.lost)
        return any(stems and 2 * len(stems & self.won) > len(stems) for stems in distinct)


@dataclass(eq=False)
class Record:
    id: str
    position: Position
    lesson: Lesson | None = None
    choices: list[Choice] = field(default_factory=list)
    supersedes: "Record | None" = None
    superseded_by: "Record | None" = None


def follow(choices: Sequence[Choice], context: MiningContext) -> list[Record]:
    filed = [(choice, context.filed_under(choice.sighting, {"decision"})) for choice in _weighed(choices, context)]
    records = _without_logs(context, {lesson_id for _, lesson_id in filed})
    is_taken = taken_by({*SAID_KINDS, "discovery"}, context)
    standing: dict[str, list[Record]] = {}
    for choice, lesson_id in filed:
        project = choice.sighting.project
        if project not in standing:
            standing[project] = [each for each in records.values() if each.lesson and _stands_in(each, project)]
        if lesson_id in records:
            records[lesson_id].choices.append(choice)
        elif lesson_id or not is_taken(replace(choice.sighting, quote=choice.clause)):
            founded = _place(choice, lesson_id, standing[project], context)
            records |= {founded.id: founded} if founded else {}
    return [record for record in records.values() if record.choices]


def _weighed(choices: Sequence[Choice], context: MiningContext) -> list[Choice]:
    """Once each, oldest first, and likelier where the agent had been talking of design."""
    unique = {choice.sighting.turn: choice for choice in reversed(choices)}.values()
    doubtful = (choice for choice in unique if choice.discussion and abs(choice.odds - LISTED_FROM) < DOUBT)
    subjects = subject_odds([choice.discussion for choice in doubtful], context.embedder)
    added = {discussion: SUBJECT_WEIGHT * (odds - USUAL_SUBJECT_ODDS) for discussion, odds in subjects.items()}
    weighed = (replace(choice, odds=choice.odds + added.get(choice.discussion, 0)) for choice in unique)
    return sorted(weighed, key=lambda choice: (choice.sighting.at, choice.sighting.turn))


def _without_logs(context: MiningContext, quoted: set[str | None]) -> dict[str, Record]:
    """The decisions that only their notes still tell of."""
    return {
        lesson.id: Record(lesson.id, Position(lesson.statement), lesson)
        for lesson in context.lessons.values()
        if lesson.kind == "decision" and lesson.status != "merged" and lesson.id not in quoted
    }


def _stands_in(record: Record, project: str) -> bool:
    lesson = record.lesson
    return bool(lesson and not record.choices and lesson.applies_to(project) and not lesson.text_of(SUPERSEDED_BY))


def _place(choice: Choice, lesson_id: str | None, standing: list[Record], context: MiningContext) -> Record | None:
    """Adds the choice to the record that it repeats, or returns the record that it founds."""
    position = Position(word(choice).statement, tuple(turned_down(choice)))
    near = _nearest(position, standing)
    reversed_one = next((record for record in near if _reverses(choice, position, record.position)), None)
    if not reversed_one and not lesson_id:
        if repeated := next((record for record in near if _repeats(position, record.position, context)), None):
            repeated.choices.append(choice)
            return None
        if choice.odds < LISTED_FROM:
            return None
    record_id = lesson_id or mint_id(choice.sighting, "decision")
    record = Record(record_id, position, context.lessons.get(record_id), [choice], reversed_one)
    if reversed_one:
        reversed_one.superseded_by = record
        standing.remove(reversed_one)
    standing.append(record)
    return record


def _nearest(position: Position, standing: Sequence[Record]) -> list[Record]:
    def closeness(record: Record) -> float:
        other = record.position
        return overlap(position.stems.union(*position.lost), other.stems.union(*other.lost))

    scored = [(score, record) for record in reversed(standing[-WINDOW:]) if (score := closeness(record))]
    return [record for _, record in sorted(scored, key=lambda pair: -pair[0])[:COMPARED]]


def _reverses(choice: Choice, later: Position, earlier: Position) -> bool:
    shared = len(later.stems & earlier.stems)
    says_so = bool(REVERSING.search(choice.sighting.quote))
    swaps = later.takes_up_loser_of(earlier) + earlier.takes_up_loser_of(later)
    if swaps == 2 or (says_so and later.takes_up_loser_of(earlier) and not choice.clause.endswith("?")):
        return True
    if choice.odds < LISTED_FROM or shared < 2 or overlap(later.stems, earlier.stems) < SAME_SUBJECT_FROM:
        return False
    return bool(swaps) or opposes(later.statement, earlier.statement) or (says_so and not earlier.won <= later.stems)


def _repeats(later: Position, earlier: Position, context: MiningContext) -> bool:
    if 2 * len(later.won & earlier.won) < min(len(later.won), len(earlier.won)):
        return False
    first, second = context.embedder.embed([later.statement, earlier.statement])
    return float(first @ second) >= SAME_FROM and not opposes(later.statement, earlier.statement)
