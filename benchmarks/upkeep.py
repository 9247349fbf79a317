"""Measures what upkeep adds to `review` on a long history, against reading that history once, in one run.

uv run python -m benchmarks upkeep [--sessions 1500] [--lessons 100]
"""

import argparse
import random
import tempfile
import time
from collections.abc import Callable
from datetime import UTC, datetime, timedelta
from pathlib import Path

from benchmarks.promote import WORDS, sentence
from vaultlearn.admin.demo import demo_vault
from vaultlearn.effect.policies import propose_changes
from vaultlearn.ledger.sessions import SessionStore
from vaultlearn.model.reporting import Reporter
from vaultlearn.model.session import Session, ToolCall, Turn
from vaultlearn.model.times import stamp
from vaultlearn.vault.note import Note
from vaultlearn.workspace.lessons import read_catalog

CALLS_PER_SESSION = 50


def invent_session(chance: random.Random, number: int) -> Session:
    at = stamp(datetime(2026, 1, 1, tzinfo=UTC) + timedelta(hours=3 * number))
    events: list[Turn | ToolCall] = [Turn(f"t{number}", at, sentence(chance, 40))]
    for index in range(CALLS_PER_SESSION):
        key, (one, other) = f"c{number}-{index}", chance.sample(WORDS.split(), 2)
        command = chance.choice([f"make {one} ARGS={other}", f"grep -rn {one} src/{other} | head", "git push"])
        shell = ToolCall(key, at, "Bash", "shell", command, outcome="ok")
        edit = ToolCall(key, at, "Edit", "edit", outcome="ok", paths=(f"/work/shop/{one}/{other}.py",))
        events.append(chance.choice([shell, edit]))
    return Session(f"s{number}", "claude", at, "shop", "/work/shop", events=tuple(events))


def write_lesson(chance: random.Random, library: Path, number: int) -> None:
    word = chance.choice(WORDS.split())
    opening = chance.choice([f"Never run `make {word}`.", f"Don't edit `{word}/*.py`.", ""])
    header = {"id": f"k{number:07}", "kind": "correction", "status": "promoted", "scope": ["shop"]}
    text = Note(f"{opening} {sentence(chance, 8)}\n".lstrip()).set_properties(header | {"promoted": "2026-04-01"}).text
    library.mkdir(exist_ok=True)
    (library / f"Lesson {number}.md").write_text(text)


def seconds(action: Callable[[], object]) -> float:
    start = time.process_time()
    action()
    return time.process_time() - start


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--sessions", type=int, default=1500)
    parser.add_argument("--lessons", type=int, default=100)
    options, chance = parser.parse_args(), random.Random(1)
    with tempfile.TemporaryDirectory() as folder, demo_vault(Path(folder), Reporter()) as workspace:
        store = SessionStore(workspace.ledger)
        for number in range(options.sessions):
            store.save(invent_session(chance, number))
        for number in range(options.lessons):
            write_lesson(chance, workspace.root / workspace.settings.folders.library, number)
        reading = seconds(lambda: list(store.each()))
        first = seconds(lambda: propose_changes(workspace, read_catalog(workspace)))
        store.save(invent_session(chance, options.sessions))
        later = seconds(lambda: propose_changes(workspace, read_catalog(workspace)))
    print(f"Reading {options.sessions * CALLS_PER_SESSION:,} stored calls: {reading:.2f} s of CPU")
    for name, cost in (("The first upkeep", first), ("Upkeep after one more session", later)):
        print(f"{name}: {cost:.2f} s, {cost / reading:.1f} times that")


if __name__ == "__main__":
    main()
