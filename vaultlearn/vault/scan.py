"""What each note says and links to, in one cache that goes by a file's size and times."""

import hashlib
import os
import re
import time
from collections.abc import Mapping, Sequence
from contextlib import suppress
from pathlib import Path

import msgspec
from msgspec.structs import replace

from vaultlearn import __version__
from vaultlearn.config.atomic import replace_file
from vaultlearn.config.settings import Folders
from vaultlearn.errors import VaultlearnError
from vaultlearn.model.lesson import Lesson, PropertyValue
from vaultlearn.model.reporting import Reporter
from vaultlearn.text import inert
from vaultlearn.text.decoding import decode_text
from vaultlearn.text.markdown import heading_of, read_blocks, without_comments
from vaultlearn.text.terminal import shorten
from vaultlearn.vault.files import MAX_NOTE_BYTES, VaultFile, is_under
from vaultlearn.vault.frontmatter import BOM, BrokenHeaderError, body_start, read_properties
from vaultlearn.vault.links import Link, parse_links, property_links, skim_links
from vaultlearn.vault.note import Note, as_shown
from vaultlearn.vault.pages import PageKind, subject_of

CACHE_FILE = f"notes-{__version__}.msgpack"
SUMMARY_LENGTH = 400
MIN_NOTES_FOR_PROGRESS = 200
# A file system's clock is coarse: a note changed this recently could change again and keep its time.
SETTLED_NS = 2_000_000_000
_ID_LINE = re.compile(r"""(?im)^["']?id["']? *:\s{0,20}(?:- |\[)?["']?([a-z0-9]{8})\b""")
_KIND_LINE = re.compile(r"""(?im)^["']?kind["']? *:""")


class ScannedNote(msgspec.Struct, frozen=True, array_like=True, gc=False):
    """What the link graph and search need of any note."""

    version: tuple[int, int, int]
    summary: str = ""
    links: tuple[Link, ...] = ()
    aliases: tuple[str, ...] = ()
    lesson_id: str = ""
    status: str = ""  # a lesson's
    problem: str = ""  # why a part of it couldn't be read
    page: tuple[PageKind, str] | None = None  # what a page or a session note of ours is about
    is_skimmed: bool = False  # some of `links` may be none, and none says where it is listed


class Scanned(msgspec.Struct, frozen=True, array_like=True):
    """A note's entry in the cache."""

    version: tuple[int, int, int] | None = None  # none while the times can't be trusted
    digest: bytes = b""
    lesson: Lesson | None = None
    problem: str = ""
    lesson_id: str = ""  # the id that an unreadable note seems to have
    outline: bytes = b""  # its ScannedNote: made when first asked for, and packed, since most commands need none


def scan_lessons(root: Path, files: Sequence[VaultFile], folders: Folders, cache: Path) -> dict[str, Scanned]:
    """`files` are all that the vault has, so the cache forgets any others."""
    known = _read_cache(cache)
    notes = [file for file in files if file.is_note and not file.placeholder]
    entries = {file.path: _entry(root, file, known.get(file.path)) for file in notes}
    _write_cache(cache, entries, known)
    scanned = {}
    for file in notes:
        entry = entries[file.path]
        is_ours = is_under(file.path, folders.workshop) or is_under(file.path, folders.library)
        if is_ours and file.is_sync_copy:
            advice = "is a sync service's conflict copy. Take what you need from it, then delete it."
            scanned[file.path] = Scanned(problem=f"{file.path} {advice}")
        elif not file.size and is_under(file.path, folders.workshop):
            advice = "is empty. Restore it, or delete it to reject the lesson."
            scanned[file.path] = Scanned(problem=f"{file.path} {advice}")
        elif is_ours or entry.lesson or entry.lesson_id:
            scanned[file.path] = entry
    return scanned


def scan_notes(
    root: Path, files: Sequence[VaultFile], cache: Path, reporter: Reporter, *, skim: bool = False
) -> dict[str, ScannedNote]:
    """Each of these notes by path. One that can't be read is there too, with its problem. Many may be skimmed."""
    known = _read_cache(cache)
    entries, notes, stale = dict(known), {}, []
    for file in files:
        if file.placeholder:
            notes[file.path] = ScannedNote(_version(file))
            continue
        entries[file.path] = _entry(root, file, known.get(file.path))
        notes[file.path] = _unpack(entries[file.path].outline)
        if notes[file.path].version != _version(file) or (notes[file.path].is_skimmed and not skim):
            stale.append(file)
    is_long = len(stale) >= MIN_NOTES_FOR_PROGRESS
    try:
        with reporter.progress("Reading notes", len(stale) if is_long else 0) as advance:
            for file in stale:
                notes[file.path] = scan_file(root, file, entries[file.path].lesson, skim=skim and is_long)
                entries[file.path] = replace(entries[file.path], outline=msgspec.msgpack.encode(notes[file.path]))
                advance(1)
    finally:
        _write_cache(cache, entries, known)
    return notes


