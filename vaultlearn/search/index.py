"""A vector index in Chroma. It holds hashes and vectors alone: no text and no path."""

import hashlib
import os
import platform
import shutil
from collections.abc import Callable, Iterator, Mapping, Sequence, Set
from contextlib import chdir, contextmanager
from pathlib import Path
from typing import Any, TypeVar

from filelock import FileLock, Timeout

from vaultlearn.errors import VaultlearnError
from vaultlearn.model.reporting import Reporter
from vaultlearn.search.embedder import Embedder

STORE = "chroma-1"  # a new format takes a new name
DIRTY_MARKER = "chroma.dirty"
LOCK_WAIT_SECONDS = 600
BATCH = 256
WRITE_BATCH = 4096
# Each start replays what was added since the graph was last saved, which by default is up to 1,000 vectors.
HNSW = {"space": "cosine", "sync_threshold": 100}

Result = TypeVar("Result")
Hits = list[tuple[str, float]]


class IndexUnavailableError(VaultlearnError):
    """Chroma failed even on an empty store, or its server can't be reached."""


class NoteIndex:
    def __init__(self, cache: Path, server: str, embedder: Embedder, reporter: Reporter, name: str = "") -> None:
        """Indexes with different names share a store and nothing else."""
        self._cache = cache
        self._server = server
        self._embedder = embedder
        self._reporter = reporter
        self._name = name

    def search(
        self,
        texts: Mapping[str, str],
        queries: Sequence[str],
        limit: int,
        among: Set[str] | None = None,
        choose: Callable[[list[str]], Sequence[str]] = list,
    ) -> list[Hits]:
        """Brings the index in step with these named texts, then gives each query's nearest names and their cosines.

        Of the names that are not indexed yet, `choose` picks those to index now. The others are not searched.
        """
        if not queries or not limit or not (texts if among is None else among):
            return [[] for _ in queries]
        names = {_key(name, text): name for name, text in texts.items()}

        def ask(collection: Any) -> list[Hits]:
            missing = _drop_others(collection, names)
            chosen = choose(missing)
            self._add(collection, {name: texts[name] for name in chosen})
            absent = set(missing).difference(chosen)
            keys = [key for key, name in names.items() if name not in absent and (among is None or name in among)]
            if not keys:
                return [[] for _ in queries]
            found = collection.query(
                self._embedder.embed(queries),
                n_results=min(limit, len(keys)),
                ids=None if among is None else keys,
                include=["distances"],
            )
            return [
                [(names[key], 1 - distance) for key, distance in zip(nearest, distances, strict=True)]
                for nearest, distances in zip(found["ids"], found["distances"], strict=True)
            ]

        return self._with_collection(ask)

    def missing(self, texts: Mapping[str, str]) -> list[str]:
        names = {_key(name, text): name for name, text in texts.items()}
        return self._with_collection(lambda collection: _drop_others(collection, names))

    def add(self, texts: Mapping[str, str]) -> None:
        self._with_collection(lambda collection: self._add(collection, texts))

    def _with_collection(self, work: Callable[[Any], Result]) -> Result:
        def attempt() -> Result:
            with _connected(self._cache, self._server) as client:
                name, settings = self._collection_name(), {"hnsw": HNSW}
                return work(client.get_or_create_collection(name, configuration=settings, embedding_function=None))

        try:
            return attempt()
        except IndexUnavailableError:
            if self._server:
                raise
            return attempt()  # the failure left the store marked, so this rebuilds it

    def _add(self, collection: Any, texts: Mapping[str, str]) -> None:
        # The embedder caches each batch on disk, so an interrupted indexing resumes at little cost.
        for batch in self._reporter.batches("Indexing by meaning", list(texts.items()), BATCH):
            collection.add([_key(*pair) for pair in batch], self._embedder.embed([text for _, text in batch]))

    def _collection_name(self) -> str:
        """Each copy of a vault has its own, since clones that share a server hold different notes."""
        owner = f"{platform.node()}\0{self._cache}" if self._server else ""
        return f"vaultlearn-{_key(owner + self._name, self._embedder.name)}"


def _drop_others(collection: Any, names: Mapping[str, str]) -> list[str]:
    """Leaves only these keys in the collection, and returns the names of those that it lacks."""
    held = set(collection.get(include=[])["ids"])
    outdated = sorted(held - names.keys())
    for start in range(0, len(outdated), WRITE_BATCH):
        collection.delete(outdated[start : start + WRITE_BATCH])
    return [name for key, name in names.items() if key not in held]


def check_server(cache: Path, server: str) -> None:
    with _connected(cache, server) as client:
        client.heartbeat()


@contextmanager
def _connected(cache: Path, server: str) -> Iterator[Any]:
    try:
        with (
            FileLock(cache / "chroma.lock", timeout=LOCK_WAIT_SECONDS),
            _server_client(cache, server) if server else _embedded_client(cache) as client,
        ):
            yield client
    except Timeout:
        raise VaultlearnError("Another vaultlearn is still indexing.", "Let it finish, then try again.") from None
    except (VaultlearnError, KeyboardInterrupt, SystemExit):
        raise
    except BaseException as error:  # a damaged store makes Chroma's Rust core panic, which is no Exception
        from chromadb.api.shared_system_client import SharedSystemClient

        SharedSystemClient.clear_system_cache()  # it would hand a client that failed to start out again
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


@contextmanager
def _embedded_client(cache: Path) -> Iterator[Any]:
    """Two writers, or a kill, can corrupt the store in silence. Even a query may write, as it replays Chroma's log."""
    marker = cache / DIRTY_MARKER
    if marker.exists():
        shutil.rmtree(cache / STORE, ignore_errors=True)
    chromadb, settings = _import_chroma(cache, "chromadb.api.rust.RustBindingsAPI")
    marker.touch()
    with chromadb.PersistentClient(str(cache / STORE), settings) as client:
        yield client
    marker.unlink()


def _server_client(cache: Path, server: str) -> Any:
    chromadb, settings = _import_chroma(cache, "chromadb.api.fastapi.FastAPI")
    return chromadb.HttpClient(server, settings=settings)


def is_built(cache: Path) -> bool:
    return (cache / STORE).is_dir() and not (cache / DIRTY_MARKER).exists()


def _import_chroma(cache: Path, implementation: str) -> tuple[Any, Any]:
    # Chroma reads `.env` from the working directory, which is some project's.
    with chdir(cache):
        import chromadb

        return chromadb, chromadb.config.Settings(anonymized_telemetry=False, chroma_api_impl=implementation)
