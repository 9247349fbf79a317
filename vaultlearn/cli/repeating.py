"""Answers a sync with nothing new before click is imported."""

import os
import sys
from itertools import pairwise
from pathlib import Path

from vaultlearn.errors import VaultlearnError
from vaultlearn.hooks.main import find_vault
from vaultlearn.workflows.syncing.unchanged import kept_output


def repeat_idle_sync(arguments: list[str]) -> bool:
    """Returns whether it did. Whatever is wrong or unusual is left to the command itself."""
    words = [part for argument in arguments for part in argument.split("=", 1)]
    named = next((value for option, value in pairwise(words) if option == "--vault"), "")
    try:
        output = kept_output(Path(find_vault(named, os.curdir)))
        sys.stdout.write(output)
        sys.stdout.flush()
    except (VaultlearnError, OSError, ValueError, RecursionError):
        return False
    return bool(output)
