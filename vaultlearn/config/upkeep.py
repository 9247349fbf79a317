"""The opt-in policies: what a sync may commit without asking."""

from typing import Literal

from vaultlearn.config.table import Table


class UpkeepSettings(Table, frozen=True):
    # Only the kinds that rest on the person's own words can be listed.
    promote: tuple[Literal["correction", "preference", "routine", "fact"], ...] = ()
    revert_harmed: bool = False
    set_standing: bool = False
