"""What exists outside the logs, and where sessions touched it."""

from collections.abc import Sequence
from typing import Any, Literal, Protocol

from msgspec import Struct

from vaultlearn.model.lesson import Lesson, Sighting
from vaultlearn.model.session import Session


class NoteMention(Struct, frozen=True, omit_defaults=True, gc=False):
    """Something in a log that may be a note. Only the graph knows whether it is."""

    target: str  # a path, a wikilink's name or a lesson id
    how: Literal["read", "edited", "named"]
    sighting: Sighting
    step: int = 0  # the number of typed turns so far
    prompted: bool = False  # vaultlearn's inbox or lists had been shown in the session
    written_in: str = ""  # for a link that the agent wrote: the file that it went into


class Trail(Struct, frozen=True, omit_defaults=True):
    session: str
    started: str
    parent: str = ""
    resumed: bool = False  # its first events are missing, as they are in a fork, whose original has them
    mentions: tuple[NoteMention, ...] = ()
    project: str = ""
    files: tuple[str, ...] = ()  # the first that it edited, relative to its folder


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


class Surroundings(Protocol):
    def written_rules(self) -> Sequence[WrittenRule]: ...

    def notes(self) -> Sequence[VaultNote]: ...

    def has_note(self, target: str) -> bool:
        """Whether a path or a name means a note. Quick, since it reads none."""

    def graph(self, trails: Sequence[Trail] | None = None) -> Any:
        """The link graph, with every session or only these."""

    def session(self, session_id: str) -> Session | None: ...

    def is_untouched(self, lesson: Lesson) -> bool:
        """Whether the person has neither changed its note in any way, nor linked to it."""

    def is_gone(self, project: str, path: str) -> bool:
        """Whether the project is on this machine, and lacks the file."""
