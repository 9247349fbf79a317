"""The second pass: each remark read with its vector and its cues, as evidence of some strength for a lesson."""

import math
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass

from vaultlearn.mining.clauses import gist
from vaultlearn.mining.said.classifier import Reading, classify
from vaultlearn.mining.said.cues import Cue
from vaultlearn.mining.said.orders import is_standing_order
from vaultlearn.mining.said.remarks import Remark
from vaultlearn.mining.said.topics import topics
from vaultlearn.model.lesson import Sighting
from vaultlearn.model.vectors import Embedder
from vaultlearn.text.polarity import forbids, opposes, stance
from vaultlearn.text.words import content_words

TOPIC_FROM = 0.45
# Added to the log-odds that a clause is a rule or a fact.
CUE_WEIGHTS: dict[Cue, float] = {
    "stopped": 0.8, "owned": 0.9, "redone": 0.6, "recorded": 1.4, "talk": -0.4, "abandoned": 0.2,
}  # fmt: skip
ORDER_WEIGHT = 1.2
CROWD_WEIGHT = 0.5  # for each doubling of the clauses in the turn, beyond two


@dataclass(frozen=True, eq=False)
class Claim:
    remark: Remark
    gist: str
    stems: frozenset[str]
    reading: Reading
    topic: str  # empty unless it plainly is that topic
    standing: bool
    strength: float  # the probability that it holds beyond its task

    @property
    def sighting(self) -> Sighting:
        return self.remark.sighting

    @property
    def quote(self) -> str:
        return self.remark.sighting.quote


def worth_reading(remarks: Sequence[Remark]) -> list[Remark]:
    """Drops copies of a turn, and unpromising remarks unless their words recur in other sessions."""
    unique: dict[tuple[str, str], Remark] = {}
    sessions = defaultdict(set)
    for remark in remarks:
        unique.setdefault((remark.sighting.turn, remark.sighting.quote), remark)
    stems = {key: content_words(key[1]) for key, remark in unique.items() if not remark.promising}
    for key, said in stems.items():
        sessions[said].add(unique[key].sighting.session)
    return [
        remark
        for key, remark in unique.items()
        if remark.promising or remark.foreign or (len(stems[key]) > 2 and len(sessions[stems[key]]) > 2)
    ]


def read_claims(remarks: Sequence[Remark], embedder: Embedder) -> list[Claim]:
    quotes = list(dict.fromkeys(remark.sighting.quote for remark in remarks))
    readings = dict(zip(quotes, classify(quotes, embedder), strict=True))
    return [_claim(remark, readings[remark.sighting.quote]) for remark in remarks]


def _claim(remark: Remark, reading: Reading) -> Claim:
    quote = remark.sighting.quote
    standing = is_standing_order(quote)
    boost = sum(CUE_WEIGHTS[cue] for cue in remark.cues) + ORDER_WEIGHT * standing
    said = (reading.rule + reading.fact) * math.exp(boost) + reading.routine * math.exp(ORDER_WEIGHT * standing)
    said *= math.exp(-CROWD_WEIGHT * max(0.0, math.log2(remark.clauses) - 1))
    strength = said / (said + max(1 - reading.lasting, 1e-3))
    topic = reading.topic if reading.topic_fit >= TOPIC_FROM and fits_topic(quote, reading.topic) else ""
    return Claim(remark, gist(quote), content_words(quote), reading, topic, standing, strength)


def fits_topic(quote: str, name: str) -> bool:
    """The classifier finds the subject, and can miss that the quote says the opposite, or picks a tool."""
    topic = topics()[name]
    if topic.label == "routine":
        return not forbids(quote) and not stance(quote).unwanted
    return not opposes(quote, topic.statement)
