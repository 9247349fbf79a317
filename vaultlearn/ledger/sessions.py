"""The ledger's tables about logs: redacted sessions, cursors and places."""

import hashlib
import os
from collections import defaultdict
from collections.abc import Iterable, Iterator
from functools import lru_cache, reduce

import msgspec
from msgspec.structs import replace

from vaultlearn.ledger.database import Store, seal, unseal
from vaultlearn.model.projects import Site
from vaultlearn.model.session import MAX_QUEUE_SECONDS, Cursor, Session, merged, without_copies, without_logged
from vaultlearn.model.times import shifted

_DECODER = msgspec.msgpack.Decoder(Session)
_CURSOR_DECODER = msgspec.msgpack.Decoder(Cursor)
_decode_site = lru_cache(maxsize=4096)(msgspec.json.Decoder(Site).decode)  # several steps of a sync read them all
_FAMILY = """
    WITH RECURSIVE family (id) AS (
        VALUES (?) UNION
        SELECT other.id FROM family JOIN session_anchors own USING (id) JOIN session_anchors other USING (key))
    SELECT id FROM family"""
_REVISION = "digest || ' ' || project"
_SUMMARIES = f"SELECT id, agent, project, started, ended, turns, {_REVISION} FROM sessions WHERE digest != ''"
_MEANWHILE = "agent = ? AND started <= ? AND ended >= ?"
_LOGGED_MEANWHILE = f"SELECT id FROM sessions WHERE {_MEANWHILE} AND id NOT IN recalled_sessions"
_RECALLED_MEANWHILE = f"SELECT id FROM recalled_sessions CROSS JOIN sessions USING (id) WHERE {_MEANWHILE}"


class SessionSummary(msgspec.Struct, frozen=True):
    id: str
    agent: str
    project: str
    started: str
    ended: str
    turns: int
    revision: str  # changes whenever the session's events or project do


