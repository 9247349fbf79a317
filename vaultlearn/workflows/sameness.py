"""Whether two lessons say the same. Cosine alone can't tell: opposites and near misses score high too."""

import re
from collections.abc import Iterator, Sequence

from vaultlearn.model.lesson import SAID_KINDS, Lesson
from vaultlearn.model.vectors import Embedder
from vaultlearn.text.polarity import opposes
from vaultlearn.text.words import content_words, overlap

LIKELY = 0.67  # enough to ask the person
CERTAIN = 0.82  # enough to act unasked, since that can be undone
BLOCK = 512
_CODE = re.compile(r"`([^`]++)`")


def likeness(first: Lesson, second: Lesson, cosine: float) -> float:
    """From 0 to 1: meaning and shared words together."""
    if first.kind != second.kind and not {first.kind, second.kind} <= SAID_KINDS:
        return 0.0
    commands = [set(_CODE.findall(lesson.statement)) for lesson in (first, second)]
    if (commands[0] - commands[1] and commands[1] - commands[0]) or opposes(first.statement, second.statement):
        return 0.0
    shared = overlap(content_words(first.statement), content_words(second.statement))
    return (2 * cosine + shared) / 3


def alike_pairs(
    these: Sequence[Lesson], those: Sequence[Lesson], embedder: Embedder, threshold: float
) -> Iterator[tuple[Lesson, Lesson, float]]:
    """Each pair of different lessons, one from each side, whose likeness reaches the threshold."""
    if not these or not those:
        return
    columns = embedder.embed([lesson.statement for lesson in those]).T
    floor = (3 * threshold - 1) / 2  # below this cosine, even the same words are not enough
    for start in range(0, len(these), BLOCK):
        block = these[start : start + BLOCK]
        cosines = embedder.embed([lesson.statement for lesson in block]) @ columns
        for row, column in zip(*(cosines >= floor).nonzero(), strict=True):
            first, second = block[row], those[column]
            if first.id != second.id and (score := likeness(first, second, float(cosines[row, column]))) >= threshold:
                yield first, second, score
