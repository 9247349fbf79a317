"""A session as every reader gives it: events in conversation order, already redacted."""

from collections.abc import Collection, Container, Iterable
from typing import Literal

from msgspec import Struct, field
from msgspec.structs import replace

from vaultlearn.errors import VaultlearnError
from vaultlearn.model.times import days_between, shifted

MAX_SESSIONS_NAMED = 5

# An event's `key` hashes the identity of the original record, so its copies in forks and exports share it. Times are
# UTC in one fixed form (see `times.stamp`), so they sort as strings.

Action = Literal["shell", "read", "edit", "search", "web", "agent", "skill", "ask", "other"]
CallOutcome = Literal["ok", "failed", "timeout", "rejected", "denied", "interrupted", "unknown"]
When = str | float | None  # a time as a log gives it: ISO, or seconds or milliseconds since 1970


class Turn(Struct, frozen=True, tag="turn", omit_defaults=True, gc=False):
    """Words that a person typed."""

    key: str
    at: str
    text: str
    # queued: typed while the agent worked. rejection: typed in refusing the call before it.
    # command: a slash command's arguments, or a scripted prompt.
    # answer: typed in reply to the agent's question tool.
    how: Literal["prompt", "queued", "rejection", "command", "answer"] = "prompt"
    scripted: bool = False  # a program or a schedule sent it, so it teaches nothing; its `how` is "command"
    recalled: bool = False  # known only from a list of past prompts, so it yields to the session's own log


class Reply(Struct, frozen=True, tag="reply", gc=False):
    """The agent's prose, shortened. Untrusted."""

    key: str
    at: str
    text: str


class ToolCall(Struct, frozen=True, tag="call", omit_defaults=True, gc=False):
    """One call and how it ended. `rejected` is the person's refusal, `denied` a hook's or a policy's."""

    key: str
    at: str
    tool: str  # the agent's own name for it
    action: Action
    subject: str = ""  # the command, path, pattern or URL
    detail: str = ""  # a short sample of the rest of the input, such as the text written or the folder run in
    outcome: CallOutcome = "unknown"
    output: str = ""  # shortened; longer for a failure
    seconds: float = 0.0
    paths: tuple[str, ...] = ()  # every file that a read or an edit names


class Interruption(Struct, frozen=True, tag="interruption", gc=False):
    """The person stopped the agent."""

    key: str
    at: str


Event = Turn | Reply | ToolCall | Interruption


class Session(Struct, frozen=True, omit_defaults=True):
    id: str
    agent: str
    started: str
    project: str = ""  # the name used in a lesson's scope
    folder: str = ""  # the working directory as logged
    origin: str = ""  # the git remote as logged, without credentials
    branch: str = ""
    parent: str = ""  # the session that this one was forked from
    task: str = ""  # a harness's name for the task, shared by its runs
    reward: float | None = None  # a harness's verdict, from 0 (failed) to 1 (succeeded)
    events: tuple[Event, ...] = ()
    title: str = ""  # what the agent or the person named it
    withdrawn: tuple[str, ...] = ()  # the keys of events that the person rewound, which an earlier read may have given
    is_snapshot: bool = False  # read from the agent's own picture of the chat, from which a rewind deletes
    is_unplaced: bool = False  # its `folder` is a hash or a slug that led to none
    ends_in_review: bool = False  # one of vaultlearn's skills was invoked, and what followed is no evidence

    @property
    def turns(self) -> list[Turn]:
        return [event for event in self.events if isinstance(event, Turn)]

    @property
    def calls(self) -> list[ToolCall]:
        return [event for event in self.events if isinstance(event, ToolCall)]

    @property
    def is_recalled(self) -> bool:
        """Nothing but a list of past prompts tells of it."""
        return bool(self.events) and all(isinstance(event, Turn) and event.recalled for event in self.events)

    @property
    def ended(self) -> str:
        return self.events[-1].at if self.events else self.started

    def without(self, keys: Container[str]) -> "Session":
        return replace(self, events=tuple(event for event in self.events if event.key not in keys))


TRANSCRIBER = "specstory"  # retells another agent's session, whose own log is the better source
RECALL_SLACK_SECONDS = 5  # between a prompt's time in a log and in a list of past prompts
MAX_QUEUE_SECONDS = 600  # the same, for a prompt that waited while the agent worked


def merged(known: Session, arrived: Session, *, afresh: bool = False) -> Session:
    """Known events keep their place and time, and new ones follow. Nothing is lost when a log shrinks.

    `afresh` drops what was known from the same kind of record.
    """
    if _fidelity(known) != _fidelity(arrived):
        lesser, better = sorted((known, arrived), key=_fidelity)
        recalled = (turn for turn in lesser.turns if turn.recalled)
        return _without_retold(
            replace(better, folder=better.folder or lesser.folder, events=(*better.events, *recalled))
        )
    if afresh:
        known = replace(arrived, events=tuple(turn for turn in known.turns if turn.recalled))
    withdrawn = dict.fromkeys((*known.withdrawn, *arrived.withdrawn))
    gone = {*withdrawn, *_deleted_by_rewind(known, arrived)}
    events = {event.key: event for event in known.events if event.key not in gone}
    # An agent that migrates a log gives its records new ids.
    missing = events.keys() - {event.key for event in arrived.events}
    renamed = {replace(events[key], key="") for key in missing}
    for event in arrived.events:
        if event.key in events:
            events[event.key] = _updated(events[event.key], event)
        elif event.key not in gone and (not renamed or replace(event, key="") not in renamed):
            events[event.key] = event
    union = replace(
        known,
        started=min(known.started, arrived.started),
        folder=known.folder or arrived.folder,
        origin=known.origin or arrived.origin,
        branch=known.branch or arrived.branch,
        parent=arrived.parent or known.parent,
        task=arrived.task or known.task,
        reward=known.reward if arrived.reward is None else arrived.reward,
        events=tuple(events.values()),
        title=arrived.title or known.title,
        withdrawn=tuple(withdrawn),
        ends_in_review=known.ends_in_review or arrived.ends_in_review,
    )
    return _without_retold(union)


