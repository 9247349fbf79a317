"""Every quote that was filed, by lesson. A note shows only a sample of them."""

from collections import defaultdict
from collections.abc import Collection, Iterable

import msgspec

from vaultlearn.ledger.database import Ledger
from vaultlearn.ledger.sealing import seal, unseal
from vaultlearn.model.lesson import Sighting

_decode = msgspec.json.Decoder(Sighting).decode


class SightingStore:
    def __init__(self, ledger: Ledger) -> None:
        self._db = ledger.db
        ledger.ensure(
            """CREATE TABLE IF NOT EXISTS sightings (
                lesson TEXT NOT NULL, turn TEXT NOT NULL, quote TEXT NOT NULL, session TEXT NOT NULL,
                sighting BLOB NOT NULL, PRIMARY KEY (lesson, turn, quote))""",
            """CREATE TABLE IF NOT EXISTS hidden_quotes (
                lesson TEXT NOT NULL, turn TEXT NOT NULL, PRIMARY KEY (lesson, turn))""",
        )

    def by_lesson(self) -> dict[str, list[Sighting]]:
        """Oldest first, under the id that each was filed with."""
        filed = defaultdict(list)
        for lesson_id, sighting in self._db.execute("SELECT lesson, sighting FROM sightings ORDER BY rowid"):
            filed[lesson_id].append(_decode(unseal(sighting)))
        return {lesson_id: sorted(found, key=lambda sighting: sighting.at) for lesson_id, found in filed.items()}

    def file(self, lesson_id: str, sightings: Iterable[Sighting]) -> None:
        self._db.executemany(
            """INSERT INTO sightings VALUES (?, ?, ?, ?, ?)
               ON CONFLICT DO UPDATE SET session = excluded.session, sighting = excluded.sighting""",
            ((lesson_id, each.turn, each.quote, each.session, seal(msgspec.json.encode(each))) for each in sightings),
        )

    def hide(self, lesson_id: str, turns: Iterable[str]) -> None:
        """Keeps quotes that the person deleted from coming back into the note."""
        self._db.executemany("INSERT OR IGNORE INTO hidden_quotes VALUES (?, ?)", ((lesson_id, turn) for turn in turns))

    def hidden(self) -> set[tuple[str, str]]:
        return set(self._db.execute("SELECT lesson, turn FROM hidden_quotes"))

    def remove_all(self) -> None:
        self._db.execute("DELETE FROM sightings")
        self._db.execute("DELETE FROM hidden_quotes")

    def remove_sessions(self, sessions: Collection[str]) -> None:
        self._db.executemany("DELETE FROM sightings WHERE session = ?", ((session,) for session in sessions))
