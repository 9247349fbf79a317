"""Lists a vault's files without reading them."""

import hashlib
import os
import re
from collections.abc import Iterable
from pathlib import Path
from typing import NamedTuple

from vaultlearn.vault.names import name_key

MAX_NOTE_BYTES = 2 << 20
_SYNC_COPY = re.compile(r"\.sync-conflict-\d{8}-\d{6}|\([^()]*conflicted copy[^()]*\)", re.IGNORECASE)
_PLACEHOLDER = re.compile(r"\.(.+)\.icloud")


class VaultFile(NamedTuple):
    path: str  # relative, with forward slashes, spelled as on disk
    size: int
    modified_ns: int
    changed_ns: int
    placeholder: bool = False  # it exists in the cloud and can't be read here

    @property
    def is_note(self) -> bool:
        return self.path.lower().endswith(".md")

    @property
    def is_sync_copy(self) -> bool:
        return bool(_SYNC_COPY.search(self.path.rpartition("/")[2]))


def list_files(root: Path) -> list[VaultFile]:
    """Every visible file, sorted by path. Symlinks are not followed: they may loop or leave the vault."""
    found: list[VaultFile] = []
    folders = [""]
    while folders:
        folder = folders.pop()
        for entry in _entries(root, folder):
            if entry.name.startswith("."):
                if evicted := _PLACEHOLDER.fullmatch(entry.name):
                    found.append(VaultFile(folder + evicted[1], 0, 0, 0, placeholder=True))
            elif entry.is_dir(follow_symlinks=False):
                if entry.name != "node_modules":
                    folders.append(f"{folder}{entry.name}/")
            elif described := _describe(entry, folder):
                found.append(described)
    return sorted(found)


def signature(files: Iterable[VaultFile]) -> str:
    """Changes when any of the files does."""
    listing = "\n".join(f"{file.path}\0{file.size}\0{file.modified_ns}\0{file.changed_ns}" for file in files)
    return hashlib.sha256(os.fsencode(listing)).hexdigest()


def is_under(path: str, folder: str) -> bool:
    return name_key(path).startswith(f"{name_key(folder)}/")


def read_note(root: Path, path: str) -> str:
    """The exact text, BOM and line endings included, so that encoding it gives the same bytes back."""
    return (root / path).read_bytes().decode()


def _entries(root: Path, folder: str) -> list[os.DirEntry[str]]:
    try:
        with os.scandir(os.path.join(root, folder)) as entries:
            return list(entries)
    except (FileNotFoundError, PermissionError):
        return []


def _describe(entry: os.DirEntry[str], folder: str) -> VaultFile | None:
    try:
        status = entry.stat(follow_symlinks=False)
    except FileNotFoundError:
        return None
    unreadable = not entry.is_file(follow_symlinks=False)
    return VaultFile(folder + entry.name, status.st_size, status.st_mtime_ns, status.st_ctime_ns, unreadable)
