"""Whether two claims teach the same lesson."""

import math

from vaultlearn.mining.said.claims import Claim
from vaultlearn.mining.said.classifier import rarity
from vaultlearn.text.words import overlap

WORD_SHARE = 0.3  # of likeness; the rest is the vectors' cosine
ALIKE_FROM = 0.7  # the likeness at which two claims are nearly the same words, and so even odds of one lesson
REWORDED = 10  # the log-odds for each unit of likeness past that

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
    shared = first.stems & second.stems
    in_common = overlap(first.stems, second.stems) if shared else 0.0
    reworded = REWORDED * (likeness(cosine, in_common) - ALIKE_FROM)
    if first.remark.foreign or second.remark.foreign:
        return reworded
    weaker, stronger = (first.odds, second.odds) if first.odds < second.odds else (second.odds, first.odds)
    odds = BASE + COSINE * cosine + WEAKER * min(WEAKER_UP_TO, weaker) + STRONGER * min(STRONGER_UP_TO, stronger)
    odds += OTHER_KIND * abs(first.routine_share - second.routine_share)
    fits, other_fits = first.reading.topics, second.reading.topics
    if both := fits.keys() & other_fits.keys():
        odds += SAME_TOPICS * math.sqrt(math.fsum(fits[name] * other_fits[name] for name in both))
    if shared:
        odds += RARE_WORDS * math.sqrt(min(MOST_RARITY, math.fsum(map(rarity, shared))))
        odds += SAME_NAME * bool(first.names & second.names)
        odds += SAME_STOP * (first.stopped_command == second.stopped_command != [])
    return max(odds, reworded)
