"""The vector index over notes. It holds hashes and vectors alone: no text and no path."""

import hashlib
import os
import platform
from collections.abc import Iterator, Mapping, Sequence, Set
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from vaultlearn.errors import VaultlearnError
from vaultlearn.model.reporting import Reporter
from vaultlearn.model.vectors import Embedder
from vaultlearn.search import chroma

BATCH = 256
WRITE_BATCH = 4096
# Each start replays what was added since the graph was last saved, which by default is up to 1,000 vectors.
HNSW = {"space": "cosine", "sync_threshold": 100}

Hits = list[tuple[str, float]]


class IndexUnavailableError(VaultlearnError):
    """Chroma failed even on an empty store, or its server can't be reached."""


class NoteIndex:
    def __init__(self, cache: Path, server: str, embedder: Embedder, reporter: Reporter) -> None:
        self._cache = cache
        self._server = server
        self._embedder = embedder
        self._reporter = reporter

    def search(
        self, texts_by_path: Mapping[str, str], queries: Sequence[str], limit: int, among: Set[str] | None = None
    ) -> list[Hits]:
        """Brings the index in step with these notes, then gives each query's nearest paths and their cosines."""
        count = min(limit, len(texts_by_path if among is None else among))
        if not count or not queries:
            return [[] for _ in queries]
        entries = {_key(path, text): (path, text) for path, text in texts_by_path.items()}
        keys = None if among is None else [key for key, (path, _) in entries.items() if path in among]
        query = {"query_embeddings": self._embedder.embed(queries), "n_results": count, "ids": keys}
        try:
            return self._attempt(entries, query)
        except IndexUnavailableError:
            if self._server:
                raise
            return self._attempt(entries, query)  # the failure left the store marked, so this rebuilds it

    def _attempt(self, entries: Mapping[str, tuple[str, str]], query: Mapping[str, Any]) -> list[Hits]:
        with _connected(self._cache, self._server) as client:
            collection = client.get_or_create_collection(
                self._collection_name(), configuration={"hnsw": HNSW}, embedding_function=None
            )
            self._update(collection, entries)
            found = collection.query(**query, include=["distances"])
            return [
                [(entries[key][0], 1 - distance) for key, distance in zip(keys, distances, strict=True)]
                for keys, distances in zip(found["ids"], found["distances"], strict=True)
            ]

    def _update(self, collection: Any, entries: Mapping[str, tuple[str, str]]) -> None:
        held = set(collection.get(include=[])["ids"])
        outdated, missing = sorted(held - entries.keys()), [key for key in entries if key not in held]
        for start in range(0, len(outdated), WRITE_BATCH):
            collection.delete(outdated[start : start + WRITE_BATCH])
        # The embedder caches each batch on disk, so an interrupted first indexing resumes at little cost.
        with self._reporter.progress("Indexing notes", len(missing) if len(missing) > BATCH else 0) as advance:
            for start in range(0, len(missing), BATCH):
                keys = missing[start : start + BATCH]
                collection.add(keys, self._embedder.embed([entries[key][1] for key in keys]))
                advance(len(keys))

    def _collection_name(self) -> str:
        """Each copy of a vault has its own, since clones that share a server hold different notes."""
        owner = f"{platform.node()}\0{self._cache}" if self._server else ""
        return f"vaultlearn-{_key(owner, self._embedder.name)}"


def check_server(cache: Path, server: str) -> None:
    with _connected(cache, server) as client:
        client.heartbeat()


@contextmanager
def _connected(cache: Path, server: str) -> Iterator[Any]:
    try:
        with chroma.server_client(cache, server) if server else chroma.embedded_client(cache) as client:
            yield client
    except (VaultlearnError, KeyboardInterrupt, SystemExit):
        raise
    except BaseException as error:  # a damaged store makes Chroma's Rust core panic, which is no Exception
        chroma.forget_failed_clients()
        if server:
            raise IndexUnavailableError(
                f"The Chroma server at {server} can't be used: {error}",
                "Start it, or remove `server` under [index] in your config to use the embedded index.",
            ) from None
        raise IndexUnavailableError(
            f"The index in {cache} can't be built: {error}", "Check that the disk has room and is writable."
        ) from None


def _key(path: str, text: str) -> str:
    return hashlib.blake2b(os.fsencode(path) + b"\0" + text.encode(errors="replace"), digest_size=12).hexdigest()
