"""One log as a reader sees it: a stream of records, a document or a database."""

import io
import json
import re
import sqlite3
from collections import Counter
from collections.abc import Iterator
from contextlib import closing, contextmanager
from functools import cached_property
from pathlib import Path
from typing import IO, Any, NamedTuple, TypeVar

import msgspec
from msgspec.json import Decoder

from vaultlearn.model.session import When
from vaultlearn.model.times import from_epoch
from vaultlearn.text.decoding import decode_text

T = TypeVar("T")

MAX_LINE_BYTES = 16 << 20
MAX_DOCUMENT_BYTES = 64 << 20
_BUFFER_BYTES = 1 << 16
_HEAD_BYTES = 4096
_ZSTD_MARK = b"\x28\xb5\x2f\xfd"
_ANY, _OBJECT, _ITEMS = Decoder(), Decoder(dict), Decoder(list[msgspec.Raw])

# Why something was skipped, in the words that `sync` and `doctor` show.
BROKEN = "broken records"
OVERLONG = "lines over 16 MiB"
UNFINISHED = "unfinished last lines"
UNKNOWN = "records of an unknown type"
SUB_AGENT = "sub-agent logs"


class UnreadableLogError(Exception):
    """The whole file has to be passed over."""


class RewoundError(Exception):
    """The person went back to before the place where this read began, so the log has to be read from its start."""


def decode(raw: str | bytes | msgspec.Raw, decoder: Decoder[Any] = _ANY) -> Any:
    """None for what is not JSON, is nested too deeply, or doesn't have the decoder's shape."""
    try:
        try:
            return decoder.decode(raw)
        except msgspec.ValidationError:
            return None
        except ValueError:  # the standard library also takes a BOM, control characters, NaN and unpaired surrogates
            text = raw if isinstance(raw, str) else decode_text(bytes(raw), "replace")
            value = json.loads(text, strict=False, parse_constant=lambda _: None)
            return decoder.decode(re.sub("[\ud800-\udfff]", "\ufffd", json.dumps(value, ensure_ascii=False)))
    except (ValueError, RecursionError):
        return None


def text_of(content: Any) -> str:
    """The text of a string, a block or a list of either."""
    if isinstance(content, str):
        return content
    blocks = content if isinstance(content, list) else [content]
    texts = (block.get("text") if isinstance(block, dict) else block for block in blocks)
    return "\n".join(text for text in texts if text and isinstance(text, str))


class Fields(dict[str, Any]):
    """A JSON object, or the text of one, in a format that any release of an agent may change.

    A key may be a path, such as `message.content.0`. What is missing, or of another type, reads as empty.
    """

    def __init__(self, value: Any = None) -> None:
        if isinstance(value, bytes | msgspec.Raw) or (isinstance(value, str) and value.lstrip().startswith("{")):
            value = decode(value)
        super().__init__(value if isinstance(value, dict) else ())

    def __missing__(self, path: str) -> Any:
        value: Any = self
        for step in path.split("."):
            if isinstance(value, list) and step.isdigit() and int(step) < len(value):
                value = value[int(step)]
            else:
                value = value.get(step) if isinstance(value, dict) else None
        return value

    def first(self, *paths: str) -> Any:
        return next((value for path in paths if (value := self[path])), None)

    def text(self, *paths: str) -> str:
        return text_of(self.first(*paths))

    def time(self, *paths: str) -> When:
        at = self.first(*paths)
        return float(at) if isinstance(at, int | float) and abs(at) < 1e18 else text_of(at) or None

    def part(self, path: str) -> "Fields":
        return Fields(self[path])

    def parts(self, *paths: str) -> list["Fields"]:
        return objects_in(self.first(*paths))


def objects_in(items: Any) -> list[Fields]:
    return [Fields(item) for item in items if isinstance(item, dict)] if isinstance(items, list) else []


