"""A change to the library that waits for the person's yes."""

from typing import Literal

from msgspec import Struct


class Proposal(Struct, frozen=True, omit_defaults=True):
    verdict: Literal["merge", "retire", "revise"]
    lesson: str  # the id of a promoted lesson
    why: str  # one sentence, shown in review and kept in the commit
    other: str = ""  # the id to merge into, or the one that supersedes it
    statement: str | None = None  # for `revise`, each part that changes
    when: str | None = None
    scope: tuple[str, ...] | None = None
    standing: str | None = None
