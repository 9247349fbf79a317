"""Proposals that were filed, and whether each has had its answer."""

from collections.abc import Sequence

import msgspec

from vaultlearn.ledger.database import Ledger
from vaultlearn.model.proposal import Proposal


class ProposalStore:
    def __init__(self, ledger: Ledger) -> None:
        self._db = ledger.db
        ledger.ensure(
            """CREATE TABLE IF NOT EXISTS proposals (
                change BLOB PRIMARY KEY, proposal BLOB NOT NULL, statement TEXT NOT NULL, answered INTEGER NOT NULL)""",
            "CREATE TABLE IF NOT EXISTS renewed_proposals (change BLOB PRIMARY KEY)",
        )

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

    def mark_answered(self, proposal: Proposal) -> None:
        self._db.execute("UPDATE proposals SET answered = 1 WHERE change = ?", (_change(proposal),))


def _change(proposal: Proposal) -> bytes:
    return msgspec.json.encode(msgspec.structs.replace(proposal, why=""))
