"""The keyword index: SQLite's FTS5 over turns, replies and notes. It is a cache, rebuilt whenever it is lost."""

import re
import sqlite3
import unicodedata
from collections.abc import Callable, Collection, Iterable, Mapping, Sequence
from contextlib import closing
from itertools import islice, pairwise
from pathlib import Path
from typing import Literal, NamedTuple, TypeVar, get_args

from vaultlearn.text.terminal import one_line
from vaultlearn.text.words import FUNCTION_WORDS, stem, words

Result = TypeVar("Result")
SourceKind = Literal["session", "note"]
EntryType = Literal["turn", "reply", "note"]
ENTRY_TYPES: tuple[EntryType, ...] = get_args(EntryType)

FILE_NAME = "keywords-1.sqlite"  # a new format takes a new name
LOCK_WAIT_SECONDS = 120
SOURCES_PER_COMMIT = 200
EXCERPT_WORDS = 40
MATCH_START, MATCH_END = "\x02", "\x03"

# FTS5 cuts words at spaces, so in a script that has none each letter is set apart and a word is sought as a phrase.
# Korean has spaces, but joins its particles to the word.
_UNSPACED = "\u0e00-\u0eff\u1000-\u109f\u1780-\u17ff\u3040-\u30ff\u3400-\u9fff\uac00-\ud7a3\U00020000-\U0003ffff"
_UNSPACED_RUN = re.compile(f"[{_UNSPACED}]+")
_GAP = "\x1f"
_TERM = re.compile(r'["“]([^"“”]+)["”]|(\S+)')
_TABLES = """
    PRAGMA journal_mode = WAL; PRAGMA synchronous = NORMAL; PRAGMA secure_delete = ON;
    CREATE TABLE IF NOT EXISTS sources (
        kind TEXT, name TEXT, version TEXT, title TEXT, projects TEXT, PRIMARY KEY (kind, name)) WITHOUT ROWID;
    CREATE TABLE IF NOT EXISTS entries (row INTEGER PRIMARY KEY, kind TEXT, name TEXT, type TEXT, id TEXT, at TEXT);
    CREATE INDEX IF NOT EXISTS entries_by_source ON entries (kind, name);
    CREATE VIRTUAL TABLE IF NOT EXISTS texts USING fts5(
        text, tokenize = "porter unicode61 remove_diacritics 2 categories 'L* N* Co M*'");
"""
_ENTRIES = "entries JOIN sources USING (kind, name)"


class Entry(NamedTuple):
    type: EntryType
    id: str  # empty for a note that is no lesson
    at: str
    text: str


class Document(NamedTuple):
    """What is indexed of one session or note."""

    title: str
    projects: Sequence[str]
    entries: Sequence[Entry]


class Filters(NamedTuple):
    project: str = ""
    since: str = ""  # days, both included
    until: str = ""
    types: Collection[EntryType] = ()


class Query:
    """What was typed, as FTS5 expressions. Only double quotes have a meaning in it: they make a phrase."""

    def __init__(self, text: str) -> None:
        self.text = one_line(text)
        found = [term for term in _TERM.finditer(self.text) if words(term[0])]
        telling = [term for term in found if term[1] or not FUNCTION_WORDS.issuperset(words(term[0]))]
        self.terms = list(dict.fromkeys(term[1] or term[2] for term in telling or found))
        self.has_phrase = any(term[1] for term in found)

    @property
    def every_term(self) -> str:
        """The whole text counts as well, so that the words in their order rank first."""
        return f"{_phrase(self.text)} OR ({' AND '.join(map(_phrase, self.terms))})"

    @property
    def any_term(self) -> str:
        pairs = ("".join(pair) for run in _UNSPACED_RUN.findall(self.text) for pair in pairwise(run))
        spaced = (part for term in self.terms for part in _UNSPACED_RUN.split(term) if words(part))
        return " OR ".join(dict.fromkeys(map(_phrase, (self.text, *spaced, *pairs))))


def _phrase(term: str) -> str:
    if len(said := words(term)) == 1 and "а" <= said[0][-1] <= "ё" and len(root := stem(said[0])) > 2:
        return f'"{root}"*'  # FTS5 stems English alone
    return '"{}"'.format(_indexable(term).replace('"', " "))


def _indexable(text: str) -> str:
    for mark in (_GAP, MATCH_START, MATCH_END, "\0"):
        text = text.replace(mark, " ")
    if text.isascii():
        return text
    return _UNSPACED_RUN.sub(lambda run: _GAP.join(("", *run[0], "")), unicodedata.normalize("NFC", text))


