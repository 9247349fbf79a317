"""Measuring lessons, and the opt-in policies that act on the result."""

from vaultlearn.config.table import Table


class UpkeepSettings(Table, frozen=True):
    pass
