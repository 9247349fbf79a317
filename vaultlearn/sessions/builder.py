"""Assembles a session from what a reader finds. Everything kept is shortened and redacted here."""

import hashlib
import re
from collections.abc import Callable
from functools import lru_cache
from itertools import islice
from typing import Any, Literal

from msgspec.structs import replace

from vaultlearn.model.session import CallOutcome, Event, Interruption, Reply, Session, ToolCall, Turn, When
from vaultlearn.model.times import days_between, stamp_of
from vaultlearn.sessions.authorship import is_attended, without_templates
from vaultlearn.sessions.logfile import Log
from vaultlearn.sessions.tools import describe
from vaultlearn.sessions.user_text import invokes_our_skill, open_note, typed_words
from vaultlearn.text.projects import without_credentials
from vaultlearn.text.redact import redact, redact_name, redact_part
from vaultlearn.text.terminal import printable

CUT = " … "
_MARGIN = 200  # enough to see the name or the prefix that marks a secret
_MAX_SECRET_CHARS = 4096
_ERROR_SEARCH = 20_000
_ERROR_WORD = re.compile(r"[Ee]rror|ERROR|FAIL|[Ff]ailed|[Ff]atal|panic|Exception|not found|denied")
_TIMED_OUT = re.compile(r"(?i)command timed out|\Aexit code:? 124\b|exceeded the timeout")
_NOTE_CHARS = 8000
_MAX_OPTIONS = 8
_OPTION = re.compile(r"(?im)^[#* >-]{0,8}(?:(?:option|approach|alternative) [1-9a-d]\b|[1-9][.)] ).{0,110}")


def head(text: str, limit: int) -> str:
    return _whole(text) if len(text) <= limit else _part(text, 0, limit).rstrip() + CUT.rstrip()


