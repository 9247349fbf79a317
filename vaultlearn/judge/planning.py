"""Builds the three rounds of requests: read the logs; merge, check and generalise; and test the principles."""

import math
from bisect import bisect_right
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from itertools import compress

import numpy as np
from msgspec.structs import replace

from vaultlearn.judge.passages import OFFERED, both_ends
from vaultlearn.judge.references import Lead, find_leads
from vaultlearn.judge.requests import (
    FOUND_KINDS,
    PROMPTS,
    TYPED_KINDS,
    Listed,
    Passage,
    Request,
    passage_line,
    quoted,
)
from vaultlearn.judge.state import SAME_EVIDENCE, JudgeContext, Known, principle_sources
from vaultlearn.model.lesson import SAID_KINDS
from vaultlearn.model.session import Session
from vaultlearn.search.tfidf import Vocabulary
from vaultlearn.text.terminal import one_line, shorten
from vaultlearn.text.words import count_tokens

MAX_TOKENS_PER_TURN = 350
MIN_TURNS = 50  # below this many, the instructions alone would use up the allowance
# Shares of the allowance. What the first round leaves is for the later ones.
MAX_TURNS_SHARE = 0.42
MAX_COMMANDS_SHARE = 0.04
MAX_READING_SHARE = 0.72
LENGTHS = (1600, 1200, 800, 600, 450, 350, 250, 180, 120, 80)  # of a turn, tried in turn until all of them fit
REGROUPINGS = 6
MAX_KNOWN_LESSONS = 80
TOKENS_PER_LESSON = 70
MIN_LESSONS_FOR_PRINCIPLES = 8
HELD_OUT_EVERY = 3


def allowance_for(turns: int) -> int:
    return MAX_TOKENS_PER_TURN * max(turns, MIN_TURNS)


def tokens_of(requests: Iterable[Request]) -> int:
    return sum(request.tokens for request in requests)


def reading_requests(
    unread: Mapping[str, Sequence[Passage]], context: JudgeContext, allowance: int, size: int
) -> list[Request]:
    """Every typed passage is sent, shortened if need be. Of replies and commands, the most promising are."""
    for length in LENGTHS:
        requests = _batches("turns", [_shortened(each, length) for each in unread["turns"]], context, size)
        if tokens_of(requests) <= MAX_TURNS_SHARE * allowance:
            break
    requests += _best_passages("commands", unread["commands"], context, MAX_COMMANDS_SHARE * allowance, size)
    room = MAX_READING_SHARE * allowance - tokens_of(requests)
    return requests + _best_passages("diagnoses", unread["diagnoses"], context, room, size)


def review_requests(context: JudgeContext, sessions: Iterable[Session], size: int) -> list[Request]:
    """`sessions` are searched for further references to discoveries."""
    allowance = context.state.allowance
    requests = list(_merging_requests(context, size, with_examples=True))
    if tokens_of(requests) > allowance:
        requests = list(_merging_requests(context, size, with_examples=False))
    room = allowance - tokens_of(requests)
    principles = _principles_request(context, size) if requests else None
    if principles and 2 * principles.tokens <= room:  # twice, to leave room for the test that follows it
        requests.append(principles)
        room -= 2 * principles.tokens
    if context.state.references_due and (claims := context.known({"discovery"})):
        leads = find_leads([each for each in claims if each.status not in ("rejected", "retired")], sessions, context)
        requests += _most_that_fit(lambda count: _reference_requests(leads[:count], size), len(leads), room)
    return requests


def reach_requests(context: JudgeContext) -> list[Request]:
    state = context.state
    untested = [principle for principle in state.principles.values() if principle.held_out]
    held_out = {state.heir(lesson_id) for principle in untested for lesson_id in principle.held_out}
    lessons = tuple(_listed(each) for each in context.known(SAID_KINDS) if each.id in held_out)
    passages = tuple(Passage(principle.statement, principle=principle.id) for principle in untested)
    return [Request("reach", passages, lessons)] if lessons else []


