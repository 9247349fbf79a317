"""A command on a prepared vault, and what it leaves when nothing disturbs it."""

import re
import shutil
from pathlib import Path
from typing import NamedTuple

from tests.support.cli import Cli
from tests.support.git import git, subjects
from tests.support.history import contents
from tests.support.processes import list_steps_in, run
from vaultlearn.config.folders import cache_folder, data_folder


class Result(NamedTuple):
    files: dict[str, bytes]
    commits: list[str]
    uncommitted: str


class Job:
    """`start` is the vault to copy, or None where the command makes it."""

    def __init__(self, folder, start, *command):
        self.start = start
        self._command = command
        vault = self.set_up(folder / "undisturbed")
        finished = run(*self.on(vault), prepare=list_steps_in(folder / "steps"))
        assert finished.status == 0, finished.output
        self.steps = (folder / "steps").read_text(encoding="utf-8").split()
        self.result = result_in(vault)

    def set_up(self, vault):
        return copy_vault(self.start, vault) if self.start else vault

    def on(self, vault):
        return (*self._command, "--vault", vault)

    def assert_next_run_finishes(self, vault):
        output = Cli()(*self.on(vault)).output
        assert result_in(vault) == self.result, output


class Stores:
    """A vault with its ledger and caches, kept apart from any home folder."""

    def __init__(self, vault, folder):
        self.folder = folder
        for name, place in _places(vault).items():
            shutil.copytree(place, folder / name)


def copy_vault(stores, vault):
    for name, place in _places(vault).items():
        shutil.copytree(stores.folder / name, place, dirs_exist_ok=True)
    return vault


def result_in(vault):
    return Result(notes_in(vault), subjects(vault), git(vault, "status", "--porcelain"))


def notes_in(vault):
    """Without the day of promotion, since a test may run past midnight."""
    return {path: re.sub(rb"(?m)^promoted: .*", b"promoted:", content) for path, content in contents(vault).items()}


def _places(vault):
    return {"vault": Path(vault), "data": data_folder(vault), "cache": cache_folder(vault)}