def _fidelity(session: Session) -> int:
    """Two kinds of record of one session share no keys, so only the better one is kept."""
    if session.is_recalled:
        return 0
    return 1 if session.agent == TRANSCRIBER else 3 if session.is_snapshot else 2


def _without_retold(session: Session) -> Session:
    """Recalled turns stay only for the times that the log doesn't cover. Within it, a missing one was rewound."""
    recalled = {event.key: event for event in session.turns if event.recalled}
    if not recalled:
        return session
    logged = [event for event in session.events if event.key not in recalled]
    said = {event.text for event in logged if isinstance(event, Turn)}
    typed = {turn.text for turn in recalled.values() if not turn.scripted}  # which settles an import's doubt
    new: list[Turn] = []
    for turn in sorted(recalled.values(), key=lambda turn: turn.at):
        is_twin = new and new[-1].text == turn.text and turn.at <= shifted(new[-1].at, RECALL_SLACK_SECONDS)
        new += [] if is_twin or turn.text in said or (turn.scripted and turn.text in typed) else [turn]
    if not logged:
        return replace(session, events=tuple(new))
    earlier = [turn for turn in new if turn.at < shifted(min(session.started, logged[0].at), -RECALL_SLACK_SECONDS)]
    later = [turn for turn in new if turn.at > shifted(logged[-1].at, RECALL_SLACK_SECONDS)]
    return replace(session, events=(*earlier, *logged, *([] if session.ends_in_review else later)))


def without_logged(recalled: Session, logged: Session) -> Session:
    """Drops the recalled turns that another session's log holds, since a list of prompts may name no session."""
    kept = (turn for turn in recalled.turns if not any(_is_same_prompt(turn, other) for other in logged.turns))
    return replace(recalled, events=tuple(kept))


def _is_same_prompt(recalled: Turn, logged: Turn) -> bool:
    opening, has_placeholder, _ = recalled.text.partition("[Pasted ")
    is_alike = logged.text.startswith(opening) if has_placeholder else logged.text == opening
    return is_alike and abs(days_between(recalled.at, logged.at)) * 86_400 <= MAX_QUEUE_SECONDS


def _deleted_by_rewind(known: Session, arrived: Session) -> set[str]:
    """What a snapshot lacks from before its newest turn. One that is merely older or cut short has no new turn."""
    if not arrived.is_snapshot:
        return set()
    stored = {event.key for event in known.events}
    retyped_at = max((turn.at for turn in arrived.turns if turn.key not in stored), default="")
    return {event.key for event in known.events if event.at <= retyped_at} - {event.key for event in arrived.events}


def without_copies(sessions: Iterable[Session]) -> list[Session]:
    """Oldest first, each with only the events that no more original session has."""
    seen: set[str] = set()
    originals = []
    for session in sorted(sessions, key=_originality):
        originals.append(session.without(seen))
        seen.update(event.key for event in session.events)
    return sorted(originals, key=lambda session: (session.started, session.id))


def _updated(known: Event, arrived: Event) -> Event:
    if isinstance(arrived, ToolCall) and arrived.outcome == "unknown" and not arrived.output:
        return known
    is_doubted_copy = isinstance(arrived, Turn) and arrived.recalled and arrived.scripted
    return known if is_doubted_copy else replace(arrived, at=known.at)


def _originality(session: Session) -> tuple[bool, str, list[str], str]:
    """Where no log names a parent, the original is the one that stops, or goes its own way, first."""
    return bool(session.parent), session.started, [event.at for event in session.events], session.id


class Cursor(Struct, frozen=True, omit_defaults=True):
    parser: int = 0  # the version of the readers that read it
    reader: str = ""  # empty for a file in no known format
    size: int = 0
    offset: int = 0  # where the next read may start, if the file has only grown
    fingerprint: str = ""  # of the bytes before the offset
    memo: dict[str, str] = field(default_factory=dict)
    has_turns: bool = False
    sessions: tuple[str, ...] = ()
    skipped: dict[str, int] = field(default_factory=dict)
    problem: str = ""  # why the file could not be read


def session_named(reference: str, known: Collection[str], shortest_start: int = 0) -> str:
    """The id that it is, or the only one that starts with it."""
    starting = sorted(each for each in known if each.lower().startswith(reference.lower()))
    found = [reference] if reference in known else starting if len(reference) >= shortest_start else []
    if len(found) > 1:
        named = ", ".join(found[:MAX_SESSIONS_NAMED])
        raise VaultlearnError(f"{len(found)} ids start with `{reference}`, such as {named}.", "Give more of the id.")
    if not found:
        raise VaultlearnError(f"No session has the id `{reference}`.", "See the ids with `vaultlearn sessions`.")
    return found[0]
