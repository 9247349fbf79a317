"""Runs a guard over past sessions, with the code that the hooks run."""

import os
from collections.abc import Collection, Iterator

import msgspec

from vaultlearn.config.delivery import GuardRule
from vaultlearn.hooks.calls import Place, Step, shell_steps
from vaultlearn.hooks.guards import Guard
from vaultlearn.hooks.project import checkout_root
from vaultlearn.model.session import Event, Session, ToolCall, Turn


class Hit(msgspec.Struct, frozen=True):
    """A moment at which the guard would have spoken."""

    session: str
    at: str
    subject: str  # the command or path; empty for the end of a turn
    objected: bool  # the person refused the call, or taught the lesson in their next turn


def replay(rule: GuardRule, session: Session, teaching_turns: Collection[str]) -> list[Hit]:
    guard = Guard("", rule.action, rule.commands, rule.paths, rule.reads, rule.unless, rule.before)
    is_here = not session.folder.startswith(("//", "\\\\")) and os.path.isdir(session.folder)
    place = Place(session.folder, checkout_root(session.folder) if is_here else session.folder)
    marks: set[str] = set()
    hits = []
    for calls, reply in _turns(session.events):
        taught = reply is not None and reply.key in teaching_turns
        for call in calls:
            if _speaks(guard, _steps(call, place), marks):
                subject = call.subject or " ".join(call.paths)
                hits.append(Hit(session.id, call.at, subject, taught or call.outcome == "rejected"))
        has_ended = reply is None or reply.how in ("prompt", "command")
        if calls and has_ended and guard.reminds_at_stop(marks, list):
            hits.append(Hit(session.id, calls[-1].at, "", taught))
    return hits


def _speaks(guard: Guard, steps: list[Step], marks: set[str]) -> bool:
    if guard.action != "require":
        return guard.is_broken_by(steps)
    reminds = guard.reminds_before(steps, marks, list)
    guard.observe(steps, marks)
    return reminds


def _turns(events: tuple[Event, ...]) -> Iterator[tuple[list[ToolCall], Turn | None]]:
    """The agent's calls, with what the person said after them."""
    calls: list[ToolCall] = []
    for event in events:
        if isinstance(event, ToolCall):
            calls.append(event)
        elif isinstance(event, Turn):
            yield calls, event
            calls = []
    yield calls, None


def _steps(call: ToolCall, place: Place) -> list[Step]:
    if call.action == "shell":
        return shell_steps(call.subject, place)
    paths = place.locate(list(call.paths))
    return [Step(None, paths if call.action == "edit" else [], paths if call.action == "read" else [])]
