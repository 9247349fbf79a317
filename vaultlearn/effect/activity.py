"""Which sessions gave a lesson the opportunity to matter."""

import hashlib
import re
from bisect import bisect
from collections import defaultdict
from collections.abc import Callable, Iterable, Mapping, Sequence
from functools import cache, cached_property, partial
from typing import NamedTuple, TypeVar

import msgspec
import numpy as np
from numpy.typing import NDArray

from vaultlearn.config.settings import GuardRule
from vaultlearn.delivery.guards import GuardHit, either, replay
from vaultlearn.delivery.log import Delivery
from vaultlearn.delivery.snapshot import role_of
from vaultlearn.effect.statistics import Opportunity, Reach
from vaultlearn.ledger.sessions import SessionStore
from vaultlearn.ledger.signals import SignalStore
from vaultlearn.mining.activity import ACTIVITY, Activity, checksums
from vaultlearn.model import times
from vaultlearn.model.lesson import GLOBAL_SCOPE, Lesson, Sighting
from vaultlearn.model.session import Session
from vaultlearn.model.times import stamp_of
from vaultlearn.review.amend import REVISED
from vaultlearn.shell.mentions import mentions, named_steps
from vaultlearn.shell.patterns import literal_part, path_fits
from vaultlearn.shell.programs import SUBCOMMAND_PROGRAMS, command_name
from vaultlearn.text.words import content_words
from vaultlearn.workspace.workspace import Workspace

MIN_SHARED_WORDS = 2  # that a session's prompts must have in common with a lesson, or a third of them if that is more
MAX_OPEN_SESSIONS = 20  # that are taken to be open at once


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
            *([f"ran {either(self.commands)}"] if self.commands else []),
            *([f"touched {either(self.paths)}"] if self.paths else []),
            *(["spoke of its subject"] if self.words else []),
        ]
        return f"sessions that {' or '.join(parts) or 'repeated it'}"


