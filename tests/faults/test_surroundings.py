"""No network, and git missing, refusing or somewhere unexpected."""

import os
import shutil
import socket
import subprocess
import sys

import pytest

from tests.support.cli import Cli
from tests.support.git import add_hook, commit_all, committed_paths, git, subjects
from tests.support.jobs import notes_in, result_in

committing = pytest.mark.parametrize("job", ["later_sync", "promotion"], indirect=True)


def test_with_no_network_and_no_model_it_warns_and_matches_by_words(logs, tmp_path):
    vault = tmp_path / "vault"
    with socket.socket() as closed:
        closed.bind(("127.0.0.1", 0))  # ours, and never listening
        hub = {"HF_ENDPOINT": f"http://127.0.0.1:{closed.getsockname()[1]}", "HF_HOME": str(tmp_path / "models")}

        def offline(*arguments):
            command = [sys.executable, "-m", "vaultlearn", *arguments, "--vault", vault]
            environment = {**os.environ, **hub, "no_proxy": "*"}
            return subprocess.run(command, env=environment, capture_output=True, encoding="utf-8", check=True)

        warnings = offline("sync", "--init", "--source", logs).stderr
        assert warnings.count("matched by their words") == 1
        assert "ConnectError" in warnings  # and not the error that ends the library's retries
        best = Cli(vault).json("list", "--status", "ready")[0]
        offline("promote", best["id"])
    assert subjects(vault)[0] == f"Promote: {best['title']}"


def test_without_git_the_notes_are_the_same(job, tmp_path, monkeypatch):
    vault = job.set_up(tmp_path / "vault")
    monkeypatch.setenv("PATH", str(tmp_path / "nothing"))
    assert "git is not installed" in Cli()(*job.on(vault)).output
    assert notes_in(vault) == job.result.files


@committing
@pytest.mark.parametrize("name", ["pre-commit", "commit-msg"])
def test_once_a_failing_hook_is_mended_the_next_run_commits(job, tmp_path, name):
    vault = job.set_up(tmp_path / "vault")
    hook, before = add_hook(vault, name, "echo the linter objects >&2; exit 1"), subjects(vault)
    for _ in range(2):
        assert "the linter objects" in Cli()(*job.on(vault), status=int(job.on(vault)[0] == "promote")).output
    assert subjects(vault) == before
    hook.unlink()
    job.assert_next_run_finishes(vault)


@committing
def test_inside_a_larger_repository_only_our_files_are_committed(job, tmp_path):
    project = tmp_path / "project"
    vault = job.set_up(project / "docs" / "our lessons")
    shutil.rmtree(vault / ".git")
    git(project, "init")
    commit_all(project)
    (project / "staged.py").write_text("half a thought\n")
    git(project, "add", "staged.py")

    Cli()(*job.on(vault))
    assert notes_in(vault) == job.result.files
    assert subjects(project) == [job.result.commits[0], "Save my work"]
    assert all(path.startswith("docs/our lessons/library/") for path in committed_paths(project))
    assert git(project, "status", "--porcelain") == "A  staged.py"


@committing
def test_syncs_on_a_branch_without_the_library_leave_no_mark(job, logs, tmp_path):
    vault = job.set_up(tmp_path / "vault")
    Cli()(*job.on(vault))
    Cli(vault)("sync", "--source", logs)
    before = result_in(vault)
    git(vault, "switch", "--create", "before-any-lesson", git(vault, "rev-list", "--max-parents=0", "HEAD"))
    Cli(vault)("sync", "--source", logs)
    assert Cli(vault).json("list", "--status", "promoted") == []
    git(vault, "switch", "-")
    Cli(vault)("sync", "--source", logs)
    assert result_in(vault) == before
