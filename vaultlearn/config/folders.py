"""Where the user's config, each vault's ledger and each vault's index are kept."""

import hashlib
import os
from pathlib import Path

APP = "vaultlearn"
HOME_VARIABLE = "VAULTLEARN_HOME"


def user_config_path() -> Path:
    return _base("config") / "config.toml"


def data_folder(vault: Path) -> Path:
    """Holds the ledger and the append-only files. Readable by its owner alone once `make_private` has run."""
    return _base("data") / _vault_key(vault)


def cache_folder(vault: Path) -> Path:
    """Holds only what can be rebuilt."""
    return _base("cache") / _vault_key(vault)


def make_private(folder: Path) -> Path:
    folder.parent.mkdir(parents=True, exist_ok=True)
    folder.mkdir(mode=0o700, exist_ok=True)
    return folder


def _base(purpose: str) -> Path:
    if home := os.environ.get(HOME_VARIABLE):
        root = Path(home).expanduser().absolute()
        return root if purpose == "config" else root / purpose
    import platformdirs

    find = {"config": platformdirs.user_config_path, "data": platformdirs.user_data_path}
    return find.get(purpose, platformdirs.user_cache_path)(APP, appauthor=False)


def _vault_key(vault: Path) -> str:
    resolved = vault.resolve()
    name = "".join(letter for letter in resolved.name if letter.isalnum() or letter in "-_")[:32]
    return f"{name or 'vault'}-{hashlib.sha256(os.fsencode(os.path.normcase(resolved))).hexdigest()[:10]}"
