"""Finds the miners: adding a module to `kinds/` adds one."""

import importlib
import pkgutil
from typing import Any

from vaultlearn.mining import kinds
from vaultlearn.mining.miner import Miner


def miners() -> list[Miner[Any]]:
    modules = (
        importlib.import_module(f"{kinds.__name__}.{found.name}") for found in pkgutil.iter_modules(kinds.__path__)
    )
    return sorted((module.MINER for module in modules), key=lambda miner: (miner.order, miner.name))
