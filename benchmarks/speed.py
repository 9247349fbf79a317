"""Measures the speed targets, each as a ratio to a baseline taken in the same run, and prints them as a table.

uv run python -m benchmarks speed [--corpus ../shared/corpus] [--keep FOLDER] [--only first new ...] [--large-gb 10]

It needs Linux, an otherwise idle machine, 13 GB of disk and about 20 minutes.
"""

import argparse
import compileall
import json
import os
import random
import re
import shutil
import statistics
import subprocess
import sys
import sysconfig
import tempfile
import time
from collections.abc import Iterator
from contextlib import suppress
from datetime import date, timedelta
from functools import cached_property
from itertools import islice
from pathlib import Path
from typing import NamedTuple

import vaultlearn
from benchmarks.history import Corpus, write_logs
from benchmarks.promote import PROGRAM, build_vault, cost

RUN = "latest-run"  # the folder of what is made afresh each time
IDLE_LOGS = 5000
IDLE_ROUNDS = 21
NEW_SESSIONS = 7
PROMOTED_LESSONS = 20
KEYWORDS = ("rebase", "flaky test", "force push", "migration", "commit", "timeout", "release notes")
SAMPLING_SECONDS = 0.1


class Row(NamedTuple):
    work: str
    figure: float
    limit: float
    unit: str
    detail: str = ""

    def __str__(self) -> str:
        figure = f"{self.figure:,.0f}" if self.unit == "MB" else f"{self.figure:.2f}"
        met = "yes" if self.figure <= self.limit else "no"
        return f"| {self.work} | {figure} {self.unit} | {self.limit:,g} | {met} | {self.detail} |"


class History(NamedTuple):
    """A vault just after its first sync."""

    logs: Path
    vault: Path
    seconds: float
    megabytes: float


class Bench:
    def __init__(self, folder: Path, corpus: Path, large_gb: float) -> None:
        self._folder = folder
        self._corpus_folder = corpus
        self._large_gb = large_gb

    def first(self) -> Iterator[Row]:
        yield ratio("first sync of 1 GB", self._small.seconds, self._baseline, 3.5, "baseline")
        yield Row("its memory", self._small.megabytes, 700, "MB")

    def search(self) -> Iterator[Row]:
        rounds = [
            (cost(PROGRAM, "search", words, "--by", "keyword", "--vault", self._small.vault)[0], chroma_seconds())
            for words in KEYWORDS
        ]
        yield ratio("keyword search of 1 GB", *medians(rounds), 1, "`import chromadb`")

    def new(self) -> Iterator[Row]:
        seconds = statistics.median(self._new_sessions(self._small))
        yield ratio("one new session on 1 GB", seconds, self._baseline, 0.5, "baseline")

    def large(self) -> Iterator[Row]:
        size, small = f"{self._large_gb:g} GB", self._first_sync("1gb", vault="1gb-beside-large", size=1e9)
        large = self._first_sync(f"{self._large_gb:g}gb", size=self._large_gb * 1e9)
        yield ratio(f"first sync of {size}", large.seconds, small.seconds, 1.2 * self._large_gb, "1 GB")
        yield Row("its memory", large.megabytes, 1500, "MB")
        # In turns, since a shared machine's speed drifts by a third within minutes.
        rounds = list(zip(self._new_sessions(large), self._new_sessions(small), strict=True))
        yield ratio(f"one new session on {size}", *medians(rounds), 1.5, "1 GB")

    def idle(self) -> Iterator[Row]:
        command = sync_command(self._first_sync("many", count=IDLE_LOGS, padded=False))
        rounds = [(cost(*command)[0], cost(sys.executable, "-c", "pass")[0]) for _ in range(IDLE_ROUNDS)]
        yield ratio(f"sync with nothing new, {IDLE_LOGS:,} logs", *medians(rounds), 30, "bare start")

    def promote(self) -> Iterator[Row]:
        printed = benchmark("promote", "--notes", "30000")
        for label, work, limit in (("first", "first `promote`", 15), ("elapsed", "later `promote`", 5)):
            yield against_chroma(f"{work}, 30,000 notes", printed, label, limit)

    def recall(self) -> Iterator[Row]:
        printed = benchmark("recall", "--speed", "--keep", self._folder / "recall")
        yield against_chroma("`recall`, 10,000 notes", printed, "elapsed", 2)

    def hook(self) -> Iterator[Row]:
        bare, *events = (float(ms) / 1000 for ms in re.findall(r"clock +(\S+) ms", benchmark("hooks", "speed")))
        yield ratio("the slowest hook", max(events), bare, 3, "bare start")

    @cached_property
    def _corpus(self) -> Corpus:
        return Corpus(self._corpus_folder)

    @cached_property
    def _small(self) -> History:
        return self._first_sync("1gb", size=1e9)

    @cached_property
    def _baseline(self) -> float:
        return min(parsing_seconds(self._small.logs) for _ in range(2))

    def _first_sync(self, name: str, *, vault: str = "", padded: bool = True, **limit: float) -> History:
        """Makes the history if it isn't there, and syncs it into a vault that has a library."""
        if not (logs := self._folder / name).exists():
            write_logs(logs.with_name("unfinished"), self._corpus.logs(padded=padded), **limit)
            logs.with_name("unfinished").rename(logs)
        history = History(logs, self._folder / RUN / (vault or name), 0, 0)
        build_vault(history.vault, PROMOTED_LESSONS, PROMOTED_LESSONS, random.Random(1))
        for path in logs.rglob("*.jsonl"):
            path.read_bytes()  # into the page cache, where the baseline finds it too
        return History(logs, history.vault, *time_and_memory(sync_command(history)))

    def _new_sessions(self, history: History) -> Iterator[float]:
        """Each sync of one more session, a day after the last, once the best candidates are promoted."""
        if best := [each["id"] for each in ask("list", history.vault) if not each["needs_wording"]]:
            cost(PROGRAM, "promote", *best[:PROMOTED_LESSONS], "--vault", history.vault)
        cost(*sync_command(history))
        last = date.fromisoformat(ask("sessions", history.vault)[-1]["started"][:10])
        later = history.vault.with_name(f"after-{history.vault.name}")
        for days, original in enumerate(islice((log for log in self._corpus.originals if log.turns), NEW_SESSIONS), 1):
            write_logs(later, iter([self._corpus.sequel(original, last + timedelta(days))]))
            yield cost(*sync_command(history), "--source", later)[0]


