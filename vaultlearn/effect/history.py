"""What each session did, and which sessions did the kind of work that a lesson is about."""

from bisect import bisect
from collections import Counter, defaultdict
from collections.abc import Callable, Iterable, Sequence
from functools import cached_property
from typing import NamedTuple

from msgspec import Struct

from vaultlearn.hooks.patterns import literal_part, path_fits

SHARED_WORDS = 2  # that a session's prompts must have in common with a lesson, or a third of them if that is more
SIDE_BY_SIDE = 20  # the most sessions that are taken to be open at once


class Activity(Struct, frozen=True, omit_defaults=True, gc=False):
    """A session in a few words. Commands are names without arguments, such as `git push`."""

    session: str
    agent: str
    project: str
    started: str
    ended: str
    commands: tuple[str, ...] = ()
    failed: tuple[str, ...] = ()  # commands that stumbled at least once
    missing: tuple[str, ...] = ()  # commands and tools that were not found, the last time that they were tried
    paths: tuple[str, ...] = ()  # read or changed
    words: tuple[str, ...] = ()  # stems of what the person typed
    edited: bool = False
    used_shell: bool = False
    is_rough: bool = False  # an unusual share of its calls stumbled


class Work(NamedTuple):
    """A session did this work if any one part fits it."""

    commands: tuple[str, ...] = ()
    paths: tuple[str, ...] = ()  # globs
    words: frozenset[str] = frozenset()
    any_edit: bool = False
    any_command: bool = False

    def in_words(self) -> str:
        parts = [
            *(["edited files"] if self.any_edit else []),
            *(["ran commands"] if self.any_command else []),
            *([f"ran {_either(self.commands)}"] if self.commands else []),
            *([f"touched {_either(self.paths)}"] if self.paths else []),
            *(["spoke of its subject"] if self.words else []),
        ]
        return f"sessions that {' or '.join(parts) or 'repeated it'}"


class History:
    def __init__(self, activities: Sequence[Activity]) -> None:
        """Oldest first."""
        self.activities = activities
        self.by_id = {activity.session: activity for activity in activities}
        self.projects = {activity.project for activity in activities}
        self.newest = max((activity.ended for activity in activities), default="")

    def doing(self, work: Work) -> set[str]:
        """The ids of the sessions that did the work, in any project."""
        found = self.running(work.commands)
        for glob in work.paths:
            literal = literal_part(glob)
            fitting = (path for path in self._by_path if literal in path and path_fits(path, glob))
            found.update(*(self._by_path[path] for path in fitting))
        shared = Counter(session for word in work.words for session in self._by_word.get(word, ()))
        needed = max(min(SHARED_WORDS, len(work.words)), len(work.words) // 3)
        found.update(session for session, count in shared.items() if count >= needed)
        return found.union(self._editing if work.any_edit else (), self._using_shell if work.any_command else ())

    def open_at(self, moment: str) -> list[Activity]:
        begun = bisect(self.activities, moment, key=lambda activity: activity.started)
        return [each for each in self.activities[max(0, begun - SIDE_BY_SIDE) : begun] if each.ended >= moment]

    def running(self, commands: Iterable[str]) -> set[str]:
        return _with_any(commands, self._by_command)

    def failing(self, commands: Iterable[str]) -> set[str]:
        return _with_any(commands, self._by_failure)

    def lacking(self, command: str) -> Activity | None:
        """The latest session that tried the command, if it was not found there."""
        tried = (self.by_id[session] for session in self.running([command]))
        latest = max(tried, key=lambda activity: activity.started, default=None)
        return latest if latest and any(_names(command, name) for name in latest.missing) else None

    @cached_property
    def _editing(self) -> set[str]:
        return {activity.session for activity in self.activities if activity.edited}

    @cached_property
    def _using_shell(self) -> set[str]:
        return {activity.session for activity in self.activities if activity.used_shell}

    @cached_property
    def _by_command(self) -> dict[str, list[str]]:
        return self._index(lambda activity: activity.commands)

    @cached_property
    def _by_failure(self) -> dict[str, list[str]]:
        return self._index(lambda activity: activity.failed)

    @cached_property
    def _by_path(self) -> dict[str, list[str]]:
        return self._index(lambda activity: map(str.casefold, activity.paths))

    @cached_property
    def _by_word(self) -> dict[str, list[str]]:
        return self._index(lambda activity: activity.words)

    def _index(self, keys_of: Callable[[Activity], Iterable[str]]) -> dict[str, list[str]]:
        sessions = defaultdict(list)
        for activity in self.activities:
            for key in keys_of(activity):
                sessions[key].append(activity.session)
        return sessions


def _with_any(commands: Iterable[str], index: dict[str, list[str]]) -> set[str]:
    return {session for command in commands for name in index if _names(command, name) for session in index[name]}


def _names(command: str, name: str) -> bool:
    """`pytest` names `uv run pytest`, and `uv` names `uv add`."""
    return command in name and f" {command} " in f" {name} "


def _either(names: Sequence[str]) -> str:
    return " or ".join(f"`{name}`" for name in names)
