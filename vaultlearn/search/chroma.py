"""Opens Chroma safely: one process at a time on the embedded store, and a store in doubt is thrown away."""

import shutil
from collections.abc import Iterator
from contextlib import chdir, contextmanager
from pathlib import Path
from typing import Any
from urllib.parse import urlsplit

from filelock import FileLock, Timeout

from vaultlearn.errors import VaultlearnError

STORE = "chroma-1"  # a new format takes a new name
DIRTY_MARKER = "chroma.dirty"
LOCK_WAIT_SECONDS = 600


@contextmanager
def embedded_client(cache: Path) -> Iterator[Any]:
    """Two writers, or a kill, can corrupt the store in silence. Even a query may write, as it replays Chroma's log."""
    marker = cache / DIRTY_MARKER
    with _exclusive(cache):
        if marker.exists():
            shutil.rmtree(cache / STORE, ignore_errors=True)
        chromadb, settings = _import_chroma(cache, "chromadb.api.rust.RustBindingsAPI")
        marker.touch()
        with chromadb.PersistentClient(str(cache / STORE), settings) as client:
            yield client
        marker.unlink()


@contextmanager
def server_client(cache: Path, server: str) -> Iterator[Any]:
    address = urlsplit(server)
    is_secure = address.scheme == "https"
    with _exclusive(cache):
        chromadb, settings = _import_chroma(cache, "chromadb.api.fastapi.FastAPI")
        port = address.port or (443 if is_secure else 80)
        with chromadb.HttpClient(address.hostname, port, is_secure, settings=settings) as client:
            yield client


def is_usable(cache: Path) -> bool:
    return (cache / STORE).is_dir() and not (cache / DIRTY_MARKER).exists()


def forget_failed_clients() -> None:
    """Chroma keeps a client that failed to start, and would hand it out again."""
    from chromadb.api.shared_system_client import SharedSystemClient

    SharedSystemClient.clear_system_cache()


@contextmanager
def _exclusive(cache: Path) -> Iterator[None]:
    try:
        with FileLock(cache / "chroma.lock", timeout=LOCK_WAIT_SECONDS):
            yield
    except Timeout:
        raise VaultlearnError("Another vaultlearn is still indexing.", "Let it finish, then try again.") from None


def _import_chroma(cache: Path, implementation: str) -> tuple[Any, Any]:
    # Chroma reads `.env` from the working directory, which is some project's.
    with chdir(cache):
        import chromadb

        return chromadb, chromadb.config.Settings(anonymized_telemetry=False, chroma_api_impl=implementation)
