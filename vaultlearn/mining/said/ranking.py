"""One score from many weak signals, with its reasons in words."""

import math
from collections import Counter
from collections.abc import Sequence
from typing import NamedTuple

from vaultlearn.mining.recurrence import Recurrence
from vaultlearn.mining.said.claims import Claim
from vaultlearn.mining.said.cues import Cue
from vaultlearn.mining.said.gathering import Group
from vaultlearn.mining.said.strength import log_odds
from vaultlearn.model.lesson import Kind
from vaultlearn.text.terminal import counted

SUREST = 0.85
BACKGROUND = 0.2  # the strength of a clause that says nothing either way
ECHO = 0.6  # what the second session counts for; later ones count for less and less
CUES_IN_WORDS: dict[Cue, str] = {
    "stopped": "You stopped the agent to say it",
    "owned": "The agent owned a mistake",
    "redone": "The agent had to redo its edits",
    "recorded": "The agent then wrote to its instructions",
}


class Factor(NamedTuple):
    weight: float  # added to the log-odds
    reason: str = ""


def confidence(claims: Sequence[Claim]) -> float:
    """The log-odds that the claims teach a lesson: those of the strongest, and what each other session adds."""
    best: dict[str, float] = {}
    for claim in claims:
        best[claim.sighting.session] = max(best.get(claim.sighting.session, 0.0), claim.strength)
    first, *others = sorted((log_odds(min(strength, SUREST)) for strength in best.values()), reverse=True)
    return first + sum(ECHO * (odds - log_odds(BACKGROUND)) / rank**0.5 for rank, odds in enumerate(others, 1))


def factors(group: Group, kind: Kind, seen: Recurrence, newest: str) -> list[Factor]:
    found = [Factor(0.5 * confidence(group.claims) - 1.5, f"Said {_times(seen.times)}, {seen.in_words()}.")]
    if seen.sessions > 1 and seen.days == 1:
        found.append(Factor(-0.4, "All on one day, so it may belong to one task."))
    if any(claim.standing for claim in group.claims):
        found.append(Factor(0.3, "Said as a standing order."))
    cues = Counter(cue for turn in {c.sighting.turn: c.remark.cues for c in group.claims}.values() for cue in turn)
    if kind != "routine":
        found += [Factor(0, f"{words} ({_times(cues[cue])}).") for cue, words in CUES_IN_WORDS.items() if cues[cue]]
    freshness = seen.freshness(newest)
    found.append(Factor(0.3 * (freshness - 1), "It hasn't come up for two months or more." if freshness < 0.5 else ""))
    return found


def score_of(found: Sequence[Factor]) -> float:
    return round(1 / (1 + math.exp(-sum(factor.weight for factor in found))), 2)


def _times(count: int) -> str:
    return {1: "once", 2: "twice"}.get(count) or counted(count, "time")
