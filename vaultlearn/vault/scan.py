"""What each note says and links to, in one cache that goes by a file's size and times."""

import hashlib
import os
import re
import time
from collections.abc import Mapping, Sequence
from contextlib import suppress
from functools import cached_property, lru_cache
from pathlib import Path

import msgspec
from msgspec.structs import replace

from vaultlearn import __version__
from vaultlearn.config.cache import Cache
from vaultlearn.errors import VaultlearnError
from vaultlearn.model.lesson import Lesson, PropertyValue
from vaultlearn.model.reporting import Reporter
from vaultlearn.text import inert
from vaultlearn.text.decoding import decode_text
from vaultlearn.text.markdown import heading_of, read_blocks, without_comments
from vaultlearn.text.terminal import shorten
from vaultlearn.vault.files import MAX_NOTE_BYTES, VaultFile
from vaultlearn.vault.frontmatter import BOM, BrokenHeaderError, body_start, read_properties
from vaultlearn.vault.links import Link, link_name, note_links, parse_links, property_links, skim_links
from vaultlearn.vault.note import Note, as_shown
from vaultlearn.vault.pages import PageKind, subject_of

CACHE_FILE = f"notes-{__version__}.db"
SUMMARY_LENGTH = 400
NOTES_PER_SAVE = 500
# A file system's clock is coarse: a note changed this recently could change again and keep its time.
SETTLED_NS = 2_000_000_000
_ID_LINE = re.compile(r"""(?im)^["']?id["']? *:\s{0,20}(?:- |\[)?["']?([a-z0-9]{8})\b""")
_KIND_LINE = re.compile(r"""(?im)^["']?kind["']? *:""")


class ScannedNote(msgspec.Struct, frozen=True, array_like=True, gc=False):
    """What the catalog, the link graph and search need of any note."""

    version: tuple[int, int, int] | None = None  # of its file; none while the times can't be trusted
    digest: str = ""  # none if it wasn't read whole
    lesson: Lesson | None = None
    lesson_id: str = ""
    unreadable_id: str = ""  # the id that it seems to have, if it can't be read as a lesson
    trouble: str = ""  # why not, and what to do about it
    problem: str = ""  # why a part of it couldn't be read
    summary: str = ""
    aliases: tuple[str, ...] = ()
    page: tuple[PageKind, str] | None = None  # what a page or a session note of ours is about
    link_names: str = ""  # the `link_name` of whatever looks like a link, between line breaks
    has_own_links: bool = False  # some may be in no list of ours
    packed_links: bytes = b""  # parsed when they are first asked for, since few notes' ever are


class NoteCache:
    def __init__(self, root: Path, folder: Path) -> None:
        self.root, self.folder = root, folder
        self._file = Cache(folder / CACHE_FILE, "notes")  # by path as bytes, since a name need not be valid UTF-8

    @cached_property
    def entries(self) -> dict[str, ScannedNote]:
        decode = msgspec.msgpack.Decoder(ScannedNote).decode
        with suppress(msgspec.DecodeError):
            return {os.fsdecode(path): decode(entry) for path, entry in self._file.read()}
        return {}

    def scan(self, files: Sequence[VaultFile], reporter: Reporter) -> dict[str, ScannedNote]:
        """By path, even those that can't be read. `files` are all the vault's notes, so any others are forgotten."""
        notes = {file.path: self.entries.get(file.path, _UNREAD) for file in files}
        stale = [file for file in files if notes[file.path].version != file.version]
        for batch in reporter.batches("Reading notes", stale, NOTES_PER_SAVE):
            notes |= self._keep({file.path: _read(self.root, file, notes[file.path]) for file in batch})
        if gone := self.entries.keys() - notes.keys():
            self.entries = dict(notes)
            self._file.write({}, map(os.fsencode, gone))
        return notes

    def links(self, scanned: Mapping[str, ScannedNote], reporter: Reporter) -> dict[str, list[Link]]:
        notes = {path: self.entries.get(path, note) for path, note in scanned.items()}
        unparsed = [path for path, note in notes.items() if note.link_names and not note.packed_links]
        for batch in reporter.batches("Reading links", unparsed, NOTES_PER_SAVE):
            notes |= self._keep({path: _with_links(self.root, path, notes[path]) for path in batch})
        return {path: _decode_links(note.packed_links) if note.packed_links else [] for path, note in notes.items()}

    def _keep(self, notes: dict[str, ScannedNote]) -> dict[str, ScannedNote]:
        changed = {path: note for path, note in notes.items() if note != self.entries.get(path)}
        self.entries |= changed
        # A trouble names its file, and such a name may not be fit to encode.
        sound = {os.fsencode(path): msgspec.msgpack.encode(note) for path, note in changed.items() if not note.trouble}
        if sound:
            self._file.write(sound)
        return notes


