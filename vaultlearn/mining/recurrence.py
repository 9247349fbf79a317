"""How often, how widely and how lately something came up."""

from collections.abc import Iterable
from typing import NamedTuple

from vaultlearn.model.lesson import Sighting
from vaultlearn.model.moments import day, days_between
from vaultlearn.text.terminal import counted

HALF_LIFE_DAYS = 60


class Recurrence(NamedTuple):
    times: int
    sessions: int
    days: int
    first: str
    last: str

    def reaches(self, sessions: int, days: int) -> bool:
        """Sessions must also span days, since a burst is one task."""
        return self.sessions >= sessions and self.days >= min(days, sessions)

    def freshness(self, newest: str) -> float:
        """1 for something seen in the newest session, halving with every `HALF_LIFE_DAYS` before it."""
        return float(0.5 ** (max(0.0, days_between(self.last, newest or self.last)) / HALF_LIFE_DAYS))

    def in_words(self) -> str:
        return f"in {counted(self.sessions, 'session')} on {counted(self.days, 'day')}"


def recurrence(sightings: Iterable[Sighting]) -> Recurrence:
    """Of one sighting or more. Copies of a turn in forks and exports count once."""
    turns: dict[str, Sighting] = {}
    for sighting in sightings:
        turns.setdefault(sighting.turn, sighting)
    times = [sighting.at for sighting in turns.values()]
    sessions = {sighting.session for sighting in turns.values()}
    return Recurrence(len(turns), len(sessions), len(set(map(day, times))), min(times), max(times))