class SessionStore(Store):
    """A fork is stored whole, with a list of what it copied, so the original gets that whichever is read first."""

    def save(self, session: Session, *, afresh: bool = False) -> bool:
        """Adds to what is stored of the session, or with `afresh` replaces it. Returns whether anything changed."""
        known = self._whole(session.id)
        if known:
            project = known.project if session.is_recalled else session.project or known.project
            session = replace(merged(known, session, afresh=afresh), project=project)
        if session.is_recalled:
            session = reduce(without_logged, self._meanwhile(session), session)
        if session == known:
            return False
        with self._ledger.transaction():
            former = self.relatives(session.id) if known else []
            self._write(session)
            self._retract(known, session)
            relatives = {*former, *self.relatives(session.id)}
            self._settle([session, *filter(None, map(self._whole, relatives))])
            for recalled in () if session.is_recalled else self._meanwhile(session):
                if (rest := without_logged(recalled, session)) != recalled:
                    self._write(rest)
                    self._retract(recalled, rest)
                    self._settle([rest])
        return True

    def get(self, session_id: str) -> Session | None:
        session = self._whole(session_id)
        if session is None:
            return None
        copied = self._copied(session_id)
        return session.without(copied) if copied else session

    def each(self, ids: Iterable[str] | None = None) -> Iterator[Session]:
        """Oldest first, one in memory at a time."""
        wanted = None if ids is None else set(ids)
        for summary in self.summaries():
            if (wanted is None or summary.id in wanted) and (session := self.get(summary.id)):
                yield session

    def summaries(self) -> list[SessionSummary]:
        """Oldest first."""
        return [SessionSummary(*row) for row in self._db.execute(f"{_SUMMARIES} ORDER BY started, id")]

    def revisions(self) -> dict[str, str]:
        return dict(self._db.execute(f"SELECT id, {_REVISION} FROM sessions WHERE digest != ''"))

    def digest(self) -> str:
        """Changes with the revision of any session."""
        [listing] = self._db.execute(f"SELECT coalesce(group_concat(id || {_REVISION}), '') FROM sessions").fetchone()
        return hashlib.sha256(listing.encode()).hexdigest()

    def summary(self, session_id: str) -> SessionSummary | None:
        row = self._db.execute(f"{_SUMMARIES} AND id = ?", (session_id,)).fetchone()
        return SessionSummary(*row) if row else None

    def by_place(self) -> dict[tuple[str, str, str], list[str]]:
        """The ids of all stored sessions, by folder, origin and project."""
        places = defaultdict(list)
        for session_id, *place in self._db.execute("SELECT id, folder, origin, project FROM sessions"):
            places[tuple(place)].append(session_id)
        return places

    def newest(self) -> str:
        """The time of the latest event. A log from a clock that was set wrong doesn't count."""
        query = "SELECT coalesce(max(ended), '') FROM sessions WHERE ended < date('now', '+2 days')"
        return str(self._db.execute(query).fetchone()[0])

    def totals(self) -> tuple[int, int]:
        """Sessions and typed turns."""
        sessions, turns = self._db.execute("SELECT count(*), total(turns) FROM sessions WHERE digest != ''").fetchone()
        return sessions, int(turns)

    def projects(self) -> dict[str, str]:
        """Of every stored session, even one that holds only copies."""
        return dict(self._db.execute("SELECT id, project FROM sessions"))

    def retracted(self) -> set[str]:
        """The keys of turns that were once stored as the person's, and no longer are."""
        return {key for (key,) in self._db.execute("SELECT key FROM retracted_turns")}

    def relatives(self, session_id: str) -> list[str]:
        """The sessions that share history with this one: its original, its forks, and theirs."""
        return [other for (other,) in self._db.execute(_FAMILY, (session_id,)) if other != session_id]

    def set_project(self, ids: Iterable[str], project: str) -> None:
        self._db.executemany("UPDATE sessions SET project = ? WHERE id = ?", ((project, each) for each in ids))

    def remove(self, ids: Iterable[str]) -> None:
        """Erases the sessions, and the copies that forks hold of their events."""
        with self._ledger.transaction():
            for session_id in list(ids):
                erased = {event.key for event in session.events} if (session := self.get(session_id)) else set()
                relatives = [each.without(erased) for each in map(self._whole, self.relatives(session_id)) if each]
                for table in ("sessions", "session_bodies", "session_anchors", "recalled_sessions"):
                    self._db.execute(f"DELETE FROM {table} WHERE id = ?", (session_id,))
                for relative in relatives:
                    self._write(relative)
                self._settle(relatives)

    def _retract(self, before: Session | None, now: Session) -> None:
        was, still = ({(turn.key,) for turn in each.turns if not turn.scripted} for each in (before or now, now))
        self._db.executemany("INSERT OR IGNORE INTO retracted_turns VALUES (?)", was - still)
        self._db.executemany("DELETE FROM retracted_turns WHERE key = ?", still - was)

    def _meanwhile(self, session: Session) -> list[Session]:
        """The agent's other sessions of that time: logged ones for a recalled session, and the reverse."""
        rows = self._db.execute(
            _LOGGED_MEANWHILE if session.is_recalled else _RECALLED_MEANWHILE,
            (session.agent, shifted(session.ended, MAX_QUEUE_SECONDS), shifted(session.started, -MAX_QUEUE_SECONDS)),
        )
        return [other for (name,) in rows.fetchall() if name != session.id and (other := self._whole(name))]

    def _whole(self, session_id: str) -> Session | None:
        query = "SELECT body, project FROM session_bodies JOIN sessions USING (id) WHERE id = ?"
        row = self._db.execute(query, (session_id,)).fetchone()
        return replace(_DECODER.decode(unseal(row[0])), project=row[1]) if row else None

    def _copied(self, session_id: str) -> set[str]:
        row = self._db.execute("SELECT copied FROM session_bodies WHERE id = ?", (session_id,)).fetchone()
        return set(row[0].split())

    def _write(self, session: Session) -> None:
        self._db.execute(
            "INSERT OR REPLACE INTO sessions (id, agent, project, folder, origin, started) VALUES (?, ?, ?, ?, ?, ?)",
            (session.id, session.agent, session.project, session.folder, session.origin, session.started),
        )
        body = seal(msgspec.msgpack.encode(session))
        self._db.execute("INSERT OR REPLACE INTO session_bodies VALUES (?, '', ?)", (session.id, body))
        self._db.execute("DELETE FROM session_anchors WHERE id = ?", (session.id,))
        self._db.execute("DELETE FROM recalled_sessions WHERE id = ?", (session.id,))
        if session.is_recalled:
            self._db.execute("INSERT INTO recalled_sessions VALUES (?)", (session.id,))
        anchors = {(event.key, session.id) for event in (*session.events[:1], *session.turns)}
        self._db.executemany("INSERT INTO session_anchors VALUES (?, ?)", anchors)

    def _settle(self, family: list[Session]) -> None:
        """Records which events are each session's own."""
        keys = {session.id: {event.key for event in session.events} for session in family}
        for own in without_copies(family):
            copied = keys[own.id] - {event.key for event in own.events}
            if copied != self._copied(own.id):
                self._db.execute("UPDATE session_bodies SET copied = ? WHERE id = ?", (" ".join(copied), own.id))
            digest = hashlib.sha256(msgspec.msgpack.encode(replace(own, project=""))).hexdigest()[:16]
            self._db.execute(
                "UPDATE sessions SET ended = ?, turns = ?, digest = ? WHERE id = ?",
                (own.ended, len(own.turns), digest if own.events else "", own.id),
            )


