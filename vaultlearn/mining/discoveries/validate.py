"""Clusters claims into discoveries: which to list, where each was found again, and what overturns it."""

from collections import Counter, defaultdict
from collections.abc import Callable, Container, Iterable, Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, field
from functools import cache
from itertools import chain, combinations, islice
from typing import TYPE_CHECKING, get_args

import numpy as np

from vaultlearn.mining.discoveries.diagnoses import as_statement, overturns, retracts, stands_alone, without_code
from vaultlearn.mining.discoveries.extract import Claim, Origin, Traces
from vaultlearn.mining.miner import MiningContext, taken_by
from vaultlearn.model.lesson import SAID_KINDS, WORDED_BY, Lesson, Sighting, author_named, mint_id
from vaultlearn.model.times import days_between
from vaultlearn.search.similarity import WordIndex
from vaultlearn.search.tfidf import Vocabulary
from vaultlearn.text.words import content_words, overlap

if TYPE_CHECKING:
    from vaultlearn.graph.link_graph import LinkGraph


@dataclass(eq=False)
class Discovery:
    """A claim with its quotes. What is left empty is read from the log around the first quote."""

    id: str
    statement: str
    found: tuple[Sighting, ...]  # where it was first found, and then again
    title: str = ""
    relied: tuple[Sighting, ...] = ()
    overturned: tuple[Sighting, ...] = ()
    details: Mapping[str, Sequence[str]] = field(default_factory=dict)  # symptom, error, cause, failed, fix and files
    topics: tuple[str, ...] = ()
    judge: str = ""  # the one that worded it
    is_doubted: bool = False  # by that judge
    origin: Origin = "diagnosis"
    flags: tuple[Sighting, ...] = ()  # the person's words that mark it as worth keeping
    joins: tuple[str, ...] = ()  # notes that had never met
    odds: float = 0.0  # in log-odds, that its sentence is a diagnosis
    is_listed: bool = True
    is_at_hand: bool = True  # the session that it was first quoted from is among those being mined
    is_afresh: bool = False  # as for a finding

    def detail(self, name: str) -> str:
        return " ".join(self.details.get(name, ()))

    def support(self, sighting: Sighting) -> int:
        """How much of the statement this quote says."""
        return len(content_words(self.statement) & content_words(sighting.quote))


BURST_HOURS = 6  # sessions closer than this are one piece of work
# Of a project's latest diagnoses the best are weighed, which bounds the work of a sync. Older ones' notes stand.
LATEST_DIAGNOSES, MAX_DIAGNOSES = 3000, 1200
PROJECTS_AT_ONCE = 3  # the model runs outside Python, so one project can go on while another waits for it
UNSEEN_SENTENCES = 50
MAX_FOUNDERS = 200
MAX_UNVALIDATED = 20  # of a project in a month
MIN_FOUNDER_ODDS = -1.5
MIN_LISTED_ODDS = -0.2
MIN_RESTATING_COSINE = 0.2  # of words
MIN_COMPARED_COSINE = 0.16
MAX_MATCHES = 8
# What sentences with words in common reach. A pair is embedded only if it needs a cosine between the two.
LEAST_MEANING_COSINE, BEST_MEANING_COSINE = 0.3, 0.675
MEANING_POINTS = 3.5
MIN_PROMISING_POINTS = 0.7
MIN_SAME_POINTS = 4.4
MIN_WORD_OVERLAP, MIN_PARAPHRASE_COSINE = 0.3, 0.7  # for a match with nothing else to go by
MAX_NAMES = 4  # a claim with more is a list
MIN_OWN_STEMS = 2  # that a claim must have besides the names of the notes that it joins


def gather(
    traces: Sequence[Traces], context: MiningContext, graph: Callable[[], "LinkGraph"]
) -> tuple[list[Discovery], list[Lesson]]:
    """The discoveries among these claims and those that have a note, and the notes that had to be found afresh.

    Those are the untouched notes of diagnoses. If they steered the clustering, it would depend on when the syncs ran.
    """
    ordered = _in_order([claim for each in traces for claim in each.claims])
    projects, sessions = {each.trail.project for each in traces}, {each.trail.session for each in traces}
    discoveries = _existing(ordered, _notes_of(projects, sessions, context, graph), context, graph)
    by_project = defaultdict(list)
    for claim in (claim for claim in ordered if claim.origin == "diagnosis"):
        by_project[claim.sighting.project].append(claim)
    latest = {project: diagnoses[-LATEST_DIAGNOSES:] for project, diagnoses in by_project.items()}
    afresh = {}
    for claim in filter(discoveries.__contains__, chain.from_iterable(latest.values())):
        lesson = context.lessons[discoveries[claim].id]
        if context.follows_from(lesson, sessions) and not is_referred_to(lesson, graph()):
            afresh[discoveries.pop(claim).id] = claim
    _add_insights([each for each in ordered if each.origin not in ("diagnosis", "remark")], discoveries, context, graph)
    prepared = (_Diagnoses(diagnoses, discoveries, afresh, context) for diagnoses in latest.values())
    with ThreadPoolExecutor(PROJECTS_AT_ONCE) as pool:
        for found in pool.map(_Diagnoses.cluster, prepared):
            discoveries |= found
    _add_insights([each for each in ordered if each.origin == "remark"], discoveries, context, graph)
    _continue_notes(discoveries, afresh, context)
    return list(discoveries.values()), [context.lessons[lesson_id] for lesson_id in afresh]


