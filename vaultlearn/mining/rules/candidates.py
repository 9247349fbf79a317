"""A cluster of clauses as a candidate: how likely a lesson it is, and which of the person's sentences states it."""

import math
import re
from collections import Counter
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import combinations
from statistics import fmean
from typing import NamedTuple

from msgspec.structs import replace

from vaultlearn.config.settings import Thresholds
from vaultlearn.mining.classifier import Features, is_common_word, labels_of, log_odds, predict, probability, rarity
from vaultlearn.mining.clauses import gist, is_chore_request, is_outright_order, is_standing_order, is_told_fact
from vaultlearn.mining.miner import Recurrence, recurrence
from vaultlearn.mining.phrasing import as_fact, as_instruction, sentence
from vaultlearn.mining.rules.cluster import same_lesson_odds, vocabulary
from vaultlearn.mining.rules.extract import MIN_KEPT_PROBABILITY, Model, Remark, reads_as_rule
from vaultlearn.model.lesson import Kind, Sighting, mint_id
from vaultlearn.search.contradictions import values
from vaultlearn.shell.programs import VERBS
from vaultlearn.text.negation import stance
from vaultlearn.text.words import content_words, overlap, sentences, stem, words

MAX_SAMPLE_TURNS = 12  # the latest, which bounds the work for a cluster
MIN_CORE_SHARE = 0.7  # of a cluster's clauses that a word is in, for it to be what they are about
MIN_RESTATED_OVERLAP = 0.6
MIN_ECHOED_SHARE = 0.7  # of a sentence's words that another session's has too; with less it is about its own task
MIN_TYPICAL_SHARE = 0.3
MIN_CHORE_PROBABILITY = 0.2
MIN_VERBATIM_WORDS = 4
PLAIN_RULE_CHANCE = 0.55  # that it is worth a note, for each session in which it was said
MAX_BLAND_WORDS = 2
BLAND_WEIGHT = -1.0  # in log-odds

_CONSEQUENTIAL = re.compile(
    r"(?:^|, | and | then |\bif [^,.]{1,60} (?=\w+\.$))"
    r"(?:always |just )?(commit|push|merge|deploy|delete|publish|release|ship)\b"
    r"(?! (?:messages?|subjects?|titles?|bod(?:y|ies)|notes|hooks?|commits|conflicts|scripts?|is|are)\b)",
    re.IGNORECASE,
)
_PUBLISHING = re.compile(r"^(?:make|create|open|do|raise|cut)\b.*\b(?:commits?|prs?|pull requests?|release)\b", re.I)
_GRAMMAR = re.compile(r"[\u3040-\u309f]")  # hiragana, which spells endings and courtesies


class Wording(NamedTuple):
    statement: str
    needs_wording: bool = False


