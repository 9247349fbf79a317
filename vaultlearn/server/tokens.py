"""Who may use the HTTP intake."""

import hashlib
import re
import secrets
from pathlib import Path

import msgspec

from vaultlearn.config.folders import user_config_path
from vaultlearn.errors import VaultlearnError
from vaultlearn.ledger.journals import append_record, read_records
from vaultlearn.model import times

PREFIX = "vlt_"


class Grant(msgspec.Struct, frozen=True):
    """What one token opens."""

    id: str
    vault: str
    user: str
    created: str


class TokenStore:
    """Only their hashes are kept."""

    def __init__(self) -> None:
        self._path = user_config_path().with_name("tokens.jsonl")
        self._loaded: tuple[int, dict[str, Grant]] = (0, {})

    def issue(self, vault: Path, user: str) -> tuple[str, Grant]:
        if not re.fullmatch(r"\w[\w.@-]{0,63}", user):
            raise VaultlearnError(
                f"{user!r} can't name a user.", "Use up to 64 letters, digits, dots, `@`, `_` and `-`."
            )
        token = PREFIX + secrets.token_urlsafe(32)
        grant = Grant(secrets.token_hex(4), str(vault), user, times.now())
        self._path.parent.mkdir(parents=True, exist_ok=True)
        append_record(self._path, {"hash": _hash(token), **msgspec.structs.asdict(grant)})
        return token, grant

    def revoke(self, vault: Path, token_id: str) -> Grant:
        for grant in self.grants(vault):
            if grant.id == token_id:
                append_record(self._path, {"revoked": grant.id})
                return grant
        raise VaultlearnError(f"This vault has no token `{token_id}`.", "See the ids with `vaultlearn token list`.")

    def grants(self, vault: Path | str | None = None) -> list[Grant]:
        return [grant for grant in self._by_hash().values() if vault is None or grant.vault == str(vault)]

    def find(self, token: str) -> Grant | None:
        return self._by_hash().get(_hash(token))

    def _by_hash(self) -> dict[str, Grant]:
        """Read again when the file has grown, so that a running server sees a new or revoked token at once."""
        size = self._path.stat().st_size if self._path.exists() else 0
        if size != self._loaded[0]:
            records = list(read_records(self._path))
            revoked = {record.get("revoked") for record in records}
            live = (record for record in records if "hash" in record and record["id"] not in revoked)
            self._loaded = size, {record["hash"]: msgspec.convert(record, Grant) for record in live}
        return self._loaded[1]


def _hash(token: str) -> str:
    # A token is 256 random bits, so there is nothing for a slow hash to protect.
    return hashlib.sha256(token.encode()).hexdigest()
