"""Sessions, repeats and delivered tokens over time."""

from collections import Counter
from collections.abc import Iterable, Sequence
from datetime import date, timedelta
from math import ceil

from msgspec import Struct

from vaultlearn.model.lesson import Sighting
from vaultlearn.model.moments import day

MOST_PERIODS = 12
LONGEST_DAYS = 672  # 12 periods of 8 weeks


class Period(Struct, frozen=True):
    start: str
    sessions: int
    repeats: int
    tokens: int


def first_in_each_session(sightings: Iterable[Sighting]) -> list[Sighting]:
    """Oldest first."""
    firsts: dict[str, Sighting] = {}
    for sighting in sorted(sightings, key=lambda sighting: sighting.at):
        firsts.setdefault(sighting.session, sighting)
    return list(firsts.values())


def once_ready(firsts: Sequence[Sighting], sessions: int, days: int) -> Sequence[Sighting]:
    """Those that came after a lesson had been seen in enough sessions, on enough days."""
    seen_on = set()
    for count, sighting in enumerate(firsts, 1):
        seen_on.add(day(sighting.at))
        if count >= sessions and len(seen_on) >= min(days, sessions):
            return firsts[count:]
    return ()


def periods(sessions: Sequence[str], repeats: Iterable[str], tokens: Sequence[tuple[str, int]]) -> list[Period]:
    """From the times of each. A period is a day in a short history, and otherwise a week or several."""
    days = [_date(at) for at in (*sessions, *(at for at, _ in tokens))]
    if not days:
        return []
    last = max(days)
    span = min(LONGEST_DAYS, (last - min(days)).days + 1)
    length = 1 if span <= MOST_PERIODS else 7 * ceil(span / 7 / MOST_PERIODS)

    def age(at: str) -> int:
        return (last - _date(at)).days // length

    held, repeated, spent = Counter(map(age, sessions)), Counter(map(age, repeats)), Counter[int]()
    for at, count in tokens:
        spent[age(at)] += count
    return [
        Period(str(last - timedelta(days=(back + 1) * length - 1)), held[back], repeated[back], spent[back])
        for back in reversed(range(ceil(span / length)))
    ]


def _date(at: str) -> date:
    return date.fromisoformat(day(at))
