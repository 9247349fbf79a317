"""The ledger's tables about the vault's notes: filed quotes, known notes, proposals, session notes and news."""

from collections.abc import Collection, Iterable, Mapping, Sequence

import msgspec

from vaultlearn.ledger.database import LISTED, Store, listed, seal, unseal
from vaultlearn.model.lesson import Lesson, Proposal, Sighting, digest

_decode = msgspec.json.Decoder(Sighting).decode
_decode_lesson = msgspec.json.Decoder(Lesson).decode


class SightingStore(Store):
    """Every quote that was filed, by lesson. A note shows only a sample of them."""

    def by_lesson(self) -> dict[str, list[Sighting]]:
        """Under the id that each was filed with."""
        ids = self._db.execute("SELECT DISTINCT lesson FROM sightings").fetchall()
        return {lesson_id: self.of(lesson_id) for (lesson_id,) in ids}

    def of(self, lesson_id: str) -> list[Sighting]:
        rows = self._db.execute("SELECT sighting FROM sightings WHERE lesson = ? ORDER BY rowid", (lesson_id,))
        return [_decode(unseal(sighting)) for (sighting,) in rows]

    def quotes_of(self, turn: str) -> list[tuple[str, str]]:
        """Each with the id that it was filed with."""
        return self._db.execute("SELECT lesson, quote FROM sightings WHERE turn = ?", (turn,)).fetchall()

    def lessons_from(self, session: str) -> set[str]:
        return {each for (each,) in self._db.execute("SELECT lesson FROM sightings WHERE session = ?", (session,))}

    def file(self, lesson_id: str, sightings: Iterable[Sighting]) -> None:
        self._db.executemany(
            """INSERT INTO sightings VALUES (?, ?, ?, ?, ?)
               ON CONFLICT DO UPDATE SET session = excluded.session, sighting = excluded.sighting
               WHERE sighting != excluded.sighting""",
            ((lesson_id, each.turn, each.quote, each.session, seal(msgspec.json.encode(each))) for each in sightings),
        )

    def replace(self, lesson_id: str, sightings: Iterable[Sighting]) -> None:
        self._db.execute("DELETE FROM sightings WHERE lesson = ?", (lesson_id,))
        self.file(lesson_id, sightings)

    def note_unfiled(self, lessons: Iterable[Lesson]) -> None:
        """Lists those with a quote that only their note has, as after a pull or the loss of a ledger."""
        for lesson in lessons:
            filed = {turn for (turn,) in self._db.execute("SELECT turn FROM sightings WHERE lesson = ?", (lesson.id,))}
            if any(each.turn not in filed for each in lesson.evidence):
                self._db.execute("INSERT OR IGNORE INTO unfiled_notes VALUES (?)", (lesson.id,))

    def unfiled_notes(self) -> set[str]:
        return {lesson_id for (lesson_id,) in self._db.execute("SELECT id FROM unfiled_notes")}

    def sessions_with(self, id_start: str) -> dict[str, str]:
        """The session of each quoted event whose id starts so."""
        query = "SELECT turn, session FROM sightings WHERE substr(turn, 1, length(?1)) = ?1"
        return dict(self._db.execute(query, (id_start,)))

    def hide(self, lesson_id: str, turns: Iterable[str]) -> None:
        """Keeps quotes that the person deleted from coming back into the note."""
        self._db.executemany("INSERT OR IGNORE INTO hidden_quotes VALUES (?, ?)", ((lesson_id, turn) for turn in turns))

    def hidden(self, lesson_id: str) -> set[str]:
        return {turn for (turn,) in self._db.execute("SELECT turn FROM hidden_quotes WHERE lesson = ?", (lesson_id,))}

    def remove_all(self) -> None:
        self._db.execute("DELETE FROM sightings")
        self._db.execute("DELETE FROM hidden_quotes")

    def remove_turns(self, turns: Collection[str]) -> set[str]:
        """Returns the lessons that had quoted any of them."""
        quoting, keys = f"FROM sightings WHERE turn IN {LISTED}", (listed(turns),)
        lessons = {lesson_id for (lesson_id,) in self._db.execute(f"SELECT lesson {quoting}", keys)}
        self._db.execute(f"DELETE {quoting}", keys)
        return lessons

    def remove_sessions(self, sessions: Collection[str]) -> None:
        self._db.executemany("DELETE FROM sightings WHERE session = ?", ((session,) for session in sessions))


class KnownNotes(Store):
    """Each lesson as its note was last seen."""

    def ids(self) -> set[str]:
        return {lesson_id for (lesson_id,) in self._db.execute("SELECT id FROM known_notes")}

    def versions(self) -> dict[str, str]:
        return dict(self._db.execute("SELECT id, version FROM known_versions"))

    def all(self) -> dict[str, Lesson]:
        return self.get(self.ids())

    def absent_from(self, present: Collection[str]) -> dict[str, Lesson]:
        return self.get(self.ids().difference(present))

    def get(self, ids: Iterable[str]) -> dict[str, Lesson]:
        rows = self._db.execute(f"SELECT * FROM known_notes WHERE id IN {LISTED} ORDER BY rowid", (listed(ids),))
        return {lesson_id: _decode_lesson(unseal(lesson)) for lesson_id, lesson in rows}

    def remember(self, lessons: Iterable[Lesson], versions: Mapping[str, str] | None = None) -> None:
        for lesson in lessons:
            content, version = seal(msgspec.json.encode(lesson)), versions[lesson.id] if versions else ""
            self._db.execute("INSERT OR REPLACE INTO known_notes VALUES (?, ?)", (lesson.id, content))
            self._db.execute("INSERT OR REPLACE INTO known_versions VALUES (?, ?)", (lesson.id, version))

    def forget(self, ids: Iterable[str]) -> None:
        keys = (listed(ids),)
        for table in ("known_notes", "known_versions", "unfiled_notes"):
            self._db.execute(f"DELETE FROM {table} WHERE id IN {LISTED}", keys)


