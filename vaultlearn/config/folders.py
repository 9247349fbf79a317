"""The folders of `places`, as paths."""

from pathlib import Path

from vaultlearn import places


def user_config_path() -> Path:
    return Path(places.base_folder("config"), places.CONFIG_FILE)


def data_folder(vault: Path) -> Path:
    """Holds the ledger and the append-only files."""
    return Path(places.vault_folder("data", str(vault)))


def cache_folder(vault: Path) -> Path:
    """Holds only what can be rebuilt."""
    return Path(places.vault_folder("cache", str(vault)))


def make_private(folder: Path) -> Path:
    """Makes a folder that its owner alone can open."""
    folder.parent.mkdir(parents=True, exist_ok=True)
    folder.mkdir(mode=0o700, exist_ok=True)
    return folder
