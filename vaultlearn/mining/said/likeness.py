"""Whether two claims teach the same lesson."""

import math

from vaultlearn.mining.said.claims import Claim
from vaultlearn.mining.said.classifier import rarity
from vaultlearn.mining.said.strength import log_odds
from vaultlearn.text.words import overlap

WORD_SHARE = 0.3  # of likeness; the rest is the vectors' cosine
ALIKE_FROM = 0.7  # the likeness at which two claims are the same words, nearly

# In log-odds that two claims in different words teach one lesson.
BASE = -6.3
COSINE = 3.3
RARE_WORDS = 0.55  # for the root of the shared words' summed rarity
SAME_TOPICS = 6.0
# For each claim's own log-odds, since two remarks about their tasks teach nothing in common. Past the limit a claim is
# surely a lesson, and no likelier to be the same one.
WEAKER, WEAKER_UP_TO = 0.55, 0.5
STRONGER, STRONGER_UP_TO = 0.3, 1.5
OTHER_KIND = -0.5
SAME_NAME = 1.3
SAME_STOP = 2.0
MOST_RARITY = 25


def likeness(cosine: float, shared_words: float) -> float:
    return (1 - WORD_SHARE) * cosine + WORD_SHARE * shared_words


def same_lesson_odds(first: Claim, second: Claim, cosine: float) -> float:
    """In log-odds. A rule comes back inside another task, so a rare word in common says more than the share of them."""
    reworded = 10 * (likeness(cosine, overlap(first.stems, second.stems)) - ALIKE_FROM)
    if first.remark.foreign or second.remark.foreign:
        return reworded
    shared = first.stems & second.stems
    one, other = first.reading, second.reading
    on_one_topic = sum(share * other.topics.get(name, 0) for name, share in one.topics.items())
    weaker, stronger = sorted((log_odds(first.strength), log_odds(second.strength)))
    odds = (
        BASE
        + COSINE * cosine
        + RARE_WORDS * math.sqrt(min(MOST_RARITY, math.fsum(map(rarity, shared))))
        + SAME_TOPICS * math.sqrt(on_one_topic)
        + WEAKER * min(WEAKER_UP_TO, weaker)
        + STRONGER * min(STRONGER_UP_TO, stronger)
        + SAME_NAME * bool(first.names & second.names)
        + OTHER_KIND * abs(one.routine_share - other.routine_share)
        + SAME_STOP * bool(shared and _stopped_command(first) == _stopped_command(second) != [])
    )
    return max(odds, reworded)


def _stopped_command(claim: Claim) -> list[str]:
    return claim.sighting.after.split()[:3] if "stopped" in claim.remark.cues else []
