"""Aligns runs: gathers steps around each telling one, for as long as most of its runs agree, and then orders them.

Growing from anchors, over a bounded sample, keeps the work linear in the number of runs.
"""

from collections import Counter, defaultdict
from collections.abc import Iterable, Sequence
from itertools import combinations, pairwise
from typing import NamedTuple

from vaultlearn.mining.procedures.runs import Run
from vaultlearn.mining.programs import is_everyday, purpose_of

MAX_GAP = 3  # other steps allowed between two of a sequence
MOST_STEPS = 10
MOST_ANCHORS = 60
SAMPLE = 300  # the latest runs of an anchor decide its sequence
KEPT_BY_A_STEP = 0.5  # of the sessions that had the sequence before the step was added
KEPT_IN_ALL = 0.3  # of the sessions that have the anchor
USUAL_WAY = 0.2

Steps = tuple[str, ...]


class Aligned(NamedTuple):
    steps: Steps
    anchor: str
    own: Steps  # the telling steps that no commoner sequence has
    runs: list[Run]  # all that took these steps, however they ended
    is_usual: bool  # it has several telling steps, or is a common way to reach its last one


class _Placed(NamedTuple):
    run: Run
    places: dict[str, int]


def align(runs: Sequence[Run], least_sessions: int) -> list[Aligned]:
    """Maximal sequences in one project's runs, commonest first."""
    by_step: dict[str, list[_Placed]] = defaultdict(list)
    for run in runs:
        placed = _Placed(run, {move.name: place for place, move in enumerate(run.moves)})
        for name in placed.places:
            by_step[name].append(placed)
    good = {name: [one for one in found if one.run.ended_well] for name, found in by_step.items()}
    support = {name: _sessions(found) for name, found in good.items() if not is_everyday(name)}

    found: list[Aligned] = []
    covered: set[str] = set()
    for anchor in sorted(support, key=lambda name: (-support[name], name))[:MOST_ANCHORS]:
        if anchor in covered or support[anchor] < least_sessions:
            continue
        steps = _grow(anchor, good[anchor][-SAMPLE:], least_sessions)
        if len(steps) >= 2:
            own = tuple(step for step in steps if step not in covered and not is_everyday(step))
            matching = [one for one in by_step[anchor] if _follows(one.places, steps)]
            is_usual = len(own) >= 2 or _sessions(matching) >= USUAL_WAY * _sessions(by_step[steps[-1]])
            found.append(Aligned(steps, anchor, own, [one.run for one in matching], is_usual))
            covered.update(own)
    return found


def nearby(run: Run, steps: Sequence[str]) -> list[str]:
    """The run's other steps that lie among these, or within a gap of their ends."""
    names = [move.name for move in run.moves]
    places = [place for place, name in enumerate(names) if name in steps]
    return [name for name in names[max(0, places[0] - MAX_GAP - 1) : places[-1] + MAX_GAP + 2] if name not in steps]


def _grow(anchor: str, runs: list[_Placed], least_sessions: int) -> Steps:
    steps: Steps = (anchor,)
    floor = max(least_sessions, KEPT_IN_ALL * _sessions(runs))
    while len(steps) < MOST_STEPS:
        with_step: dict[str, list[_Placed]] = defaultdict(list)
        for one in runs:
            for name in nearby(one.run, steps):
                with_step[name].append(one)
        needed = max(floor, KEPT_BY_A_STEP * _sessions(runs))
        longer = [_ordered((*steps, name), found) for name, found in with_step.items() if _sessions(found) >= needed]
        best = max(longer, key=lambda one: (_sessions(one[1]), one[0]), default=None)
        if best is None or _sessions(best[1]) < needed:
            break
        steps, runs = best
    return steps


def _ordered(steps: Steps, runs: list[_Placed]) -> tuple[Steps, list[_Placed]]:
    """Of the orders that were really taken, the one that agrees most with the others, and the runs that follow it."""
    orders = list({one.run.session: tuple(sorted(steps, key=one.places.__getitem__)) for one in runs}.values())
    votes = Counter(pair for order in orders for pair in combinations(order, 2))
    usual = max(dict.fromkeys(orders), key=lambda order: sum(votes[pair] for pair in combinations(order, 2)))
    return usual, [one for one in runs if _follows(one.places, usual)]


def _follows(places: dict[str, int], steps: Steps) -> bool:
    """Checks may come in any order. Every other step must come in its turn."""
    if not all(step in places for step in steps):
        return False
    close = all(later - earlier <= MAX_GAP + 1 for earlier, later in pairwise(sorted(map(places.__getitem__, steps))))
    in_turn = [places[step] for step in steps if purpose_of(step) != "check"]
    return close and in_turn == sorted(in_turn)


def _sessions(runs: Iterable[_Placed]) -> int:
    return len({one.run.session for one in runs})
