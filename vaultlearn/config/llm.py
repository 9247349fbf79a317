"""The opt-in judge."""

from vaultlearn.config.table import Table


class LlmSettings(Table, frozen=True):
    pass
