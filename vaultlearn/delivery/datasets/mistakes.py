"""Finds a wrong step together with the step that put it right."""

from collections.abc import Iterator, Sequence
from typing import NamedTuple

from vaultlearn.delivery.datasets.records import Task
from vaultlearn.model.session import Event, ToolCall, Turn
from vaultlearn.text.words import content_words, overlap

REACH = 3  # how many actions apart a mistake and its mending can be
ALIKE_FROM = 0.5


class Mistake(NamedTuple):
    task: Task
    place: int  # of the wrong step in the task's work
    wrong: ToolCall
    right: ToolCall
    recovery: Sequence[Event]  # from the right step to the end of its task
    went_well: bool  # how that task ended
    correction: Turn | None = None  # the person's words, where it was they who objected

    @property
    def signal(self) -> str:
        if self.wrong.outcome != "ok":
            return self.wrong.outcome
        return "corrected" if self.correction else "failed"  # a pipe can hide a failure


def mistakes(tasks: Sequence[Task]) -> Iterator[Mistake]:
    for task, following in zip(tasks, [*tasks[1:], None], strict=False):
        yield from _recoveries(task)
        if following and following.went_well and (corrected := _corrected(task, following)):
            yield corrected


def actions(task: Task) -> list[tuple[int, ToolCall]]:
    """The calls that do something, and any other that the person refused, with their places."""
    calls = ((place, event) for place, event in enumerate(task.work) if isinstance(event, ToolCall))
    return [(place, call) for place, call in calls if call.action in ("shell", "edit") or call.outcome == "rejected"]


def _recoveries(task: Task) -> Iterator[Mistake]:
    calls = {event.key: (place, event) for place, event in enumerate(task.work) if isinstance(event, ToolCall)}
    for key, (place, wrong) in calls.items():
        if fix := calls.get(task.fixes.get(key, "")):
            yield Mistake(task, place, wrong, fix[1], task.work[fix[0] :], task.went_well)


def _corrected(task: Task, following: Task) -> Mistake | None:
    last = actions(task)[-REACH:]
    refused = [(place, call) for place, call in last[-1:] if call.outcome == "rejected"]
    for place, wrong in refused or (last[::-1] if task.reaction == "corrected" else []):
        for later, right in actions(following)[:REACH]:
            if right.outcome == "ok" and _replaces(right, wrong, following.request):
                return Mistake(task, place, wrong, right, following.work[later:], True, following.request)
    return None


def _replaces(right: ToolCall, wrong: ToolCall, correction: Turn) -> bool:
    if right.action != wrong.action:
        return False
    if wrong.action == "edit":
        return right.subject == wrong.subject and right.detail != wrong.detail
    old, new, said = (content_words(text) for text in (wrong.subject, right.subject, correction.text))
    # The person's words must explain the change: they name what came in, and what went out or what it was for.
    is_asked_for = (new - old) & said and (wrong.outcome == "rejected" or old & said or old & new)
    return bool(is_asked_for) or (wrong.outcome == "rejected" and old != new and overlap(old, new) >= ALIKE_FROM)
