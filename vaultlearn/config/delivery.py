"""How lessons reach the agents."""

from vaultlearn.config.table import Table


class DeliverySettings(Table, frozen=True):
    pass