_UNREAD = ScannedNote()
_decode_links = msgspec.msgpack.Decoder(list[Link]).decode
note_cache = lru_cache(maxsize=2)(NoteCache)  # one command scans the vault several times


def digest_of_note(path: str, content: bytes) -> str:
    return hashlib.blake2b(os.fsencode(path) + content, digest_size=8).hexdigest()


def _read(root: Path, file: VaultFile, last: ScannedNote) -> ScannedNote:
    if file.placeholder:
        return _UNREAD
    if file.is_sync_copy:
        advice = "Take what you need from it, then delete it."
        return ScannedNote(trouble=f"{file.path} is a sync service's conflict copy. {advice}")
    version = file.version if max(file.modified_ns, file.changed_ns) < time.time_ns() - SETTLED_NS else None
    try:
        with (root / file.path).open("rb") as opened:
            raw = opened.read(MAX_NOTE_BYTES + 1)
    except OSError as error:
        return ScannedNote(trouble=f"{file.path}: {error.strerror}.", problem=str(error.strerror))
    if last.digest == (digest := digest_of_note(file.path, raw)):
        return replace(last, version=version)
    note = _with_lesson(ScannedNote(version, digest), file.path, raw)
    if len(raw) > MAX_NOTE_BYTES:
        return replace(note, digest="", problem=f"it is over {MAX_NOTE_BYTES >> 20} MiB")
    try:
        return _with_outline(note, decode_text(raw))
    except UnicodeDecodeError:
        return replace(note, problem="it is not UTF-8")
    except RecursionError:
        return replace(note, problem="it is nested too deeply")


def _with_lesson(note: ScannedNote, path: str, raw: bytes) -> ScannedNote:
    head = decode_text(raw[:8192], "replace").replace("\r", "\n")
    id_line = _ID_LINE.search(head)
    # A name that isn't valid Unicode can't be written in a link.
    if not id_line or not _KIND_LINE.search(head) or re.search("[\ud800-\udfff]", path):
        return note
    try:
        lesson = _parse(path, raw)
    except VaultlearnError as error:
        return replace(note, trouble=f"{error.problem} {error.fix}", unreadable_id=id_line[1].lower())
    return replace(note, lesson=lesson, lesson_id=lesson.id if lesson else "")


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


def _with_outline(note: ScannedNote, text: str) -> ScannedNote:
    try:
        properties = read_properties(text)
    except BrokenHeaderError as error:
        properties, note = {}, replace(note, problem=f"its properties can't be read: {error.why}")
    body, aliases, page = text[body_start(text) :], properties.get("aliases"), subject_of(properties)
    skimmed = skim_links(body)
    links = [*property_links(properties), *(parse_links(body) if skimmed is None else skimmed)]
    summary = _text(properties.get("description")) or (note.lesson.statement if note.lesson else "")
    is_session = page and page[0] == "session"  # they are most of a vault, and are never searched
    return replace(
        note,
        summary=shorten(summary if summary or note.lesson or is_session else _opening_words(body), SUMMARY_LENGTH),
        aliases=tuple(aliases) if isinstance(aliases, list) else (),
        page=page,
        link_names="\n".join(["", *(link_name(link.target) for link in links), ""]) if links else "",
        has_own_links=_has_own_links(properties, body) if note.lesson else bool(links),
    )


def _has_own_links(properties: Mapping[str, PropertyValue], body: str) -> bool:
    opening, _, sections = body.partition("\n## ")
    unlisted = opening + re.sub(r"(?m)^- .*", "", sections)
    return skim_links(unlisted) != [] or any(not link.listed_under for link in property_links(properties))


def _with_links(root: Path, path: str, note: ScannedNote) -> ScannedNote:
    with suppress(OSError, UnicodeDecodeError, RecursionError):
        raw = (root / path).read_bytes()
        note = note if digest_of_note(path, raw) == note.digest else replace(note, version=None, digest="")
        return replace(note, packed_links=msgspec.msgpack.encode(note_links(decode_text(raw))))
    return note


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
