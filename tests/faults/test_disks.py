import shutil
import subprocess

import pytest

from tests.support.jobs import result_in
from tests.support.processes import limit, run

KIB = 1024


def fill(disk, leaving):
    filler = disk / "filler"
    filler.write_bytes(bytes(shutil.disk_usage(disk).free - leaving))
    return filler


def remount(disk, mode):
    subprocess.run(["mount", "-o", f"remount,{mode}", disk], check=True)


@pytest.mark.parametrize(
    ("full", "room"), [("vault", 0), ("vault", 8), ("vault", 24), ("state", 0), ("state", 48), ("state", 160)]
)
def test_a_full_disk(job, disk, tmp_path, monkeypatch, full, room):
    if full == "state":
        monkeypatch.setenv("VAULTLEARN_HOME", str(disk))
    vault = job.set_up((disk if full == "vault" else tmp_path) / "vault")
    filler = fill(disk, leaving=room * KIB)
    stopped = run(*job.on(vault))
    assert stopped.status == 0 or "Free some space" in stopped.output, stopped.output
    assert room or stopped.status == 1
    filler.unlink()
    job.assert_next_run_finishes(vault)


def test_a_limit_on_the_size_of_files(job, tmp_path):
    vault = job.set_up(tmp_path / "vault")
    stopped = run(*job.on(vault), prepare=limit("RLIMIT_FSIZE", 16 * KIB))
    assert (stopped.status, "Free some space" in stopped.output) == (1, True), stopped.output
    job.assert_next_run_finishes(vault)


@pytest.mark.parametrize("job", ["later_sync", "promotion"], indirect=True)
def test_a_read_only_vault_can_be_read_and_is_left_as_it_was(job, disk):
    vault = job.set_up(disk / "vault")
    before = result_in(vault)
    remount(disk, "ro")
    stopped = run(*job.on(vault))
    assert (stopped.status, "read-only" in stopped.output.lower()) == (1, True), stopped.output
    assert "ready" in run("list", "--vault", vault).output
    assert "is read-only" in run("doctor", "--vault", vault).output
    remount(disk, "rw")
    assert result_in(vault) == before
    job.assert_next_run_finishes(vault)
