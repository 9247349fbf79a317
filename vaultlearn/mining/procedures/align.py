"""Aligns the steps that succeeded in several sessions into one recipe."""

from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator, Sequence
from itertools import combinations, pairwise
from typing import NamedTuple

from msgspec import Struct

from vaultlearn.mining.clauses import clauses
from vaultlearn.mining.steps import Step, in_scratch, quote_of, steps_of, within_project
from vaultlearn.mining.turns import GOOD_ENDINGS, PASSING_REWARD, Episode, episode_ending, episodes
from vaultlearn.model.lesson import Sighting
from vaultlearn.model.session import Session, ToolCall
from vaultlearn.shell.programs import is_everyday, purpose_of

MAX_MOVES = 30
MAX_REQUEST_CHARS = 400  # a longer turn describes a task, and names no procedure
MAX_GAP = 3  # other steps allowed between two of a sequence
MAX_STEPS = 10
MAX_ANCHORS = 60
SAMPLE = 300  # the latest runs of an anchor decide its sequence
KEPT_BY_A_STEP = 0.5  # of the sessions that had the sequence before the step was added
KEPT_IN_ALL = 0.3  # of the sessions that have the anchor
USUAL_WAY = 0.2

Steps = tuple[str, ...]


class Move(Struct, frozen=True, array_like=True, gc=False):
    """A step as one run took it."""

    place: int
    form: str
    folder: str
    proven: bool  # the log records that it succeeded
    key: str
    at: str
    quote: str  # empty for an everyday step, which is never quoted


class Run(Struct, frozen=True, array_like=True, gc=False):
    session: str
    agent: str
    project: str
    request: str  # the key of the turn that started it
    asks: tuple[str, ...]  # that turn's clauses
    follows_edits: bool
    ended_well: bool
    moves: dict[str, Move]  # by the step's name, in order

    def sighting(self, name: str) -> Sighting:
        move = self.moves[name]
        return Sighting(move.key, self.session, self.agent, move.at, "agent", move.quote, project=self.project)

    def order_of(self, steps: Iterable[str]) -> Steps:
        return tuple(sorted(steps, key=lambda name: self.moves[name].place))

    def follows(self, steps: Steps) -> bool:
        """Checks may come in any order. Every other step must come in its turn."""
        if not all(step in self.moves for step in steps):
            return False
        places = sorted(self.moves[step].place for step in steps)
        in_turn = tuple(step for step in steps if purpose_of(step) != "check")
        return all(b - a <= MAX_GAP + 1 for a, b in pairwise(places)) and in_turn == self.order_of(in_turn)

    def nearby(self, steps: Steps) -> list[str]:
        """Its other steps that lie among these, or within a gap of their ends."""
        places = [self.moves[step].place for step in steps]
        reach = range(min(places) - MAX_GAP - 1, max(places) + MAX_GAP + 2)
        return [name for name, move in self.moves.items() if move.place in reach and name not in steps]


def extract_runs(session: Session) -> list[Run]:
    taken = ((episode, _steps_taken(episode)) for episode in episodes(session))
    return [_run(session, *pair) for pair in taken if len(pair[1]) > 1 and not all(map(is_everyday, pair[1]))]


def _steps_taken(episode: Episode) -> dict[str, tuple[Step, ToolCall]]:
    """Each step once, where it first worked. A check stands where it last passed before anything was published."""
    taken: dict[str, tuple[Step, ToolCall]] = {}
    published = False
    for call in episode.calls:
        for step in steps_of(call) if call.outcome in ("ok", "unknown") else ():
            if step.folder and in_scratch(step.folder):
                continue
            purpose = purpose_of(step.name)
            if purpose == "check" and not published:
                taken.pop(step.name, None)
            if len(taken) < MAX_MOVES:
                taken.setdefault(step.name, (step, call))
            published = published or purpose == "publish"
    return taken


def _run(session: Session, episode: Episode, taken: dict[str, tuple[Step, ToolCall]]) -> Run:
    request, reward = episode.request, session.reward
    moves = {}
    for place, (step, call) in enumerate(taken.values()):
        folder = step.folder and within_project(step.folder, session.folder)
        proven, quote = call.outcome == "ok" and not step.masked, "" if is_everyday(step.name) else quote_of(step, call)
        moves[step.name] = Move(place, step.form, folder, proven, call.key, call.at, quote)
    return Run(
        session.id,
        session.agent,
        session.project,
        request=request.key if request else "",
        asks=tuple(clauses(request.text)) if request and len(request.text) <= MAX_REQUEST_CHARS else (),
        follows_edits=any(call.action == "edit" for call in episode.calls),
        ended_well=episode_ending(episode) in GOOD_ENDINGS if reward is None else reward >= PASSING_REWARD,
        moves=moves,
    )


class Aligned(NamedTuple):
    steps: Steps
    anchor: str
    runs: list[Run]  # all that took these steps, however they ended
    is_usual: bool  # it has several telling steps of its own, or is a common way to reach its last one


def align(runs: Sequence[Run], least_sessions: int) -> Iterator[Aligned]:
    """Maximal sequences in one project's runs, commonest first. Each is grown around a telling step."""
    by_step = _by_step((name, run) for run in runs for name in run.moves)
    good = {name: [run for run in found if run.ended_well] for name, found in by_step.items() if not is_everyday(name)}
    covered: set[str] = set()
    for anchor in sorted(good, key=lambda name: (-count_sessions(good[name]), name))[:MAX_ANCHORS]:
        if anchor not in covered and len(steps := _grow(anchor, good[anchor][-SAMPLE:], least_sessions)) > 1:
            own = (good.keys() & steps) - covered
            matching = [run for run in by_step[anchor] if run.follows(steps)]
            is_common = count_sessions(matching) >= USUAL_WAY * count_sessions(by_step[steps[-1]])
            yield Aligned(steps, anchor, matching, len(own) > 1 or is_common)
            covered |= own


def runs_by_nearby_step(runs: Sequence[Run], steps: Steps) -> dict[str, list[Run]]:
    return _by_step((name, run) for run in runs for name in run.nearby(steps))


def count_sessions(runs: Iterable[Run]) -> int:
    return len({run.session for run in runs})


def _by_step(pairs: Iterable[tuple[str, Run]]) -> dict[str, list[Run]]:
    runs = defaultdict(list)
    for name, run in pairs:
        runs[name].append(run)
    return runs


def _grow(anchor: str, runs: list[Run], least_sessions: int) -> Steps:
    """Adds steps for as long as most of the runs agree."""
    steps: Steps = (anchor,)
    floor = max(least_sessions, KEPT_IN_ALL * count_sessions(runs))
    while len(steps) < MAX_STEPS:
        needed = max(floor, KEPT_BY_A_STEP * count_sessions(runs))
        further = runs_by_nearby_step(runs, steps).items()
        longer = (_ordered((*steps, name), found) for name, found in further if count_sessions(found) >= needed)
        best = max(longer, key=lambda one: (count_sessions(one[1]), one[0]), default=None)
        if best is None or count_sessions(best[1]) < needed:
            break
        steps, runs = best
    return steps


def _ordered(steps: Steps, runs: list[Run]) -> tuple[Steps, list[Run]]:
    """Of the orders that were really taken, the one that agrees most with the others, and the runs that follow it."""
    orders = {run.session: run.order_of(steps) for run in runs}.values()
    votes = Counter(pair for order in orders for pair in combinations(order, 2))
    usual = max(dict.fromkeys(orders), key=lambda order: sum(votes[pair] for pair in combinations(order, 2)))
    return usual, [run for run in runs if run.follows(usual)]
