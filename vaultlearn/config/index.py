"""Where the vector index lives."""

from vaultlearn.config.table import Table


class IndexSettings(Table, frozen=True):
    pass
