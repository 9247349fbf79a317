"""The workspace's embedder and vector indexes, and search by meaning over the library and the person's own notes."""

import math
import os
from collections import Counter
from collections.abc import Callable, Iterator, Mapping, Sequence, Set
from contextlib import contextmanager, nullcontext, suppress
from functools import lru_cache
from typing import Literal, NamedTuple

from filelock import FileLock, Timeout

from vaultlearn.errors import VaultlearnError
from vaultlearn.hooks.background import detach
from vaultlearn.search.embedder import CachedEmbedder
from vaultlearn.search.index import Hits, NoteIndex
from vaultlearn.text.words import content_words
from vaultlearn.vault.catalog import VaultMap
from vaultlearn.vault.links import note_title
from vaultlearn.vault.scan import ScannedNote
from vaultlearn.workspace.lessons import map_vault
from vaultlearn.workspace.workspace import Workspace

MAX_EMBEDDED_AT_ONCE = 300  # a few seconds' work; a longer backlog is left to another process
MAX_EMBEDDED_MEANWHILE = 30
BACKLOG_BATCH = 1024
LESSON_PRIORITY = 3  # a lesson counts as if it shared a word that one note in twenty has

IndexName = Literal["notes", "history"]


@lru_cache(maxsize=1)
def load_embedder(workspace: Workspace) -> CachedEmbedder:
    """Costs nothing until it is used, and loads the model only for a text that it hasn't seen."""
    return CachedEmbedder(workspace.user.embedding.model, workspace.cache_folder, workspace.reporter)


class GradualIndex:
    """An index that keeps nobody waiting: it embeds what matters most now, and leaves the rest to another process."""

    def __init__(self, workspace: Workspace, name: IndexName) -> None:
        self._workspace = workspace
        self._name = name
        self._indexer = FileLock(workspace.cache_folder / f"indexing-{name}.lock", blocking=False)
        self.embedder = load_embedder(workspace)

    def search(
        self,
        texts: Mapping[str, str],
        queries: Sequence[str],
        limit: int,
        *,
        among: Set[str] | None = None,
        rank: Callable[[list[str]], list[str]] = list,
        wait: bool = False,
    ) -> list[Hits]:
        """`rank` puts first those of the names still to be indexed that matter most."""
        is_indexing, backlog = self._is_indexing(), 0

        def choose(missing: list[str]) -> list[str]:
            nonlocal backlog
            if wait or len(missing) <= MAX_EMBEDDED_AT_ONCE:
                return missing
            wanted = rank([name for name in missing if among is None or name in among])
            chosen = wanted[: MAX_EMBEDDED_MEANWHILE if is_indexing else MAX_EMBEDDED_AT_ONCE]
            backlog = len(missing) - len(chosen)
            return chosen

        hits = self._index(self.embedder).search(texts, queries, limit, among, choose)
        if backlog:
            if not is_indexing:
                detach(str(self._workspace.data_folder), str(self._workspace.root), self._name)
            done = f"{len(texts) - backlog:,} of {len(texts):,}"
            self._workspace.reporter.notice(f"{done} texts are indexed by meaning. The rest follow in the background.")
        return hits

    def complete(self, read_texts: Callable[[], Mapping[str, str]]) -> None:
        """Indexes the backlog, unless another process is at it."""
        workspace = self._workspace
        with suppress(Timeout, _CacheErasedError), self._indexer:
            (running := workspace.cache_folder / f"indexing-{self._name}.{os.getpid()}").touch()

            @contextmanager
            def writing() -> Iterator[None]:
                """`forget` erases the cache, and nothing that was read before then may be written after."""
                with workspace.locked() if running.exists() else nullcontext():
                    if not running.exists():
                        raise _CacheErasedError("The cache was erased.", "")
                    yield

            try:
                texts = read_texts()
                with writing():
                    missing = self._index(self.embedder).missing(texts)
                for start in range(0, len(missing), BACKLOG_BATCH):
                    batch = {name: texts[name] for name in missing[start : start + BACKLOG_BATCH]}
                    model = workspace.user.embedding.model
                    embedder = CachedEmbedder(model, workspace.cache_folder, workspace.reporter, writing)
                    embedder.embed(list(batch.values()))  # the slow part, for which nothing is locked
                    with writing():
                        self._index(embedder).add(batch)
            finally:
                running.unlink(missing_ok=True)

    def _index(self, embedder: CachedEmbedder) -> NoteIndex:
        workspace, name = self._workspace, "" if self._name == "notes" else self._name
        return NoteIndex(workspace.cache_folder, workspace.user.index.server, embedder, workspace.reporter, name)

    def _is_indexing(self) -> bool:
        with suppress(Timeout), self._indexer:
            return False
        return True


class _CacheErasedError(VaultlearnError):
    pass


def text_of(path: str, note: ScannedNote) -> str:
    """What stands for a note in an index: a lesson's statement, or another note's title and opening."""
    return note.summary if note.lesson_id else f"{note_title(path).replace('-', ' ')}. {note.summary}"


class Match(NamedTuple):
    path: str
    similarity: float  # a cosine
    lesson_id: str  # "" for one of the person's own notes


class NoteSearch:
    """Never searches the workshop. Keep one for several questions: it reads the vault and loads the model once."""

    def __init__(self, workspace: Workspace, vault: VaultMap | None = None) -> None:
        self.vault = vault or map_vault(workspace)
        self._index = GradualIndex(workspace, "notes")
        self.embedder = self._index.embedder

    def nearest(self, texts: Sequence[str], limit: int = 10) -> list[list[Match]]:
        """The nearest notes to each text, best first. Of many new notes, only the likeliest are waited for."""
        notes, indexed = self.vault.searchable, self.texts_to_embed()

        def likeliest_first(paths: list[str]) -> list[str]:
            folded = {path: indexed[path].casefold() for path in paths}
            weights = Counter({path: LESSON_PRIORITY for path in paths if notes[path].lesson_id})
            for stem in content_words(" ".join(texts)):
                holding = [path for path, text in folded.items() if stem in text]
                weights.update(dict.fromkeys(holding, math.log(len(paths) / (len(holding) or 1))))
            return sorted(paths, key=weights.__getitem__, reverse=True)

        return [
            [Match(path, similarity, notes[path].lesson_id) for path, similarity in hits]
            for hits in self._index.search(indexed, texts, limit, rank=likeliest_first)
        ]

    def texts_to_embed(self) -> dict[str, str]:
        return {path: text_of(path, note) for path, note in self.vault.searchable.items()}

    def neighbours(self, seeds: Mapping[str, float]) -> dict[str, float]:
        """The searchable notes one link away from these weighted paths, heaviest first."""
        around = [self.vault.describe(path) for path in {*seeds, *self.vault.linking_by_name(seeds)}]
        around = [note for note in around if note.links and note.path in self.vault.searchable]
        if not around:
            return {}
        from vaultlearn.graph.link_graph import LinkGraph

        reached = LinkGraph(around).neighbours(seeds)
        return {path: weight for path, weight in reached.items() if path in self.vault.searchable}
