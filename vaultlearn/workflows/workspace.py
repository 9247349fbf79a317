"""One vault with its settings and stores: what every workflow starts from."""

import os
from collections.abc import Iterator
from contextlib import contextmanager
from functools import cached_property
from pathlib import Path
from typing import Self

from vaultlearn.config.folders import cache_folder, make_private, user_config_path
from vaultlearn.config.user import UserConfig, load_user_config
from vaultlearn.config.vault import load_vault_settings
from vaultlearn.errors import VaultlearnError
from vaultlearn.ledger.database import Ledger, file_identity, is_damage, open_ledger, set_aside
from vaultlearn.model.reporting import Reporter
from vaultlearn.places import LOCK_FILE, SETTINGS_FILE, VAULT_VARIABLE
from vaultlearn.workflows.moving import claim_data_folder

LOCK_WAIT_SECONDS = 600


class Workspace:
    def __init__(self, root: Path, user: UserConfig, reporter: Reporter) -> None:
        self.root = root
        self.user = user
        self.reporter = reporter
        self.settings = load_vault_settings(root)
        self._lock_held = False
        self._ledger_file: int | None = None

    @cached_property
    def data_folder(self) -> Path:
        return claim_data_folder(self.root, self.user, self.reporter)

    @cached_property
    def cache_folder(self) -> Path:
        return make_private(cache_folder(self.root))

    @cached_property
    def ledger(self) -> Ledger:
        self._ledger_file = file_identity(self.data_folder)
        return open_ledger(self.data_folder)

    @contextmanager
    def locked(self, wait_seconds: float = LOCK_WAIT_SECONDS) -> Iterator[None]:
        """Held while the vault, the ledger or the index is written. It nests."""
        if self._lock_held:
            yield
            return
        from filelock import FileLock, Timeout

        lock = FileLock(self.data_folder / LOCK_FILE)
        try:
            try:
                lock.acquire(timeout=min(1, wait_seconds))
            except Timeout:
                self.reporter.notice("Waiting for another vaultlearn that is working on this vault.")
                lock.acquire(timeout=wait_seconds)
        except Timeout:
            raise VaultlearnError(
                f"Another vaultlearn is still working on {self.root}.", "Let it finish, then run the command again."
            ) from None
        self._lock_held = True
        try:
            yield
        finally:
            self._lock_held = False
            lock.release()

    def close(self) -> None:
        if ledger := self.__dict__.pop("ledger", None):
            ledger.close()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, _type: object, error: BaseException | None, _traceback: object) -> None:
        self.close()
        if is_damage(error):
            # Left in place, the damage might lie where a sync with nothing new never looks.
            with self.locked():
                if self._ledger_file and self._ledger_file == file_identity(self.data_folder):
                    set_aside(self.data_folder)
            raise VaultlearnError(
                f"The ledger in {self.data_folder} was damaged, and has been set aside. No lesson or verdict is lost.",
                "Run `vaultlearn sync` to rebuild it from your notes and logs, then run this command again.",
            ) from None


def locate_vault(given: Path | None, user: UserConfig) -> Path | None:
    """The folder named, else the environment's, the vault around the working directory, or the user's default."""
    if named := given or os.environ.get(VAULT_VARIABLE):
        return Path(named).expanduser().resolve()
    here = Path.cwd()
    around = next((folder for folder in (here, *here.parents) if (folder / SETTINGS_FILE).is_file()), None)
    return around or (Path(user.default_vault).expanduser().resolve() if user.default_vault else None)


def open_workspace(given: Path | None = None, reporter: Reporter | None = None) -> Workspace:
    user = load_user_config()
    root = locate_vault(given, user)
    if root is None:
        raise VaultlearnError("No vault was named.", "Pass --vault PATH, or make one: vaultlearn init ~/lessons")
    if not (given or os.environ.get(VAULT_VARIABLE) or root.exists()):
        raise VaultlearnError(
            f"Your default vault, {root}, is not there.",
            f"If you moved it, run `vaultlearn sync --vault NEW_PATH`, or set default_vault in {user_config_path()}.",
        )
    if not (root / SETTINGS_FILE).is_file():
        raise VaultlearnError(
            f"{root} is not a vaultlearn vault: it has no {SETTINGS_FILE}.",
            f"Check the path, or set it up: vaultlearn init {root}",
        )
    if not (root / SETTINGS_FILE).stat().st_size:  # the defaults might move the workshop, or publish quotes
        raise VaultlearnError(
            f"{root / SETTINGS_FILE} is empty.", "Restore it, or write `format = 1` in it to get the defaults."
        )
    return Workspace(root, user, reporter or Reporter())
