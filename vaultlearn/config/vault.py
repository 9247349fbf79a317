"""The vault's settings. They can arrive by `git pull`, so none names a source, an endpoint or a program."""

from pathlib import Path, PureWindowsPath

from vaultlearn.config.mining import Thresholds
from vaultlearn.config.table import FORMAT, Count, Table, load_table
from vaultlearn.places import SETTINGS_FILE


class Folders(Table, frozen=True):
    workshop: str = "workshop"
    library: str = "library"
    templates: str = "templates/vaultlearn"

    def __post_init__(self) -> None:
        for folder in (self.workshop, self.library, self.templates):
            parts = folder.split("/")
            if PureWindowsPath(folder).drive or "\\" in folder or any(not part or part[0] == "." for part in parts):
                raise ValueError(f"{folder!r} must be a visible folder inside the vault, written like a/b")
        workshop, library = f"{self.workshop}/".casefold(), f"{self.library}/".casefold()
        if workshop.startswith(library) or library.startswith(workshop):
            raise ValueError("the workshop and the library must be separate folders")

    @property
    def archive(self) -> str:
        return f"{self.workshop}/archive"


class WorkshopSettings(Table, frozen=True):
    track: bool = False  # keep the workshop in git
    inbox_size: Count = 15
    dormant_after_days: Count = 90


class LibrarySettings(Table, frozen=True):
    backlinks_in_own_notes: bool = False  # add backlinks to notes that vaultlearn didn't write
    private: bool = False  # keep quotes out of library notes


class VaultSettings(Table, frozen=True):
    format: Count = FORMAT
    folders: Folders = Folders()
    workshop: WorkshopSettings = WorkshopSettings()
    library: LibrarySettings = LibrarySettings()
    thresholds: Thresholds = Thresholds()


def load_vault_settings(root: Path) -> VaultSettings:
    return load_table(root / SETTINGS_FILE, VaultSettings)
