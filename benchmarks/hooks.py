"""Measures how long a hook takes, and how often it speaks.

    uv run python -m benchmarks hooks speed
    uv run python -m benchmarks hooks silence ../shared/corpus

Everything is written to a temporary folder.
"""

import argparse
import compileall
import json
import os
import random
import resource
import statistics
import subprocess
import sys
import tempfile
import time
from collections import Counter
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import NamedTuple

import msgspec

import vaultlearn
from vaultlearn.admin.init import init_vault
from vaultlearn.config.settings import DeliverySettings
from vaultlearn.delivery.guard_trials import list_guards, try_guard, turn_on
from vaultlearn.delivery.install import install, installations
from vaultlearn.delivery.snapshot import compile_snapshot
from vaultlearn.hooks.background import STARTING
from vaultlearn.hooks.context import HookContext
from vaultlearn.hooks.main import respond
from vaultlearn.hooks.matching import rank
from vaultlearn.hooks.protocol import HookEvent
from vaultlearn.hooks.snapshot import Snapshot
from vaultlearn.hooks.state import SessionState
from vaultlearn.model.lesson import GLOBAL_SCOPE, Lesson
from vaultlearn.model.reporting import Reporter
from vaultlearn.sync.run import sync
from vaultlearn.workspace.lessons import read_catalog
from vaultlearn.workspace.workspace import open_workspace

LESSONS = 1000
GUARDS = 10
RUNS = 41
EXAMPLES = Path(__file__).parents[1] / "training" / "examples"
PROMPT = "The invoice total is off by a cent. Find out why, add a test for it, then run the linter and commit."
EVENTS = {
    "session start": ("SessionStart", {"source": "startup"}),
    "prompt": ("UserPromptSubmit", {"prompt": PROMPT}),
    "shell call": ("PreToolUse", {"tool_name": "Bash", "tool_input": {"command": "cd web && npm test | tail -5"}}),
    "edit": ("PreToolUse", {"tool_name": "Edit", "tool_input": {"file_path": "src/part40/invoice.py"}}),
    "result": ("PostToolUse", {"tool_name": "Bash", "tool_input": {"command": "ls"}, "tool_response": "a.py\n" * 400}),
    "failure": ("PostToolUseFailure", {"tool_name": "Bash", "error": "fatal: E0025 lock is held"}),
    "end of a turn": ("Stop", {}),
    "session end": ("SessionEnd", {}),
}


class Run(NamedTuple):
    clock: float
    processor: float
    answered: bool


def speed(home: Path) -> None:
    """Each run is a new session's first event, which is the dearest. Runs alternate, so they share any noise."""
    project = home / "shop-api"
    subprocess.run(["git", "init", "-q", project], check=True)
    (project / "CLAUDE.md").write_text("Keep the modules small, and name things plainly.\n" * 150)
    data = install_large_library(home / "vault")
    compileall.compile_dir(Path(vaultlearn.__file__).parent, quiet=1)
    [hooks] = installations()
    runs: dict[str, list[Run]] = {name: [] for name in ("bare interpreter", *EVENTS)}
    for number in range(RUNS):
        runs["bare interpreter"].append(timed([sys.executable, "-c", "pass"], {}))
        for name, (event, fields) in EVENTS.items():
            payload = {"hook_event_name": event, "session_id": f"{name}-{number}", "cwd": str(project), **fields}
            runs[name].append(timed(hooks.command, payload))
        wait_for_sync(home / "vault", data)
    print(f"{LESSONS} lessons, {GUARDS} guards, medians of {RUNS} runs")
    bare_clock, bare_processor = medians(runs["bare interpreter"])
    for name, taken in runs.items():
        clock, processor = medians(taken)
        print(
            f"{name:17} clock {clock * 1000:5.1f} ms ({clock / bare_clock:.1f} times)"
            f"  processor {processor * 1000:5.1f} ms ({processor / bare_processor:.1f} times)"
            f"  {'answers' if taken[-1].answered else 'silent'}"
        )


def medians(runs: list[Run]) -> tuple[float, float]:
    return statistics.median(run.clock for run in runs), statistics.median(run.processor for run in runs)


def install_large_library(vault: Path) -> Path:
    """Model-written rules, a tenth with a path and a twenty-fifth with an error. Returns the data folder."""
    init_vault(vault, Reporter())
    (vault / "library").mkdir(exist_ok=True)
    rules = [line for file in sorted(EXAMPLES.glob("rules-*.txt")) for line in file.read_text("utf-8").splitlines()]
    rules = [rule for rule in rules if rule[:1].isalpha()]
    for number, rule in enumerate(random.Random(0).sample(rules, LESSONS)):
        extra = f'paths: ["src/part{number}/**"]\n' if number % 10 == 0 else ""
        extra += f'error: "E{number:04} lock is held"\n' if number % 25 == 0 else ""
        header = f'id: k{number:07}\nkind: correction\nstatus: promoted\nscope: ["shop-api"]\n{extra}'
        (vault / "library" / f"Lesson {number}.md").write_text(f"---\n{header}---\n{rule}\n", "utf-8")
    with open_workspace(vault) as workspace:
        for guard in list_guards(workspace)[:GUARDS]:
            turn_on(workspace, try_guard(workspace, guard.id, {}))
        install(workspace, "claude", None)
        sync(workspace)
        return workspace.data_folder


