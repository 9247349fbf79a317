"""Keeps the workshop's folder in place, and out of git unless the vault's settings say otherwise."""

from vaultlearn.model.plan import FileChange, Plan
from vaultlearn.vault.writing import read_if_present
from vaultlearn.workflows.applying import apply_plan
from vaultlearn.workflows.workspace import Workspace

# The folder ignores itself, so no file of the person's needs an edit.
IGNORE_EVERYTHING = b"# Candidates quote your logs. To keep them in git, set workshop.track in vaultlearn.toml.\n*\n"


def prepare_workshop(workspace: Workspace) -> None:
    workshop = workspace.settings.folders.workshop
    path = f"{workshop}/.gitignore"
    current = read_if_present(workspace.root / path)
    if current in (None, IGNORE_EVERYTHING):
        wanted = None if workspace.settings.workshop.track else IGNORE_EVERYTHING
        apply_plan(workspace, Plan((FileChange(path, current, wanted),)))
    (workspace.root / workshop).mkdir(parents=True, exist_ok=True)
