"""A session as the data sets see it: its tasks, with the miners' view of how each ended and what mended a failure."""

from collections.abc import Collection, Sequence

from vaultlearn.delivery.datasets.records import Task
from vaultlearn.mining.outcome import GOOD_ENDINGS, episode_ending, episodes, session_ending
from vaultlearn.mining.recoveries.remedies import worked
from vaultlearn.mining.recoveries.stumbles import LOOK_AHEAD, Stumble, notice_stumbles
from vaultlearn.mining.steps import steps_of
from vaultlearn.model.session import Event, Reply, Session, ToolCall
from vaultlearn.text.terminal import one_line


def judged_tasks(session: Session, corrections: Collection[str]) -> list[Task]:
    """`corrections` holds the keys of the turns that are known to correct the agent."""
    tasks, fixes = [], _fixes(session)
    earlier: list[Event] = []
    for episode in episodes(session):
        if episode.request is None:
            continue
        ending = episode_ending(episode)
        if episode.reaction is None and session.reward is not None:
            ending = "finished" if session_ending(session) in GOOD_ENDINGS else "failed"
        elif episode.reaction and episode.reaction.key in corrections and ending != "accepted":
            ending = "corrected"
        reaction = ending if ending == "accepted" or ending == "corrected" else "none"
        tasks.append(Task(episode.request, episode.events, ending in GOOD_ENDINGS, reaction, fixes, earlier))
        earlier = [episode.request, *(event for event in episode.events[-1:] if isinstance(event, Reply))]
    return tasks


def _fixes(session: Session) -> dict[str, str]:
    """The recovery miner passes over a lucky retry, a test that was dodged and a safeguard that was bypassed."""
    calls = session.calls
    places = {call.key: place for place, call in enumerate(calls)}
    fixes = {}
    for stumble in notice_stumbles(session):
        place = places.get(stumble.sighting.turn)
        if place is not None and (fix := _fix_among(calls[place + 1 : place + 1 + LOOK_AHEAD], stumble)):
            fixes[stumble.sighting.turn] = fix.key
    return fixes


def _fix_among(later: Sequence[ToolCall], stumble: Stumble) -> ToolCall | None:
    if stumble.remedy.change in ("again", "avoid"):
        return None
    for call in filter(worked, later):
        if stumble.remedy.change == "first":
            if any(stumble.remedy.value.startswith(step.name) for step in steps_of(call)):
                return call
        elif stumble.worked.rstrip("…") in one_line(f"{call.tool} {call.subject}"):
            return call
    return None
