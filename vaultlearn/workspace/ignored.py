"""Keeps what is personal out of git, twice over: by each folder's own .gitignore, and by the clone's exclude list."""

from collections.abc import Collection, Iterable
from contextlib import suppress

from vaultlearn.config.atomic import replace_file
from vaultlearn.config.settings import VaultSettings
from vaultlearn.errors import VaultlearnError
from vaultlearn.vault import git
from vaultlearn.vault.files import is_under
from vaultlearn.vault.writing import read_if_present
from vaultlearn.workspace.workspace import Workspace

IGNORE_WORKSHOP = b"# Candidates quote your logs. To keep them in git, set workshop.track in vaultlearn.toml.\n*\n"
IGNORE_SESSIONS = b"# Session notes tell what you asked and did, and are never committed.\n*\n"
IGNORE_PERSONAL = b"# Personal lessons are delivered to your agents, and never committed.\n*\n"


def ignored_folders(settings: VaultSettings) -> dict[str, bytes]:
    """Each with its .gitignore. A folder ignores itself, so no file of the person's needs an edit."""
    workshop, library = settings.folders.workshop, settings.folders.library
    private = {f"{workshop}/sessions": IGNORE_SESSIONS} if settings.workshop.track else {workshop: IGNORE_WORKSHOP}
    return {**private, f"{library}/personal": IGNORE_PERSONAL}


def restore_ignore_files(workspace: Workspace, about_to_write: Collection[str] = ()) -> None:
    """It costs a few reads, so every sync and every change to the vault begins with it."""
    root, settings = workspace.root, workspace.settings
    for folder, rules in ignored_folders(settings).items():
        file = root / folder / ".gitignore"
        is_needed = file.parent.is_dir() or any(is_under(path, folder) for path in about_to_write)
        if is_needed and file.resolve().is_relative_to(root.resolve()):
            with suppress(OSError):  # a vault that can't be written gains nothing to ignore
                if b"*" not in (current := read_if_present(file) or b"").split():
                    replace_file(file, rules + current)  # first, so that the person's own lines overrule it
    former = root / settings.folders.workshop / ".gitignore"
    if settings.workshop.track and read_if_present(former) == IGNORE_WORKSHOP:
        former.unlink()


def exclude_from_git(workspace: Workspace, personal_notes: Iterable[str]) -> None:
    """This holds from the moment that a .gitignore is lost, as to a sync service that skips hidden files."""
    folders = ignored_folders(workspace.settings)
    elsewhere = sorted(path for path in personal_notes if not any(is_under(path, folder) for folder in folders))
    with suppress(VaultlearnError, OSError):  # git can commit nothing there either
        if repository := git.find_repository(workspace.root):
            repository.exclude([*(f"{folder}/" for folder in folders), *elsewhere])