def _continue_notes(
    discoveries: Mapping[Claim, Discovery], afresh: Mapping[str, Claim], context: MiningContext
) -> None:
    """A note goes on as the discovery that its sentence founds, or else as one that a better sentence now words."""
    left = {claim: lesson_id for lesson_id, claim in afresh.items()}
    for claim in discoveries.keys() & left.keys():
        discoveries[claim].id, discoveries[claim].is_afresh = left.pop(claim), True
    by_quote = {claim.sighting: lesson_id for claim, lesson_id in left.items()}
    for new in (each for each in discoveries.values() if each.id not in context.lessons):
        if former := next(filter(by_quote.__contains__, new.found), None):
            new.id, new.is_afresh = by_quote.pop(former), True


def is_referred_to(lesson: Lesson, graph: "LinkGraph") -> bool:
    return bool(graph.visits(lesson.path) or graph.personal_links_to(lesson.path))


def is_apart(first: Sighting, second: Sighting) -> bool:
    return first.session != second.session and abs(days_between(first.at, second.at)) * 24 >= BURST_HOURS


class _Diagnoses:
    """One project's. A sentence that founds a discovery takes with it those that restate it."""

    def __init__(
        self, claims: Sequence[Claim], noted: Mapping[Claim, Discovery], afresh: Container[str], context: MiningContext
    ) -> None:
        known = {claim: each for claim, each in noted.items() if claim.sighting.project == claims[0].sighting.project}
        best = sorted((claim for claim in claims if claim not in known), key=lambda claim: -claim.odds)
        retractions = (claim for claim in best[MAX_DIAGNOSES:] if retracts(claim.text))
        self._claims = [*known, *best[:MAX_DIAGNOSES], *retractions]
        self._known, self._context = known, context
        # Names of files and functions show that two sentences share a subject, but not that they make one claim.
        texts = [without_code(f"{each.text} {each.around}") for each in self._claims]
        self._vocabulary = Vocabulary([""] * len(texts), texts, unseen=UNSEEN_SENTENCES)
        self._is_taken = np.arange(len(self._claims)) < len(known)
        self._wordings = WordIndex((claim.text, discovery) for claim, discovery in known.items())
        self._matches = cache(self._find_matches)
        self._founders = self._find_founders(afresh)

    def cluster(self) -> dict[Claim, Discovery]:
        """It asks nothing of the ledger, so any thread may run it."""
        found = dict(self._known)
        for row, known in enumerate(found.values()):
            self._take(row, known)
        quoted = {sighting.turn for discovery in found.values() for sighting in discovery.found}
        for row in sorted(self._founders, key=lambda row: -self._promise(row)):
            claim = self._claims[row]
            if self._is_taken[row] or claim.sighting.turn in quoted:
                continue
            if claim.odds < MIN_LISTED_ODDS and not self._found_again(row):
                continue
            if discovery := _same_subject(claim, self._wordings, self._context):
                _add_statement(discovery, claim)
            else:
                discovery = found[claim] = _founded(claim)
                self._wordings.add(claim.text, discovery)
            self._take(row, discovery)
            quoted.update(sighting.turn for sighting in discovery.found)
        _cap(found.values())
        return found

    def _find_founders(self, afresh: Container[str]) -> list[int]:
        """The sentences that could be a note's statement, and are quoted by none but those to be found `afresh`."""
        rows = (
            row
            for row, claim in enumerate(self._claims)
            if row >= len(self._known) and claim.odds >= MIN_FOUNDER_ODDS and stands_alone(claim.text)
            if not (holder := self._context.filed_under(claim.sighting, {"discovery"})) or holder in afresh
        )
        return list(islice(rows, MAX_FOUNDERS))

    def _promise(self, row: int) -> float:
        """Of the sentences that say one thing, the one that is likest another session's should found the note."""
        return max([MIN_PROMISING_POINTS + 0.1 * self._claims[row].odds, *self._matches(row).values()])

    def _take(self, row: int, discovery: Discovery) -> None:
        again = self._found_again(row)
        alike: list[int] = np.flatnonzero(self._vocabulary.like_texts(row) >= MIN_RESTATING_COSINE).tolist()
        for other in dict.fromkeys([*again, *alike]):
            claim = self._claims[other]
            if other in again or (other >= len(self._known) and overturns(claim.text, discovery.statement)):
                _add_statement(discovery, claim)
        self._is_taken[[row, *again, *alike]] = True
        for other in again:
            self._wordings.add(self._claims[other].text, discovery)
            self._is_taken |= self._vocabulary.like_texts(other) >= 2 * MIN_RESTATING_COSINE

    def _found_again(self, row: int) -> list[int]:
        """The sentences of other sessions that say the same. Embedding is slow, so it has only the last word."""
        matches = (each for each in self._matches(row).items() if not self._is_taken[each[0]])
        needed = {other: (MIN_SAME_POINTS - points) / MEANING_POINTS for other, points in matches}
        unsure = [other for other, cosine in needed.items() if LEAST_MEANING_COSINE < cosine <= BEST_MEANING_COSINE]
        cosines = dict.fromkeys(needed, LEAST_MEANING_COSINE)
        if unsure:
            vectors = self._context.embedder.embed([as_statement(self._claims[each].text) for each in (row, *unsure)])
            cosines |= zip(unsure, vectors[1:] @ vectors[0], strict=True)
        return [other for other in needed if cosines[other] >= needed[other]]

    def _find_matches(self, row: int) -> dict[int, float]:
        """The likest sentences of other sessions, with their points."""
        claim, cosines = self._claims[row], self._vocabulary.like_texts(row)
        similar = sorted(np.flatnonzero(cosines >= MIN_COMPARED_COSINE).tolist(), key=lambda other: -cosines[other])
        apart = (other for other in similar if is_apart(claim.sighting, self._claims[other].sighting))
        return {other: _points(claim, self._claims[other], cosines[other]) for other in islice(apart, MAX_MATCHES)}