def scan_text(
    text: str, version: tuple[int, int, int] = (0, 0, 0), lesson: Lesson | None = None, *, skim: bool = False
) -> ScannedNote:
    try:
        properties, problem = read_properties(text), ""
    except BrokenHeaderError as error:
        properties, problem = {}, f"its properties can't be read: {error.why}"
    body = text[body_start(text) :]
    summary = _text(properties.get("description")) or (lesson.statement if lesson else _opening_words(body))
    aliases, page = properties.get("aliases"), subject_of(properties)
    skimmed = skim_links(body) if skim and not lesson else None
    return ScannedNote(
        version,
        shorten(summary, SUMMARY_LENGTH),
        (*property_links(properties), *(parse_links(body) if skimmed is None else skimmed)),
        tuple(aliases) if isinstance(aliases, list) else (),
        lesson.id if lesson else "",
        lesson.status if lesson else "",
        problem,
        page,
        bool(skimmed),
    )


def _version(file: VaultFile) -> tuple[int, int, int]:
    return file.size, file.modified_ns, file.changed_ns


def _entry(root: Path, file: VaultFile, last: Scanned | None) -> Scanned:
    if last and last.version == _version(file):
        return last
    if file.is_sync_copy or re.search("[\ud800-\udfff]", file.path):  # such a name can't be written in a link
        return Scanned()
    version = _version(file) if max(file.modified_ns, file.changed_ns) < time.time_ns() - SETTLED_NS else None
    try:
        with (root / file.path).open("rb") as note:
            raw = note.read(MAX_NOTE_BYTES + 1)
    except OSError as error:
        return Scanned(problem=f"{file.path}: {error.strerror}.")
    digest = hashlib.blake2b(raw, digest_size=16).digest()
    if last and last.digest == digest:
        return replace(last, version=version)
    head = decode_text(raw[:8192], "replace").replace("\r", "\n")
    id_line = _ID_LINE.search(head)
    if not id_line or not _KIND_LINE.search(head):
        return Scanned(version, digest)
    try:
        return Scanned(version, digest, _parse(file.path, raw))
    except VaultlearnError as error:
        return Scanned(version, digest, problem=f"{error.problem} {error.fix}", lesson_id=id_line[1].lower())


def _parse(path: str, raw: bytes) -> Lesson | None:
    if len(raw) > MAX_NOTE_BYTES:
        raise VaultlearnError(f"{path} is over 2 MiB.", "Move some of it to another note.")
    try:
        text = raw.decode()
    except UnicodeDecodeError:
        raise VaultlearnError(f"{path} is not UTF-8.", "Save it as UTF-8.") from None
    try:
        lesson = Note(text).as_lesson(path)
    except BrokenHeaderError as error:
        raise BrokenHeaderError(error.why, path) from None
    if body_start(text) <= len(BOM) and text.removeprefix(BOM).lstrip().startswith("---"):
        raise VaultlearnError(
            f"{path}: its properties are not seen as such.",
            "Make `---` its very first line, and save it with LF or CRLF line endings.",
        )
    return lesson


def scan_file(root: Path, file: VaultFile, lesson: Lesson | None = None, *, skim: bool = False) -> ScannedNote:
    if file.size > MAX_NOTE_BYTES:
        return ScannedNote(_version(file), problem=f"it is over {MAX_NOTE_BYTES >> 20} MiB")
    try:
        return scan_text(decode_text((root / file.path).read_bytes()), _version(file), lesson, skim=skim)
    except UnicodeDecodeError:
        return ScannedNote(_version(file), problem="it is not UTF-8")
    except RecursionError:
        return ScannedNote(_version(file), problem="it is nested too deeply")
    except OSError as error:
        return replace(_UNREAD, problem=str(error.strerror))


def _text(value: PropertyValue | None) -> str:
    return " ".join(value) if isinstance(value, list) else str(value or "")


def _opening_words(body: str) -> str:
    words = ""
    for block in read_blocks(without_comments(body)):
        if not block.fenced and not heading_of(block) and block.text.strip():
            words += " " + as_shown(block.text[: 4 * SUMMARY_LENGTH])
        if len(words) > SUMMARY_LENGTH:
            break
    return inert.plain(words)


_UNREAD = ScannedNote((-1, 0, 0))
_OUTLINES = msgspec.msgpack.Decoder(ScannedNote)


def _unpack(outline: bytes) -> ScannedNote:
    try:
        return _OUTLINES.decode(outline)
    except (ValueError, msgspec.DecodeError):
        return _UNREAD


# The cache as this process last read or wrote it, by the file's identity. One command scans the vault several times.
_held: dict[tuple[Path, int, int], Mapping[str, Scanned]] = {}


def _read_cache(cache: Path) -> Mapping[str, Scanned]:
    try:
        if (entries := _held.get(identity := _identity(cache))) is None:
            saved = msgspec.msgpack.decode((cache / CACHE_FILE).read_bytes(), type=dict[bytes, Scanned])
            _held.clear()
            entries = _held[identity] = {os.fsdecode(path): entry for path, entry in saved.items()}
    except (OSError, ValueError, msgspec.DecodeError):
        return {}
    return entries


def _write_cache(cache: Path, entries: Mapping[str, Scanned], known: Mapping[str, Scanned]) -> None:
    if entries != known:
        with suppress(OSError, UnicodeError):
            # Paths as bytes, since a file's name need not be valid UTF-8.
            packed = msgspec.msgpack.encode({os.fsencode(path): entry for path, entry in entries.items()})
            replace_file(cache / CACHE_FILE, packed, private=True)
            _held.clear()
            _held[_identity(cache)] = entries


def _identity(cache: Path) -> tuple[Path, int, int]:
    status = (cache / CACHE_FILE).stat()
    return cache, status.st_size, status.st_mtime_ns
