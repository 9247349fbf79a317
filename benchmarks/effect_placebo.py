"""Runs `effect` on real logs in which no lesson was ever delivered, so any verdict of help or harm is a false one.

uv run python -m benchmarks effect-placebo HISTORIES [--keep FOLDER]

HISTORIES has a folder of logs for each person. The older half of each is synced, whatever is ready is promoted as of
the last session of that half, and then the rest is synced.
"""

import argparse
import shutil
import tempfile
from collections import Counter
from datetime import timedelta
from pathlib import Path

from benchmarks.logs import read_sessions
from vaultlearn.admin.demo import demo_vault
from vaultlearn.effect.assess import measure_effects
from vaultlearn.effect.diagnosis import Effect
from vaultlearn.ledger.sessions import SessionStore
from vaultlearn.model import times
from vaultlearn.model.reporting import Reporter
from vaultlearn.review.promote import promote
from vaultlearn.sync.run import sync
from vaultlearn.workspace.lessons import read_catalog


def logs_by_age(history: Path) -> list[Path]:
    logs = (path for path in sorted(history.rglob("*")) if path.is_file())
    started = {log: min(each.started for each in found) for log in logs if (found := read_sessions(log))}
    return sorted(started, key=started.__getitem__)


def placebo(history: Path, folder: Path) -> list[Effect]:
    logs = logs_by_age(history)
    with demo_vault(folder, Reporter()) as workspace:
        sync(workspace, logs[: len(logs) // 2])
        newest = SessionStore(workspace.ledger).summaries()[-1].started
        midpoint = times.stamp(times.parse(newest) + timedelta(seconds=1))
        for lesson in read_catalog(workspace).with_status("ready"):
            promote(workspace, lesson.id, statement=lesson.statement, day=midpoint)
        sync(workspace, logs[len(logs) // 2 :])
        return measure_effects(workspace)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("histories", type=Path)
    parser.add_argument("--keep", type=Path, help="a new folder to leave the vaults in")
    options = parser.parse_args()
    folder = (options.keep or Path(tempfile.mkdtemp())).resolve()
    verdicts: Counter[str] = Counter()
    for history in sorted(path for path in options.histories.resolve().iterdir() if path.is_dir()):
        print(history.name)
        for effect in placebo(history, folder / history.name):
            found = effect.measurement
            verdicts[found.verdict] += 1
            print(f"  {found.verdict:9} {found.before!s:>16} → {found.after!s:16} {effect.lesson.title[:60]}")
    print(f"{verdicts['helped'] + verdicts['harmed']} of {verdicts.total()} called helped or harmed: {dict(verdicts)}")
    if not options.keep:
        shutil.rmtree(folder)


if __name__ == "__main__":
    main()