def timed(command: list[str], payload: dict[str, object]) -> Run:
    started, used = time.perf_counter(), processor_seconds()
    done = subprocess.run(command, input=json.dumps(payload).encode(), capture_output=True, check=True)
    if done.stderr:
        sys.exit(f"The hook had a fault: {done.stderr.decode()}")
    return Run(time.perf_counter() - started, processor_seconds() - used, bool(done.stdout))


def processor_seconds() -> float:
    usage = resource.getrusage(resource.RUSAGE_CHILDREN)
    return usage.ru_utime + usage.ru_stime


def wait_for_sync(vault: Path, data: Path) -> None:
    """The sync that a session's end starts would otherwise compete with the next runs."""
    while (data / STARTING).exists():
        time.sleep(0.05)
    with open_workspace(vault) as workspace, workspace.locked():
        time.sleep(0.1)


def silence(home: Path, corpus: Path) -> None:
    """Each turn counts as a session's first, so nothing is kept back for having been given already."""
    print(f"{'history':12} {'unlabelled turns':>17} {'silent: labelled lessons':>25} {'silent: mined lessons':>22}")
    totals: Counter[str] = Counter()
    for history in sorted((corpus / "histories").iterdir()):
        turns = map(json.loads, (corpus / "labels" / f"{history.name}.jsonl").read_text("utf-8").splitlines())
        prompts = [turn["text"] for turn in turns if turn["label"] == "none"]
        counts = Counter(turns=len(prompts))
        for name, lessons in (("labelled", labelled(corpus, history.name)), ("mined", mined(home, history))):
            match = hook_matcher(lessons)
            counts[name] = sum(not match(prompt) for prompt in prompts)
        totals += counts
        print_silence(history.name, counts)
    print_silence("all", totals)


def hook_matcher(lessons: Sequence[Lesson]) -> Callable[[str], list[str]]:
    """From a prompt to the ids that it calls up, best first, whatever their scope."""
    snapshot = _snapshot_for_everywhere(lessons)
    return lambda prompt: [entry.id for entry in snapshot.entries(rank(prompt, snapshot.look_up), "")]


def hook_replay(lessons: Sequence[Lesson]) -> Callable[[dict[str, object]], list[str]]:
    """From one of Claude Code's events to the ids that the hook gives, whatever their scope."""
    snapshot, memory = _snapshot_for_everywhere(lessons), SessionState("")

    def given(payload: dict[str, object]) -> list[str]:
        hook = HookContext(HookEvent("claude", payload), "", snapshot, memory)
        respond(hook)
        return [str(record["lesson"]) for record in hook.records]

    return given


def _snapshot_for_everywhere(lessons: Sequence[Lesson]) -> Snapshot:
    everywhere = [msgspec.structs.replace(lesson, scope=(GLOBAL_SCOPE,)) for lesson in lessons]
    settings = {**msgspec.structs.asdict(DeliverySettings(ready_notice=False)), "aliases": {}, "projects": {}}
    return Snapshot(compile_snapshot(everywhere, {}, settings))


def labelled(corpus: Path, history: str) -> list[Lesson]:
    rows = (line.split("\t") for line in (corpus / "labels" / f"{history}.lessons.tsv").read_text("utf-8").splitlines())
    return [Lesson(slug, "correction", "promoted", slug, statement, slug) for slug, statement, *_ in rows]


def mined(home: Path, history: Path) -> list[Lesson]:
    """As if the person had promoted every ready candidate."""
    init_vault(home / history.name, Reporter())
    with open_workspace(home / history.name) as workspace:
        sync(workspace, [history])
        return read_catalog(workspace).with_status("ready")


def print_silence(name: str, counts: Counter[str]) -> None:
    turns = counts["turns"]
    print(f"{name:12} {turns:17} {counts['labelled'] / turns:25.2f} {counts['mined'] / turns:22.2f}", flush=True)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    measures = parser.add_subparsers(dest="measure", required=True)
    measures.add_parser("speed")
    measures.add_parser("silence").add_argument("corpus", type=lambda path: Path(path).resolve())
    arguments = parser.parse_args()
    with tempfile.TemporaryDirectory() as folder:
        home = Path(folder)
        keep_to(home)
        if arguments.measure == "speed":
            speed(home)
        else:
            silence(home, arguments.corpus)


def keep_to(home: Path) -> None:
    """So that no real agent's settings are written, and no real log is read."""
    kept = {name: os.environ[name] for name in ("PATH", "SYSTEMROOT") if name in os.environ}
    models = os.environ.get("HF_HOME") or str(Path.home() / ".cache" / "huggingface")
    os.environ.clear()
    os.environ.update(kept, HOME=str(home), USERPROFILE=str(home), HF_HOME=models)
    os.chdir(home)


if __name__ == "__main__":
    main()
