"""Compares one sync of each history with a sync after every day of it.

Usage: uv run python -m benchmarks instalments CORPUS [--only HISTORY ...] [--explain] [--keep FOLDER]

Two candidates are one lesson if they are of one kind, and either says the same or has half of the other's quotes.
"""

import argparse
import os
import shutil
import tempfile
from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator, Sequence
from pathlib import Path

from benchmarks.logs import read_sessions
from vaultlearn import api
from vaultlearn.model.lesson import SAID_KINDS, Lesson
from vaultlearn.model.times import day
from vaultlearn.paths import SETTINGS_FILE

OUTCOMES = ("the same", "with other quotes", "worded otherwise", "ready only at once", "ready only by day")


def logs_by_day(history: Path) -> list[list[Path]]:
    days = defaultdict(list)
    for log in sorted(history.iterdir()):
        days[max((day(session.ended) for session in read_sessions(log)), default="")].append(log)
    return [days[each] for each in sorted(days)]


def synced(folder: Path, instalments: Iterable[Sequence[Path]]) -> list[Lesson]:
    vault, logs = folder / "vault", folder / "logs"
    for made in (vault, logs):
        made.mkdir(parents=True)
    (vault / SETTINGS_FILE).write_text("format = 1\n", encoding="utf-8")
    for instalment in instalments:
        for log in instalment:
            shutil.copy2(log, logs)
        api.sync(logs, vault=vault)
    return api.lessons("ready", vault=vault)


def family_of(lesson: Lesson) -> str:
    return "rule" if lesson.kind in SAID_KINDS else lesson.kind


def quoted(lesson: Lesson) -> set[str]:
    return {each.turn for each in lesson.evidence}


def likeness(one: Lesson, other: Lesson) -> float:
    ours, theirs = quoted(one), quoted(other)
    shared = len(ours & theirs) / max(1, min(len(ours), len(theirs)))
    return (family_of(one) == family_of(other)) * (shared + 2 * (one.statement == other.statement))


def compared(at_once: Sequence[Lesson], by_day: Sequence[Lesson]) -> Iterator[tuple[str, Sequence[Lesson]]]:
    """Each outcome, with its one lesson or two."""
    left = {lesson.id: lesson for lesson in at_once}, {lesson.id: lesson for lesson in by_day}
    for one, other in sorted(((one, other) for one in at_once for other in by_day), key=lambda pair: -likeness(*pair)):
        if likeness(one, other) >= 0.5 and one.id in left[0] and other.id in left[1]:
            outcome = OUTCOMES[2 if one.statement != other.statement else quoted(one) != quoted(other)]
            yield outcome, (left[0].pop(one.id), left[1].pop(other.id))
    for outcome, unmatched in zip(OUTCOMES[3:], left, strict=True):
        yield from ((outcome, [lesson]) for lesson in unmatched.values())


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("corpus", type=Path, help="holds histories/")
    parser.add_argument("--only", nargs="+", default=(), metavar="HISTORY")
    parser.add_argument("--explain", action="store_true", help="print the statements that differ")
    parser.add_argument("--keep", type=Path, help="keep the vaults in this folder")
    options = parser.parse_args()
    tally: dict[str, Counter[str]] = defaultdict(Counter)
    with tempfile.TemporaryDirectory() as scratch:
        folder = (options.keep or Path(scratch)).absolute()
        os.environ.setdefault("HF_HOME", str(Path.home() / ".cache/huggingface"))
        os.environ.update(HOME=f"{scratch}/user", VAULTLEARN_HOME=str(folder / "home"))
        for history in sorted((options.corpus / "histories").iterdir()):
            if options.only and history.name not in options.only:
                continue
            days = logs_by_day(history)
            at_once = synced(folder / history.name / "at-once", [[log for logs in days for log in logs]])
            for outcome, lessons in compared(at_once, synced(folder / history.name / "by-day", days)):
                tally[family_of(lessons[0])][outcome] += 1
                for lesson in lessons if options.explain and outcome != OUTCOMES[0] else ():
                    print(f"{history.name}, {outcome}: {lesson.id} {lesson.kind}: {lesson.statement}", flush=True)
    print(f"| `ready` | {' | '.join(OUTCOMES)} |\n|---|{'--:|' * len(OUTCOMES)}")
    for family, counts in sorted(tally.items()):
        print(f"| {family} | {' | '.join(str(counts[outcome]) for outcome in OUTCOMES)} |")


if __name__ == "__main__":
    main()
