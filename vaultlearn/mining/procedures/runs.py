"""Boils the work on each request down to the steps that succeeded."""

from msgspec import Struct

from vaultlearn.mining.clauses import clauses
from vaultlearn.mining.outcome import GOOD_ENDINGS, Episode, episode_ending, episodes, session_ending
from vaultlearn.mining.programs import is_everyday, purpose_of
from vaultlearn.mining.steps import Step, in_scratch, quote_of, steps_of, within_project
from vaultlearn.model.lesson import Sighting
from vaultlearn.model.session import Session, ToolCall

MOST_MOVES = 30
_SHORT_REQUEST = 400  # a longer turn describes a task, and names no procedure
_MOST_ASKS = 4
_LONGEST_ASK = 80


class Move(Struct, frozen=True, array_like=True, gc=False):
    """A step as one run took it."""

    name: str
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
    moves: tuple[Move, ...]  # no name twice

    def move(self, name: str) -> Move:
        return next(move for move in self.moves if move.name == name)

    def sighting(self, name: str) -> Sighting:
        move = self.move(name)
        return Sighting(move.key, self.session, self.agent, move.at, "agent", move.quote, project=self.project)


def notice_runs(session: Session) -> list[Run]:
    lost = session.reward is not None and session_ending(session) not in GOOD_ENDINGS
    runs = []
    for episode in episodes(session):
        taken = _steps_taken(episode)
        if len(taken) < 2 or all(map(is_everyday, taken)):
            continue
        runs.append(
            Run(
                session=session.id,
                agent=session.agent,
                project=session.project,
                request=episode.request.key if episode.request else "",
                asks=_asks(episode),
                follows_edits=any(call.action == "edit" for call in episode.calls),
                ended_well=not lost and (session.reward is not None or episode_ending(episode) in GOOD_ENDINGS),
                moves=tuple(_move(step, call, session) for step, call in taken.values()),
            )
        )
    return runs


def _steps_taken(episode: Episode) -> dict[str, tuple[Step, ToolCall]]:
    """Each step once, where it first worked. A check stands where it last passed before anything was published."""
    taken: dict[str, tuple[Step, ToolCall]] = {}
    published = False
    for call in episode.calls:
        for step in steps_of(call) if call.outcome in ("ok", "unknown") else ():
            if in_scratch(step.folder):
                continue
            purpose = purpose_of(step.name)
            if purpose == "check" and not published:
                taken.pop(step.name, None)
            if len(taken) < MOST_MOVES:
                taken.setdefault(step.name, (step, call))
            published = published or purpose == "publish"
    return taken


def _move(step: Step, call: ToolCall, session: Session) -> Move:
    folder = within_project(step.folder, session.folder)
    quote = "" if is_everyday(step.name) else quote_of(step, call)
    return Move(step.name, step.form, folder, call.outcome == "ok" and not step.masked, call.key, call.at, quote)


def _asks(episode: Episode) -> tuple[str, ...]:
    if not episode.request or len(episode.request.text) > _SHORT_REQUEST:
        return ()
    return tuple(clause for clause in clauses(episode.request.text) if len(clause) <= _LONGEST_ASK)[:_MOST_ASKS]
