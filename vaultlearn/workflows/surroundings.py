"""Reads what a miner asks to know of the world outside the logs, at most once in a sync."""

from collections.abc import Sequence
from functools import cached_property

from vaultlearn.model.surroundings import VaultNote, WrittenRule
from vaultlearn.workflows.notes import vault_notes
from vaultlearn.workflows.workspace import Workspace


class WorkspaceSurroundings:
    def __init__(self, workspace: Workspace) -> None:
        self._workspace = workspace

    @property
    def vault_root(self) -> str:
        return str(self._workspace.root)

    def written_rules(self) -> Sequence[WrittenRule]:
        return []

    def notes(self) -> Sequence[VaultNote]:
        return self._notes

    @cached_property
    def _notes(self) -> list[VaultNote]:
        return vault_notes(self._workspace)
