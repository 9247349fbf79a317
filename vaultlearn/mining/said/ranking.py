"""One score from many weak signals, with its reasons in words."""

import math
import re
from collections import Counter
from collections.abc import Iterator, Sequence
from statistics import fmean
from typing import NamedTuple

from vaultlearn.mining.said.candidates import Candidate
from vaultlearn.mining.said.cues import Cue
from vaultlearn.mining.said.strength import probability
from vaultlearn.text.terminal import counted

CUES_IN_WORDS: dict[Cue, str] = {
    "stopped": "You stopped the agent to say it",
    "owned": "The agent owned a mistake",
    "redone": "The agent had to redo its edits",
    "recorded": "The agent then wrote to its instructions",
}
DOUBT = 0.8  # what a lesson loses if its quotes are surely not about one thing
_REASON = re.compile(r"\b(?:because|since|otherwise|so that)\b", re.IGNORECASE)


class Factor(NamedTuple):
    weight: float  # added to the log-odds
    reason: str = ""


def own_factors(candidate: Candidate, newest: str) -> Iterator[Factor]:
    """What the candidate's own evidence says. The cues are already part of its confidence."""
    seen, claims = candidate.seen, candidate.group.claims
    spread = f", {seen.in_words()}" if seen.times > 1 else ""
    yield Factor(math.asinh(candidate.confidence / 2) * 1.2 - 0.7, f"Said {times(seen.times)}{spread}.")
    if seen.sessions > 1 and seen.days == 1:
        yield Factor(-0.6, "All on one day, so it may belong to one task.")
    if ties := candidate.group.ties:
        doubt = 1 - fmean(ties.values())
        yield Factor(-DOUBT * doubt, "Its quotes differ, so check that they say one thing." if doubt > 0.5 else "")
    if candidate.is_ordered:
        yield Factor(0.2, "Said as a standing order.")
    if candidate.kind != "routine":
        yield Factor(0.8 * (seen.sessions > 1))
        by_turn = {claim.sighting.turn: claim.remark.cues for claim in claims}
        counts = Counter(cue for cues in by_turn.values() for cue in cues)
        yield from (Factor(0, f"{said} ({times(counts[cue])}).") for cue, said in CUES_IN_WORDS.items() if counts[cue])
        if seen.times > seen.sessions:
            yield Factor(0.1, "You had to come back to it within a session.")
    if any(_REASON.search(claim.quote) for claim in claims):
        yield Factor(0.1, "You gave a reason.")
    if candidate.wording.is_request:
        yield Factor(-0.6, "It is a request, so it makes a skill that you invoke, and it ranks below a rule.")
    if candidate.wording.needs_wording:
        yield Factor(-0.4, "No quote stands alone as an instruction, so it needs your wording.")
    freshness = seen.freshness(newest)
    yield Factor(0.3 * (freshness - 1), "It hasn't come up for two months or more." if freshness < 0.5 else "")


def score_of(factors: Sequence[Factor]) -> float:
    return round(probability(sum(factor.weight for factor in factors)), 2)


def times(count: int) -> str:
    return {1: "once", 2: "twice"}.get(count) or counted(count, "time")
