"""`doctor`: runs every check in `checks/`, and carries on past one that can't be made."""

import importlib
import pkgutil
import sqlite3

from vaultlearn.errors import VaultlearnError
from vaultlearn.model.reporting import Check
from vaultlearn.workflows import checks
from vaultlearn.workflows.checks.stores import damaged_ledger
from vaultlearn.workflows.workspace import Workspace

FIRST = "stores"


def examine(workspace: Workspace) -> list[Check]:
    results: list[Check] = []
    for name in sorted((found.name for found in pkgutil.iter_modules(checks.__path__)), key=lambda name: name != FIRST):
        try:
            results += importlib.import_module(f"{checks.__name__}.{name}").check(workspace)
        except VaultlearnError as error:
            results.append(Check(name, "problem", error.problem, error.fix))
        except sqlite3.DatabaseError as error:
            results.append(damaged_ledger(workspace, str(error)))
        except OSError as error:
            results.append(Check(name, "problem", f"{error}.", "Check that the path exists and that you may use it."))
    return list(dict.fromkeys(results))