def _points(claim: Claim, other: Claim, word_cosine: float) -> float:
    """In log-odds but for a constant. The same error and the same files make a match believable."""
    return (
        8.7 * min(word_cosine, 0.45)
        + 0.5 * min(claim.odds, 0.5)
        + 0.3 * min(other.odds, 0.5)
        + 1.5 * bool(claim.error and claim.error == other.error)
        + 0.3 * overlap(frozenset(claim.files), frozenset(other.files))
    )


def _add_statement(discovery: Discovery, claim: Claim) -> None:
    if not overturns(claim.text, discovery.statement):
        discovery.found += (claim.sighting,)
        discovery.flags += _flags(claim)
    elif claim.sighting.at > discovery.found[0].at and claim.sighting not in discovery.overturned:
        discovery.overturned += (claim.sighting,)


def _cap(discoveries: Iterable[Discovery]) -> None:
    """Those with a verdict count too, or reviewing the inbox would refill it for ever."""
    months: Counter[str] = Counter()
    for each in sorted(discoveries, key=lambda each: -each.odds):
        if each.origin == "diagnosis" and not any(is_apart(each.found[0], other) for other in each.found):
            months[each.found[0].at[:7]] += 1
            each.is_listed = months[each.found[0].at[:7]] <= MAX_UNVALIDATED


def _same_subject(claim: Claim, known: WordIndex[Discovery], context: MiningContext) -> Discovery | None:
    """The discovery that it restates or denies. Unlike two rules, the two may name different files and values."""
    for wording, discovery in known.near(claim.text, MIN_WORD_OVERLAP)[:3]:
        # People describe a symptom, and paste errors, in many of a diagnosis's words.
        if claim.origin == "remark" and discovery.origin == "diagnosis" and not stands_alone(claim.text):
            continue
        one, other = context.embedder.embed([claim.text, wording])
        if one @ other >= MIN_PARAPHRASE_COSINE:
            return discovery
    return None


def _add_insights(
    claims: Sequence[Claim],
    discoveries: dict[Claim, Discovery],
    context: MiningContext,
    graph: Callable[[], "LinkGraph"],
) -> None:
    """What a person says, and an agent's memory notes. Each joins a discovery that says the same, or may found one."""
    wordings = [(claim.text, each) for claim, each in discoveries.items() if each.is_listed]
    noted = ((context.lessons.get(each.id), each) for each in discoveries.values())
    wordings += [(lesson.statement, each) for lesson, each in noted if lesson and lesson.is_reworded]
    known = WordIndex(wordings)
    is_taken = taken_by({*SAID_KINDS, "decision"}, context)
    for claim in (claim for claim in claims if claim not in discoveries):
        if same := _same_subject(claim, known, context):
            if claim.sighting.at >= same.found[0].at:
                _add_statement(same, claim)
            continue
        joins = _first_meeting(claim, context, graph)
        if (joins or claim.origin != "remark") and not is_taken(claim.sighting):
            known.add(claim.text, discoveries.setdefault(claim, _founded(claim, joins)))