def _best_passages(
    name: str, passages: Sequence[Passage], context: JudgeContext, room: float, size: int
) -> list[Request]:
    best = sorted(passages, key=lambda passage: passage.worth)[::-1]  # of equals, the newest first
    by_time = _most_that_fit(lambda count: _batches(name, _in_order(best[:count]), context, size), len(best), room)
    if len(by_time) < 2:
        return by_time
    grouped = [each for group in _by_subject([request.passages for request in by_time]) for each in _in_order(group)]

    def build(count: int) -> list[Request]:
        chosen = {each.quotes[0] for each in best[:count]}
        ordered = [each for each in grouped if chosen.intersection(each.quotes)]
        return [replace(each, passages=_in_order(each.passages)) for each in _batches(name, ordered, context, size)]

    return _most_that_fit(build, len(best), room)  # more headings leave room for fewer passages


def _by_subject(groups: Sequence[Sequence[Passage]]) -> list[list[Passage]]:
    """As many groups, of one length, by k-means. A model sees that a claim came back only if it reads both."""
    passages = [passage for group in groups for passage in group]
    vocabulary = Vocabulary([""] * len(passages), [passage.text for passage in passages])
    labels = np.repeat(np.arange(len(groups)), [len(group) for group in groups])
    lengths = np.array([count_tokens(passage_line(passage)) for passage in passages])
    for _ in range(REGROUPINGS):
        affinity = -np.eye(len(groups))[labels]  # a passage's likeness to itself doesn't count
        for row, label in enumerate(labels):
            affinity[:, label] += vocabulary.like_texts(row)
        affinity -= affinity.mean(axis=1, keepdims=True)
        room = np.full(len(groups), lengths.sum() / len(groups))
        for row in np.argsort(-affinity.max(axis=1), kind="stable"):
            labels[row] = np.where(room > 0, affinity[row], -np.inf).argmax()
            room[labels[row]] -= lengths[row]
    return [list(compress(passages, labels == label)) for label in range(len(groups))]


def _most_that_fit(build: Callable[[int], list[Request]], most: int, room: float) -> list[Request]:
    count = bisect_right(range(1, most + 1), room, key=lambda count: tokens_of(build(count)))
    return build(count)


def _in_order(passages: Iterable[Passage]) -> tuple[Passage, ...]:
    """By day and session, so that each heading comes once."""
    began: dict[str, str] = {}
    by_time = sorted(passages, key=lambda passage: passage.quotes[0].sighting.at)
    for passage in by_time:
        began.setdefault(passage.heading, passage.quotes[0].sighting.at)
    return tuple(sorted(by_time, key=lambda passage: (began[passage.heading], passage.heading)))


