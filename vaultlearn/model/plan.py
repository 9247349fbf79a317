"""File changes that a workflow has worked out and not yet made."""

from msgspec import Struct


class FileChange(Struct, frozen=True):
    """Applied only if the file still holds `before`. None means no file; a move is a deletion and a creation."""

    path: str  # relative to the plan's root, with forward slashes
    before: bytes | None
    after: bytes | None


class Plan(Struct, frozen=True):
    changes: tuple[FileChange, ...] = ()
    message: str = ""  # the commit message; without one nothing is committed
