"""Finds the few texts worth comparing by meaning, by the words that they share. Embedding every text would be slow."""

from collections import Counter, defaultdict
from collections.abc import Iterable
from typing import Generic, TypeVar

from vaultlearn.model.vectors import Embedder
from vaultlearn.text.words import content_words

Entry = TypeVar("Entry")

SHORTLIST = 3
MAX_POSTINGS = 100  # the latest entries looked at for each word, which bounds the work for a text


class Lookup(Generic[Entry]):
    def __init__(
        self, embedder: Embedder, *, overlap: float, cosine: float, entries: Iterable[tuple[str, Entry]] = ()
    ) -> None:
        """Two texts are alike when their words overlap this much, and their vectors have this cosine."""
        self._embedder = embedder
        self._overlap = overlap
        self._cosine = cosine
        self._entries: list[tuple[str, int, Entry]] = []
        self._with_stem: dict[str, list[int]] = defaultdict(list)
        for text, entry in entries:
            self.add(text, entry)

    def add(self, text: str, entry: Entry) -> None:
        stems = content_words(text)
        for stem in stems:
            self._with_stem[stem].append(len(self._entries))
        self._entries.append((text, len(stems), entry))

    def alike(self, text: str) -> list[Entry]:
        """Most alike first."""
        stems = content_words(text) if self._entries else frozenset()
        shared = Counter(row for stem in stems for row in self._with_stem.get(stem, [])[-MAX_POSTINGS:])
        overlaps = ((count / (len(stems) * self._entries[row][1]) ** 0.5, -row) for row, count in shared.items())
        nearest = sorted((pair for pair in overlaps if pair[0] >= self._overlap), reverse=True)[:SHORTLIST]
        shortlist = [self._entries[-row] for _, row in nearest]
        if not shortlist:
            return []
        vectors = self._embedder.embed([text, *(other for other, _, _ in shortlist)])
        cosines = (vectors[1:] @ vectors[0]).tolist()
        ranked = sorted(zip(cosines, shortlist, strict=True), key=lambda pair: -pair[0])
        return [entry for cosine, (_, _, entry) in ranked if cosine >= self._cosine]
