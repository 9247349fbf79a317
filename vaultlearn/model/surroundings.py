"""What exists outside the logs. A workflow reads it when a miner asks."""

from collections.abc import Sequence
from typing import Protocol

from msgspec import Struct

from vaultlearn.model.trail import NoteHistory, Trail


class WrittenRule(Struct, frozen=True):
    """A line of an instruction file, a skill or an agent's memory."""

    text: str
    source: str  # the file, as shown to the user
    project: str  # "*" for a file that every project loads
    written: str = ""  # the latest time at which it can have been written, where known


class VaultNote(Struct, frozen=True):
    """Any note in the vault, the person's own too."""

    path: str
    title: str
    summary: str  # its description or opening words
    links: tuple[str, ...] = ()  # paths of the notes that it links to
    personal_links: tuple[str, ...] = ()  # those of them that vaultlearn didn't write
    lesson_id: str = ""
    modified: str = ""


class Surroundings(Protocol):
    def written_rules(self) -> Sequence[WrittenRule]: ...

    def notes(self) -> Sequence[VaultNote]: ...

    def has_note(self, target: str) -> bool:
        """Whether a path or a name means a note. Quick, since it reads none."""

    def note_history(self, trails: Sequence[Trail]) -> NoteHistory: ...
