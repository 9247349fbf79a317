"""Where sessions touched notes, and what the link graph makes of that."""

from collections.abc import Sequence
from typing import Literal, NamedTuple, Protocol

from msgspec import Struct

from vaultlearn.model.lesson import Sighting


class Mention(Struct, frozen=True, omit_defaults=True, gc=False):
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
    mentions: tuple[Mention, ...] = ()


class Meeting(NamedTuple):
    """Two notes in one session."""

    first: str  # when that first happened
    sessions: int


class NoteHistory(Protocol):
    """The link graph, as a miner sees it."""

    def resolve(self, target: str) -> str | None:
        """The path of the note that a mention means."""

    def line_of(self, session: str) -> str:
        """One name for a session and all of its forks."""

    def visits(self, path: str) -> Sequence[Mention]:
        """The mentions that show interest in this note, oldest first: none in bulk, and none that we led to."""

    def personal_links_to(self, path: str) -> Sequence[str]:
        """The notes from which a person, and no agent in a logged session, linked to this one."""

    def had_met(self, first: str, second: str, before: str) -> bool:
        """Whether the notes are linked, or were in one session before that time."""
