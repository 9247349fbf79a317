"""A vault's data folder is named after its path, so a vault that was moved or renamed has to find it again."""

import os
import shutil
from contextlib import suppress
from pathlib import Path

import msgspec

from vaultlearn.config.files import replace_file
from vaultlearn.config.folders import cache_folder, data_folder, make_private, user_config_path
from vaultlearn.config.table import save_setting
from vaultlearn.config.user import UserConfig
from vaultlearn.ledger import forgotten
from vaultlearn.model.reporting import Reporter
from vaultlearn.places import SETTINGS_FILE

OWNER_FILE = "vault-1.json"  # a new format takes a new name


class _Owner(msgspec.Struct, frozen=True):
    path: bytes  # a folder's name need not be valid Unicode
    settings_modified_ns: int  # a move keeps it, and neither a clone nor a new vault has the same

    @property
    def root(self) -> Path:
        return Path(os.fsdecode(self.path))


def claim_data_folder(root: Path, user: UserConfig, reporter: Reporter) -> Path:
    folder = data_folder(root)
    try:
        owner = _Owner(os.fsencode(root), (root / SETTINGS_FILE).stat().st_mtime_ns)
    except FileNotFoundError:  # `init` is about to write it
        return make_private(folder)
    if not folder.exists():
        _take_over(root, owner, user, reporter)
    if _owner_of(make_private(folder)) != owner:
        with suppress(OSError):
            replace_file(folder / OWNER_FILE, msgspec.json.encode(owner), private=True)
    return folder


def _take_over(root: Path, owner: _Owner, user: UserConfig, reporter: Reporter) -> None:
    folder = data_folder(root)
    orphans = _orphans(folder.parent)
    for orphan, former in orphans.items():
        if former.settings_modified_ns == owner.settings_modified_ns:
            with suppress(FileNotFoundError):  # another command was quicker
                orphan.rename(folder)
                _leave(former.root, root, user, reporter)
            return
    for orphan, former in orphans.items():
        if (orphan / forgotten.FILE_NAME).exists():
            reporter.warn(
                f"A vault that was at {former.root} had sessions forgotten. If this is that vault, copy "
                f"{orphan / forgotten.FILE_NAME} into {folder}, and forget again any that have come back."
            )


def _leave(former: Path, root: Path, user: UserConfig, reporter: Reporter) -> None:
    shutil.rmtree(cache_folder(former), ignore_errors=True)
    if user.default_vault and Path(user.default_vault).expanduser().resolve() == former:
        save_setting(user_config_path(), ("default_vault",), str(root))
    reporter.notice(
        f"This vault has moved from {former}, and its ledger came along. "
        "If an agent's hooks name the old place, run `vaultlearn install` again."
    )


def _orphans(base: Path) -> dict[Path, _Owner]:
    """The data folders whose vault is no longer where it was."""
    owners = {file.parent: _owner_of(file.parent) for file in sorted(base.glob(f"*/{OWNER_FILE}"))}
    return {
        folder: owner for folder, owner in owners.items() if owner and not os.path.exists(owner.root / SETTINGS_FILE)
    }


def _owner_of(folder: Path) -> _Owner | None:
    try:
        return msgspec.json.decode((folder / OWNER_FILE).read_bytes(), type=_Owner)
    except (OSError, ValueError, msgspec.DecodeError):
        return None
