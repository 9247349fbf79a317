"""Training examples, drawn from a session: which of its events go in each column, and what labelled them."""

from bisect import bisect_right
from collections.abc import Collection, Iterator, Sequence
from itertools import accumulate, islice, zip_longest
from typing import NamedTuple

from vaultlearn.mining.recoveries.extract import extract_stumbles
from vaultlearn.mining.turns import GOOD_ENDINGS, STUMBLES, Ending, episode_ending, episodes, session_ending
from vaultlearn.model.session import Event, Reply, Session, ToolCall, Turn
from vaultlearn.text.terminal import one_line, shorten
from vaultlearn.text.words import content_words, overlap

MAX_CONTEXT_CHARS = 6_000
MAX_TURN_CHARS = 3_000
MAX_RECORD_CHARS = 24_000
MAX_QUOTED_CHARS = 160
MAX_ACTIONS_APART = 3  # between a mistake and its mending
MIN_OVERLAP = 0.5


class Example(NamedTuple):
    columns: dict[str, Sequence[Event] | bool]
    about: Event
    signal: str  # what gave it its label


class Task(NamedTuple):
    """One request, the work on it, and how that ended."""

    request: Turn
    work: Sequence[Event]
    ending: Ending
    earlier: Sequence[Event]  # the request before it and its answer, without which "yes" means nothing

    @property
    def went_well(self) -> bool:
        return self.ending in GOOD_ENDINGS

    @property
    def actions(self) -> list[ToolCall]:
        """The calls that do something, and any other that the person refused."""
        calls = (event for event in self.work if isinstance(event, ToolCall))
        return [call for call in calls if call.action in ("shell", "edit") or call.outcome == "rejected"]

    def before(self, event: Event, *then: Event) -> list[Event]:
        """The request and the latest work up to the event, ending where the assistant speaks next."""
        work = [*self.work[: self.work.index(event)], *then]
        while work and not isinstance(work[-1], Turn | ToolCall):
            work.pop()
        return [*self.earlier, self.request, *_within(MAX_CONTEXT_CHARS - 1, work[::-1])[::-1]]


class Mistake(NamedTuple):
    task: Task
    wrong: ToolCall
    mending: Task  # the one that holds the right step
    right: ToolCall

    @property
    def correction(self) -> Turn | None:
        """The person's words, where it was they who objected."""
        return None if self.mending is self.task else self.mending.request

    @property
    def signal(self) -> str:
        if self.wrong.outcome != "ok":
            return self.wrong.outcome
        return "corrected" if self.correction else "failed"  # a pipe can hide a failure

    def reflection(self) -> str:
        """Filled in from the log, so it claims no cause that the log doesn't show."""
        wrong, right = self.wrong, self.right
        step = f"My change to {wrong.subject}" if wrong.action == "edit" else f"`{_quoted(wrong.subject)}`"
        plan = "I'll redo it." if right.action == "edit" else f"I'll use `{_quoted(right.subject)}` instead."
        if self.correction:
            return f'{step} was not what you wanted: "{_quoted(self.correction.text)}". {plan}'
        ending = {"timeout": "timed out", "denied": "was not allowed"}.get(wrong.outcome, "failed")
        return f'{step} {ending}: "{_quoted(wrong.output)}". {plan}' if wrong.output else f"{step} {ending}. {plan}"


