"""What each miner noticed in each session, so that a session is looked at once."""

from collections.abc import Collection, Iterable, Sequence
from typing import TypeVar

import msgspec

from vaultlearn.ledger.database import Ledger
from vaultlearn.ledger.sealing import seal, unseal

Signal = TypeVar("Signal")


class SignalStore:
    def __init__(self, ledger: Ledger) -> None:
        self._db = ledger.db
        ledger.ensure(
            """CREATE TABLE IF NOT EXISTS signals (
                miner TEXT NOT NULL, session TEXT NOT NULL, revision TEXT NOT NULL, signals BLOB NOT NULL,
                PRIMARY KEY (miner, session))"""
        )

    def revisions(self, miner: str) -> dict[str, str]:
        return dict(self._db.execute("SELECT session, revision FROM signals WHERE miner = ?", (miner,)))

    def save(self, miner: str, session: str, revision: str, signals: Sequence[object]) -> None:
        row = (miner, session, revision, seal(msgspec.msgpack.encode(signals)))
        self._db.execute("INSERT OR REPLACE INTO signals VALUES (?, ?, ?, ?)", row)

    def load(self, miner: str, sessions: Iterable[str], signal_type: type[Signal]) -> list[Signal]:
        """In the order of `sessions`."""
        decode = msgspec.msgpack.Decoder(list[signal_type]).decode  # type: ignore[valid-type]
        saved = dict(self._db.execute("SELECT session, signals FROM signals WHERE miner = ?", (miner,)))
        return [signal for session in sessions if session in saved for signal in decode(unseal(saved.pop(session)))]

    def remove_sessions(self, sessions: Collection[str]) -> None:
        self._db.executemany("DELETE FROM signals WHERE session = ?", ((session,) for session in sessions))

    def remove_all(self) -> None:
        self._db.execute("DELETE FROM signals")