def _batches(name: str, passages: Sequence[Passage], context: JudgeContext, size: int) -> list[Request]:
    known = context.known(PROMPTS[name].kinds)
    limit = min(MAX_KNOWN_LESSONS, size // (3 * TOKENS_PER_LESSON))
    room = max(size // 5, size - Request(name, lessons=tuple(map(_listed, known[:limit]))).tokens)
    requests = []
    for run in _runs(_collapsed(passages), room):
        # A few passages can't bear on many lessons.
        nearest = context.nearest(known, [passage.text for passage in run], min(limit, 5 + len(run)))
        requests.append(Request(name, tuple(run), tuple(map(_listed, nearest))))
    return requests


def _runs(passages: Sequence[Passage], room: int) -> Iterator[list[Passage]]:
    """Of about one size, so that none is too small to be worth its instructions."""
    headings = ["", *(passage.heading for passage in passages)]
    costs = [
        count_tokens(f"{'' if each.heading == before else each.heading}\n## 100 {passage_line(each)}")
        for each, before in zip(passages, headings, strict=False)
    ]
    even = sum(costs) / max(1, math.ceil(sum(costs) / (0.95 * room)))
    run: list[Passage] = []
    used = 0
    for passage, cost in zip(passages, costs, strict=True):
        if run and (used >= even or used + cost > room):
            yield run
            run, used = [], 0
        run.append(passage)
        used += cost
    if run:
        yield run


def _collapsed(passages: Sequence[Passage]) -> list[Passage]:
    """The same words are sent once, unless they choose among different options."""
    distinct: dict[tuple[str, str], Passage] = {}
    for passage in passages:
        options = passage.context if passage.context.startswith(OFFERED) else ""
        key = (passage.quotes[0].sighting.quote.casefold(), options)
        first = distinct.get(key)
        if first:
            passage = replace(first, quotes=first.quotes + passage.quotes, context=first.context or passage.context)
        distinct[key] = passage
    return list(distinct.values())


def _shortened(passage: Passage, length: int) -> Passage:
    context = both_ends(passage.context, length if passage.context.startswith(OFFERED) else length // 3)
    return replace(passage, text=both_ends(passage.text, length), context=context)


def _reference_requests(leads: Sequence[Lead], size: int) -> list[Request]:
    """The passages that were found for a claim stand under its label."""
    by_claim = sorted(leads, key=lambda lead: lead.claim.id)
    step = max(1, size // (2 * TOKENS_PER_LESSON))
    requests = []
    for batch in (by_claim[start : start + step] for start in range(0, len(by_claim), step)):
        claims = list(dict.fromkeys(lead.claim for lead in batch))
        passages = (replace(lead.passage, heading=f"For L{claims.index(lead.claim) + 1}") for lead in batch)
        requests.append(Request("references", tuple(passages), tuple(map(_listed, claims))))
    return requests


def _merging_requests(context: JudgeContext, size: int, *, with_examples: bool) -> Iterator[Request]:
    for name, kinds in (("tidy", TYPED_KINDS), ("reconcile", FOUND_KINDS)):
        known = context.known(kinds)
        new = [each for each in known if (own := context.own(each.id)) and not own.tidied]
        room = max(2, (size - Request(name).tokens) // TOKENS_PER_LESSON)
        step = room if len(known) <= room else room // 2
        for start in range(0, len(new) if len(known) > 1 else 0, step):
            batch = new[start : start + step]
            others = [each for each in known if each not in batch]
            nearest = context.nearest(
                others, [each.statement for each in batch], min(room - len(batch), 3 * len(batch))
            )
            listed = [_listed_as_new(each, [*batch, *nearest], context, with_examples) for each in batch]
            yield Request(name, lessons=(*listed, *map(_listed, nearest)))


def _principles_request(context: JudgeContext, size: int) -> Request | None:
    sources = principle_sources(context)
    new = [each for each in sources if (own := context.own(each.id)) and not own.generalised]
    if len(new) < MIN_LESSONS_FOR_PRINCIPLES:
        return None
    near = context.nearest(sources, [each.statement for each in new], size // TOKENS_PER_LESSON)
    shown = (each for number, each in enumerate(near, 1) if number % HELD_OUT_EVERY)
    return Request("principles", lessons=tuple(map(_listed, shown)))


def _listed(known: Known) -> Listed:
    marks = f"{known.kind}, {known.status}" if known.status else known.kind
    return Listed(known.id, f"({marks}) {quoted(shorten(known.statement, 240))}")


def _listed_as_new(known: Known, together: Sequence[Known], context: JudgeContext, with_example: bool) -> Listed:
    sightings = context.sightings(known.id)
    latest = max(sightings, key=lambda sighting: sighting.at)
    project = shorten(one_line(latest.project), 40)
    line = f"(new {known.kind} ×{len(sightings)}, {latest.at[:10]} {project}) {quoted(known.statement)}"
    if with_example and latest.role == "person":
        line += f" from {quoted(shorten(latest.quote, 90))}"
    turns = {sighting.turn for sighting in sightings}
    twins = [
        f"L{number}"
        for number, other in enumerate(together, 1)
        if other != known
        and len(turns & {each.turn for each in context.sightings(other.id)}) > SAME_EVIDENCE * len(turns)
    ]
    return Listed(known.id, f"{line} with {' '.join(twins)}" if twins else line)
