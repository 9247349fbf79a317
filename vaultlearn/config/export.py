"""Where generated views of the library go."""

from vaultlearn.config.table import Table


class ExportSettings(Table, frozen=True):
    pass