class WordingStore(Store):
    """What a library note doesn't say of itself: how it read when it was promoted, and what was taken out of it."""

    def as_promoted(self) -> dict[str, str]:
        return dict(self._db.execute("SELECT * FROM promoted_wordings"))

    def set_promoted(self, lesson_id: str, wording: str) -> None:
        self._db.execute("INSERT OR REPLACE INTO promoted_wordings VALUES (?, ?)", (lesson_id, wording))

    def take_out(self, lesson_id: str, stems: Iterable[str]) -> None:
        self._db.executemany("INSERT OR IGNORE INTO taken_out VALUES (?, ?)", ((lesson_id, digest(s)) for s in stems))

    def taken_out_among(self, lesson_id: str, stems: Iterable[str]) -> set[str]:
        taken = {each for (each,) in self._db.execute("SELECT digest FROM taken_out WHERE lesson = ?", (lesson_id,))}
        return {stem for stem in stems if digest(stem) in taken}


class ProposalStore(Store):
    def file(self, proposal: Proposal, statement: str) -> None:
        """`statement` is the lesson's at the time. A change that was declined stays declined until that is reworded."""
        self._db.execute(
            """INSERT INTO proposals VALUES (?, ?, ?, 0) ON CONFLICT DO UPDATE SET proposal = excluded.proposal,
               statement = excluded.statement, answered = answered AND statement = excluded.statement""",
            (_change(proposal), msgspec.json.encode(proposal), statement),
        )

    def renew(self, proposals: Sequence[tuple[Proposal, str]]) -> None:
        """Files these, and withdraws the unanswered ones of the last renewal that are not among them."""
        self._db.execute("DELETE FROM proposals WHERE NOT answered AND change IN renewed_proposals")
        self._db.execute("DELETE FROM renewed_proposals")
        for proposal, statement in proposals:
            self.file(proposal, statement)
            self._db.execute("INSERT OR IGNORE INTO renewed_proposals VALUES (?)", (_change(proposal),))

    def unanswered(self) -> list[tuple[Proposal, str]]:
        rows = self._db.execute("SELECT proposal, statement FROM proposals WHERE NOT answered ORDER BY rowid")
        return [(msgspec.json.decode(proposal, type=Proposal), statement) for proposal, statement in rows]

    def remove_about(self, lessons: Collection[str]) -> None:
        """Also withdraws the unanswered ones that the next sync would renew."""
        self.renew([])
        for change, proposal in self._db.execute("SELECT change, proposal FROM proposals").fetchall():
            about = msgspec.json.decode(proposal, type=Proposal)
            if about.lesson in lessons or about.other in lessons:
                self._db.execute("DELETE FROM proposals WHERE change = ?", (change,))

    def mark_answered(self, proposal: Proposal) -> None:
        self._db.execute("UPDATE proposals SET answered = 1 WHERE change = ?", (_change(proposal),))


def _change(proposal: Proposal) -> bytes:
    return msgspec.json.encode(msgspec.structs.replace(proposal, why=""))


class SessionNoteStore(Store):
    def fingerprints(self) -> dict[str, str]:
        """What each session's note was last written from: a digest of its links, and then the session's revision."""
        return dict(self._db.execute("SELECT session, fingerprint FROM session_notes"))

    def outdated(self) -> set[str]:
        """The sessions that have since changed, or left the ledger."""
        query = """SELECT session FROM session_notes LEFT JOIN sessions ON id = session
                   WHERE substr(fingerprint, 7) IS NOT digest || ' ' || project"""
        return {session for (session,) in self._db.execute(query)}

    def save(self, session: str, fingerprint: str) -> None:
        self._db.execute("INSERT OR REPLACE INTO session_notes VALUES (?, ?)", (session, fingerprint))

    def remove_sessions(self, sessions: Collection[str]) -> None:
        self._db.executemany("DELETE FROM session_notes WHERE session = ?", ((session,) for session in sessions))


class NewsStore(Store):
    """The lessons that are new or newly ready. They gather until the person looks, and stay until others come."""

    def add(self, lesson_ids: Collection[str]) -> None:
        if lesson_ids:
            self._db.execute("DELETE FROM news WHERE is_seen")
            self._db.executemany("INSERT OR IGNORE INTO news VALUES (?, 0)", ((each,) for each in lesson_ids))

    def latest(self) -> set[str]:
        return {lesson_id for (lesson_id,) in self._db.execute("SELECT lesson FROM news")}

    def take_unseen(self) -> set[str]:
        """Asking is the person's look."""
        unseen = {lesson_id for (lesson_id,) in self._db.execute("SELECT lesson FROM news WHERE NOT is_seen")}
        if unseen:
            self._db.execute("UPDATE news SET is_seen = 1")
        return unseen
