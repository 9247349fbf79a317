"""Finds the line of an instruction file, a skill or an agent's memory that already says a lesson."""

from collections import defaultdict
from collections.abc import Sequence

from vaultlearn.mining.miner import MiningContext
from vaultlearn.mining.said.candidates import Candidate
from vaultlearn.mining.said.features import essence
from vaultlearn.mining.said.likeness import likeness
from vaultlearn.model.surroundings import WrittenRule
from vaultlearn.text.polarity import opposes
from vaultlearn.text.words import content_words, overlap

SAME_FROM = 0.66
SHARED_WORDS_FROM = 0.3  # a line that shares less isn't worth embedding
SHORTLIST = 3
QUOTES_COMPARED = 2


def find_written(candidates: Sequence[Candidate], context: MiningContext) -> dict[str, WrittenRule]:
    """The closest line for each candidate that has one, by id."""
    by_stem = defaultdict(list)
    for rule in context.surroundings.written_rules() if candidates else ():
        stems = content_words(rule.text)
        for stem in stems:
            by_stem[stem].append((rule, stems))

    pairs = []
    for candidate in candidates:
        for text in _wordings(candidate):
            stems = content_words(text)
            near = {rule: other for stem in sorted(stems) for rule, other in by_stem.get(stem, ())}
            shares = {rule: overlap(stems, near[rule]) for rule in near if candidate.applies_to(rule.project)}
            best = sorted(shares, key=shares.__getitem__, reverse=True)[:SHORTLIST]
            pairs += [(candidate, text, rule, shares[rule]) for rule in best if shares[rule] >= SHARED_WORDS_FROM]
    if not pairs:
        return {}

    ours = context.embedder.embed([essence(text) for _, text, _, _ in pairs])
    theirs = context.embedder.embed([essence(rule.text) for _, _, rule, _ in pairs])
    matches = [
        (fit, candidate.id, rule)
        for (candidate, _, rule, shared), cosine in zip(pairs, (ours * theirs).sum(axis=1).tolist(), strict=True)
        if (fit := likeness(cosine, shared)) >= SAME_FROM and not opposes(candidate.wording.statement, rule.text)
    ]
    return {lesson_id: rule for _, lesson_id, rule in sorted(matches, key=lambda match: match[0])}


def times_since(candidate: Candidate, rule: WrittenRule) -> int:
    """How often it was said in sessions that began once the line was written, and so had been given it."""
    if not rule.written:
        return 0
    earlier = {sighting.session for sighting in candidate.sightings if sighting.at <= rule.written}
    return sum(sighting.session not in earlier for sighting in candidate.sightings)


def _wordings(candidate: Candidate) -> list[str]:
    """The statement, and the latest quotes that say enough to be told from other lines on the subject."""
    quotes = [claim.quote for claim in candidate.group.claims if len(claim.stems) > 2]
    return [candidate.wording.statement, *quotes[-QUOTES_COMPARED:]]
