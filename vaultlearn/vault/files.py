"""A vault's files: listing them, naming them, and the Obsidian settings about them."""

import hashlib
import json
import os
import re
import stat
import unicodedata
from collections.abc import Callable, Sequence
from functools import lru_cache
from pathlib import Path
from typing import Any

from msgspec import Struct, msgpack

from vaultlearn.text.decoding import decode_text
from vaultlearn.text.terminal import one_line

MAX_NAME_BYTES = 120
_UNSAFE = re.compile(r'[\\/:*"<>|?#^\[\]%$=]')
_RESERVED = re.compile(r"(?i)(?:con|prn|aux|nul|com[0-9¹²³]|lpt[0-9¹²³]) *(?:\.|$)")


def safe_name(title: str) -> str:
    """A visible, portable note name, without its extension."""
    words = _UNSAFE.sub(" ", unicodedata.normalize("NFC", one_line(title)).replace("`", "")).split()
    name = " ".join(words).lstrip(". ").encode()[:MAX_NAME_BYTES].decode(errors="ignore").rstrip(". ")
    return f"Note {name}" if _RESERVED.match(name) else name or "Untitled"


def name_key(name: str) -> str:
    """Equal for names that some file system, or Obsidian, treats as one."""
    return unicodedata.normalize("NFC", name).casefold()


MAX_NOTE_BYTES = 2 << 20
_SYNC_COPY = re.compile(r"\.sync-conflict-\d{8}-\d{6}|\([^()]*conflicted copy[^()]*\)", re.IGNORECASE)
_PLACEHOLDER = re.compile(r"\.(.+)\.icloud")


class VaultFile(Struct, frozen=True, order=True, array_like=True, gc=False):
    path: str  # relative, with forward slashes, spelled as on disk
    size: int
    modified_ns: int
    changed_ns: int
    placeholder: bool = False  # it exists in the cloud and can't be read here

    @property
    def version(self) -> tuple[int, int, int]:
        return self.size, self.modified_ns, self.changed_ns

    @property
    def is_note(self) -> bool:
        return self.path.lower().endswith(".md")

    @property
    def is_sync_copy(self) -> bool:
        return "conflict" in self.path.lower() and bool(_SYNC_COPY.search(self.path.rpartition("/")[2]))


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
            elif described := describe_file(folder + entry.name, entry):
                found.append(described)
    return sorted(found)


def signature(files: Sequence[VaultFile]) -> str:
    """Changes when any of the files does."""
    paths = os.fsencode("\0".join([file.path for file in files]))
    return hashlib.sha256(paths + msgpack.encode([file.version for file in files])).hexdigest()


def is_under(path: str, folder: str) -> bool:
    return _is_within(path.rpartition("/")[0], folder)


@lru_cache(maxsize=4096)  # a vault has many notes in few folders
def _is_within(inner: str, folder: str) -> bool:
    return f"{name_key(inner)}/".startswith(f"{name_key(folder)}/")


def _entries(root: Path, folder: str) -> list[os.DirEntry[str]]:
    try:
        with os.scandir(os.path.join(root, folder)) as entries:
            return list(entries)
    except (FileNotFoundError, PermissionError):
        return []


def describe_file(path: str, place: os.DirEntry[str] | Path) -> VaultFile | None:
    try:
        status = place.stat(follow_symlinks=False)
    except FileNotFoundError:
        return None
    return VaultFile(path, status.st_size, status.st_mtime_ns, status.st_ctime_ns, not stat.S_ISREG(status.st_mode))


def read_settings(root: Path, name: str) -> dict[str, Any]:
    """One JSON file of `.obsidian`, or of `.obsidian-something` if it was renamed. A broken one means defaults."""
    for folder in (root / ".obsidian", *sorted(root.glob(".obsidian?*"))):
        try:
            values = json.loads(decode_text((folder / name).read_bytes()))
        except (OSError, ValueError, RecursionError):
            continue
        return values if isinstance(values, dict) else {}
    return {}


def exclusion_test(root: Path, warn: Callable[[str], None]) -> Callable[[str], bool]:
    """Whether a note is kept out of search: by "Excluded files", or as a template. It is still a link target."""
    filters = read_settings(root, "app.json").get("userIgnoreFilters")
    written = [item for item in filters if isinstance(item, str) and item] if isinstance(filters, list) else []
    written.append(str(read_settings(root, "templates.json").get("folder") or "Templates").strip("/") + "/")
    patterns = []
    for item in written:
        is_regex = len(item) > 2 and item[0] == item[-1] == "/"
        try:
            patterns.append(re.compile(item[1:-1] if is_regex else f"^{re.escape(item)}", re.IGNORECASE))
        except re.error as error:
            warn(f"Obsidian's excluded-files pattern {item} can't be read ({error}), so it is skipped.")
    return lambda path: any(pattern.search(path) for pattern in patterns)
