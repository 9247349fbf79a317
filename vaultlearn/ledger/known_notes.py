"""Each lesson as its note last stood, which is how a deleted note is noticed and remembered."""

from collections.abc import Iterable

import msgspec

from vaultlearn.ledger.database import Ledger
from vaultlearn.ledger.sealing import seal, unseal
from vaultlearn.model.lesson import Lesson

_decode = msgspec.json.Decoder(Lesson).decode


class KnownNotes:
    def __init__(self, ledger: Ledger) -> None:
        self._db = ledger.db
        ledger.ensure("CREATE TABLE IF NOT EXISTS known_notes (id TEXT PRIMARY KEY, lesson BLOB NOT NULL)")

    def all(self) -> dict[str, Lesson]:
        rows = self._db.execute("SELECT * FROM known_notes")
        return {lesson_id: _decode(unseal(lesson)) for lesson_id, lesson in rows}

    def remember(self, lessons: Iterable[Lesson]) -> None:
        self._db.executemany(
            """INSERT INTO known_notes VALUES (?, ?)
               ON CONFLICT DO UPDATE SET lesson = excluded.lesson WHERE lesson != excluded.lesson""",
            ((lesson.id, seal(msgspec.json.encode(lesson))) for lesson in lessons),
        )

    def forget(self, ids: Iterable[str]) -> None:
        self._db.executemany("DELETE FROM known_notes WHERE id = ?", ((lesson_id,) for lesson_id in ids))