class CursorStore(Store):
    """Paths are kept as bytes, since a file's name need not be valid Unicode."""

    def signatures(self) -> set[str]:
        """Those of the files as they were when read. A file whose signature is here has nothing new."""
        return {signature for (signature,) in self._db.execute("SELECT signature FROM cursors")}

    def get(self, path: str) -> Cursor | None:
        row = self._db.execute("SELECT cursor FROM cursors WHERE path = ?", (os.fsencode(path),)).fetchone()
        return _CURSOR_DECODER.decode(unseal(row[0])) if row else None

    def save(self, path: str, signature: str, cursor: Cursor, *, passed_over: bool) -> None:
        self._db.execute(
            "INSERT OR REPLACE INTO cursors VALUES (?, ?, ?, ?)",
            (os.fsencode(path), signature, passed_over, seal(msgspec.msgpack.encode(cursor))),
        )

    def log_of(self, session: str) -> str | None:
        """The path of the session's log: one that is still there, if any is."""
        rows = self._db.execute("SELECT path, cursor FROM cursors WHERE instr(cursor, ?)", (session.encode(),))
        paths = [
            os.fsdecode(path) for path, cursor in rows if session in _CURSOR_DECODER.decode(unseal(cursor)).sessions
        ]
        return max(paths, key=os.path.exists, default=None)

    def pass_over(self, sessions: set[str]) -> None:
        """Marks the logs of sessions that a new filter has removed."""
        for path, cursor in self._db.execute("SELECT path, cursor FROM cursors").fetchall():
            if sessions.intersection(_CURSOR_DECODER.decode(unseal(cursor)).sessions):
                self._db.execute("UPDATE cursors SET retry = 1 WHERE path = ?", (path,))

    def retry_passed_over(self) -> None:
        """Has the logs that were filtered out or not recognised read again."""
        self._db.execute("DELETE FROM cursors WHERE retry")


class PlaceStore(Store):
    def all(self) -> dict[tuple[str, str], Site]:
        """By folder and origin as logged, in the order in which they were first seen."""
        rows = self._db.execute("SELECT folder, origin, site FROM places ORDER BY rowid")
        return {(folder, origin): _decode_site(unseal(site)) for folder, origin, site in rows}

    def save(self, folder: str, origin: str, site: Site) -> None:
        self._db.execute(
            "INSERT INTO places VALUES (?, ?, ?) ON CONFLICT DO UPDATE SET site = excluded.site",
            (folder, origin, seal(msgspec.json.encode(site))),
        )
