"""Which clauses teach one lesson."""

import math
import re
from collections.abc import Sequence
from functools import lru_cache, partial
from operator import mul
from typing import NamedTuple

from vaultlearn.mining.classifier import Features, log_odds, predict, rarity
from vaultlearn.mining.clauses import is_standing_order
from vaultlearn.mining.clustering import Similarity
from vaultlearn.mining.rules.extract import Model, Remark, shipped_model
from vaultlearn.search.contradictions import contradicts, differ_in_value
from vaultlearn.text.negation import opposes, stance
from vaultlearn.text.words import content_words, overlap, words

MAX_WORD_TERMS = 8
THEME_TERM_WEIGHT = 10  # a sure theme counts a little more than the rarest word
MAX_SHARED_RARITY = 25
MIN_BAN_OVERLAP = 0.8
MIN_CONTRADICTING_OVERLAP = 0.5

_PLACE = re.compile(r"https?://\S+|\b(?:in|for) this (?:repo|repository|project|codebase)\b", re.IGNORECASE)
_HUMP = re.compile(r"(?<=[a-z]{3})(?=[A-Z][a-z]{3})")


class ClauseWords(NamedTuple):
    stems: frozenset[str]
    mass: float  # their summed squared rarity


@lru_cache(maxsize=20_000)
def vocabulary(clause: str) -> ClauseWords:
    stems = content_words(_HUMP.sub(" ", _PLACE.sub("", clause)))
    return ClauseWords(stems, math.fsum(rarity(each) ** 2 for each in stems) or 1)


def cluster_key(remark: Remark) -> str:
    """A chore goes by its step. In a language that can't be read, only the very same words are the same."""
    if remark.bare_request:
        return f"chore {remark.bare_request}"
    return f"verbatim {' '.join(words(remark.clause))}" if remark.foreign else ""


def clause_similarity(model: Model | None = None) -> Similarity[Remark]:
    return Similarity(terms, lambda remark: remark.sighting.at, partial(affinity, model=model))


def terms(remark: Remark) -> dict[str, float]:
    if cluster_key(remark):
        return {"": 1}
    rarest = sorted(vocabulary(remark.clause).stems, key=lambda each: (-rarity(each), each))[:MAX_WORD_TERMS]
    themes = {f"#{theme}": THEME_TERM_WEIGHT * math.sqrt(share) for theme, share in remark.themes.items()}
    return {each: rarity(each) for each in rarest} | themes


def affinity(remark: Remark, members: Sequence[Remark], model: Model | None = None) -> float:
    """Above 0 if it belongs with them."""
    if cluster_key(remark):
        return 1
    model = model or shipped_model()
    fit = sum(same_lesson_odds(remark, member, model) for member in members) / len(members) - log_odds(model.min_same)
    if _repeats(remark.clause, members[0].clause):
        fit = max(fit, 1)
    return 0 if fit <= 0 or any(_disagree(remark, member) for member in members) else fit


def _repeats(first: str, second: str) -> bool:
    """The same words, or a ban in nearly the same. Real histories hold too few of those for the model to learn it."""
    shared = overlap(vocabulary(first).stems, vocabulary(second).stems)
    return shared == 1 or (shared >= MIN_BAN_OVERLAP and bool(stance(first).unwanted & stance(second).unwanted))


def same_lesson_odds(first: Remark, second: Remark, model: Model) -> float:
    return predict(model.pair, pair_features(first, second))


def pair_features(first: Remark, second: Remark) -> Features:
    """A rule comes back inside another task, so a rare word in common says more than the share of them."""
    one, other = vocabulary(first.clause), vocabulary(second.clause)
    shared = list(map(rarity, one.stems & other.stems))
    themes = [math.sqrt(share * second.themes[name]) for name, share in first.themes.items() if name in second.themes]
    return {
        "themes": math.sqrt(sum(themes)),
        "contained": math.fsum(map(mul, shared, shared)) / min(one.mass, other.mass),
        "rarity": math.sqrt(min(MAX_SHARED_RARITY, math.fsum(shared))) / 3,
        "weaker": min(first.strength, second.strength) / 2,
        "stronger": max(first.strength, second.strength) / 2,
        "rules": min(first.rule_share, second.rule_share),
        "other kind": abs(first.rule_share - second.rule_share),
        "actions": overlap(first.actions, second.actions),
    }


def _disagree(first: Remark, second: Remark) -> bool:
    """A routine may name another file each time. A rule with another value is another rule."""
    one, other = first.clause, second.clause
    is_rule = any(is_standing_order(each.clause) or each.rule_share > 1 / 2 for each in (first, second))
    if (is_rule or ("`" in one and "`" in other)) and differ_in_value(one, other):
        return True
    is_near = overlap(vocabulary(one).stems, vocabulary(other).stems) >= MIN_CONTRADICTING_OVERLAP
    return opposes(one, other) or (is_near and contradicts(one, other))
