"""What each note says and links to, cached by its size and times, since parsing a large vault takes seconds."""

import os
import re
from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path

import msgspec

from vaultlearn.config.files import replace_file
from vaultlearn.model.lesson import KINDS, PropertyValue
from vaultlearn.model.reporting import Reporter
from vaultlearn.text import inert
from vaultlearn.text.decoding import decode_text
from vaultlearn.text.markdown import blocks, heading_of
from vaultlearn.text.terminal import shorten
from vaultlearn.vault.files import MAX_NOTE_BYTES, VaultFile
from vaultlearn.vault.links import WIKILINK, Link, parse_links, property_links
from vaultlearn.vault.properties import BrokenHeaderError, body_start, read_properties

CACHE_FILE = "notes-1.msgpack"  # a new format takes a new name
SUMMARY_LENGTH = 400
PROGRESS_FROM = 200
_LINK_MARKUP = re.compile(rf"!\[\[[^\[\]]*+\]\]|{WIKILINK}|!?\[(?P<label>[^\[\]]*+)\]\([^()]*+\)")


class ScannedNote(msgspec.Struct, frozen=True, array_like=True, gc=False):
    version: tuple[int, int, int]
    summary: str = ""
    links: tuple[Link, ...] = ()
    aliases: tuple[str, ...] = ()
    lesson_id: str = ""
    status: str = ""  # a lesson's
    problem: str = ""  # why a part of it couldn't be read


def scan_notes(root: Path, files: Sequence[VaultFile], cache: Path, reporter: Reporter) -> dict[str, ScannedNote]:
    """Every note by path. One that can't be read is there too, with its problem."""
    known = _read_cache(cache / CACHE_FILE)
    notes = {file.path: known.get(file.path, _UNREAD) for file in files}
    stale = [file for file in files if notes[file.path].version != _version(file)]
    try:
        with reporter.progress("Reading notes", len(stale) if len(stale) >= PROGRESS_FROM else 0) as advance:
            for file in stale:
                notes[file.path] = _scan(root, file)
                advance(1)
    finally:
        if stale or len(notes) != len(known):
            _write_cache(cache / CACHE_FILE, notes)
    return notes


def scan_text(text: str, version: tuple[int, int, int] = (0, 0, 0)) -> ScannedNote:
    try:
        properties, problem = read_properties(text), ""
    except BrokenHeaderError as error:
        properties, problem = {}, f"its properties can't be read: {error.why}"
    body = text[body_start(text) :]
    is_lesson = _text(properties.get("kind")).lower() in KINDS and "status" in properties
    lesson_id = _text(properties.get("id")) if is_lesson else ""
    summary = _text(properties.get("description")) or _opening_words(body, first_paragraph_only=bool(lesson_id))
    aliases = properties.get("aliases")
    return ScannedNote(
        version,
        shorten(summary, SUMMARY_LENGTH),
        (*property_links(properties), *parse_links(body)),
        tuple(aliases) if isinstance(aliases, list) else (),
        lesson_id,
        _text(properties.get("status")).lower() if lesson_id else "",
        problem,
    )


_UNREAD = ScannedNote((-1, 0, 0))


def _version(file: VaultFile) -> tuple[int, int, int]:
    return file.size, file.modified_ns, file.changed_ns


def _scan(root: Path, file: VaultFile) -> ScannedNote:
    if file.placeholder:
        return ScannedNote(_version(file))
    if file.size > MAX_NOTE_BYTES:
        return ScannedNote(_version(file), problem=f"it is over {MAX_NOTE_BYTES >> 20} MiB")
    try:
        return scan_text(decode_text((root / file.path).read_bytes()), _version(file))
    except UnicodeDecodeError:
        return ScannedNote(_version(file), problem="it is not UTF-8")
    except RecursionError:
        return ScannedNote(_version(file), problem="it is nested too deeply")
    except OSError as error:
        return ScannedNote(_UNREAD.version, problem=str(error.strerror))


def _text(value: PropertyValue | None) -> str:
    return " ".join(value) if isinstance(value, list) else str(value or "")


def _opening_words(body: str, *, first_paragraph_only: bool) -> str:
    words = ""
    for block in blocks(body):
        if not block.fenced and not heading_of(block) and block.text.strip():
            words += " " + _LINK_MARKUP.sub(_shown_text, block.text[: 4 * SUMMARY_LENGTH])
        elif words and first_paragraph_only:
            break
        if len(words) > SUMMARY_LENGTH:
            break
    return inert.plain(words)


def _shown_text(link: re.Match[str]) -> str:
    return link["label"] or (link["wiki_inside"] or "").rpartition("|")[2]


def _read_cache(file: Path) -> dict[str, ScannedNote]:
    try:
        saved = msgspec.msgpack.decode(file.read_bytes(), type=dict[bytes, ScannedNote])
    except (OSError, ValueError, msgspec.DecodeError):
        return {}
    return {os.fsdecode(path): note for path, note in saved.items()}


def _write_cache(file: Path, notes: dict[str, ScannedNote]) -> None:
    with suppress(OSError, UnicodeError):
        # Paths as bytes, since a file's name need not be valid UTF-8.
        replace_file(file, msgspec.msgpack.encode({os.fsencode(path): note for path, note in notes.items()}))
