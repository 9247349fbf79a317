"""How a workflow talks to whoever is waiting for it."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import Literal

from msgspec import Struct


class Reporter:
    """Keeps the warnings and shows nothing. A front overrides what it can display."""

    def __init__(self) -> None:
        self.warnings: list[str] = []

    def notice(self, message: str) -> None:
        pass

    def warn(self, message: str) -> None:
        self.warnings.append(message)

    @contextmanager
    def progress(self, label: str, total: int) -> Iterator[Callable[[int], None]]:
        """Yields a function that advances the bar by so many units."""
        yield lambda _units: None


class Check(Struct, frozen=True):
    """One line of `doctor`."""

    subject: str
    level: Literal["ok", "warning", "problem"]
    detail: str
    fix: str = ""
