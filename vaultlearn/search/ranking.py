"""Ranks lessons for a task: by meaning and keywords, then by their links and their record."""

import math
import re
from collections import Counter
from collections.abc import Mapping, Sequence
from typing import NamedTuple

from vaultlearn.model.lesson import Lesson
from vaultlearn.text.words import content_words

FITS_FROM = 0.33
MEANING_ALONE = 0.6  # what a cosine is worth with no word in common
TRIGGER_WORTH = 0.8
ERROR_FIT = 0.9
MIN_ERROR_LENGTH = 4
SEEDS = 3
LINK_WORTH = 0.2
RECORD_WORTH = 0.3
_PRIOR_LESSONS = 20  # a small library says little about how rare a word is
_SHORT_FORMS = {
    "pr": "pull request", "mr": "merge request", "db": "database", "dep": "dependency", "repo": "repository",
    "doc": "documentation", "config": "configuration", "env": "environment", "dir": "directory", "msg": "message",
}  # fmt: skip
_SHORT_FORM = re.compile(rf"(?<![\w./-])({'|'.join(_SHORT_FORMS)})s?(?![\w/-]|\.\w)", re.IGNORECASE | re.ASCII)


class Fit(NamedTuple):
    score: float
    why: str


def spelled_out(text: str) -> str:
    """Neither keywords nor a small model know that "PR" is "pull request". Paths and file names stay as they are."""
    return _SHORT_FORM.sub(lambda found: _SHORT_FORMS[found[1].lower()], text)


def fits(
    parts: Sequence[str], lessons: Sequence[Lesson], cosines: Sequence[Mapping[str, float]] | None
) -> dict[str, Fit]:
    """Each lesson's best fit to any part of the task. `cosines` has, for each part, the nearest lessons by id."""
    keywords = _Keywords(lessons)
    best: dict[str, Fit] = {}
    for index, part in enumerate(parts):
        shared = keywords.overlaps(part)
        nearest = shared if cosines is None else cosines[index]
        for lesson_id in shared.keys() | nearest.keys():
            cosine, words = nearest.get(lesson_id, 0.0), shared.get(lesson_id, 0.0)
            why = "keywords" if cosines is None else "keywords and meaning" if words else "meaning"
            fit = Fit(max((cosine + words) / 2, MEANING_ALONE * cosine), why)
            best[lesson_id] = max(fit, best.get(lesson_id, fit))
    return best


def error_fits(task: str, lessons: Sequence[Lesson]) -> dict[str, Fit]:
    """The lessons whose error message the task quotes."""
    text = _folded(task)
    return {
        lesson.id: Fit(ERROR_FIT, "its error")
        for lesson in lessons
        if any(len(error) >= MIN_ERROR_LENGTH and _folded(error) in text for error in lesson.list_of("error"))
    }


def seeds(found: Mapping[str, Fit]) -> dict[str, float]:
    """The best lessons that fit, whose links are worth following."""
    best = sorted(found, key=lambda lesson_id: (-found[lesson_id].score, lesson_id))[:SEEDS]
    return {lesson_id: found[lesson_id].score for lesson_id in best if found[lesson_id].score >= FITS_FROM}


def rank(found: Mapping[str, Fit], linked: Mapping[str, float], records: Mapping[str, float]) -> dict[str, Fit]:
    """Those that fit, best first. A link can lift a near miss; a record, from -1 to 1, changes only the order."""
    ranked = {}
    for lesson_id, (score, why) in found.items():
        lift = LINK_WORTH * linked.get(lesson_id, 0.0)
        if score >= FITS_FROM:
            ranked[lesson_id] = Fit(score, why)
        elif score + lift >= FITS_FROM:
            ranked[lesson_id] = Fit(FITS_FROM, "linked to a lesson that fits")
    weighed = {
        lesson_id: Fit(score * (1 + RECORD_WORTH * records.get(lesson_id, 0.0)), why)
        for lesson_id, (score, why) in ranked.items()
    }
    return dict(sorted(weighed.items(), key=lambda item: (-item[1].score, item[0])))


def track_record(lesson: Lesson, balance: float) -> float:
    """From -1 to 1, and near 0 on few reports. `balance` is its help less its harm."""
    balance += 2 * (lesson.text_of("standing").lower() == "proven")
    return balance / (abs(balance) + 3)


class _Keywords:
    """A cosine of word sets, in which a word that many lessons share weighs less."""

    def __init__(self, lessons: Sequence[Lesson]) -> None:
        self._triggers = {each.id: _terms(" ".join([each.when, *each.list_of("paths")])) for each in lessons}
        self._words = {each.id: _terms(each.statement) | self._triggers[each.id] for each in lessons}
        size = len(lessons) + _PRIOR_LESSONS
        spread = Counter(word for words in self._words.values() for word in words)
        self._weights = {word: math.log1p(size / (count + 1)) / math.log1p(size / 2) for word, count in spread.items()}

    def overlaps(self, text: str) -> dict[str, float]:
        asked = content_words(text)
        return {
            lesson_id: max(self._cosine(asked, words), TRIGGER_WORTH * self._cosine(asked, self._triggers[lesson_id]))
            for lesson_id, words in self._words.items()
            if asked & words
        }

    def _cosine(self, first: frozenset[str], second: frozenset[str]) -> float:
        shared = self._weight(first & second)
        return shared and shared / math.sqrt(self._weight(first) * self._weight(second))

    def _weight(self, words: frozenset[str]) -> float:
        return math.fsum(self._weights.get(word, 1.0) for word in words)


def _terms(text: str) -> frozenset[str]:
    return content_words(spelled_out(text))


def _folded(text: str) -> str:
    return " ".join(text.casefold().split())