def head_and_tail(text: str, limit: int, middle: str = CUT) -> str:
    if len(text) <= limit:
        return _whole(text)
    return _part(text, 0, limit // 2).rstrip() + middle + _part(text, len(text) - limit // 2, len(text)).lstrip()


def failure(text: str, limit: int) -> str:
    """The head and the tail, and between them the first error that they would miss."""
    third = limit // 3
    error = len(text) > limit and _ERROR_WORD.search(text, third, min(len(text) - 2 * third, _ERROR_SEARCH))
    if not error:
        return head_and_tail(text, limit)
    start = max(text.rfind("\n", 0, error.start()) + 1, error.start() - third // 2, third)
    return CUT.join(_part(text, first, first + third).strip() for first in (0, start, len(text) - third))


def reply(text: str, limit: int) -> str:
    """The head and the tail, and a memory note in full. Options keep their openings, for "the second one" to name."""
    if len(text) <= limit:
        return _whole(text)
    before, _, rest = text.partition("<memory_note>")
    note, closed, after = rest.partition("</memory_note>")
    text = (before + after).strip() if closed else text
    options = islice(_OPTION.finditer(text, limit // 2, max(0, len(text) - limit // 2)), _MAX_OPTIONS)
    listed = "\n".join(_part(text, *option.span()) for option in options)
    kept = head_and_tail(text, limit, f" …\n{listed}\n… " if listed else CUT)
    return f"{kept}\n<memory_note>{head(note, _NOTE_CHARS)}{closed}" if closed else kept


@lru_cache(maxsize=2048)  # paths, commands and stock outputs come up again and again
def _whole(text: str) -> str:
    return redact(printable(text))


def _part(text: str, start: int, end: int) -> str:
    """It is redacted with the text around it in view, and only then cut."""
    before = ""
    if start:
        # Back to the start of a word, since a long token is known only by its first letters.
        earliest, latest = max(0, start - _MAX_SECRET_CHARS), max(0, start - _MARGIN)
        word = max(text.rfind(" ", earliest, latest), text.rfind("\n", earliest, latest), earliest)
        before = printable(text[word:start])
    kept = printable(text[start:end])
    return redact_part(before + kept + printable(text[end : end + _MARGIN]), len(before), len(before) + len(kept))


HowSaid = Literal["prompt", "queued", "rejection", "command", "answer", "script"]

TURN_CHARS = 20_000
REPLY_CHARS = 4_000  # a diagnosis often stands in the middle of a closing summary
COMMAND_CHARS = 2_000  # a push often follows a long commit message
SUBJECT_CHARS = 600
DETAIL_CHARS = 300
OUTPUT_CHARS = 120
FAILURE_CHARS = 600
NAME_CHARS = 400
MAX_AGENT_EVENTS = 40_000
THINNED = "old steps of very long sessions"
_STEPS_KEPT_BEFORE_A_TURN = 5
_UNIQUE_ID_CHARS = 20
_OUR_SKILL_FILE = re.compile(r"skills[/\\](vaultlearn-[\w-]+)[/\\]SKILL\.md")  # some agents invoke one by reading it


class SessionBuilder:
    """A record's `identity` is whatever its copies in forks and exports share, and no other record has."""

    def __init__(self, log: Log, agent: str, session_id: str, started: When = None) -> None:
        self.log = log
        self.agent = agent
        self.id = session_id
        self.folder = self.origin = self.branch = self.parent = self.task = self.title = ""
        self.is_snapshot = self.is_unplaced = False
        self.may_be_scripted = False  # programs and people both start sessions this way
        self.reward: float | None = None
        self._started = self._latest = stamp_of(started)
        self._events: dict[str, Event] = {}
        self.waiting: dict[str, list[str]] = {}  # the keys of calls with no result yet, by id; some logs repeat one
        self._withdrawn: dict[str, None] = {}
        self._steps = 0
        self._is_in_review = log.resumed_at > 0 and f"review {session_id}" in log.memo

    def end_if_ours(self, prompt: str) -> None:
        """A review shows lessons and talks them over, which must not count as teaching them again."""
        if invokes_our_skill(prompt):
            self._is_in_review, self.log.memo[f"review {self.id}"] = True, ""

    def identity(self, record_id: str | None, at: When, content: str = "") -> str:
        """A long id is unique as it stands. A short one needs its time, and a missing one the content too."""
        if record_id and len(record_id) >= _UNIQUE_ID_CHARS:
            return record_id
        return f"{at or self.id} {record_id or content}"

    def said(self, identity: str, at: When, text: str, how: HowSaid = "prompt") -> bool:
        """Returns whether the text held any words of the person's."""
        self.end_if_ours(text)
        if note := open_note(text):
            self.had_open(identity, at, note)
        if words := typed_words(text):
            turn = Turn(_key("turn", identity), self._time(at), head_and_tail(words, TURN_CHARS).strip())
            self._add(_scripted(turn) if how == "script" else replace(turn, how=how))
        return bool(words)

    def recalled(self, at: When, text: str, how: Literal["prompt", "command"] = "prompt") -> None:
        """A prompt that is known at second hand."""
        if words := head_and_tail(typed_words(text), TURN_CHARS).strip():
            self._add(Turn(_key("recalled", f"{self.id} {at} {words}"), self._time(at), words, how, recalled=True))

    def unsaid(self, identity: str) -> None:
        """Takes back a turn or an interruption, even one that an earlier read gave."""
        for key in (_key("turn", identity), _key("interruption", identity)):
            self._events.pop(key, None)
            self._withdrawn[key] = None

    def replied(self, identity: str, at: When, text: str) -> None:
        if text := text.strip():
            self._add(Reply(_key("reply", identity), self._time(at), reply(text, REPLY_CHARS)))

    def interrupted(self, identity: str, at: When) -> None:
        self._add(Interruption(_key("interruption", identity), self._time(at)))

    def called(self, identity: str, at: When, tool: str, arguments: Any, call_id: str | None = None) -> None:
        """`call_id` is how `finished` will name the call."""
        action, subject, detail, paths = describe(tool, arguments)
        if action == "skill":
            self.end_if_ours(f"/{subject.lstrip('/')}")
        elif "vaultlearn-" in subject and (skill := _OUR_SKILL_FILE.search(subject, 0, SUBJECT_CHARS)):
            self.end_if_ours(f"/{skill[1]}")
        kept_subject = head(subject, COMMAND_CHARS if action == "shell" else SUBJECT_CHARS)
        kept_detail = detail and head(detail, SUBJECT_CHARS if action == "ask" else DETAIL_CHARS)
        kept_paths = tuple([kept_subject if path == subject else _name(path) for path in paths])
        key, time = _key("call", identity), self._time(at)
        call = ToolCall(key, time, _name(tool), action, kept_subject, kept_detail, paths=kept_paths)
        if call_id is not None and call.key not in self.waiting.get(call_id, ()):
            self.waiting.setdefault(call_id, []).append(call.key)
        self._add(call)

    def finished(self, call_id: str, at: When, outcome: CallOutcome, output: str = "") -> None:
        keys = self.waiting.pop(call_id, [""])
        if keys[1:]:
            self.waiting[call_id] = keys[1:]
        if isinstance(call := self._events.get(keys[0]), ToolCall):
            seconds = round(max(0.0, days_between(call.at, self._time(at)) * 86_400), 2)
            outcome, kept = _ending(call, outcome, output)
            self._events[call.key] = replace(call, outcome=outcome, output=kept, seconds=seconds)

    def ran(self, identity: str, at: When, tool: str, arguments: Any, outcome: CallOutcome, output: str = "") -> None:
        """A call whose record holds its result too."""
        self.called(identity, at, tool, arguments, identity)
        self.finished(identity, at, outcome, output)

    def had_open(self, identity: str, at: When, note: str) -> None:
        """The note that was open in the editor is given to the agent, so it counts as read."""
        self.ran(f"{identity} open", at, "open_note", {"path": note}, "ok")

    def folder_where(self, fits: Callable[[str], bool]) -> str:
        """For a log that gives only a hash or a slug of its folder: the one that fits, among those around its files."""
        calls = (event for event in self._events.values() if isinstance(event, ToolCall))
        paths = dict.fromkeys(path for call in calls for path in call.paths or [f"{call.detail}/"])
        folders = (path[: slash.start()] for path in paths for slash in re.finditer(r"(?<=.)[/\\]", path))
        return next(filter(fits, folders), "")

    def build(self) -> Session:
        events = tuple(without_templates(self._events.values(), self.agent, self.folder))
        if self.may_be_scripted and not is_attended(events):
            events = tuple(_scripted(event) if isinstance(event, Turn) else event for event in events)
        return Session(
            id=_name(self.id),
            agent=_name(self.agent),
            started=self._started or self.log.modified,
            folder=_name(self.folder),
            origin=_name(without_credentials(self.origin)),
            branch=_name(self.branch),
            parent=_name(self.parent),
            task=_name(self.task),
            reward=self.reward,
            events=events,
            title=head(self.title.strip(), NAME_CHARS).replace("\n", " "),
            withdrawn=tuple(key for key in self._withdrawn if key not in self._events),
            is_snapshot=self.is_snapshot,
            is_unplaced=self.is_unplaced,
            ends_in_review=self._is_in_review,
        )

    def _time(self, at: When) -> str:
        self._latest = stamp_of(at) or self._latest or self.log.modified
        return self._latest

    def _add(self, event: Event) -> None:
        if self._is_in_review:
            return
        self._started = self._started or event.at
        self._events.setdefault(event.key, event)
        self._steps += type(event) is not Turn
        if self._steps > MAX_AGENT_EVENTS:
            self._thin()

    def _thin(self) -> None:
        """Bounds memory: of the older steps, only those that lead up to a turn stay."""
        events = list(self._events.values())
        turns = [place for place, event in enumerate(events) if isinstance(event, Turn)]
        kept = {place - back for place in turns for back in range(_STEPS_KEPT_BEFORE_A_TURN + 1)}
        recent = len(events) - MAX_AGENT_EVENTS // 2
        self._events = {event.key: event for place, event in enumerate(events) if place in kept or place >= recent}
        self.waiting = {call_id: keys for call_id, keys in self.waiting.items() if keys[-1] in self._events}
        self.log.skipped[THINNED] += len(events) - len(self._events)
        self._steps = MAX_AGENT_EVENTS // 2


def _scripted(turn: Turn) -> Turn:
    return replace(turn, how="command", scripted=True)


def _key(kind: str, identity: str) -> str:
    return hashlib.blake2b(f"{kind} {identity}".encode(errors="replace"), digest_size=6).hexdigest()


@lru_cache(maxsize=256)  # a tool's name comes with every call
def _name(text: str) -> str:
    return redact_name(printable(text[: NAME_CHARS + _MARGIN]))[:NAME_CHARS].replace("\n", " ")


def _ending(call: ToolCall, outcome: CallOutcome, output: str) -> tuple[CallOutcome, str]:
    """How the call ended, and what is kept of its output."""
    is_sound = outcome in ("ok", "unknown")
    if is_sound and call.action in ("read", "edit"):
        return outcome, ""  # a file's first line, or a stock phrase
    if outcome == "failed" and _TIMED_OUT.search(output[:300] + output[-300:]):
        outcome = "timeout"
    # Our hooks add lessons to the end of a result, and a guard puts its own words in place of one.
    if "<vaultlearn>\n" in output:
        output = output.rpartition("<vaultlearn>\n")[0]
        if outcome == "denied" or (outcome in ("failed", "timeout") and output in ("", "Tool execution blocked: ")):
            return "unknown", ""  # it never ran, and as a denial it would teach again the lesson behind the guard
    if not is_sound:
        return outcome, failure(output.strip(), FAILURE_CHARS)
    return outcome, head(output.strip(), FAILURE_CHARS if call.action == "ask" else OUTPUT_CHARS)
