"""How likely one clause is to hold beyond its task, given its words and what the log shows around it."""

import math
import re

from vaultlearn.mining.said.classifier import Reading
from vaultlearn.mining.said.cues import Cue
from vaultlearn.mining.said.orders import is_outright_order
from vaultlearn.mining.said.remarks import Remark

# All weights are log-odds. The classifier is too sure of itself on real turns, so its own count half.
TRUST = 0.5
BASE = -1.6
CUE_WEIGHTS: dict[Cue, float] = {"stopped": 1.0, "owned": 1.0, "redone": 0.6, "recorded": 1.2, "talk": -0.5}
STANDING = 1.2
OUTRIGHT_STRENGTH = 0.7  # the least for an outright order in a turn of few clauses
FEW_CLAUSES = 4
CROWD = -0.3  # for each doubling of the clauses in the turn
MARKS = (
    (re.compile(r"\b(?:don'?t|do not|never|always|should(?:n'?t)?|instead|rather|prefer|no need)\b|, not ", re.I), 0.6),
    (re.compile(r"(?<!can )(?<!could )\b(?:we|our|you|your)\b", re.IGNORECASE), 0.7),
    (re.compile(r"\b(?:yet|for now|this time|right now|just this once)\b", re.IGNORECASE), -1.2),
    (re.compile(r"\?$"), -0.4),
    (re.compile(r":$"), -0.9),
)


def strength_of(remark: Remark, reading: Reading, *, standing: bool) -> float:
    """A routine is plain from its words. A rule or a fact also shows in how the agent took it."""
    context = sum(CUE_WEIGHTS[cue] for cue in remark.cues) + CROWD * math.log2(remark.clauses)
    marks = sum(weight for mark, weight in MARKS if mark.search(remark.sighting.quote))
    as_rule = probability(BASE + TRUST * log_odds(reading.lasting) + context + marks + STANDING * standing)
    is_outright = remark.clauses <= FEW_CLAUSES and is_outright_order(remark.sighting.quote)
    return max(as_rule, reading.routine, OUTRIGHT_STRENGTH * is_outright)


def log_odds(share: float) -> float:
    share = min(max(share, 0.01), 0.98)
    return math.log(share / (1 - share))


def probability(odds: float) -> float:
    return 1 / (1 + math.exp(-odds))
