"""The ledger's tables of signals: what each miner saw in each session, and the cluster that each signal is in."""

from collections.abc import Callable, Collection, Iterable, Sequence
from typing import NamedTuple, TypeVar

import msgspec

from vaultlearn.ledger.database import LISTED, DamagedRowError, Ledger, Store, listed, seal, unseal

Signal = TypeVar("Signal")

_split = msgspec.msgpack.Decoder(list[msgspec.Raw]).decode


class SignalStore(Store):
    def revisions(self, miner: str) -> dict[str, str]:
        return dict(self._db.execute("SELECT session, revision FROM signals WHERE miner = ?", (miner,)))

    def revision(self, miner: str, session: str) -> str:
        query = "SELECT revision FROM signals WHERE miner = ? AND session = ?"
        return next((str(revision) for (revision,) in self._db.execute(query, (miner, session))), "")

    def save(self, miner: str, session: str, revision: str, signals: Sequence[object]) -> None:
        row = (miner, session, revision, seal(msgspec.msgpack.encode(signals)))
        self._db.execute("INSERT OR REPLACE INTO signals VALUES (?, ?, ?, ?)", row)

    def load(self, miner: str, sessions: Iterable[str], signal_type: type[Signal]) -> list[Signal]:
        """In the order of `sessions`."""
        decode = msgspec.msgpack.Decoder(list[signal_type]).decode  # type: ignore[valid-type]
        query = """SELECT signals FROM json_each(?) CROSS JOIN signals ON miner = ? AND session = value"""
        rows = self._db.execute(query, (listed(sessions), miner))
        return [signal for (signals,) in rows for signal in decode(unseal(signals))]

    def packed(self, miner: str, session: str) -> list[msgspec.Raw]:
        """One session's signals, each still to be decoded."""
        query = "SELECT signals FROM signals WHERE miner = ? AND session = ?"
        row = self._db.execute(query, (miner, session)).fetchone()
        return _split(unseal(row[0])) if row else []

    def remove_sessions(self, sessions: Collection[str]) -> None:
        if sessions:
            self._db.execute(f"DELETE FROM signals WHERE session IN {LISTED}", (listed(sessions),))

    def remove_all(self) -> None:
        for table in ("signals", "members", "terms", "changed_clusters", "unplaced"):
            self._db.execute(f"DELETE FROM {table}")


class Member(NamedTuple):
    """Where a signal is kept, and which cluster it is in. Members sort by time."""

    at: str
    session: str
    position: int  # among its session's signals
    key: str
    cluster: str = ""  # empty where the key is one cluster


