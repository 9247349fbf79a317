"""How likely one clause is to hold beyond its task, given its words and what the log shows around it."""

import math
import re

from vaultlearn.mining.clauses import gist
from vaultlearn.mining.said.classifier import Reading
from vaultlearn.mining.said.cues import Cue
from vaultlearn.mining.said.orders import is_outright_order
from vaultlearn.mining.said.remarks import Remark

# All weights are log-odds. The classifier is too sure of itself on real turns, so its own count half.
TRUST = 0.5
OPENING = -0.4  # a session's first turn sets its task
CLOSING = 0.6  # and its last one is often what the person has to ask for every time
LENGTH = -0.45  # for each doubling of the turn's length past a line
LINE = 64
OWN_DEED = -1.0  # "I merged it" tells what happened

ROUTINE_BASE = -0.3
WORK = 0.3  # for each doubling of the tool calls that answered it
USUAL_CALLS = 4
DEED = 1.0

RULE_BASE = -1.5
CUE_WEIGHTS: dict[Cue, float] = {"stopped": 0.9, "owned": 0.6, "redone": 0.35, "recorded": 1.6, "talk": -0.4}
STANDING = 1.0
OUTRIGHT_STRENGTH = 0.7  # the least for an outright order in a turn of few clauses
FEW_CLAUSES = 4
MARKS = (
    (re.compile(r"\b(?:don'?t|do not|never|always|should(?:n'?t)?|instead|rather|prefer|no need)\b|, not ", re.I), 0.4),
    (re.compile(r"(?<!can )(?<!could )\b(?:we|our|you|your)\b", re.IGNORECASE), 0.3),
    (re.compile(r"\b(?:for now|this time|right now|just this once)\b", re.IGNORECASE), -1.2),
    (re.compile(r":$"), -1.0),
)
_OWN_DEED = re.compile(r"i (?:just |already |\w+ly )?(?:(?!need)\w+ed|did|was|ran|made|put)\b", re.IGNORECASE)


def strength_of(remark: Remark, reading: Reading, *, standing: bool) -> float:
    """A routine shows in the work that it set off, and a rule or a fact in how the agent took it."""
    quote = remark.sighting.quote
    odds = TRUST * log_odds(reading.lasting) + LENGTH * math.log2(max(remark.length, LINE / 2) / LINE)
    odds += OPENING * remark.opens + CLOSING * remark.closes + OWN_DEED * bool(_OWN_DEED.match(gist(quote)))
    as_routine = ROUTINE_BASE + WORK * math.log2((1 + remark.calls) / USUAL_CALLS) + DEED * bool(remark.deed)
    marks = sum(weight for mark, weight in MARKS if mark.search(quote))
    as_rule = RULE_BASE + sum(CUE_WEIGHTS[cue] for cue in remark.cues) + marks + STANDING * standing
    odds += max(as_rule, reading.routine_share * as_routine + (1 - reading.routine_share) * as_rule)
    is_outright = remark.clauses <= FEW_CLAUSES and is_outright_order(quote)
    return max(probability(odds), OUTRIGHT_STRENGTH * is_outright)


def log_odds(share: float) -> float:
    share = min(max(share, 0.01), 0.98)
    return math.log(share / (1 - share))


def probability(odds: float) -> float:
    return 1 / (1 + math.exp(-odds))
