"""Reads what a miner asks to know of the world outside the logs, at most once in a sync."""

from collections.abc import Sequence
from functools import cached_property

from vaultlearn.graph.addresses import Addresses
from vaultlearn.model.surroundings import VaultNote, WrittenRule
from vaultlearn.model.trail import NoteHistory, Trail
from vaultlearn.vault.files import list_files
from vaultlearn.vault.resolver import note_title
from vaultlearn.workflows.notes import vault_notes
from vaultlearn.workflows.syncing.written_rules import read_written_rules
from vaultlearn.workflows.workspace import Workspace


class WorkspaceSurroundings:
    def __init__(self, workspace: Workspace) -> None:
        self._workspace = workspace

    def written_rules(self) -> Sequence[WrittenRule]:
        return self._written_rules

    def notes(self) -> Sequence[VaultNote]:
        return self._notes

    def has_note(self, target: str) -> bool:
        return self._addresses.resolve(target) is not None

    def note_history(self, trails: Sequence[Trail]) -> NoteHistory:
        from vaultlearn.graph.history import LinkHistory  # networkx is slow to load, and most syncs don't get here

        return LinkHistory(self._notes, trails, str(self._workspace.root))

    @cached_property
    def _written_rules(self) -> Sequence[WrittenRule]:
        return read_written_rules(self._workspace)

    @cached_property
    def _notes(self) -> list[VaultNote]:
        return vault_notes(self._workspace)

    @cached_property
    def _addresses(self) -> Addresses:
        root = self._workspace.root
        unread = (VaultNote(file.path, note_title(file.path), "") for file in list_files(root) if file.is_note)
        return Addresses(unread, str(root))
