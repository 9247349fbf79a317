"""The second pass: each remark read with its vector and its cues, as evidence of some strength for a lesson."""

import re
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

from vaultlearn.mining.clauses import gist
from vaultlearn.mining.said.classifier import Reading, classify
from vaultlearn.mining.said.features import essence
from vaultlearn.mining.said.orders import is_standing_order
from vaultlearn.mining.said.remarks import ONE_LINE, Remark
from vaultlearn.mining.said.strength import log_odds, probability, strength_of
from vaultlearn.mining.said.topics import topics
from vaultlearn.model.lesson import Sighting
from vaultlearn.model.vectors import Embedder
from vaultlearn.text.polarity import differ_in_number, forbids, opposes, stance
from vaultlearn.text.words import content_words

TOPIC_FROM = {"routine": 0.4, "rule": 0.25}
PLAIN_FROM = 0.5
COMMON_RULE = 0.8  # the log-odds that a rule gains by being one that many people teach
DEED_FIT = 0.7
UNREAD_STRENGTH = 0.42  # of a clause that only its recurrence speaks for
_REMOVING = content_words("remove delete drop strip discard revert")
_COMPOUND_NAME = re.compile(r"(?<![\w:.-])[a-zA-Z]\w{1,40}[:._]\w[\w:.-]{1,60}")
_ASKS_FOR_MORE = re.compile(r"(?:always|add|write|include|use)\b", re.IGNORECASE)


@dataclass(frozen=True, eq=False)
class Claim:
    remark: Remark
    essence: str
    stems: frozenset[str]
    reading: Reading
    topic: str  # empty unless it may well be that topic
    standing: bool
    strength: float  # the probability that it holds beyond its task

    @property
    def sighting(self) -> Sighting:
        return self.remark.sighting

    @property
    def topic_fit(self) -> float:
        if self.topic and self.topic == self.remark.deed:
            return max(DEED_FIT, self.reading.topic_fit)
        return self.reading.topic_fit if self.topic else 0.0

    @cached_property
    def odds(self) -> float:
        return log_odds(self.strength)

    @cached_property
    def routine_share(self) -> float:
        return self.reading.routine_share

    @cached_property
    def stopped_command(self) -> list[str]:
        return self.sighting.after.split()[:3] if "stopped" in self.remark.cues else []

    @cached_property
    def names(self) -> frozenset[str]:
        """Such as `test:e2e` or `max_rows`. Everybody's documents and hosts have the same ones, which are left out."""
        names = (name.rstrip(".:").casefold() for name in _COMPOUND_NAME.findall(self.quote))
        return frozenset(name for name in names if not name.endswith((".md", ".com")))

    def fit_to(self, topic: str) -> float:
        return self.topic_fit if topic == self.topic else self.reading.topics.get(topic, 0.0)

    @property
    def is_plain(self) -> bool:
        return self.topic_fit >= PLAIN_FROM

    @property
    def quote(self) -> str:
        return self.remark.sighting.quote

    def contradicts(self, other: "Claim") -> bool:
        are_facts = all(claim.reading.fact > claim.reading.rule + claim.reading.routine for claim in (self, other))
        return opposes(self.quote, other.quote) or (are_facts and differ_in_number(self.quote, other.quote))


def worth_reading(remarks: Sequence[Remark]) -> list[Remark]:
    """Drops copies of a turn, and unpromising remarks but for those whose words recur in other sessions."""
    unique: dict[tuple[str, str], Remark] = {}
    for remark in remarks:
        unique.setdefault((remark.sighting.turn, remark.sighting.quote), remark)
    doubtful = {key: content_words(key[1]) for key, remark in unique.items() if _is_doubtful(remark)}
    sessions = defaultdict(set)
    for key, stems in doubtful.items():
        sessions[stems].add(unique[key].sighting.session)
    recurring = {stems for stems, where in sessions.items() if len(stems) > 2 and len(where) > 2}
    return [remark for key, remark in unique.items() if key not in doubtful or doubtful[key] in recurring]


def _is_doubtful(remark: Remark) -> bool:
    return not (remark.promising or remark.foreign or remark.instrument)


def read_claims(remarks: Sequence[Remark], embedder: Embedder) -> list[Claim]:
    quotes = list(dict.fromkeys(remark.sighting.quote for remark in remarks))
    readings = dict(zip(quotes, classify(quotes, embedder), strict=True))
    return [_claim(remark, readings[remark.sighting.quote]) for remark in remarks]


def _claim(remark: Remark, reading: Reading) -> Claim:
    quote = remark.sighting.quote
    if remark.length <= ONE_LINE:
        reading = reading.as_typed()
    standing = is_standing_order(quote)
    strength = strength_of(remark, reading, standing=standing)
    topic = _topic_of(remark, reading)
    if topic and topics()[topic].label == "rule":
        strength = probability(log_odds(strength) + COMMON_RULE * reading.topic_fit)
    if topic:
        strength = max(strength, DEED_FIT * (topic == remark.deed))
    elif remark.foreign or _is_doubtful(remark):
        strength = max(strength, UNREAD_STRENGTH)
    return Claim(remark, essence(quote), content_words(quote), reading, topic, standing, strength)


def _topic_of(remark: Remark, reading: Reading) -> str:
    if remark.foreign:
        return remark.deed
    needed = TOPIC_FROM[topics()[reading.topic].label] / (3 if reading.topic == remark.deed else 1)
    return reading.topic if reading.topic_fit >= needed and fits_topic(remark.sighting.quote, reading.topic) else ""


def fits_topic(quote: str, name: str) -> bool:
    """The classifier finds the subject, and can miss that the quote says the opposite, or picks a tool."""
    topic = topics()[name]
    if topic.label == "routine":
        return not stance(quote).unwanted
    # "don't remove comments" has the words of "remove the comments", and wants the reverse.
    if (
        stance(quote).unwanted & _REMOVING
        and not stance(topic.statement).unwanted & _REMOVING
        and forbids(topic.statement)
    ):
        return False
    if _ASKS_FOR_MORE.match(gist(quote)) and not stance(quote).unwanted and forbids(topic.statement):
        return not stance(quote).wanted & stance(topic.statement).unwanted
    return not opposes(quote, topic.statement)
