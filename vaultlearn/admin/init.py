"""`init`: makes a vault, or adopts one without changing any of its notes."""

import json
import re
from collections.abc import Iterator
from pathlib import Path

from msgspec import Struct

from vaultlearn.config.folders import user_config_path
from vaultlearn.config.loader import FORMAT, save_setting
from vaultlearn.config.settings import Folders, load_user_config
from vaultlearn.errors import VaultlearnError
from vaultlearn.ledger.evidence import KnownNotes, SightingStore
from vaultlearn.ledger.sessions import SessionStore
from vaultlearn.model.lesson import FileChange, Plan
from vaultlearn.model.reporting import Reporter
from vaultlearn.paths import SETTINGS_FILE
from vaultlearn.review.verdict import refresh_views
from vaultlearn.vault import git
from vaultlearn.vault.files import is_under
from vaultlearn.workspace.apply import apply_even_uncommitted, finish_interrupted
from vaultlearn.workspace.editor import prepare_workshop
from vaultlearn.workspace.workspace import Workspace

ADOPTED_FOLDER = "Lessons"
COMMIT_SETTINGS = f"Commit {SETTINGS_FILE}, so that clones get the same folders and settings."
_SYNCED_FOLDERS = {
    "iCloud": r"Mobile Documents|iCloud ?Drive",
    "Dropbox": r"Dropbox\b.*",
    "OneDrive": r"OneDrive\b.*",
    "Google Drive": r"Google ?Drive\b.*|My Drive",
    "Nextcloud": r"Nextcloud",
}
_SYNC_MARKERS = {".stfolder": "Syncthing", ".obsidian/sync.json": "Obsidian Sync"}

_SETTINGS = """\
# This vault's settings. Log sources, models and agents are set in your own config: see `vaultlearn doctor`.
format = {format}

[folders]
workshop = {workshop}
library = {library}
templates = {templates}

[workshop]
track = false  # true keeps candidates, with their unreviewed quotes, in git

[library]
backlinks_in_own_notes = false  # true lets a promotion add a backlink to notes that you wrote
private = false  # true keeps quotes out of library notes
"""


class Initialised(Struct, frozen=True):
    vault: str
    created: bool
    adopted: bool
    workshop: str
    library: str
    git: bool
    remarks: tuple[str, ...]


def init_vault(path: Path, reporter: Reporter, *, with_git: bool = False) -> Initialised:
    root, user = path.expanduser().resolve(), load_user_config()
    if root.exists() and not root.is_dir():
        raise VaultlearnError(f"{root} is a file.", "Name a folder for the vault.")
    root.mkdir(parents=True, exist_ok=True)
    with Workspace(root, user, reporter) as workspace, workspace.locked():
        finish_interrupted(workspace)
        created = not (root / SETTINGS_FILE).exists()
        adopted = created and any(entry.name[0] != "." or entry.name == ".obsidian" for entry in root.iterdir())
        is_new = created and not adopted
        repository = git.find_repository(root) or (git.init_repository(root) if is_new or with_git else None)
        # Before the settings, since once they exist `sync --init` doesn't come here again.
        if not user.default_vault or not (Path(user.default_vault).expanduser() / SETTINGS_FILE).exists():
            save_setting(user_config_path(), ("default_vault",), str(root))
        if is_new:
            _drop_former_lessons(workspace)
        if created and not SessionStore(workspace.ledger).totals()[0]:
            workspace.redaction_mark.touch()
        if created:
            settings = FileChange(SETTINGS_FILE, None, _settings(_folders_beside(root) if adopted else Folders()))
            # In the person's own repository, the first commit of ours is a promotion.
            message = "Start a vaultlearn vault" if is_new and repository else ""
            apply_even_uncommitted(workspace, Plan((settings,), message))
    with Workspace(root, user, reporter) as workspace, workspace.locked():
        _make_workshop(workspace)
        folders = workspace.settings.folders
    remarks = tuple(_remarks(root, repository))
    return Initialised(str(root), created, adopted, folders.workshop, folders.library, repository is not None, remarks)


def _settings(folders: Folders) -> bytes:
    names = {name: json.dumps(getattr(folders, name), ensure_ascii=False) for name in folders.__struct_fields__}
    return _SETTINGS.format(format=FORMAT, **names).encode()


def _folders_beside(root: Path) -> Folders:
    """Ours go under one new folder."""
    taken = {entry.name.casefold() for entry in root.iterdir()}
    choices = (ADOPTED_FOLDER, *(f"{ADOPTED_FOLDER} {number}" for number in range(2, len(taken) + 2)))
    top = next(name for name in choices if name.casefold() not in taken)
    return Folders(f"{top}/workshop", f"{top}/library", f"{top}/templates")


def _drop_former_lessons(workspace: Workspace) -> None:
    """A deleted vault at this path leaves its ledger. Its sessions and its forget list hold, but not its verdicts."""
    ledger, known = workspace.ledger, KnownNotes(workspace.ledger)
    with ledger.transaction():
        known.forget(known.all())
        SightingStore(ledger).remove_all()
        ledger.clear_marks()


def _make_workshop(workspace: Workspace) -> None:
    workshop = workspace.settings.folders.workshop
    if not (workspace.root / workshop).is_dir():
        # A lost workshop is found again in the logs. Only its verdicts are kept.
        known = KnownNotes(workspace.ledger)
        lost = [each for each in known.all().values() if is_under(each.path, workshop)]
        known.forget(lesson.id for lesson in lost if lesson.status not in ("rejected", "merged"))
        workspace.ledger.clear_marks()
    prepare_workshop(workspace)
    refresh_views(workspace)


def _remarks(root: Path, repository: git.Repository | None) -> Iterator[str]:
    if not git.is_installed():
        yield "git is not installed, so promotions won't be committed."
    elif repository is None:
        yield "There is no git repository, so promotions won't be committed. To make one, add --git."
    elif repository.is_untracked(SETTINGS_FILE):
        yield COMMIT_SETTINGS
    if service := _sync_service(root):
        risk = f"Git ignores the workshop, but {service} will carry its unreviewed quotes unless you exclude it there."
        yield f"{service} seems to sync this folder. {risk}"


def _sync_service(root: Path) -> str:
    for service, pattern in _SYNCED_FOLDERS.items():
        if any(re.fullmatch(pattern, part, re.IGNORECASE) for part in root.parts):
            return service
    for marker, service in _SYNC_MARKERS.items():
        if any((folder / marker).exists() for folder in (root, *root.parents)):
            return service
    return ""
