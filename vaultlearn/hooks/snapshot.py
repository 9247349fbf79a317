"""The compiled library that hooks answer from: one SQLite file, replaced whole and never changed in place."""

import json
import os
import sqlite3
from collections import namedtuple
from collections.abc import Iterable

from vaultlearn.errors import NewerFormatError, VaultlearnError

FORMAT = 1
SNAPSHOT = "snapshot.db"
SCHEMA = f"""
    PRAGMA user_version = {FORMAT};
    CREATE TABLE settings (value TEXT);
    CREATE TABLE lessons (position INTEGER PRIMARY KEY, id TEXT, statement TEXT, line TEXT, path TEXT, role TEXT);
    CREATE TABLE scopes (lesson INTEGER, project TEXT, PRIMARY KEY (lesson, project)) WITHOUT ROWID;
    CREATE TABLE postings (
        term TEXT, lesson INTEGER, weight REAL, of_lesson REAL, of_trigger REAL, PRIMARY KEY (term, lesson)
    ) WITHOUT ROWID;
    CREATE TABLE forms (form TEXT PRIMARY KEY, term TEXT, weight REAL, is_common INTEGER) WITHOUT ROWID;
    CREATE TABLE cues (kind TEXT, lesson INTEGER, literal TEXT, pattern TEXT, PRIMARY KEY (kind, lesson, pattern))
        WITHOUT ROWID;
    CREATE TABLE guards (lesson INTEGER PRIMARY KEY, project_names TEXT, rule TEXT);
"""
# A snapshot from release 0.2.0 has no forms, and serves until the next sync.
_STEMS_AS_FORMS = "CREATE TEMP VIEW forms (form, term, weight, is_common) AS SELECT term, term, weight, 0 FROM postings"
_IN_SCOPE = "EXISTS (SELECT 1 FROM scopes WHERE lesson = position AND project IN ('*', :project))"

# Each posting is a lesson's position, and the term's share of that lesson and of its trigger.
Term = namedtuple("Term", "stem weight is_common postings")
# `line` is what the agent gets. `role` is `core`, `match`, or `request` for a step that is done only when asked for.
CompiledLesson = namedtuple("CompiledLesson", "position id statement line path role")


class Snapshot:
    """Lessons are stored best first, so a lower position is a better lesson."""

    def __init__(self, connection: sqlite3.Connection, compiled_at: float = 0.0) -> None:
        self.db = connection
        self.compiled_at = compiled_at
        (version,) = connection.execute("PRAGMA user_version").fetchone()
        if version > FORMAT:
            raise NewerFormatError("The hooks' snapshot", version, FORMAT)
        self.settings = json.loads(connection.execute("SELECT value FROM settings").fetchone()[0])

    def core(self, project: str) -> Iterable[CompiledLesson]:
        query = f"SELECT * FROM lessons WHERE role = 'core' AND {_IN_SCOPE} ORDER BY position"
        return (CompiledLesson(*row) for row in self.db.execute(query, {"project": project.casefold()}))

    def entries(self, positions: Iterable[int], project: str) -> Iterable[CompiledLesson]:
        """Those in scope, in the order given."""
        query = f"SELECT * FROM lessons WHERE position = :position AND {_IN_SCOPE}"
        for position in positions:
            for row in self.db.execute(query, {"position": position, "project": project.casefold()}):
                yield CompiledLesson(*row)

    def positions(self, lesson_ids: list[str]) -> list[int]:
        query = f"SELECT position FROM lessons WHERE id IN ({_slots(lesson_ids)})"
        return [position for (position,) in self.db.execute(query, lesson_ids)]

    def look_up(self, words: set[str]) -> dict[str, Term]:
        """Those of the words that it knows."""
        if not self.db.execute("PRAGMA table_info(forms)").fetchall():
            self.db.execute(_STEMS_AS_FORMS)
        listed, postings = sorted(words), "SELECT lesson, of_lesson, of_trigger FROM postings WHERE term = ?"
        rows = self.db.execute(f"SELECT * FROM forms WHERE form IN ({_slots(listed)})", listed).fetchall()
        return {
            form: Term(term, weight, is_common, self.db.execute(postings, (term,)).fetchall())
            for form, term, weight, is_common in rows
        }

    def cues(self, kind: str, text: str) -> Iterable[tuple[int, str]]:
        """The position and pattern of each `command`, `path`, `file` or `error` cue whose literal is in the text."""
        searched = text.casefold().encode(errors="replace").decode()
        query = "SELECT lesson, pattern FROM cues WHERE kind = ? AND instr(?, literal)"
        return self.db.execute(query, (kind, searched)) if text else ()

    def guards(self) -> list[tuple[int, str, str]]:
        return self.db.execute("SELECT * FROM guards").fetchall()

    def __enter__(self) -> "Snapshot":
        return self

    def __exit__(self, *_: object) -> None:
        self.db.close()


def open_snapshot(folder: str) -> Snapshot:
    path = os.path.join(folder, SNAPSHOT)
    if not os.path.isfile(path):
        raise VaultlearnError("The vault's lessons have not been compiled for the hooks.", "Run `vaultlearn sync`.")
    return Snapshot(sqlite3.connect(path), os.path.getmtime(path))


def sound_digest(folder: str) -> str:
    """The digest of what the snapshot was compiled from. Empty if it is missing or damaged."""
    try:
        with open_snapshot(folder) as snapshot:
            is_sound = snapshot.db.execute("PRAGMA quick_check").fetchone() == ("ok",)
            return str(snapshot.settings["digest"]) if is_sound else ""
    except NewerFormatError:
        raise
    except (VaultlearnError, sqlite3.DatabaseError, ValueError):
        return ""


def _slots(values: list[str]) -> str:
    return ",".join("?" * len(values))
