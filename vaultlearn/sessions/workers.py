"""Reads many logs on several cores.

The workers are plain child processes. Unlike multiprocessing's, they never import the caller's main module, and they
end when their pipe closes, however the parent died.
"""

import os
import pickle
import signal
import subprocess
import sys
from collections import deque
from collections.abc import Iterator, Sequence
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import ExitStack, suppress
from pathlib import Path
from queue import SimpleQueue

import msgspec

from vaultlearn.model.cursor import Cursor
from vaultlearn.sessions.reading import Reading, read_log

Job = tuple[Path, Cursor | None]

BYTES_WORTH_A_WORKER = 24 << 20
_MOST_WORKERS = 4
_READ_AHEAD = 16
_DECODER = msgspec.msgpack.Decoder(Reading)


def read_logs(jobs: Sequence[Job], total_bytes: int) -> Iterator[Reading]:
    """In the order of the jobs."""
    count = min(_cores(), _MOST_WORKERS, len(jobs), total_bytes // BYTES_WORTH_A_WORKER)
    if count < 2:
        yield from (read_log(*job) for job in jobs)
        return
    idle: SimpleQueue[_Worker] = SimpleQueue()

    def read(job: Job) -> Reading:
        worker = idle.get()
        try:
            return worker.read(job)
        finally:
            idle.put(worker)

    with ExitStack() as stack:
        threads = ThreadPoolExecutor(count)
        stack.callback(threads.shutdown, cancel_futures=True)
        for _ in range(count):
            idle.put(worker := _Worker())
            stack.callback(worker.stop)
        ahead: deque[Future[Reading]] = deque()
        for job in jobs:
            ahead.append(threads.submit(read, job))
            if len(ahead) > _READ_AHEAD:
                yield ahead.popleft().result()
        while ahead:
            yield ahead.popleft().result()


class _Worker:
    def __init__(self) -> None:
        self._is_stopped = False
        self._process = subprocess.Popen(
            [sys.executable, "-P", "-m", __name__],
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            stderr=subprocess.DEVNULL,
        )

    def read(self, job: Job) -> Reading:
        """Falls back on this process if the worker is gone."""
        requests, answers = self._process.stdin, self._process.stdout
        assert requests is not None
        assert answers is not None
        try:
            pickle.dump(job, requests)
            requests.flush()
            return _DECODER.decode(answers.read(int.from_bytes(answers.read(8))))
        except (OSError, ValueError):
            if self._is_stopped:
                raise
            return read_log(*job)

    def stop(self) -> None:
        self._is_stopped = True
        self._process.kill()
        with suppress(OSError), self._process:
            pass


def _cores() -> int:
    return len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1


def _serve() -> None:
    signal.signal(signal.SIGINT, signal.SIG_IGN)
    answers, sys.stdout = sys.stdout.buffer, sys.stderr  # a plug-in's print must not reach the pipe
    with suppress(EOFError):
        while True:
            answer = msgspec.msgpack.encode(read_log(*pickle.load(sys.stdin.buffer)))
            answers.write(len(answer).to_bytes(8) + answer)
            answers.flush()


if __name__ == "__main__":
    _serve()
