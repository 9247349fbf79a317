"""Where each logged folder was found to be, kept because folders get deleted."""

import msgspec

from vaultlearn.ledger.database import Ledger
from vaultlearn.ledger.sealing import seal, unseal
from vaultlearn.model.projects import Site

_DECODER = msgspec.json.Decoder(Site)


class PlaceStore:
    def __init__(self, ledger: Ledger) -> None:
        self._db = ledger.db
        ledger.ensure(
            "CREATE TABLE IF NOT EXISTS places"
            " (folder TEXT NOT NULL, origin TEXT NOT NULL, site BLOB NOT NULL, UNIQUE (folder, origin))"
        )

    def all(self) -> dict[tuple[str, str], Site]:
        """By folder and origin as logged, in the order in which they were first seen."""
        rows = self._db.execute("SELECT folder, origin, site FROM places ORDER BY rowid")
        return {(folder, origin): _DECODER.decode(unseal(site)) for folder, origin, site in rows}

    def save(self, folder: str, origin: str, site: Site) -> None:
        self._db.execute(
            "INSERT INTO places VALUES (?, ?, ?) ON CONFLICT DO UPDATE SET site = excluded.site",
            (folder, origin, seal(msgspec.json.encode(site))),
        )
