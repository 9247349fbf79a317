"""The labelled corpus, for scripts that run the miner in process and judge it with the corpus's own scorer."""

import argparse
import runpy
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from benchmarks.logs import read_sessions
from vaultlearn.config.settings import DEFAULT_MODEL
from vaultlearn.model.reporting import Reporter
from vaultlearn.search.embedder import CachedEmbedder

Tally = dict[str, list[int]]  # each figure's hits, and what they are out of
SAME_PERSON = {"git-sync": "entire-cli"}


def person_of(history: str) -> str:
    return SAME_PERSON.get(history, history)


class Corpus:
    def __init__(self, folder: Path, cache: Path) -> None:
        self.folder = folder
        self.embedder = CachedEmbedder(DEFAULT_MODEL, cache, Reporter())
        self.histories = {path.name: read_sessions(path) for path in sorted((folder / "histories").iterdir())}
        self.scorer = runpy.run_path(str(folder / "score.py"))
        self.labels = {name: self.scorer["labelled"](name) for name in self.histories}

    def wordings(self, history: str) -> dict[str, str]:
        """Of each labelled lesson."""
        lines = (self.folder / "labels" / f"{history}.lessons.tsv").read_text(encoding="utf-8").splitlines()
        return dict(line.split("\t")[:2] for line in lines)


@contextmanager
def corpus_from_arguments(description: str | None) -> Iterator[Corpus]:
    parser = argparse.ArgumentParser(description=description)
    parser.add_argument("corpus", type=Path, help="holds histories/, labels/ and score.py")
    parser.add_argument("--cache", type=Path, help="keep vectors in this folder between runs")
    options = parser.parse_args()
    with tempfile.TemporaryDirectory() as scratch:
        yield Corpus(options.corpus, options.cache or Path(scratch))
