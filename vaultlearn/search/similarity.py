"""Whether two texts say the same, and which few are worth comparing."""

from collections import Counter, defaultdict
from collections.abc import Callable, Iterable, Iterator, Sequence
from typing import TYPE_CHECKING, Generic, TypeVar

from vaultlearn.model.lesson import GLOBAL_SCOPE, SAID_KINDS, Lesson
from vaultlearn.search.contradictions import contradicts, differ_in_value
from vaultlearn.text.negation import opposes
from vaultlearn.text.words import content_words, overlap

if TYPE_CHECKING:  # the word index needs no numpy
    from vaultlearn.search.embedder import Embedder

Entry = TypeVar("Entry")

LIKELY = 0.67  # the similarity at which the person is asked whether two lessons are one
CERTAIN = 0.82  # and at which they are taken as one unasked, since that can be undone
MAX_EMBEDDED_NEIGHBOURS = 3
MAX_POSTINGS_PER_WORD = 100  # the latest, which bounds the work for a text
MIN_NEIGHBOUR_OVERLAP = 0.25
BLOCK_ROWS = 512


def similarity(first: str, second: str, cosine: float) -> float:
    """How surely two statements are the same lesson, from 0 to 1. Cosine alone puts opposites and near misses high."""
    if opposes(first, second) or differ_in_value(first, second):
        return 0.0
    return (2 * cosine + overlap(content_words(first), content_words(second))) / 3


def lesson_similarity(first: Lesson, second: Lesson, cosine: float) -> float:
    """The similarity of two lessons, if their kinds let them be one."""
    can_be_one = first.kind == second.kind or {first.kind, second.kind} <= SAID_KINDS
    return similarity(first.statement, second.statement, cosine) if can_be_one else 0.0


class WordIndex(Generic[Entry]):
    """Finds the few texts worth comparing, by the words that they share."""

    def __init__(
        self, entries: Iterable[tuple[str, Entry]] = (), stems_of: Callable[[str], frozenset[str]] = content_words
    ) -> None:
        self._stems_of = stems_of
        self._entries: list[tuple[str, int, Entry]] = []
        self._with_stem: dict[str, list[int]] = defaultdict(list)
        for text, entry in entries:
            self.add(text, entry)

    def add(self, text: str, entry: Entry) -> None:
        stems = self._stems_of(text)
        for stem in stems:
            self._with_stem[stem].append(len(self._entries))
        self._entries.append((text, len(stems), entry))

    def holding(self, stem: str) -> list[Entry]:
        return [self._entries[row][2] for row in self._with_stem.get(stem, ())]

    def near(self, text: str, min_overlap: float) -> list[tuple[str, Entry]]:
        """The texts whose words overlap this much with its own, with their entries, nearest first."""
        stems = self._stems_of(text) if self._entries else frozenset()
        shared = Counter(row for stem in stems for row in self._with_stem.get(stem, [])[-MAX_POSTINGS_PER_WORD:])
        overlaps = {row: count / (len(stems) * self._entries[row][1]) ** 0.5 for row, count in shared.items()}
        rows = sorted((row for row in overlaps if overlaps[row] >= min_overlap), key=lambda row: (-overlaps[row], row))
        return [self._entries[row][::2] for row in rows]


class Opponents:
    def __init__(self, lessons: Iterable[Lesson]) -> None:
        self._index = WordIndex((lesson.statement, lesson) for lesson in lessons)

    def of(self, lesson: Lesson) -> list[Lesson]:
        """Those that contradict it in one of its projects."""
        near = (other for _, other in self._index.near(lesson.statement, MIN_NEIGHBOUR_OVERLAP))
        rivals = (other for other in near if other.id != lesson.id and share_scope(lesson, other))
        return [other for other in rivals if contradicts(lesson.statement, other.statement)]


def share_scope(one: Lesson, other: Lesson) -> bool:
    return GLOBAL_SCOPE in one.scope or any(map(other.applies_to, one.scope))


class Lookup(WordIndex[Entry]):
    """Compares by meaning only the few texts that share most words, since embedding every text would be slow."""

    def __init__(self, embedder: "Embedder", min_similarity: float, entries: Iterable[tuple[str, Entry]] = ()) -> None:
        super().__init__(entries)
        self._embedder = embedder
        self._min_similarity = min_similarity

    def alike(self, text: str) -> list[Entry]:
        """Most alike first."""
        if not (shortlist := self.near(text, MIN_NEIGHBOUR_OVERLAP)[:MAX_EMBEDDED_NEIGHBOURS]):
            return []
        vectors = self._embedder.embed([text, *(other for other, _ in shortlist)])
        pairs = zip(shortlist, (vectors[1:] @ vectors[0]).tolist(), strict=True)
        scored = [(similarity(text, other, cosine), entry) for (other, entry), cosine in pairs]
        return [entry for score, entry in sorted(scored, key=lambda pair: -pair[0]) if score >= self._min_similarity]


def alike_pairs(
    these: Sequence[Lesson], those: Sequence[Lesson], embedder: "Embedder", threshold: float
) -> Iterator[tuple[Lesson, Lesson, float]]:
    """Each pair of different lessons, one from each side, whose similarity reaches the threshold."""
    if not these or not those:
        return
    columns = embedder.embed([lesson.statement for lesson in those]).T
    floor = (3 * threshold - 1) / 2  # below this cosine, even the same words are not enough
    for start in range(0, len(these), BLOCK_ROWS):
        block = these[start : start + BLOCK_ROWS]
        cosines = embedder.embed([lesson.statement for lesson in block]) @ columns
        for row, column in zip(*(cosines >= floor).nonzero(), strict=True):
            first, second = block[row], those[column]
            score = lesson_similarity(first, second, float(cosines[row, column])) if first.id != second.id else 0
            if score >= threshold:
                yield first, second, score
