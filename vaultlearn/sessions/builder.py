"""Assembles a session from what a reader finds. Everything kept passes through here, and is redacted here."""

import hashlib
import re
from collections import deque
from collections.abc import Callable
from datetime import UTC, datetime
from typing import Any, Literal

from msgspec.structs import replace

from vaultlearn.model.moments import days_between, parse, stamp
from vaultlearn.model.session import Event, Interruption, Outcome, Reply, Session, ToolCall, Turn
from vaultlearn.sessions import excerpts
from vaultlearn.sessions.log import Log
from vaultlearn.sessions.tools import describe, without_our_own_text
from vaultlearn.sessions.typed import typed_words
from vaultlearn.text.projects import without_credentials

How = Literal["prompt", "queued", "rejection", "command", "answer"]
When = str | float | None  # ISO, or seconds or milliseconds since 1970

TURN_CHARS = 20_000
REPLY_CHARS = 1_500
SUBJECT_CHARS = 600
DETAIL_CHARS = 300
OUTPUT_CHARS = 120
FAILURE_CHARS = 600
NAME_CHARS = 400
MAX_AGENT_EVENTS = 40_000
THINNED = "old steps of very long sessions"
_STEPS_KEPT_BEFORE_A_TURN = 5
_UNIQUE_ID_CHARS = 20
_STAMP = re.compile(r"\d{4}-\d\d-\d\dT\d\d:\d\d:\d\d\.\d{3}Z")


class SessionBuilder:
    """A record's `identity` is whatever its copies in forks and exports share, and no other record has."""

    def __init__(self, log: Log, agent: str, session_id: str, started: When = None) -> None:
        self.log = log
        self.agent = agent
        self.id = session_id
        self.folder = self.origin = self.branch = self.parent = self.task = ""
        self.reward: float | None = None
        self._started = self._latest = _stamp(started)
        self._events: dict[str, Event] = {}
        self._waiting: dict[str, deque[str]] = {}  # call id -> keys; some logs repeat an id
        self._steps = 0

    @property
    def is_settled(self) -> bool:
        """No call is waiting for its result."""
        return not self._waiting

    def identity(self, record_id: str | None, at: When, content: str = "") -> str:
        """A long id is unique as it stands. A short one needs its time, and a missing one the content too."""
        if record_id and len(record_id) >= _UNIQUE_ID_CHARS:
            return record_id
        return f"{at or self.id} {record_id or content}"

    def said(self, identity: str, at: When, text: str, how: How = "prompt") -> bool:
        """Returns whether the text held any words of the person's."""
        if words := typed_words(text):
            kept = excerpts.head_and_tail(words, TURN_CHARS).strip()
            self._add(Turn(_key("turn", identity), self._time(at), kept, how))
        return bool(words)

    def unsaid(self, identity: str) -> None:
        self._events.pop(_key("turn", identity), None)

    def replied(self, identity: str, at: When, text: str) -> None:
        if text := text.strip():
            self._add(Reply(_key("reply", identity), self._time(at), excerpts.reply(text, REPLY_CHARS)))

    def interrupted(self, identity: str, at: When) -> None:
        self._add(Interruption(_key("interruption", identity), self._time(at)))

    def called(self, identity: str, at: When, tool: str, arguments: Any, call_id: str | None = None) -> None:
        """`call_id` is how `finished` will name the call."""
        action, subject, detail, paths = describe(tool, arguments)
        kept_subject = excerpts.head(subject, SUBJECT_CHARS)
        call = ToolCall(
            key=_key("call", identity),
            at=self._time(at),
            tool=tool if tool.isalpha() and len(tool) < 20 else _name(tool),
            action=action,
            subject=kept_subject,
            detail=detail and excerpts.head(detail, SUBJECT_CHARS if action == "ask" else DETAIL_CHARS),
            paths=tuple(kept_subject if path == subject else _name(path) for path in paths),
        )
        if call_id is not None and call.key not in self._waiting.get(call_id, ()):
            self._waiting.setdefault(call_id, deque()).append(call.key)
        self._add(call)

    def finished(self, call_id: str, at: When, outcome: Outcome, output: str = "") -> None:
        keys = self._waiting.get(call_id)
        if not keys:
            return
        call = self._events.get(keys.popleft())
        if not keys:
            del self._waiting[call_id]
        if isinstance(call, ToolCall):
            seconds = round(max(0.0, days_between(call.at, self._time(at)) * 86_400), 2)
            outcome, output = without_our_own_text(outcome, output)
            kept = _shortened_output(call, outcome, output.strip())
            self._events[call.key] = replace(call, outcome=outcome, output=kept, seconds=seconds)

    def folder_where(self, fits: Callable[[str], bool]) -> str:
        """For a log that gives only a hash or a slug of its folder: the one that fits, among those around its files."""
        paths = (path for event in self._events.values() if isinstance(event, ToolCall) for path in event.paths)
        folders = (
            path[: slash.start()] for path in dict.fromkeys(paths) for slash in re.finditer(r"(?<=.)[/\\]", path)
        )
        return next(filter(fits, folders), "")

    def build(self) -> Session:
        events = tuple(self._events.values())
        return Session(
            id=_name(self.id),
            agent=_name(self.agent),
            started=self._started or (events[0].at if events else self.log.modified),
            folder=_name(self.folder),
            origin=_name(without_credentials(self.origin)),
            branch=_name(self.branch),
            parent=_name(self.parent),
            task=_name(self.task),
            reward=self.reward,
            events=events,
        )

    def _time(self, at: When) -> str:
        self._latest = _stamp(at) or self._latest or self.log.modified
        return self._latest

    def _add(self, event: Event) -> None:
        self._events.setdefault(event.key, event)
        self._steps += not isinstance(event, Turn)
        if self._steps > MAX_AGENT_EVENTS:
            self._thin()

    def _thin(self) -> None:
        """Bounds memory: of the older steps, only those that lead up to a turn stay."""
        events = list(self._events.values())
        turns = [place for place, event in enumerate(events) if isinstance(event, Turn)]
        kept = {place - back for place in turns for back in range(_STEPS_KEPT_BEFORE_A_TURN + 1)}
        recent = len(events) - MAX_AGENT_EVENTS // 2
        self._events = {event.key: event for place, event in enumerate(events) if place in kept or place >= recent}
        self._waiting = {call_id: keys for call_id, keys in self._waiting.items() if keys[-1] in self._events}
        self.log.skipped[THINNED] += len(events) - len(self._events)
        self._steps = MAX_AGENT_EVENTS // 2


def _key(kind: str, identity: str) -> str:
    return hashlib.blake2b(f"{kind} {identity}".encode(errors="replace"), digest_size=6).hexdigest()


def _name(text: str) -> str:
    return text and excerpts.head(text, NAME_CHARS).replace("\n", " ")


def _stamp(at: When) -> str:
    """Empty for a time that is missing or makes no sense."""
    try:
        if isinstance(at, str):
            moment = parse(at)
            return at if _STAMP.fullmatch(at) else stamp(moment)
        return stamp(datetime.fromtimestamp(at / 1000 if at > 1e11 else at, UTC)) if at else ""
    except (ValueError, OverflowError, OSError):
        return ""


def _shortened_output(call: ToolCall, outcome: Outcome, output: str) -> str:
    if outcome not in ("ok", "unknown"):
        return excerpts.failure(output, FAILURE_CHARS)
    if call.action in ("read", "edit"):
        return ""  # a file's first line, or a stock phrase
    return excerpts.head(output, FAILURE_CHARS if call.action == "ask" else OUTPUT_CHARS)