class KeywordIndex:
    def __init__(self, connection: sqlite3.Connection) -> None:
        self._db = connection
        connection.executescript(_TABLES)

    def outdated(self, kind: SourceKind, versions: Mapping[str, str]) -> list[str]:
        """Drops the sources that are not among these, and names those that are new or have changed."""
        held = dict(self._db.execute("SELECT name, version FROM sources WHERE kind = ?", (kind,)))
        if gone := held.keys() - versions.keys():
            with self._db:
                for name in gone:
                    self._db.execute("DELETE FROM sources WHERE kind = ? AND name = ?", (kind, name))
                    self._set_entries(kind, name, ())
            self._purge(kind)
        return [name for name, version in versions.items() if held.get(name) != version]

    def store(self, kind: SourceKind, documents: Iterable[tuple[str, str, Document]]) -> None:
        """Each with its name and version."""
        waiting, has_removed = iter(documents), False
        while batch := list(islice(waiting, SOURCES_PER_COMMIT)):
            with self._db:
                for name, version, (title, projects, entries) in batch:
                    row = (kind, name, version, title, "\n".join(("", *projects, "")).casefold())
                    self._db.execute("INSERT OR REPLACE INTO sources VALUES (?, ?, ?, ?, ?)", row)
                    has_removed |= self._set_entries(kind, name, entries)
        if has_removed:
            self._purge(kind)

    def titles(self, kind: SourceKind) -> dict[str, str]:
        return dict(self._db.execute("SELECT name, title FROM sources WHERE kind = ?", (kind,)))

    def sessions_with(self, id_start: str, limit: int) -> dict[str, str]:
        """The session of each turn or reply whose id starts so."""
        query = "SELECT id, name FROM entries WHERE kind = 'session' AND substr(id, 1, length(?1)) = ?1 LIMIT ?2"
        return dict(self._db.execute(query, (id_start, limit)))

    def search(self, expression: str, filters: Filters, limit: int) -> dict[int, float]:
        """Rows with their BM25 scores, best first, and of equals the latest."""
        where, values = _conditions(filters)
        query = f"""SELECT row, -bm25(texts) AS score FROM texts CROSS JOIN {_ENTRIES}
                    WHERE texts MATCH ? AND row = texts.rowid AND {where} ORDER BY score DESC, at DESC LIMIT ?"""
        return dict(self._db.execute(query, (expression, *values, limit)))

    def rows(self, filters: Filters) -> list[int]:
        where, values = _conditions(filters)
        return [row for (row,) in self._db.execute(f"SELECT row FROM {_ENTRIES} WHERE {where}", values)]

    def openings(self, length: int) -> Iterable[tuple[int, EntryType, str, str]]:
        """Each entry's row, type, source and first characters: notes and turns before replies, and the latest first."""
        query = """SELECT row, type, name, substr(text, 1, ?) FROM entries JOIN texts ON texts.rowid = row
                   ORDER BY type = 'reply', at DESC"""
        return ((row, kind, name, _as_written(text)) for row, kind, name, text in self._db.execute(query, (length,)))

    def entry(self, row: int) -> tuple[str, Entry]:
        """With the name of its source."""
        query = "SELECT name, type, id, at, text FROM entries JOIN texts ON texts.rowid = row WHERE row = ?"
        name, kind, entry_id, at, text = self._db.execute(query, (row,)).fetchone()
        return name, Entry(kind, entry_id, at, _as_written(text))

    def excerpt(self, row: int, expression: str) -> str:
        """The passage that matches best, with each match between marks. Empty if nothing matches."""
        query = "SELECT snippet(texts, 0, ?, ?, '…', ?) FROM texts WHERE texts MATCH ? AND rowid = ?"
        found = self._db.execute(query, (MATCH_START, MATCH_END, EXCERPT_WORDS, expression, row)).fetchone()
        return _as_written(found[0]) if found else ""

    def _set_entries(self, kind: SourceKind, name: str, entries: Iterable[Entry]) -> bool:
        """Leaves alone those that are there, since a session mostly grows. Returns whether any was removed."""
        query = """SELECT row, type, id, at, text FROM entries JOIN texts ON texts.rowid = row
                   WHERE kind = ? AND name = ?"""
        held = {Entry(*entry): row for row, *entry in self._db.execute(query, (kind, name))}
        for entry in dict.fromkeys(entry._replace(text=_indexable(entry.text)) for entry in entries):
            if held.pop(entry, None) is None:
                added = self._db.execute("INSERT INTO entries VALUES (NULL, ?, ?, ?, ?, ?)", (kind, name, *entry[:3]))
                self._db.execute("INSERT INTO texts (rowid, text) VALUES (?, ?)", (added.lastrowid, entry.text))
        for table in ("entries", "texts"):
            self._db.executemany(f"DELETE FROM {table} WHERE rowid = ?", ((row,) for row in held.values()))
        return bool(held)

    def _purge(self, kind: SourceKind) -> None:
        """FTS5 keeps a deleted text's words until it next merges, and what leaves the ledger must leave here too."""
        if kind == "session":
            with self._db:
                self._db.execute("INSERT INTO texts (texts) VALUES ('optimize')")


def _as_written(text: str) -> str:
    return text.replace(_GAP, "")


def _conditions(filters: Filters) -> tuple[str, list[str]]:
    tests = {
        "instr(projects, ?)": filters.project and f"\n{one_line(filters.project).casefold()}\n",
        "at >= ?": filters.since,
        "substr(at, 1, 10) <= ?": filters.until,
        "instr(?, type)": " ".join(filters.types),
    }
    used = {test: value for test, value in tests.items() if value}
    return " AND ".join(used) or "1", list(used.values())


def has_keyword_index(cache: Path) -> bool:
    return (cache / FILE_NAME).exists()


def with_keyword_index(cache: Path, work: Callable[[KeywordIndex], Result]) -> Result:
    """`work` fills the index before it asks, so a damaged one is deleted and `work` is run again."""

    def attempt() -> Result:
        (cache / FILE_NAME).touch(0o600)
        with closing(sqlite3.connect(cache / FILE_NAME, timeout=LOCK_WAIT_SECONDS, isolation_level="IMMEDIATE")) as db:
            return work(KeywordIndex(db))

    try:
        return attempt()
    except sqlite3.DatabaseError as error:
        if getattr(error, "sqlite_errorname", "").startswith(("SQLITE_BUSY", "SQLITE_FULL", "SQLITE_IOERR")):
            raise
    for file in cache.glob(f"{FILE_NAME}*"):
        file.unlink(missing_ok=True)
    return attempt()
