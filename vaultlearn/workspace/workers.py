"""Spreads work over several cores."""

import gc
import os
import signal
import sys
import threading
from collections import deque
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import BrokenExecutor, Executor
from contextlib import contextmanager, suppress
from types import ModuleType
from typing import Any, TypeVar

import msgspec

Result = TypeVar("Result")

MAX_WORKERS = 4
MAX_JOBS_AHEAD = 48  # so that workers go on while one long job, or the caller's disk, holds up the rest
_POOL_FAILURES = (BrokenExecutor, NotImplementedError, OSError)  # a sandbox may forbid a pool, and a worker be killed


class Workers:
    """One pool for all the steps of a command. Until it is started, and if it fails, the caller does the work."""

    def __init__(self) -> None:
        self._pool: Executor | None = None

    def start(self, wanted: int) -> None:
        if self._pool is None and (count := min(_cores(), MAX_WORKERS, wanted)) > 1:
            import multiprocessing  # here, since a daily sync starts no worker
            from concurrent.futures import ProcessPoolExecutor

            with suppress(*_POOL_FAILURES), _plain_children():
                spawning = multiprocessing.get_context("spawn")
                self._pool = ProcessPoolExecutor(count, spawning, _prepare_worker, gc.get_threshold())

    def begin(self, work: Callable[..., object], job: tuple[Any, ...], shape: type[Result]) -> Callable[[], Result]:
        """Gives a function that waits for `work(*job)`. It travels as msgpack, which is far quicker than pickle."""
        future = None
        if self._pool:
            with suppress(*_POOL_FAILURES), _plain_children():
                future = self._pool.submit(_packed, work, job)

        def packed() -> bytes:
            with suppress(*_POOL_FAILURES):
                if future:
                    return future.result()
            return _packed(work, job)

        return lambda: msgspec.msgpack.decode(packed(), type=shape)

    def map(
        self, work: Callable[..., object], jobs: Iterable[tuple[Any, ...]], shape: type[Result]
    ) -> Iterator[Result]:
        begun: deque[Callable[[], Result]] = deque()
        for job in jobs:
            begun.append(self.begin(work, job, shape))
            if len(begun) >= MAX_JOBS_AHEAD:
                yield begun.popleft()()
        yield from (result() for result in begun)

    def stop(self) -> None:
        if self._pool:
            self._pool.shutdown(cancel_futures=True)
        self._pool = None


@contextmanager
def _plain_children() -> Iterator[None]:
    """A process that starts meanwhile runs neither the script that called us, nor a module in the working folder."""
    main, was_safe = sys.modules["__main__"], os.environ.get("PYTHONSAFEPATH")
    sys.modules["__main__"], os.environ["PYTHONSAFEPATH"] = ModuleType("__main__"), "1"
    try:
        yield
    finally:
        sys.modules["__main__"] = main
        if not was_safe:
            del os.environ["PYTHONSAFEPATH"]


def _packed(work: Callable[..., object], job: tuple[Any, ...]) -> bytes:
    return msgspec.msgpack.encode(work(*job))


def _prepare_worker(*gc_thresholds: int) -> None:
    gc.set_threshold(*gc_thresholds)
    signal.signal(signal.SIGINT, signal.SIG_IGN)
    sys.stdout = sys.stderr  # a plug-in's print must not reach `--json`
    threading.Thread(target=_end_with_parent, daemon=True).start()


def _end_with_parent() -> None:
    """A pool's workers would wait for ever for a parent that was killed."""
    import multiprocessing

    if parent := multiprocessing.parent_process():
        parent.join()
        os.kill(os.getpid(), signal.SIGTERM)


def _cores() -> int:
    return len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1
