"""What each note says and links to, in one cache that goes by a file's size and times."""

import hashlib
import os
import re
import time
from collections.abc import Collection, Mapping, Sequence
from contextlib import suppress
from functools import cached_property, lru_cache
from pathlib import Path

import msgspec
from msgspec.structs import replace

from vaultlearn import __version__
from vaultlearn.config.cache import Cache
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
from vaultlearn.vault.links import Link, link_name, parse_links, property_links, skim_links
from vaultlearn.vault.note import Note, as_shown
from vaultlearn.vault.pages import PageKind, subject_of

CACHE_FILE = f"notes-{__version__}.db"
SUMMARY_LENGTH = 400
# A file system's clock is coarse: a note changed this recently could change again and keep its time.
SETTLED_NS = 2_000_000_000
_ID_LINE = re.compile(r"""(?im)^["']?id["']? *:\s{0,20}(?:- |\[)?["']?([a-z0-9]{8})\b""")
_KIND_LINE = re.compile(r"""(?im)^["']?kind["']? *:""")


class ScannedNote(msgspec.Struct, frozen=True, array_like=True, gc=False):
    """What the link graph and search need of any note."""

    version: tuple[int, int, int]
    summary: str = ""
    packed_links: bytes = b""  # few notes' links are ever needed, and a skimmed note has none yet
    link_names: str = ""  # the `link_name` of each, between line breaks
    has_own_links: bool = False  # some may be in no list of ours
    aliases: tuple[str, ...] = ()
    lesson_id: str = ""
    status: str = ""  # a lesson's
    problem: str = ""  # why a part of it couldn't be read
    page: tuple[PageKind, str] | None = None  # what a page or a session note of ours is about
    is_skimmed: bool = False  # some of `link_names` may be no link's

    @property
    def links(self) -> list[Link]:
        return msgspec.msgpack.decode(self.packed_links, type=list[Link]) if self.packed_links else []


class Scanned(msgspec.Struct, frozen=True, array_like=True, gc=False):
    """A note's entry in the cache."""

    version: tuple[int, int, int] | None = None  # none while the times can't be trusted
    digest: str = ""
    lesson: Lesson | None = None
    problem: str = ""
    lesson_id: str = ""  # the id that an unreadable note seems to have
    outline: ScannedNote | None = None  # made when first asked for


class NoteCache:
    def __init__(self, root: Path, folder: Path) -> None:
        self.root, self.folder = root, folder
        self._file = Cache(folder / CACHE_FILE, "notes")  # by path as bytes, since a name need not be valid UTF-8
        self._unsaved: set[str] = set()

    @cached_property
    def entries(self) -> dict[str, Scanned]:
        decode = msgspec.msgpack.Decoder(Scanned).decode
        with suppress(msgspec.DecodeError):
            return {os.fsdecode(path): decode(entry) for path, entry in self._file.read()}
        return {}

    def entry(self, file: VaultFile) -> Scanned:
        last = self.entries.get(file.path)
        return last if last and last.version == _version(file) else self.put(file.path, _read(self.root, file, last))

    def put(self, path: str, entry: Scanned) -> Scanned:
        if entry != self.entries.get(path):
            self.entries[path] = entry
            self._unsaved.add(path)
        return entry

    def save(self, gone: Collection[str] = ()) -> None:
        changed = {os.fsencode(path): msgspec.msgpack.encode(self.entries[path]) for path in self._unsaved}
        self._unsaved = set()
        for path in gone:
            del self.entries[path]
        if changed or gone:
            self._file.write(changed, map(os.fsencode, gone))


note_cache = lru_cache(maxsize=2)(NoteCache)  # one command scans the vault several times


def digest_of_note(path: str, content: bytes) -> str:
    return hashlib.blake2b(os.fsencode(path) + content, digest_size=8).hexdigest()


def scan_lessons(files: Sequence[VaultFile], folders: Folders, cache: NoteCache) -> dict[str, Scanned]:
    """`files` are all that the vault has, so the cache forgets any others."""
    notes = {file.path: file for file in files if file.is_note and not file.placeholder}
    scanned = {}
    for path, file in notes.items():
        if (entry := cache.entry(file)).lesson or entry.lesson_id:
            scanned[path] = entry
        elif not file.size and is_under(path, folders.workshop) and not file.is_sync_copy:
            scanned[path] = Scanned(problem=f"{path} is empty. Restore it, or delete it to reject the lesson.")
        elif not entry.digest and (is_under(path, folders.workshop) or is_under(path, folders.library)):
            scanned[path] = entry
    cache.save(gone=cache.entries.keys() - notes.keys())
    return scanned


def scan_notes(
    files: Sequence[VaultFile], cache: NoteCache, reporter: Reporter, *, skim: bool = False
) -> dict[str, ScannedNote]:
    """Each of these notes by path. One that can't be read is there too, with its problem. They may be skimmed."""
    notes, stale = {}, []
    for file in files:
        note = ScannedNote(_version(file)) if file.placeholder else cache.entry(file).outline or _UNREAD
        notes[file.path] = note
        if note.version != _version(file) or (note.is_skimmed and not skim):
            stale.append(file)
    try:
        for file in reporter.track("Reading notes", stale):
            entry = cache.entry(file)
            notes[file.path] = scan_file(cache.root, file, entry.lesson, skim=skim)
            cache.put(file.path, replace(entry, outline=notes[file.path]))
    finally:
        cache.save()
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
    skimmed = skim_links(body) if skim else None
    links = [*property_links(properties), *(parse_links(body) if skimmed is None else skimmed)]
    return ScannedNote(
        version,
        shorten(summary, SUMMARY_LENGTH),
        b"" if skimmed else msgspec.msgpack.encode(links),
        "\n".join(["", *(link_name(link.target) for link in links), ""]),
        _has_own_links(properties, body) if lesson else bool(links),
        tuple(aliases) if isinstance(aliases, list) else (),
        lesson.id if lesson else "",
        lesson.status if lesson else "",
        problem,
        page,
        bool(skimmed),
    )


def _has_own_links(properties: Mapping[str, PropertyValue], body: str) -> bool:
    opening, _, sections = body.partition("\n## ")
    unlisted = opening + re.sub(r"(?m)^- .*", "", sections)
    return skim_links(unlisted) != [] or any(not link.listed_under for link in property_links(properties))


def _version(file: VaultFile) -> tuple[int, int, int]:
    return file.size, file.modified_ns, file.changed_ns


def _read(root: Path, file: VaultFile, last: Scanned | None) -> Scanned:
    if file.is_sync_copy:
        advice = "Take what you need from it, then delete it."
        return Scanned(problem=f"{file.path} is a sync service's conflict copy. {advice}")
    if re.search("[\ud800-\udfff]", file.path):  # such a name can't be written in a link
        return Scanned()
    version = _version(file) if max(file.modified_ns, file.changed_ns) < time.time_ns() - SETTLED_NS else None
    try:
        with (root / file.path).open("rb") as note:
            raw = note.read(MAX_NOTE_BYTES + 1)
    except OSError as error:
        return Scanned(problem=f"{file.path}: {error.strerror}.")
    digest = digest_of_note(file.path, raw)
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