@dataclass(frozen=True, eq=False)
class RuleCandidate:
    members: Sequence[Remark]  # oldest first
    model: Model

    def with_quotes(self, filed: Iterable[Sighting]) -> "RuleCandidate":
        """A note's earlier quotes of the same words still count when their logs and the ledger are gone."""
        first, stems = self.members[0], vocabulary(self.members[0].clause).stems
        earlier = [each for each in filed if each.at < first.sighting.at and stems <= vocabulary(each.quote).stems]
        return RuleCandidate([*(replace(first, sighting=each) for each in earlier), *self.members], self.model)

    @cached_property
    def id(self) -> str:
        return mint_id(replace(self.members[0].sighting, quote=self.members[0].clause))

    @cached_property
    def remarks(self) -> list[Remark]:
        """The strongest of each turn, without those that were taken back unless all were."""
        standing = [each for each in self.members if each.doubt != "void"] or self.members
        by_turn = {each.sighting.turn: each for each in sorted(standing, key=lambda each: each.strength)}
        return sorted(by_turn.values(), key=lambda each: (each.sighting.at, each.sighting.turn))

    @cached_property
    def sample(self) -> list[Remark]:
        return self.remarks[-MAX_SAMPLE_TURNS:]

    @cached_property
    def sightings(self) -> tuple[Sighting, ...]:
        return tuple(remark.sighting for remark in self.remarks)

    @cached_property
    def seen(self) -> Recurrence:
        return recurrence(self.sightings)

    @cached_property
    def features(self) -> Features:
        sample, seen = self.sample, self.seen
        pairs = (pair for pair in combinations(sample, 2) if pair[0].sighting.session != pair[1].sighting.session)
        themes = {theme for remark in sample for theme in remark.themes}
        return {
            "sessions": math.log(seen.sessions),
            "times a session": math.log(seen.times / seen.sessions),
            "agreement": fmean([same_lesson_odds(*pair, self.model) for pair in pairs] or [0]),
            "strength": fmean(remark.strength for remark in sample),
            "rule": fmean(log_odds(each.rule) for each in sample) / 2,
            "theme": max((fmean([each.themes.get(theme, 0) for each in sample]) for theme in themes), default=0),
            "imperative": fmean(next(iter(words(gist(remark.clause))), "") in VERBS for remark in sample),
            "cues": fmean(bool(remark.cues) for remark in sample),
        }

    @cached_property
    def likelihood(self) -> float:
        """The probability that it is worth a note. The model has no say in what it can't read, or in a plain rule."""
        if self.is_chore or self.is_foreign:
            return self.model.min_listed_once * (1 - 1 / self.seen.sessions)
        is_plain = self.is_ordered or self._is_restated
        floor = 1 - (1 - PLAIN_RULE_CHANCE) ** self.seen.sessions if is_plain else 0
        weights = self.model.recurring if self.seen.sessions > 1 else self.model.once
        return max(probability(predict(weights, self.features)), round(floor, 3))

    @cached_property
    def score(self) -> float:
        is_bland = self.is_listed and self.is_bland
        return probability(log_odds(self.likelihood) + BLAND_WEIGHT) if is_bland else self.likelihood

    @property
    def is_foreign(self) -> bool:
        return self.members[0].foreign

    @property
    def is_void(self) -> bool:
        return self.remarks[0].doubt == "void"

    @cached_property
    def is_chore(self) -> bool:
        """Whether it is a bare request, or its clauses have no more in common than one."""
        if self.members[0].bare_request:
            return True
        shares = (labels_of(remark.clause).chore for remark in self.sample)
        if len(self.sample) < 2 or fmean(shares) < MIN_CHORE_PROBABILITY:
            return False
        counts = Counter(each for remark in self.sample for each in vocabulary(remark.clause).stems)
        core = (each for each, count in counts.items() if count >= MIN_CORE_SHARE * len(self.sample))
        return is_chore_request(" ".join(core)) and not self.is_ordered

    @cached_property
    def is_ordered(self) -> bool:
        """Whether it was given for good, in a sentence that stands alone: "never…", "from now on…"."""
        speaker = self._speaker if any(is_standing_order(remark.clause) for remark in self.sample) else None
        return bool(speaker and is_outright_order(speaker.clause))

    @property
    def _is_restated(self) -> bool:
        """Whether a sentence that reads as a rule came back in another session in much the same words."""
        if self.seen.sessions == 1 or self.kind == "routine" or not (speaker := self._speaker):
            return False
        stems = vocabulary(speaker.clause).stems
        others = (each for each in self.sample if each.sighting.session != speaker.sighting.session)
        is_rule = reads_as_rule(speaker.clause) or bool(stance(speaker.clause).unwanted)
        return is_rule and any(overlap(stems, vocabulary(each.clause).stems) >= MIN_RESTATED_OVERLAP for each in others)

    @cached_property
    def is_listed(self) -> bool:
        if self.is_void:
            return False
        if self.is_chore:
            return self.seen.sessions > 1 and bool(self.members[0].bare_request)
        if self.is_foreign:
            return self.seen.sessions > 1 and len(words(_GRAMMAR.sub("", self.members[0].clause))) >= MIN_VERBATIM_WORDS
        if (self.seen.sessions > 1 and self.likelihood >= self.model.min_listed) or self.is_ordered:
            return True
        # A rule that would be listed if it were said once is no worse for being said again.
        alone = probability(predict(self.model.once, self.features))
        return alone >= self.model.min_listed_once and self.kind != "routine"

    def is_ready(self, thresholds: Thresholds) -> bool:
        if self.is_chore or self.is_foreign or self.members[-1].doubt == "void":
            return False
        return self.is_ordered or (self.recurs(thresholds) and self.likelihood >= self.model.min_ready)

    def recurs(self, thresholds: Thresholds) -> bool:
        """Doubtful remarks don't count. Clauses that are only loosely alike meet by chance, so they need more."""
        sure = [remark.sighting for remark in self.remarks if not remark.doubt]
        is_loose = self.features["agreement"] < 0 and not self._is_restated
        return bool(sure) and recurrence(sure).reaches(getattr(thresholds, self.kind) + is_loose, thresholds.days)

    @cached_property
    def kind(self) -> Kind:
        clauses = [remark.clause for remark in self.sample]
        if self.members[0].bare_request:
            return "routine"
        if all(map(is_told_fact, clauses)):
            return "fact"
        # "always run the linter" is a rule the first time that it is said, and so is "don't run it".
        is_rule = fmean(is_standing_order(clause) or bool(stance(clause).unwanted) for clause in clauses) >= 1 / 2
        is_rule |= any(map(is_outright_order, clauses))
        # A task that is given again and again is a routine, however little it reads like either.
        is_likely = any(each.rule >= MIN_KEPT_PROBABILITY or reads_as_rule(each.clause) for each in self.sample)
        if not (is_rule or (is_likely and fmean(each.rule_share for each in self.sample) >= 1 / 2)):
            return "routine"
        labels = [labels_of(clause) for clause in clauses]
        is_fact = sum(each.fact - each.rule for each in labels) > 0 and not any(map(as_instruction, clauses))
        return "fact" if is_fact else "correction"

    @cached_property
    def wording(self) -> Wording:
        if self._speaker:
            return Wording(self._phrased(self._speaker))
        typical = max(reversed(self.sample), key=self._typicality)
        if typical.foreign:
            return Wording(typical.wording or typical.clause, needs_wording=True)
        if typical.bare_request:
            return Wording(sentence(gist(typical.clause)))
        return Wording(_as_excerpt(typical), needs_wording=True)

    @cached_property
    def step(self) -> str:
        """What it asks for that mustn't be done unasked, such as "push"."""
        statement = self.wording.statement.strip("… ")
        unwanted = stance(statement).unwanted
        verbs = (found[1].lower() for found in _CONSEQUENTIAL.finditer(statement))
        return next((verb for verb in verbs if stem(verb) not in unwanted), "")

    @property
    def is_bland(self) -> bool:
        """A routine in a word or two that everyone uses: "add a test"."""
        if self.seen.sessions == 1 or self.is_chore or self.kind != "routine" or self.wording.needs_wording:
            return False
        stems = content_words(self.wording.statement)
        return len(stems) <= MAX_BLAND_WORDS and all(map(is_common_word, stems))

    @property
    def is_request(self) -> bool:
        """Something that the person invokes: asking for it often is no standing permission."""
        publishes = not self.is_ordered and _PUBLISHING.match(self.wording.statement.lstrip("… "))
        return bool(self.is_chore or self.step or publishes)

    @cached_property
    def _speaker(self) -> Remark | None:
        """The remark whose sentence can stand for all of them. A rule's latest exception is never left out."""
        able = self.sample
        if self.kind != "routine" and (qualified := [each for each in able if each.wording and not each.doubt]):
            able = qualified[-1:] if any(map(is_standing_order, (each.clause for each in qualified))) else able
        able = [remark for remark in able if self._can_speak(remark)]
        return max(
            reversed(able), key=lambda each: (is_outright_order(each.clause), self._typicality(each)), default=None
        )

    def _can_speak(self, remark: Remark) -> bool:
        if remark.doubt or remark.foreign or not (statement := self._phrased(remark)):
            return False
        if self.kind == "routine" and "it" in words(statement):  # in a request, that is the task at hand
            return False
        # A host or a branch that only one project's quotes name must not reach the others.
        for project in {each.sighting.project for each in self.remarks} - {remark.sighting.project}:
            said = {word for each in self.remarks if each.sighting.project == project for word in words(each.clause)}
            if not said.issuperset(words(" ".join(values(statement)))):
                return False
        others = [each for each in self.sample if each.sighting.session != remark.sighting.session]
        if not others or is_outright_order(remark.clause):
            return True
        named = content_words(" ".join(values(statement)))
        if fmean(named <= content_words(each.wording or each.clause) for each in others) < MIN_TYPICAL_SHARE:
            return False
        return any(_echoed_share(statement, each.wording or each.clause) >= MIN_ECHOED_SHARE for each in others)

    def _phrased(self, remark: Remark) -> str:
        return (as_fact if self.kind == "fact" else as_instruction)(remark.wording or remark.clause)

    def _typicality(self, remark: Remark) -> float:
        """A word that the other quotes have adds to a sentence, and one that few of them have takes from it."""
        others = [vocabulary(each.clause).stems for each in self.sample if each is not remark]
        stems = vocabulary(remark.wording or remark.clause).stems
        shares = {each: sum(each in other for other in others) / (len(others) or 1) for each in stems}
        return math.fsum(rarity(each) * (share - MIN_TYPICAL_SHARE) for each, share in shares.items())


def _as_excerpt(remark: Remark) -> str:
    """A part of a longer sentence is marked as one, since the rest may be what mattered."""
    text = remark.wording or remark.clause
    whole = next((each for each in sentences(remark.sighting.quote) if text in each), text)
    before, after = (content_words(gist(side)) for side in whole.partition(text)[::2])
    return f"{'… ' if before else ''}{sentence(text).rstrip('.') + ' …' if after else sentence(text)}"


def _echoed_share(statement: str, other: str) -> float:
    """Its verb may be put another way each time."""
    tokens = (vocabulary(token).stems for token in statement.split())
    echoes = [stems <= vocabulary(other).stems for stems in tokens if stems] or [False]
    return max(fmean(echoes), fmean(echoes[1:] or [False]))
