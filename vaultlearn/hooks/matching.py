"""Finds the lessons that a text is about by their words, since no model loads in the time that a hook has."""

import math
import re
from collections import Counter, defaultdict
from collections.abc import Callable, Iterable, Iterator, Sequence

from vaultlearn.hooks.snapshot import Posting
from vaultlearn.text.words import content_words

THRESHOLD = 0.36
MAX_CHARACTERS = 4000
EVERYDAY_WEIGHT = 0.35
# Stems that turn up in any programming task, so that sharing one says little.
_EVERYDAY = """
    add agent ask better call cas chang check cod command correct creat current data error exist feat featur fil find
    first fix follow function giv good help implement issu keep know lin list look mean nam new next number old onc
    open option own part per problem project put read remov repo result right run sam say see seem set show start
    step support tak task tell tim try two updat user valu work writ
"""
_EVERYDAY_STEMS = frozenset(_EVERYDAY.split())


def index_lessons(lessons: Sequence[tuple[str, str]]) -> Iterator[Posting]:
    """The postings of each (statement, trigger)."""
    triggers = [content_words(trigger) for _, trigger in lessons]
    terms = [content_words(statement) | trigger for (statement, _), trigger in zip(lessons, triggers, strict=True)]
    spread = Counter(term for found in terms for term in found)
    # A term that many lessons share tells them apart less. A small library is no evidence of that.
    crowd = max(len(lessons) / 10, 5)
    weights = {term: _plain_weight(term) / (1 + (count - 1) / crowd) for term, count in spread.items()}
    for position, (found, trigger) in enumerate(zip(terms, triggers, strict=True)):
        whole, cue = (sum(weights[term] for term in sorted(part)) for part in (found, trigger))
        for term in found:
            yield term, position, weights[term], weights[term] / whole, weights[term] / cue if term in trigger else 0.0


def rank(text: str, look_up: Callable[[set[str]], Iterable[Posting]], threshold: float = THRESHOLD) -> list[int]:
    """The lessons that some sentence of the text is about, best first."""
    sentences = {content_words(sentence) for sentence in _sentences(text)}
    postings = defaultdict(list)
    for posting in look_up({term for sentence in sentences for term in sentence}):
        postings[posting[0]].append(posting)
    best: dict[int, float] = {}
    for sentence in sentences:
        for lesson, score in _scores(sorted(sentence), postings):
            if score >= threshold:
                best[lesson] = max(score, best.get(lesson, 0))
    return sorted(best, key=lambda lesson: (-best[lesson], lesson))


def _scores(sentence: list[str], postings: dict[str, list[Posting]]) -> Iterator[tuple[int, float]]:
    size = sum(postings[term][0][2] if term in postings else _plain_weight(term) for term in sentence)
    shared: dict[int, list[float]] = {}
    for term in sentence:
        for _, lesson, weight, of_statement, of_trigger in postings.get(term, ()):
            sums = shared.setdefault(lesson, [0.0, 0.0, 0.0])
            sums[0] += weight
            sums[1] += of_statement
            sums[2] += of_trigger
    for lesson, (weight, of_statement, of_trigger) in shared.items():
        # A cosine, damped while the two share less than a couple of telling words.
        score = math.sqrt(of_statement * weight / size) * min(1, weight / 2) ** 0.5
        names_the_trigger = of_trigger > 0.7 and weight > EVERYDAY_WEIGHT
        yield lesson, max(score, THRESHOLD) + score / 2 if names_the_trigger else score


def _plain_weight(term: str) -> float:
    return EVERYDAY_WEIGHT if term in _EVERYDAY_STEMS or len(term) == 1 or term.isdigit() else 1.0


def _sentences(text: str) -> list[str]:
    """Fenced text is passed over, and so is the middle of a long paste: a person's own words stand at its ends."""
    text = "\n".join(text.split("```")[::2])
    if len(text) > MAX_CHARACTERS:
        text = f"{text[: MAX_CHARACTERS // 2]}\n{text[-MAX_CHARACTERS // 2 :]}"
    return re.split(r"[.!?;]\s|\n", text)