class History:
    def __init__(self, activities: Sequence[Activity]) -> None:
        self.activities = sorted(activities, key=lambda activity: (activity.started, activity.session))
        self.by_id = {activity.session: activity for activity in activities}
        self.projects = {activity.project for activity in activities}
        self.newest = max((activity.ended for activity in activities), default="")
        self._by = cache(self._make_index)
        self._editing = {activity.session for activity in activities if activity.edited}
        self._using_shell = {activity.session for activity in activities if activity.used_shell}

    def doing(self, work: Work) -> set[str]:
        """The ids of the sessions that did the work, in any project."""
        found = self.running(work.commands)
        for glob in work.paths:
            literal, fits = literal_part(glob), cache(partial(path_fits, glob=glob))
            likely = (
                (each.session, path)
                for each in self.activities
                if literal in each.paths
                for path in each.paths.splitlines()
            )
            found.update(session for session, path in likely if literal in path and fits(path))
        if work.words:
            stems, owners = self._words
            shared = np.bincount(owners[np.isin(stems, np.frombuffer(checksums(work.words), np.uint32))])
            needed = max(min(MIN_SHARED_WORDS, len(work.words)), len(work.words) // 3)
            found.update(self.activities[row].session for row in np.flatnonzero(shared >= needed).tolist())
        return found.union(self._editing if work.any_edit else (), self._using_shell if work.any_command else ())

    def open_at(self, moment: str) -> list[Activity]:
        begun = bisect(self.activities, moment, key=lambda activity: activity.started)
        return [each for each in self.activities[max(0, begun - MAX_OPEN_SESSIONS) : begun] if each.ended >= moment]

    def running(self, commands: Iterable[str]) -> set[str]:
        return _with_any(commands, self._by("commands"))

    def failing(self, commands: Iterable[str]) -> set[str]:
        return _with_any(commands, self._by("failed"))

    def lacking(self, command: str) -> Activity | None:
        """The latest session that tried the command, if it was not found there."""
        tried = (self.by_id[session] for session in self.running([command]))
        latest = max(tried, key=lambda activity: activity.started, default=None)
        return latest if latest and any(_names(command, name) for name in latest.missing) else None

    @cached_property
    def _words(self) -> tuple[NDArray[np.uint32], NDArray[np.int32]]:
        """The checksum of every stem of every session, and the place of that session."""
        stems = np.frombuffer(b"".join(activity.words for activity in self.activities), np.uint32)
        counts = [len(activity.words) // stems.itemsize for activity in self.activities]
        return stems, np.repeat(np.arange(len(counts), dtype=np.int32), counts)

    def _make_index(self, field: str) -> dict[str, list[str]]:
        """The sessions under each value of that field of their activities."""
        sessions = defaultdict(list)
        for activity in self.activities:
            for value in getattr(activity, field):
                sessions[value].append(activity.session)
        return sessions


def _with_any(commands: Iterable[str], index: dict[str, list[str]]) -> set[str]:
    return {session for command in commands for name in index if _names(command, name) for session in index[name]}


def _names(command: str, name: str) -> bool:
    """`pytest` names `uv run pytest`, and `uv` names `uv add`."""
    return command in name and f" {command} " in f" {name} "


Summary = TypeVar("Summary")

RULE_KINDS = ("correction", "preference", "routine", "principle")
_TEST_COMMANDS = ("test", "pytest", "jest", "vitest", "rspec")


def load_history(workspace: Workspace) -> History:
    sessions = SessionStore(workspace.ledger).revisions()
    return History(_per_session(workspace, ACTIVITY.name, ACTIVITY.method, sessions, ACTIVITY.extract, Activity))


def guard_hits(workspace: Workspace, lesson: Lesson, rule: GuardRule) -> list[GuardHit]:
    """Where the guard has spoken, or would have before it was on, so that both sides are counted alike."""
    summaries = SessionStore(workspace.ledger).summaries()
    sessions = {each.id: each.revision for each in summaries if lesson.applies_to(each.project)}
    method = f"{ACTIVITY.version}:{hashlib.sha256(msgspec.json.encode(rule)).hexdigest()[:8]}:"
    return _per_session(
        workspace, f"guard:{lesson.id}", method, sessions, lambda each: replay(rule, each, ())[:1], GuardHit
    )


def work_of(lesson: Lesson, history: History) -> Work:
    named, in_trigger = mentions(lesson.statement), mentions(lesson.when)
    occasions = named_steps(f"{lesson.when}, {lesson.statement}")
    occasions += [each.text for each in in_trigger if each.kind == "command"]
    if re.search(r"(?i)\brun\w* (?:the |any )?tests\b", lesson.when):
        occasions += _TEST_COMMANDS
    commands = _command_names([*occasions, *(each.text for each in named if each.kind == "command")], history)
    own_paths = [*lesson.list_of("paths"), *(each.text for each in in_trigger if each.kind == "path")]
    paths = tuple(dict.fromkeys(own_paths or (each.text for each in named if each.kind == "path")))
    if lesson.kind == "recovery" and not commands:
        return Work(any_command=True)
    if lesson.kind not in RULE_KINDS:
        return Work(commands, paths) if commands or paths else Work(words=content_words(lesson.statement))
    # A rule that only asks for a step also applies where the step was left out.
    has_occasion = bool(commands or paths) and bool(occasions or own_paths or any(each.refused for each in named))
    return Work(commands, paths, any_edit=not has_occasion)


def _command_names(written: Iterable[str], history: History) -> tuple[str, ...]:
    """A code span may as well be a name or an error, so its program must be well known, or one that was run."""
    names = dict.fromkeys(command_name(each.split()) or _tool_name(each) for each in written)
    programs = {name: name.split()[0] for name in names if name}
    return tuple(name for name, first in programs.items() if first in SUBCOMMAND_PROGRAMS or history.running([first]))


def _tool_name(word: str) -> str:
    return word if "__" in word and " " not in word else ""


def _per_session(
    workspace: Workspace,
    name: str,
    method: str,
    revisions: Mapping[str, str],
    summarise: Callable[[Session], Sequence[Summary]],
    shape: type[Summary],
) -> list[Summary]:
    """Kept with the miners' signals, so that forgetting a session erases these too."""
    store = SignalStore(workspace.ledger)
    known = store.revisions(name)
    wanted = {session: method + revision for session, revision in revisions.items()}
    if behind := [session for session, revision in wanted.items() if known.get(session) != revision]:
        with workspace.locked(), workspace.ledger.transaction():
            for session in SessionStore(workspace.ledger).each(behind):
                store.save(name, session.id, wanted[session.id], summarise(session))
    return store.load(name, wanted, shape)


GUARD_OUTCOMES = ("warned", "denied", "reminded")
SAME_MOMENT_DAYS = 5 / 86_400  # a hook and a log stamp one prompt a little apart


class Timeline(NamedTuple):
    work: Work
    since: str  # when the lesson took its present form
    before: list[Opportunity]
    after: list[Opportunity]


def is_repeated_by_failing(lesson: Lesson) -> bool:
    """Running a procedure, citing a discovery or asking for a push once more is use. There, only a stumble counts."""
    return lesson.kind in ("procedure", "discovery") or role_of(lesson) == "request"


def repeats_of(lesson: Lesson, sightings: Iterable[Sighting]) -> list[Sighting]:
    """Those in which the person had to say it, or the agent ran into it."""
    if is_repeated_by_failing(lesson):
        return []
    return [each for each in sightings if each.role == "person" or lesson.kind == "recovery"]


def timeline_of(
    lesson: Lesson,
    history: History,
    repeats: Iterable[tuple[str, str]],
    deliveries: Sequence[Delivery] = (),
    written_for: Iterable[str] = (),
) -> Timeline:
    """`repeats` are pairs of session and time. In the projects `written_for`, an instruction file carries it."""
    work, since, written = work_of(lesson, history), _since(lesson, deliveries), set(written_for)
    hits = [(each.session, each.at) for each in deliveries if each.outcome in GUARD_OUTCOMES]
    repeated_at = dict(sorted([*repeats, *hits], key=lambda repeat: repeat[1], reverse=True))
    failing = history.failing(work.commands)
    repeating = failing | repeated_at.keys() if is_repeated_by_failing(lesson) else set(repeated_at)
    relevant, received = history.doing(work) | repeating, _by_session(deliveries, history)
    scope = {name.casefold() for name in lesson.scope}
    in_scope = {project for project in history.projects if GLOBAL_SCOPE in scope or project.casefold() in scope}
    timeline = Timeline(work, since, [], [])
    for activity in [each for each in history.activities if each.project in in_scope and each.session in relevant]:
        session = activity.session
        given = received.get(session)
        reach = _reach(given, repeated_at.get(session, "")) if given else "missed"
        reach = "delivered" if activity.project in written else reach
        stumbled = session in failing if work.commands else activity.is_rough
        opportunity = Opportunity(activity.started, activity.agent, session in repeating, stumbled, reach)
        (timeline.after if activity.started >= since else timeline.before).append(opportunity)
    return timeline


def last_change(lesson: Lesson) -> str:
    """The start of the day of its promotion, or the moment of a later revision. Empty if the note has neither."""
    return max(stamp_of(lesson.text_of(name)) for name in ("promoted", REVISED))


def _since(lesson: Lesson, deliveries: Sequence[Delivery]) -> str:
    """A guard counts from its first hit, since it did nothing until then."""
    guarded = next((each.at for each in deliveries if each.outcome in GUARD_OUTCOMES), "")
    return max(_promoted_at(lesson, deliveries), stamp_of(lesson.text_of(REVISED)), guarded)


def _promoted_at(lesson: Lesson, deliveries: Sequence[Delivery]) -> str:
    """Given only a day, which may also hold the sessions that taught it: the day's first delivery, or its end."""
    promoted = stamp_of(lesson.text_of("promoted")) or stamp_of(lesson.last_seen)
    if not promoted.endswith("T00:00:00.000Z"):
        return promoted
    return min([f"{times.day(promoted)}T23:59:59.999Z", *(each.at for each in deliveries if each.at >= promoted)])


def _by_session(deliveries: Iterable[Delivery], history: History) -> dict[str, list[Delivery]]:
    """`recall` and MCP don't know their session, so theirs go to those that were running in the project."""
    received = defaultdict(list)
    for delivery in deliveries:
        if delivery.session:
            received[delivery.session].append(delivery)
        else:
            for activity in history.open_at(delivery.at):
                if delivery.project in ("", activity.project):
                    received[activity.session].append(delivery)
    return received


def _reach(given: Sequence[Delivery], repeated_at: str) -> Reach:
    delivered = [each for each in given if each.outcome != "withheld"]
    if not delivered:
        return "withheld"
    first = delivered[0]
    if not repeated_at or first.event == "start" or first.outcome in GUARD_OUTCOMES:
        return "delivered"
    return "delivered" if times.days_between(first.at, repeated_at) > SAME_MOMENT_DAYS else "late"