class ClusterStore:
    """One miner's clusters, and which of them have changed since they were last aggregated."""

    def __init__(self, ledger: Ledger, miner: str, signal_type: type) -> None:
        self._db = ledger.db
        self._miner = miner
        self._signals = SignalStore(ledger)
        self._decode: Callable[[msgspec.Raw], object] = msgspec.msgpack.Decoder(signal_type).decode
        self._packed: dict[str, list[msgspec.Raw]] = {}

    def packed(self, member: Member) -> msgspec.Raw:
        if member.session not in self._packed:
            self._packed[member.session] = self._signals.packed(self._miner, member.session)
        if member.position >= len(self._packed[member.session]):
            raise DamagedRowError("a cluster names a signal that is not there")
        return self._packed[member.session][member.position]

    def signal(self, member: Member) -> object:
        return self._decode(self.packed(member))

    def add(self, members: Iterable[Member]) -> None:
        rows = ((self._miner, *member) for member in members)
        self._db.executemany("INSERT OR REPLACE INTO members VALUES (?, ?, ?, ?, ?, ?)", rows)

    def remove(self, session: str, first_position: int = 0) -> list[Member]:
        where, values = "WHERE miner = ? AND session = ? AND position >= ?", (self._miner, session, first_position)
        removed = self._members(where, *values[1:])
        self._db.execute(f"DELETE FROM members {where}", values)
        return removed

    def mark_unplaced(self, members: Iterable[Member]) -> None:
        query = "INSERT INTO unplaced VALUES (?, ?, ?) ON CONFLICT DO UPDATE SET since = min(since, excluded.since)"
        self._db.executemany(query, ((self._miner, member.key, member.at) for member in members))

    def take_unplaced(self) -> dict[str, list[Member]]:
        """By key and in time order, the members that have to be clustered again. They leave their clusters."""
        where, taken = "WHERE miner = ? AND key = ? AND at >= ?", {}
        for key, since in self._db.execute("SELECT key, since FROM unplaced WHERE miner = ?", (self._miner,)):
            taken[key] = sorted(self._members(where, key, since))
            for table in ("members", "terms"):
                self._db.execute(f"DELETE FROM {table} {where}", (self._miner, key, since))
        self._db.execute("DELETE FROM unplaced WHERE miner = ?", (self._miner,))
        return taken

    def has_members(self, key: str) -> bool:
        return bool(self._members("WHERE miner = ? AND key = ? LIMIT 1", key))

    def add_terms(self, member: Member, terms: Iterable[str]) -> None:
        rows = ((self._miner, member.key, member.at, term, member.cluster) for term in terms)
        self._db.executemany("INSERT INTO terms VALUES (?, ?, ?, ?, ?)", rows)

    def clusters_with(self, key: str, term: str, limit: int) -> list[str]:
        """Those that used the term last, oldest first."""
        query = "SELECT cluster FROM terms WHERE miner = ? AND key = ? AND term = ? ORDER BY rowid DESC"
        latest: dict[str, None] = {}
        for (cluster,) in self._db.execute(query, (self._miner, key, term)):
            latest[cluster] = None
            if len(latest) == limit:
                break
        return list(latest)[::-1]

    def first_and_latest(self, key: str, cluster: str, latest: int) -> list[Member]:
        where = "WHERE miner = ? AND key = ? AND cluster = ? ORDER BY at {0}, session {0}, position {0} LIMIT ?"
        first = self._members(where.format("ASC"), key, cluster, 1)
        return sorted({*first, *self._members(where.format("DESC"), key, cluster, latest)})

    def mark_changed(self, members: Iterable[Member]) -> None:
        rows = {(self._miner, member.key, member.cluster) for member in members}
        self._db.executemany("INSERT OR IGNORE INTO changed_clusters VALUES (?, ?, ?)", rows)

    def mark_touched(self, quoted: Iterable[tuple[str, str]], keys: Iterable[str], terms: Collection[str]) -> None:
        """Has those aggregated again that hold a signal of one of these sessions and times, or have one of the keys,
        or have no key and hold a signal with two of the terms.
        """
        mark = "INSERT OR IGNORE INTO changed_clusters SELECT miner, key, cluster"
        self._db.executemany(
            f"{mark} FROM members WHERE miner = ? AND session = ? AND at IN ('', ?)",
            ((self._miner, *each) for each in quoted),
        )
        self._db.execute(f"{mark} FROM members WHERE miner = ? AND key IN {LISTED}", (self._miner, listed(keys)))
        self._db.execute(
            f"""{mark} FROM terms INDEXED BY terms_by_term WHERE miner = ? AND key = '' AND term IN {LISTED}
                GROUP BY cluster, at HAVING count(*) >= ?""",
            (self._miner, listed(terms), min(2, len(terms))),
        )

    def every_key(self) -> list[str]:
        return [key for (key,) in self._db.execute("SELECT DISTINCT key FROM members WHERE miner = ?", (self._miner,))]

    def take_changed(self, *, everything: bool) -> list[Member]:
        """The members of the clusters that have changed, oldest first. They then count as unchanged."""
        chosen = "members" if everything else "changed_clusters CROSS JOIN members USING (miner, key, cluster)"
        query = f"""SELECT at, session, position, key, cluster FROM {chosen} LEFT JOIN sessions ON id = session
                    WHERE miner = ? ORDER BY at, started, session, position"""
        members = list(map(Member._make, self._db.execute(query, (self._miner,))))
        self._db.execute("DELETE FROM changed_clusters WHERE miner = ?", (self._miner,))
        return members

    def _members(self, where: str, *values: object) -> list[Member]:
        query = f"SELECT at, session, position, key, cluster FROM members {where}"
        return list(map(Member._make, self._db.execute(query, (self._miner, *values))))