def _founded(claim: Claim, joins: tuple[str, ...] = ()) -> Discovery:
    return Discovery(
        mint_id(claim.sighting, "discovery"),
        as_statement(claim.text),
        (claim.sighting,),
        origin=claim.origin,
        flags=_flags(claim),
        joins=joins,
        odds=claim.odds,
    )


def _flags(claim: Claim) -> tuple[Sighting, ...]:
    return (claim.flag or claim.sighting,) if claim.origin == "flag" else ()


def _in_order(claims: Sequence[Claim]) -> list[Claim]:
    """Once each. Of a sentence and the flag that the person then gave it, the flag stays."""
    flags_last = sorted(claims, key=lambda claim: claim.origin == "flag")
    unique = {(claim.sighting.turn, claim.sighting.quote): claim for claim in flags_last}
    return sorted(unique.values(), key=lambda claim: claim.sighting.at)


def _notes_of(
    projects: set[str], sessions: set[str], context: MiningContext, graph: Callable[[], "LinkGraph"]
) -> list[Lesson]:
    """Rejected and merged ones too, so that they don't return in other words."""
    return [
        lesson
        for lesson in context.lessons.values()
        if lesson.kind == "discovery"
        # A diagnosis belongs to its project, where a person's insight may come up in any.
        if lesson.text_of("origin") != "diagnosis"
        or any(map(lesson.applies_to, projects))
        or any(each.session in sessions for each in lesson.evidence[:1])  # the project has been renamed
        or graph().visits(lesson.path)
    ]


def _existing(
    claims: Sequence[Claim], lessons: Iterable[Lesson], context: MiningContext, graph: Callable[[], "LinkGraph"]
) -> dict[Claim, Discovery]:
    at_hand = {(claim.sighting.turn, claim.sighting.quote): claim for claim in claims}
    found = {}
    for lesson in lessons:
        quotes = [each for each in context.filed.get(lesson.id, ()) if each.role != "tool"]
        claim = _founding(lesson, quotes, at_hand)
        is_at_hand, claim = bool(claim), claim or _as_claim(lesson, quotes)
        found[claim] = _founded(claim, _named_notes(claim, context, graph) if claim.origin == "remark" else ())
        found[claim].id, found[claim].is_at_hand = lesson.id, is_at_hand
    return found


def _founding(lesson: Lesson, quotes: Sequence[Sighting], at_hand: Mapping[tuple[str, str], Claim]) -> Claim | None:
    """The claim that the note's statement comes from. Only a diagnosis can have changed it since it got its id."""
    claims = (at_hand.get((each.turn, each.quote)) for each in quotes)
    if lesson.text_of("origin") != "diagnosis" or author_named(lesson.text_of(WORDED_BY)) == "judge":
        return next((claim for claim in claims if claim and mint_id(claim.sighting, "discovery") == lesson.id), None)
    stems, replies = content_words(lesson.statement), (each for each in quotes if each.role == "agent")
    likest = max(replies, key=lambda each: overlap(stems, content_words(as_statement(each.quote))), default=None)
    return at_hand.get((likest.turn, likest.quote)) if likest else None


def _as_claim(lesson: Lesson, quotes: Sequence[Sighting]) -> Claim:
    """For a note whose first words are in no log at hand, or that the person or the judge wrote."""
    first = next(iter(quotes), Sighting("", "", "", lesson.first_seen or "1970-01-01", "person", lesson.statement))
    origin: Origin = {name: name for name in get_args(Origin)}.get(lesson.text_of("origin"), "memory_note")
    return Claim(first, origin, lesson.statement)


def _first_meeting(claim: Claim, context: MiningContext, graph: Callable[[], "LinkGraph"]) -> tuple[str, ...]:
    """Meeting alone is too weak a sign, so the claim must also say something of the notes."""
    paths = _named_notes(claim, context, graph)
    if not paths or len(content_words(claim.text) - content_words(" ".join((*claim.names, *paths)))) < MIN_OWN_STEMS:
        return ()
    strangers = (pair for pair in combinations(paths, 2) if not graph().had_met(*pair, before=claim.sighting.at))
    return next(strangers, ())


def _named_notes(claim: Claim, context: MiningContext, graph: Callable[[], "LinkGraph"]) -> tuple[str, ...]:
    if not 2 <= len(claim.names) <= MAX_NAMES or claim.prompted:
        return ()
    # Most names are of a project's files, and the graph is slow to build.
    names = [name for name in claim.names if name in context.lessons or context.surroundings.has_note(name)]
    if len(names) < 2:
        return ()
    return tuple(dict.fromkeys(path for name in names if (path := graph().resolve(name))))
