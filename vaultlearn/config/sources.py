"""Which logs are read, and how their projects are named."""

from msgspec import field

from vaultlearn.config.table import Table


class SourceSettings(Table, frozen=True):
    paths: tuple[str, ...] = ()  # read as well as the agents' usual folders
    usual_folders: bool = True


class ProjectSettings(Table, frozen=True):
    include: tuple[str, ...] = ()
    exclude: tuple[str, ...] = ()
    aliases: dict[str, str] = field(default_factory=dict)  # old name or folder -> name
