"""Reads the notes that may be lessons, and remembers each by its size and times."""

import contextlib
import hashlib
import re
import time
from collections.abc import Sequence
from pathlib import Path

import msgspec
from msgspec.structs import replace

from vaultlearn import __version__
from vaultlearn.config.files import replace_file
from vaultlearn.config.vault import Folders
from vaultlearn.errors import VaultlearnError
from vaultlearn.model.lesson import Lesson
from vaultlearn.vault.files import MAX_NOTE_BYTES, VaultFile, is_under
from vaultlearn.vault.lesson_note import parse_lesson
from vaultlearn.vault.properties import BOM, BrokenHeaderError, body_start

# A file system's clock is coarse: a note changed this recently could change again and keep its time.
SETTLED_NS = 2_000_000_000
_ID_LINE = re.compile(rb"""(?im)^["']?id["']? *:\s{0,20}(?:- |\[)?["']?([a-z0-9]{8})\b""")
_KIND_LINE = re.compile(rb"""(?im)^["']?kind["']? *:""")


class Scanned(msgspec.Struct, frozen=True, array_like=True):
    stamp: tuple[int, int, int] | None = None  # none while the times can't be trusted
    lesson: Lesson | None = None
    problem: str = ""
    lesson_id: str = ""  # the id that an unreadable note seems to have
    digest: bytes = b""


def scan_lessons(root: Path, files: Sequence[VaultFile], folders: Folders, cache: Path) -> dict[str, Scanned]:
    cache_file = cache / f"lessons-{__version__}.msgpack"
    remembered = _load(cache_file)
    scanned, horizon = {}, time.time_ns() - SETTLED_NS
    for file in files:
        if file.is_note and not file.placeholder and _is_encodable(file.path):
            stamp = (file.size, file.modified_ns, file.changed_ns)
            entry = remembered.get(file.path)
            if not entry or entry.stamp != stamp:
                entry = replace(_scan(root, file, entry, folders), stamp=stamp if max(stamp[1:]) < horizon else None)
            scanned[file.path] = entry
    if scanned != remembered:
        with contextlib.suppress(OSError):
            replace_file(cache_file, msgspec.msgpack.encode(scanned), private=True)
    return scanned


def _is_encodable(path: str) -> bool:
    return not re.search("[\ud800-\udfff]", path)


def _load(cache_file: Path) -> dict[str, Scanned]:
    try:
        return msgspec.msgpack.decode(cache_file.read_bytes(), type=dict[str, Scanned])
    except (OSError, ValueError, msgspec.DecodeError):
        return {}


def _scan(root: Path, file: VaultFile, last: Scanned | None, folders: Folders) -> Scanned:
    is_ours = is_under(file.path, folders.workshop) or is_under(file.path, folders.library)
    if file.is_sync_copy:
        advice = "is a sync service's conflict copy. Take what you need from it, then delete it."
        return Scanned(problem=f"{file.path} {advice}" if is_ours else "")
    try:
        with (root / file.path).open("rb") as note:
            raw = note.read(MAX_NOTE_BYTES + 1)
    except OSError as error:
        return Scanned(problem=f"{file.path}: {error.strerror}." if is_ours else "")
    if not raw and is_under(file.path, folders.workshop):
        return Scanned(problem=f"{file.path} is empty. Restore it, or delete it to reject the lesson.")
    head = raw[:8192].replace(b"\0", b"").replace(b"\r", b"\n")  # so that one saved as UTF-16 or with CR is recognised
    id_line = _ID_LINE.search(head)
    if not id_line or not _KIND_LINE.search(head):
        return Scanned()
    digest = hashlib.blake2b(raw, digest_size=16).digest()
    if last and last.digest == digest:
        return last
    try:
        return Scanned(lesson=_parse(file.path, raw), digest=digest)
    except VaultlearnError as error:
        return Scanned(problem=f"{error.problem} {error.fix}", lesson_id=id_line[1].decode().lower())


def _parse(path: str, raw: bytes) -> Lesson | None:
    if len(raw) > MAX_NOTE_BYTES:
        raise VaultlearnError(f"{path} is over 2 MiB.", "Move some of it to another note.")
    try:
        text = raw.decode()
    except UnicodeDecodeError:
        raise VaultlearnError(f"{path} is not UTF-8.", "Save it as UTF-8.") from None
    try:
        lesson = parse_lesson(path, text)
    except BrokenHeaderError as error:
        raise BrokenHeaderError(error.why, path) from None
    if body_start(text) <= len(BOM) and text.removeprefix(BOM).lstrip().startswith("---"):
        raise VaultlearnError(
            f"{path}: its properties are not seen as such.",
            "Make `---` its very first line, and save it with LF or CRLF line endings.",
        )
    return lesson
