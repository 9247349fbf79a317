"""Replays the labelled histories through the miner, in process: day by day, and with verdicts.

Usage: uv run python -m scripts.mining.replay CORPUS [--cache FOLDER]
CORPUS holds `histories/`, `labels/` and `score.py`.
"""

import argparse
import runpy
import tempfile
from collections import Counter
from collections.abc import Callable, Sequence
from itertools import groupby
from pathlib import Path

from scripts.mining.workshop import Workshop
from vaultlearn.config.mining import DEFAULT_MODEL
from vaultlearn.model.lesson import Lesson
from vaultlearn.model.moments import day
from vaultlearn.model.reporting import Reporter
from vaultlearn.model.session import Session
from vaultlearn.model.vectors import Embedder
from vaultlearn.sessions.reading import read_sessions
from vaultlearn.workflows.embedding import CachedEmbedder

Judge = Callable[[Sequence[Lesson]], list[bool]]


def stability(sessions: list[Session], embedder: Embedder) -> Counter[str]:
    """Two lessons are the same when they share most of their turns."""
    at_once, daily = Workshop(embedder), Workshop(embedder)
    at_once.sync(sessions)
    for _, of_day in groupby(sessions, key=lambda session: day(session.started)):
        daily.sync(list(of_day))
    turns = [[{each.turn for each in lesson.evidence} for lesson in shop.inbox()] for shop in (at_once, daily)]
    return Counter(
        {
            "lessons at once": len(turns[0]),
            "lessons day by day": len(turns[1]),
            "in both": sum(any(2 * len(one & other) > len(one | other) for other in turns[1]) for one in turns[0]),
            "with the same id": len(at_once.lessons.keys() & daily.lessons.keys()),
        }
    )


def review(sessions: list[Session], embedder: Embedder, judge: Judge) -> Counter[str]:
    """Judges the first half of the history's lessons by the labels, then compares two rankings of the later ones."""
    half, counts = len(sessions) // 2, Counter[str]()
    for name in ("without verdicts", "with verdicts"):
        shop = Workshop(embedder)
        shop.sync(sessions[:half])
        judged = shop.inbox()
        if name == "with verdicts":
            for lesson, right in zip(judged, judge(judged), strict=True):
                shop.decide(lesson.id, "promoted" if right else "rejected")
        shop.sync(sessions[half:])
        later = judge([lesson for lesson in shop.inbox() if lesson.id not in {each.id for each in judged}])
        counts[f"right in the top 5, {name}"] = sum(later[:5])
        counts[f"wrong above right, {name}"] = sum(later[:place].count(False) for place, ok in enumerate(later) if ok)
        counts[f"pairs of a right and a wrong, {name}"] = sum(later) * later.count(False)
    return counts


def judge_by_labels(scorer: dict, history: str) -> Judge:
    turns = scorer["labelled"](history)

    def is_right(lesson: Lesson) -> bool:
        evidence = [{"role": each.role, "quote": each.quote, "at": each.at} for each in lesson.evidence]
        candidate = {"kind": lesson.kind, "status": lesson.status, "statement": "", "evidence": evidence}
        return bool(scorer["score"]([candidate], turns)["listed precision"][0])

    return lambda lessons: [is_right(lesson) for lesson in lessons]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("corpus", type=Path)
    parser.add_argument("--cache", type=Path, help="keep vectors in this folder between runs")
    options = parser.parse_args()
    scorer, totals = runpy.run_path(str(options.corpus / "score.py")), Counter[str]()
    with tempfile.TemporaryDirectory() as scratch:
        embedder = CachedEmbedder(DEFAULT_MODEL, options.cache or Path(scratch), Reporter())
        for history in sorted((options.corpus / "histories").iterdir()):
            sessions = read_sessions(history)
            totals.update(stability(sessions, embedder))
            totals.update(review(sessions, embedder, judge_by_labels(scorer, history.name)))
    for figure, count in totals.items():
        print(f"{figure:50} {count}")


if __name__ == "__main__":
    main()
