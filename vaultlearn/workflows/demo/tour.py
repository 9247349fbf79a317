"""`demo`: the whole loop on invented logs, in a folder of its own."""

import os
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import NamedTuple

from vaultlearn.errors import VaultlearnError
from vaultlearn.model.lesson import Lesson
from vaultlearn.model.reporting import Reporter
from vaultlearn.places import HOME_VARIABLE
from vaultlearn.workflows.delivering.recall import Recalled, recall
from vaultlearn.workflows.demo.logs import PROJECT, write_demo_logs
from vaultlearn.workflows.init import init_vault
from vaultlearn.workflows.lessons import read_catalog
from vaultlearn.workflows.reviewing.promote import promote
from vaultlearn.workflows.reviewing.verdicts import Outcome
from vaultlearn.workflows.syncing.sync import sync
from vaultlearn.workflows.syncing.sync_report import SyncReport
from vaultlearn.workflows.workspace import Workspace, open_workspace

TASK = "fix the invoice test and run pytest"


class Tour(NamedTuple):
    vault: Path
    home: Path
    report: SyncReport
    candidate: Lesson
    diff: str
    promotion: Outcome
    recalled: list[Recalled]


def run_demo(folder: Path | None, reporter: Reporter) -> Tour:
    folder = folder.expanduser().resolve() if folder else Path(tempfile.mkdtemp(prefix="vaultlearn-demo-")).resolve()
    if folder.exists() and (not folder.is_dir() or any(folder.iterdir())):
        raise VaultlearnError(f"{folder} is not an empty folder.", "Name a new one, or none to get a temporary one.")
    with demo_vault(folder, reporter) as workspace:
        report = sync(workspace, [write_demo_logs(folder / "logs")])
        candidate = next(lesson for lesson in read_catalog(workspace).inbox() if _is_about_the_task(lesson))
        diff = promote(workspace, candidate.id, dry_run=True).diff
        promotion = promote(workspace, candidate.id)
        return Tour(
            workspace.root, folder / "home", report, candidate, diff, promotion, recall(workspace, TASK, PROJECT)
        )


@contextmanager
def demo_vault(folder: Path, reporter: Reporter) -> Iterator[Workspace]:
    """A new vault whose config, ledger and index are in `folder` too, so that the user's own are not touched."""
    own_home = os.environ.get(HOME_VARIABLE)
    os.environ[HOME_VARIABLE] = str(folder / "home")
    try:
        init_vault(folder / "vault", reporter)
        with open_workspace(folder / "vault", reporter) as workspace:
            yield workspace
    finally:
        if own_home is None:
            del os.environ[HOME_VARIABLE]
        else:
            os.environ[HOME_VARIABLE] = own_home


def _is_about_the_task(lesson: Lesson) -> bool:
    return "pytest" in lesson.statement and not lesson.needs_wording