class Examples:
    """A method for each kind. `corrections` holds the keys of the turns that are known to correct the agent."""

    def __init__(self, session: Session, corrections: Collection[str]) -> None:
        self._session = session
        self._tasks = list(_tasks_of(session, corrections))

    def sft(self) -> Iterator[Example]:
        """Each run of tasks that went well, in pieces of a size that can be trained on."""
        runs: list[list[Event]] = [[]]
        for task in self._tasks if session_ending(self._session) in GOOD_ENDINGS else ():
            events = [task.request, *task.work] if task.went_well else []
            if not events or sum(map(_size_of, [*runs[-1], *events])) > MAX_RECORD_CHARS:
                runs.append([])
            runs[-1] += events
        return (Example({"messages": _within(MAX_RECORD_CHARS, run)}, run[0], "ended well") for run in runs if run)

    def preference(self) -> Iterator[Example]:
        for mistake in self._mistakes():
            task, wrong, _, right = mistake
            yield Example({"prompt": task.before(wrong), "chosen": [right], "rejected": [wrong]}, wrong, mistake.signal)

    def unpaired(self) -> Iterator[Example]:
        """A call that worked is good only in a task that went well: it may be what the person objected to."""
        fixes = self._fixes()
        for task in self._tasks:
            labelled: list[tuple[Event, str]] = [
                (call, call.outcome)
                for call in task.actions
                if call.outcome in (*STUMBLES, "rejected")
                or (call.outcome == "ok" and task.went_well and call.key not in fixes)
            ]
            if task.ending in ("accepted", "corrected"):
                labelled += ((last, task.ending) for last in task.work[-1:] if isinstance(last, Reply))
            for event, signal in labelled:
                is_good = signal in ("ok", "accepted")
                yield Example({"prompt": task.before(event), "completion": [event], "label": is_good}, event, signal)

    def revision(self) -> Iterator[Example]:
        """Of a task's first mistake. The wrong step is in the prompt, so that a trainer puts no loss on it."""
        firsts: dict[str, Mistake] = {}
        for mistake in self._mistakes():
            if mistake.mending.went_well:
                firsts.setdefault(mistake.task.request.key, mistake)
        for mistake in firsts.values():
            task, wrong, mending, right = mistake
            prompt = task.before(wrong, wrong, *filter(None, [mistake.correction]))
            recovery = _within(MAX_RECORD_CHARS, mending.work[mending.work.index(right) :])
            completion = [Reply(wrong.key, wrong.at, mistake.reflection()), *recovery]
            yield Example({"prompt": prompt, "completion": completion}, wrong, mistake.signal)

    def _fixes(self) -> dict[str, str]:
        """By a failed call's key. The recovery miner passes over a test that was dodged and a bypassed safeguard."""
        stumbles = (each for each in extract_stumbles(self._session) if each.remedy.change not in ("again", "avoid"))
        return {each.sighting.turn: each.fix for each in stumbles if each.fix}

    def _mistakes(self) -> Iterator[Mistake]:
        fixes = self._fixes()
        for task, following in zip_longest(self._tasks, self._tasks[1:]):
            calls = {event.key: event for event in task.work if isinstance(event, ToolCall)}
            yield from (Mistake(task, calls[key], task, calls[fixes[key]]) for key in calls if fixes.get(key) in calls)
            if following and following.went_well:
                yield from islice(_corrections(task, following), 1)


def _tasks_of(session: Session, corrections: Collection[str]) -> Iterator[Task]:
    earlier: list[Event] = []
    for episode in episodes(session):
        ending = episode_ending(episode)
        if episode.reaction is None and session.reward is not None:
            ending = "finished" if session_ending(session) in GOOD_ENDINGS else "failed"
        elif episode.reaction and episode.reaction.key in corrections and ending != "accepted":
            ending = "corrected"
        if episode.request:
            yield Task(episode.request, episode.events, ending, earlier)
            earlier = [episode.request, *(event for event in episode.events[-1:] if isinstance(event, Reply))]


def _corrections(task: Task, following: Task) -> Iterator[Mistake]:
    last = task.actions[-MAX_ACTIONS_APART:]
    refused = [call for call in last[-1:] if call.outcome == "rejected"]
    for wrong in refused or (last[::-1] if task.ending == "corrected" else []):
        for right in following.actions[:MAX_ACTIONS_APART]:
            if right.outcome == "ok" and right.action == wrong.action and _replaces(right, wrong, following.request):
                yield Mistake(task, wrong, following, right)


def _replaces(right: ToolCall, wrong: ToolCall, correction: Turn) -> bool:
    if wrong.action == "edit":
        return right.subject == wrong.subject and right.detail != wrong.detail
    old, new, said = (content_words(text) for text in (wrong.subject, right.subject, correction.text))
    # The person's words must explain the change: they name what came in, and what went out or what it was for.
    is_asked_for = (new - old) & said and (wrong.outcome == "rejected" or old & said or old & new)
    return bool(is_asked_for) or (wrong.outcome == "rejected" and old != new and overlap(old, new) >= MIN_OVERLAP)


def _quoted(text: str) -> str:
    return shorten(one_line(text), MAX_QUOTED_CHARS)


def _within(room: int, events: Sequence[Event]) -> Sequence[Event]:
    """As many of the first as fit."""
    return events[: bisect_right(list(accumulate(map(_size_of, events))), room)]


def _size_of(event: Event) -> int:
    if isinstance(event, ToolCall):
        return 60 + len(event.subject) + len(event.detail) + len(event.output)
    return min(len(event.text), MAX_TURN_CHARS) if isinstance(event, Turn | Reply) else 0
