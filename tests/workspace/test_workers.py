import os
import signal
import subprocess
import sys
from pathlib import Path

import pytest

from tests.support.cli import Cli
from tests.support.history import contents
from vaultlearn.admin.demo import write_demo_logs
from vaultlearn.sync import ingest, mine
from vaultlearn.workspace import workers


@pytest.fixture(autouse=True)
def _two_cores(monkeypatch):
    monkeypatch.setattr(workers, "_cores", lambda: 2)


def in_workers(work, jobs, shape):
    pool = workers.Workers()
    pool.start(2)
    try:
        return list(pool.map(work, jobs, shape))
    finally:
        pool.stop()


def test_results_come_in_order_from_other_processes():
    assert in_workers(pow, [(base, 2) for base in range(90)], int) == [n * n for n in range(90)]
    assert os.getpid() not in in_workers(os.getpid, [()] * 4, int)


def ends_unless_in(process):
    if os.getpid() != process:
        os.kill(os.getpid(), signal.SIGTERM)
    return process


def test_the_caller_does_the_work_of_a_dead_worker():
    assert in_workers(ends_unless_in, [(os.getpid(),)] * 60, int) == [os.getpid()] * 60


def test_workers_run_neither_the_calling_script_nor_a_module_in_the_working_folder(tmp_path):
    script = tmp_path / "tool" / "script.py"
    script.parent.mkdir()
    script.write_text(
        "import os\nfrom vaultlearn.workspace import workers\nworkers._cores = lambda: 2\n"
        "pool = workers.Workers()\npool.start(2)\nprint(os.getpid() in pool.map(os.getpid, [()] * 4, int))\n"
    )
    (tmp_path / "pickle.py").write_text("raise SystemExit('shadowed')")
    result = subprocess.run([sys.executable, script], cwd=tmp_path, capture_output=True, text=True, check=True)
    assert (result.stdout, result.stderr) == ("False\n", "")


def test_an_error_in_a_worker_is_raised_in_the_caller():
    with pytest.raises(ZeroDivisionError):
        in_workers(divmod, [(4, 2), (1, 0)], tuple[int, int])


def test_workers_give_the_vault_that_one_process_gives(tmp_path, monkeypatch):
    def synced(vault: Path):
        Cli(vault)("sync", "--init", "--source", tmp_path / "logs")
        return contents(vault)

    write_demo_logs(tmp_path / "logs")
    alone = synced(tmp_path / "alone")
    monkeypatch.setattr(ingest, "BYTES_PER_WORKER", 1)
    monkeypatch.setattr(mine, "SESSIONS_PER_WORKER", 1)
    monkeypatch.setattr(mine, "MIN_SIGNALS_FOR_A_WORKER", 1)
    assert synced(tmp_path / "together") == alone
