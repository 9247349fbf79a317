"""Looks up the replies that may find a discovery again, rely on it or overturn it. Most are remarks in passing."""

from collections.abc import Iterable, Iterator, Sequence
from typing import NamedTuple

from vaultlearn.judge.requests import Passage, Quote
from vaultlearn.judge.state import JudgeContext, Known
from vaultlearn.mining.discoveries.validate import is_apart
from vaultlearn.mining.miner import sighting_of
from vaultlearn.model.session import Reply, Session
from vaultlearn.search.tfidf import Vocabulary
from vaultlearn.text.terminal import shorten
from vaultlearn.text.words import content_words

MAX_PARAGRAPH_CHARS = 360
MIN_PARAGRAPH_CHARS = 120  # a shorter one, such as a heading, goes with the next
FULL_PARAGRAPH_WORDS = 20
MIN_SIMILARITY = 0.15
MAX_PER_CLAIM = 4
MAX_QUERY_QUOTES = 3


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
    # By cosine alone, "Let me check the cache" would beat a paragraph that explains the cache.
    fullness = [min(1, len(content_words(each.text)) / FULL_PARAGRAPH_WORDS) ** 0.5 for each in passages]
    leads: list[Lead] = []
    for row, claim in enumerate(claims, len(passages)):
        cosines = vocabulary.like_texts(row)[: len(passages)] * fullness
        similar = {passages[each]: cosines[each] for each in (cosines >= MIN_SIMILARITY).nonzero()[0]}
        best = _best_of(claim, sorted(similar, key=lambda each: -similar[each]), context)
        # Each further passage is worth less, as is any for a claim that is borne out already.
        known = context.sightings(claim.id)
        first_rank = 1 + MAX_PER_CLAIM * len({each.session for each in known if is_apart(known[0], each)})
        leads += (Lead(similar[each] / rank**0.25, claim, each) for rank, each in enumerate(best, first_rank))
    return sorted(leads, key=lambda lead: -lead.promise)


def _query(claim: Known, context: JudgeContext) -> str:
    """An agent is likelier to repeat its own words than the judge's."""
    quotes = (each.quote for each in context.sightings(claim.id)[:MAX_QUERY_QUOTES])
    return " ".join((claim.statement, claim.statement, *quotes))


def _best_of(claim: Known, similar: Sequence[Passage], context: JudgeContext) -> list[Passage]:
    """Replies of other work can bear it out. One more, from later in the same work, can only overturn it."""
    known = context.sightings(claim.id)
    sessions, latest = {each.session for each in known}, max(each.at for each in known)
    apart, near, replies = [], [], set()
    for passage in similar:
        seen = passage.quotes[0].sighting
        if seen.turn in replies:
            continue
        replies.add(seen.turn)
        if seen.session not in sessions and any(is_apart(each, seen) for each in known):
            apart.append(passage)
        elif seen.at > latest:
            near.append(passage)
    return [*apart[:MAX_PER_CLAIM], *near[:1]]


def _paragraphs(session: Session, context: JudgeContext) -> Iterator[Passage]:
    sent = context.state.read.get(session.id, {}).get("references", set())
    for reply in (event for event in session.events if isinstance(event, Reply) and event.key not in sent):
        text = ""
        for line in (*reply.text.splitlines(keepends=True), None):
            text += line or ""
            if len(text) >= MIN_PARAGRAPH_CHARS or (line is None and text.strip()):
                quote = shorten(text.strip(), MAX_PARAGRAPH_CHARS)
                yield Passage(quote.replace("**", ""), (Quote(sighting_of(session, reply, quote)),))
                text = ""
