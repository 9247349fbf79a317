"""Looks up the replies that may find a discovery again, rely on it or overturn it. Most are remarks in passing."""

from collections.abc import Iterable, Iterator, Sequence
from typing import NamedTuple

from vaultlearn.judge.passages import heading_of
from vaultlearn.judge.requests import Passage, Quote
from vaultlearn.judge.state import JudgeContext, Known
from vaultlearn.mining.discoveries.validate import is_apart
from vaultlearn.mining.miner import sighting_of
from vaultlearn.model.session import Reply, Session
from vaultlearn.search.tfidf import Vocabulary
from vaultlearn.text.terminal import shorten

MAX_PARAGRAPH_CHARS = 360
MIN_PARAGRAPH_CHARS = 120  # a shorter one, such as a heading, goes with the next
MIN_SIMILARITY = 0.18
MAX_PER_CLAIM = 4
MAX_QUERY_QUOTES = 3
NEAR_DISCOUNT = 0.6  # for a reply from the same piece of work, which can overturn the claim but not bear it out


class Lead(NamedTuple):
    promise: float
    claim: Known
    passage: Passage


def find_leads(claims: Sequence[Known], sessions: Iterable[Session], context: JudgeContext) -> list[Lead]:
    """The most promising first, among the replies that no claim has been checked against."""
    passages = [passage for session in sessions for passage in _paragraphs(session, context)]
    texts = [*(passage.text for passage in passages), *(_query(claim, context) for claim in claims)]
    if not passages or not claims:
        return []
    vocabulary = Vocabulary([""] * len(texts), texts)
    leads: list[Lead] = []
    for row, claim in enumerate(claims, len(passages)):
        cosines = vocabulary.like_texts(row)[: len(passages)]
        similar = [(float(cosines[each]), passages[each]) for each in (cosines >= MIN_SIMILARITY).nonzero()[0]]
        leads += _best_of(claim, similar, context)
    return sorted(leads, key=lambda lead: -lead.promise)


def _query(claim: Known, context: JudgeContext) -> str:
    """An agent is likelier to repeat its own words than the judge's."""
    quotes = (each.quote for each in context.sightings(claim.id)[:MAX_QUERY_QUOTES])
    return " ".join((claim.statement, claim.statement, *quotes))


def _best_of(claim: Known, similar: Sequence[tuple[float, Passage]], context: JudgeContext) -> Iterator[Lead]:
    """One for each session. Each further one is worth less, as is any for a claim that is borne out already."""
    known = context.sightings(claim.id)
    sessions = {sighting.session for sighting in known}
    best: dict[str, tuple[float, Passage]] = {}
    for similarity, passage in similar:
        seen = passage.quotes[0].sighting
        is_near = seen.session in sessions or not any(is_apart(each, seen) for each in known)
        if not is_near or all(seen.at > each.at for each in known):
            found = (similarity * (NEAR_DISCOUNT if is_near else 1), passage)
            best[seen.session] = max(best.get(seen.session, found), found, key=lambda each: each[0])
    ranked = sorted(best.values(), key=lambda each: -each[0])[:MAX_PER_CLAIM]
    references = len({each.session for each in known if is_apart(known[0], each)})
    for rank, (promise, passage) in enumerate(ranked, 1 + MAX_PER_CLAIM * references):
        yield Lead(promise / rank**0.25, claim, passage)


def _paragraphs(session: Session, context: JudgeContext) -> Iterator[Passage]:
    sent, heading = context.state.read.get(session.id, {}).get("references", set()), heading_of(session)
    for reply in (event for event in session.events if isinstance(event, Reply) and event.key not in sent):
        text = ""
        for line in (*reply.text.splitlines(keepends=True), None):
            text += line or ""
            if len(text) >= MIN_PARAGRAPH_CHARS or (line is None and text.strip()):
                quote = shorten(text.strip(), MAX_PARAGRAPH_CHARS)
                yield Passage(quote.replace("**", ""), (Quote(sighting_of(session, reply, quote)),), heading=heading)
                text = ""