class Log:
    def __init__(self, path: Path, offset: int = 0, memo: dict[str, str] | None = None) -> None:
        self.path = path
        self.offset = offset  # where this read starts, and afterwards where the next one may
        self.resumed_at = offset
        self.line_start = 0  # where the current record begins
        self.memo = memo or {}  # whatever else a reader wants back next time
        self.skipped: Counter[str] = Counter()
        self.modified = from_epoch(path.stat().st_mtime)  # stands in for the time of records that have none
        with self._open() as file:
            start, is_seekable = file.read(_BUFFER_BYTES), file.seekable()
        self._has_plain_lines = json.detect_encoding(start)[:5] == "utf-8" and (b"\n" in start or b"\r" not in start)
        self._has_offsets = self._has_plain_lines and is_seekable
        self.is_database = start.startswith(b"SQLite format 3\0")
        self.head = _unix_text(start[:_HEAD_BYTES])

    @property
    def is_document(self) -> bool:
        """A JSON array, or an object spread over many lines, as against one record a line."""
        first, _, rest = self.head.lstrip().partition("\n")
        if first.startswith("{"):
            return not first.rstrip().endswith("}") and rest.lstrip().startswith('"')
        return first.startswith("[") and (first[1:] + rest).lstrip().startswith("{")

    def objects(self) -> Iterator[Fields]:
        return map(Fields, self.records(_OBJECT))

    def records(self, decoder: Decoder[T]) -> Iterator[T]:
        """The first line, which may be a header, then every line from the offset on. Or a document's items.

        A typed decoder passes over the fields that it doesn't name, which is far quicker where records are large.
        """
        for line in self._items() if self.is_document else self.lines():
            if not line or line.isspace():
                continue
            if (record := decode(line, decoder)) is not None:
                yield record
            else:
                self.skipped[BROKEN if line.endswith(b"\n") else UNFINISHED] += 1

    def checkpoint(self) -> None:
        """Says that a later read may start at the current record, needing nothing before it but the first line."""
        if self._has_offsets and self.line_start > self.offset:
            self.offset = self.line_start

    def lines(self) -> Iterator[bytes]:
        position = 0
        with self._open() if self._has_plain_lines else io.BytesIO(self.text().encode()) as file:
            while line := file.readline(MAX_LINE_BYTES):
                self.line_start = position
                position += len(line)
                if len(line) < MAX_LINE_BYTES or line.endswith(b"\n"):
                    yield line
                else:
                    self.skipped[OVERLONG] += 1
                    while not line.endswith(b"\n") and (line := file.readline(_BUFFER_BYTES)):
                        position += len(line)
                if position < self.resumed_at:
                    position = file.seek(self.resumed_at)

    def text(self) -> str:
        with self._open() as file:
            content = file.read(MAX_DOCUMENT_BYTES + 1)
        if len(content) > MAX_DOCUMENT_BYTES:
            raise UnreadableLogError("it is over 64 MiB, and not UTF-8 with one record a line")
        return _unix_text(content)

    @contextmanager
    def database(self) -> Iterator[sqlite3.Connection]:
        try:
            with closing(sqlite3.connect(f"{self.path.absolute().as_uri()}?mode=ro", uri=True, timeout=2)) as db:
                db.text_factory = lambda raw: decode_text(raw, "replace")
                db.row_factory = sqlite3.Row
                db.execute("PRAGMA trusted_schema = OFF")
                yield db
        except sqlite3.Error as error:
            if getattr(error, "sqlite_errorcode", 0) & 0xFF in (sqlite3.SQLITE_BUSY, sqlite3.SQLITE_CANTOPEN):
                raise OSError(str(error)) from None
            raise UnreadableLogError(f"SQLite says: {error}") from None

    @cached_property
    def tables(self) -> frozenset[str]:
        """Not views, which could run without end."""
        if not self.is_database:
            return frozenset()
        with self.database() as db:
            return frozenset(row[0] for row in db.execute("SELECT name FROM sqlite_master WHERE type = 'table'"))

    def stored(self, raw: str | bytes | None) -> Fields:
        """A record from a database. One that is broken is counted, and reads as empty."""
        if not (record := Fields(raw)):
            self.skipped[BROKEN] += 1
        return record

    def _items(self) -> list[bytes]:
        items = decode(self.text() if self.head.lstrip().startswith("[") else f"[{self.text()}]", _ITEMS)
        if items is None:
            raise UnreadableLogError("its JSON is cut short, or not in the expected shape")
        return [bytes(item) + b"\n" for item in items]

    def _open(self) -> IO[bytes]:
        file = io.BufferedReader(io.FileIO(self.path), _BUFFER_BYTES)
        if not file.peek().startswith(_ZSTD_MARK):
            return file
        import zstandard

        return io.BufferedReader(zstandard.ZstdDecompressor().stream_reader(file, read_across_frames=True))


class Sample(NamedTuple):
    """Enough of a file to tell its format by content, whatever its name."""

    path: Path
    head: str  # its first few thousand characters
    record: Fields  # one of its first JSON records, or the whole document; empty if it is not JSON
    tables: frozenset[str]  # its tables, if it is an SQLite database


def text_beside(path: Path) -> str:
    """A file that an agent keeps beside its logs. Empty if there is none that can be read."""
    try:
        return Log(path).text() if path.is_file() else ""
    except (OSError, UnreadableLogError):
        return ""


def _unix_text(raw: bytes) -> str:
    return decode_text(raw, "replace").replace("\r\n", "\n").replace("\r", "\n")
