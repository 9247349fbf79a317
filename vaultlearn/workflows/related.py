"""Searches the library and the person's own notes by meaning. The workshop is never searched."""

from collections.abc import Mapping, Sequence
from typing import NamedTuple

from vaultlearn.search.index import NoteIndex
from vaultlearn.vault.resolver import note_title
from vaultlearn.vault.vault_map import VaultMap
from vaultlearn.workflows.embedding import load_embedder
from vaultlearn.workflows.notes import map_vault
from vaultlearn.workflows.workspace import Workspace


class Match(NamedTuple):
    path: str
    similarity: float  # a cosine
    lesson_id: str  # "" for one of the person's own notes


class NoteSearch:
    """Keep one for several questions: it reads the vault and loads the model once."""

    def __init__(self, workspace: Workspace, vault: VaultMap | None = None) -> None:
        self.vault = vault or map_vault(workspace)
        self.embedder = load_embedder(workspace)
        self._index = NoteIndex(workspace.cache_folder, workspace.user.index.server, self.embedder, workspace.reporter)

    def nearest(self, texts: Sequence[str], limit: int = 10) -> list[list[Match]]:
        """The nearest notes to each text, best first. The index is built or brought up to date as needed."""
        notes = self.vault.searchable
        indexed = {path: self.text_of(path) for path in notes}
        return [
            [Match(path, similarity, notes[path].lesson_id) for path, similarity in hits]
            for hits in self._index.search(indexed, texts, limit)
        ]

    def text_of(self, path: str) -> str:
        """What stands for a note in the index: a lesson's statement, or another note's title and opening."""
        note = self.vault.notes[path]
        return note.summary if note.lesson_id else f"{note_title(path).replace('-', ' ')}. {note.summary}"

    def neighbours(self, seeds: Mapping[str, float]) -> dict[str, float]:
        """The searchable notes one link away from these weighted paths, heaviest first."""
        around = [self.vault.describe(path) for path in {*seeds, *self.vault.linking_by_name(seeds)}]
        around = [note for note in around if note.links and note.path in self.vault.searchable]
        if not around:
            return {}
        from vaultlearn.graph.links import link_graph, neighbours

        reached = neighbours(link_graph(around), seeds)
        return {path: weight for path, weight in reached.items() if path in self.vault.searchable}
