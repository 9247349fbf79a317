"""One vault with its settings and stores, found again if it was moved."""

import os
import shutil
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING, Self

import msgspec

from vaultlearn.config.atomic import replace_file
from vaultlearn.config.folders import cache_folder, data_folder, make_private, user_config_path
from vaultlearn.config.loader import save_setting
from vaultlearn.config.settings import UserConfig, load_user_config, load_vault_settings
from vaultlearn.errors import VaultlearnError
from vaultlearn.ledger import journals
from vaultlearn.ledger.database import Ledger, file_identity, is_damage, open_ledger, set_aside
from vaultlearn.model.reporting import Reporter
from vaultlearn.paths import LOCK_FILE, SETTINGS_FILE, VAULT_VARIABLE

if TYPE_CHECKING:
    from vaultlearn.workspace.workers import Workers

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
        if (orphan / journals.FORGOTTEN_FILE).exists():
            reporter.warn(
                f"A vault that was at {former.root} had sessions forgotten. If this is that vault, copy "
                f"{orphan / journals.FORGOTTEN_FILE} into {folder}, and forget again any that have come back."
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


LOCK_WAIT_SECONDS = 600


@contextmanager
def hold_lock(file: Path, subject: str, reporter: Reporter, wait_seconds: float = LOCK_WAIT_SECONDS) -> Iterator[None]:
    from filelock import FileLock, Timeout

    lock = FileLock(file)
    try:
        try:
            lock.acquire(timeout=min(1, wait_seconds))
        except Timeout:
            reporter.notice(f"Waiting for another vaultlearn that is working on {subject}.")
            lock.acquire(timeout=wait_seconds)
    except Timeout:
        raise VaultlearnError(
            f"Another vaultlearn is still working on {subject}.", "Let it finish, then run the command again."
        ) from None
    try:
        yield
    finally:
        lock.release()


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

    @property
    def redaction_mark(self) -> Path:
        """Exists once what earlier releases stored has been redacted by today's rules."""
        return self.data_folder / "redacted-2"

    def unheeded_tombstone(self) -> journals.Tombstone | None:
        """One that another copy of the vault left, and that this one has yet to follow."""
        found = list(journals.read_tombstones(self.root / self.settings.folders.library))
        heeded = journals.ForgetList(self.data_folder).heeded if found else ()
        return next((each for each in found if each.name not in heeded), None)

    @cached_property
    def ledger(self) -> Ledger:
        self._ledger_file = file_identity(self.data_folder)
        return open_ledger(self.data_folder)

    @cached_property
    def workers(self) -> "Workers":
        from vaultlearn.workspace.workers import Workers  # most commands need none

        return Workers()

    @contextmanager
    def locked(self, wait_seconds: float = LOCK_WAIT_SECONDS) -> Iterator[None]:
        """Held while the vault, the ledger or the index is written. It nests."""
        if self._lock_held:
            yield
            return
        with hold_lock(self.data_folder / LOCK_FILE, str(self.root), self.reporter, wait_seconds):
            self._lock_held = True
            try:
                yield
            finally:
                self._lock_held = False

    def erase_cache(self) -> None:
        shutil.rmtree(self.cache_folder)
        make_private(self.cache_folder)

    def set_ledger_aside(self) -> Path | None:
        """Returns where the damaged ledger went. None if another command was quicker."""
        self.close()
        with self.locked():
            is_the_damaged_one = self._ledger_file and self._ledger_file == file_identity(self.data_folder)
            return set_aside(self.data_folder) if is_the_damaged_one else None

    def stop_workers(self) -> None:
        if workers := self.__dict__.pop("workers", None):
            workers.stop()

    def close(self) -> None:
        self.stop_workers()
        if ledger := self.__dict__.pop("ledger", None):
            ledger.close()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, _type: object, error: BaseException | None, _traceback: object) -> None:
        self.close()
        if is_damage(error):
            # Left in place, the damage might lie where a sync with nothing new never looks.
            self.set_ledger_aside()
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