def sync_command(history: History) -> list[object]:
    return [PROGRAM, "sync", "--llm", "off", "--vault", history.vault, "--source", history.logs]


def ask(command: str, vault: Path) -> list[dict]:
    return json.loads(subprocess.check_output([PROGRAM, command, "--json", "--vault", vault]))


def benchmark(*arguments: object) -> str:
    return subprocess.check_output([sys.executable, "-m", "benchmarks", *map(str, arguments)], text=True)


def medians(rounds: list[tuple[float, float]]) -> Iterator[float]:
    return map(statistics.median, zip(*rounds, strict=True))


def ratio(work: str, seconds: float, baseline: float, limit: float, unit: str) -> Row:
    return Row(work, seconds / baseline, limit, f"× {unit}", f"{seconds:.3g} s, {baseline:.3g} s")


def against_chroma(work: str, printed: str, label: str, limit: float) -> Row:
    [(baseline, seconds)] = re.findall(rf"{label}: import chromadb (\S+) s, \w+ (\S+) s", printed)
    return ratio(work, float(seconds), float(baseline), limit, "`import chromadb`")


def chroma_seconds() -> float:
    return cost(sys.executable, "-c", "import chromadb")[0]


def parsing_seconds(folder: Path) -> float:
    """The baseline: one `json.loads` of every line."""
    start = time.perf_counter()
    for path in folder.rglob("*.jsonl"):
        with path.open("rb", buffering=1 << 18) as file:
            for line in file:
                try:  # noqa: SIM105 - `suppress` would slow the baseline
                    json.loads(line)
                except ValueError:
                    pass
    return time.perf_counter() - start


def time_and_memory(command: list[object]) -> tuple[float, float]:
    """Seconds, and the most megabytes that the command and its workers held together."""
    start, peak = time.perf_counter(), 0
    process = subprocess.Popen([str(part) for part in command], stdout=subprocess.DEVNULL, process_group=0)
    while process.poll() is None:
        peak = max(peak, resident_bytes(process.pid))
        time.sleep(SAMPLING_SECONDS)
    if process.returncode:
        sys.exit(f"The sync ended with status {process.returncode}.")
    return time.perf_counter() - start, peak / 1e6


def resident_bytes(group: int) -> int:
    pages = 0
    for process in Path("/proc").glob("[0-9]*"):
        with suppress(OSError):  # it has just ended
            if os.getpgid(int(process.name)) == group:
                pages += int((process / "statm").read_text().split()[1])
    return pages * os.sysconf("SC_PAGE_SIZE")


def main() -> None:
    parts = ("first", "search", "new", "large", "idle", "promote", "recall", "hook")
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("--corpus", type=Path, default=Path(__file__).resolve().parents[2] / "shared/corpus")
    parser.add_argument("--keep", type=Path, help="build the histories here, and use them again next time")
    parser.add_argument("--only", nargs="+", choices=parts, default=parts)
    parser.add_argument("--large-gb", type=float, default=10, help="the size of the large history")
    options = parser.parse_args()
    if not (options.corpus / "labels").is_dir():
        sys.exit(f"There is no corpus at {options.corpus}. Name its folder with --corpus.")
    for code in (vaultlearn.__path__[0], sysconfig.get_path("purelib")):
        compileall.compile_dir(code, quiet=2)  # as an installed copy is
    with tempfile.TemporaryDirectory() as scratch:
        folder = (options.keep or Path(scratch)).absolute()
        shutil.rmtree(folder / RUN, ignore_errors=True)
        os.environ.setdefault("HF_HOME", str(Path.home() / ".cache/huggingface"))
        os.environ.update(HOME=str(folder / RUN / "user"), VAULTLEARN_HOME=str(folder / RUN / "home"))
        bench = Bench(folder, options.corpus, options.large_gb)
        print("| work | measured | at most | met | time, and that of its baseline |\n|---|---|---|---|---|")
        for part in options.only:
            for row in getattr(bench, part)():
                print(row, flush=True)


if __name__ == "__main__":
    main()
