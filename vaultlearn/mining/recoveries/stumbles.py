"""Walks a session for failures that the agent got past, detours, and dead ends that it admitted."""

import re
from collections.abc import Iterator, Sequence

from msgspec import Struct
from msgspec.structs import replace

from vaultlearn.mining.outcome import STUMBLES
from vaultlearn.mining.programs import is_chore, is_everyday, purpose_of
from vaultlearn.mining.quoting import sighting_of
from vaultlearn.mining.recoveries.detours import find_detour
from vaultlearn.mining.recoveries.errors import Cause, Trouble, described, hidden_trouble, read_trouble
from vaultlearn.mining.recoveries.remedies import Fix, Remedy, find_fix, worked
from vaultlearn.mining.steps import QUOTE_CHARS, Step, in_scratch, is_command, steps_of
from vaultlearn.model.lesson import Sighting
from vaultlearn.model.session import Event, Reply, Session, ToolCall
from vaultlearn.text.terminal import one_line, shorten
from vaultlearn.text.words import content_words

LOOK_AHEAD = 12  # calls within which a fix still belongs to a failure

_ADMISSION = re.compile(
    r"(?i)(?:won['’]t|will not|doesn['’]t|does not|didn['’]t|can['’]t) work|dead end|not going to work|wrong approach"
)
_ADMISSION_CHARS = 200


class Stumble(Struct, frozen=True, array_like=True, gc=False):
    sighting: Sighting
    step: str  # a step's name, a tool's, or a path
    cause: Cause
    error: str
    label: str
    remedy: Remedy
    worked: str  # the call that got past it, shortened
    tries: int = 1


def notice_stumbles(session: Session) -> list[Stumble]:
    """A stumble that repeats within the session is kept once, with its number of tries."""
    found: dict[tuple[str, Remedy], Stumble] = {}
    for stumble in (*_failures(session), *_dead_ends(session)):
        first = found.get((stumble.step, stumble.remedy))
        found[stumble.step, stumble.remedy] = replace(first, tries=first.tries + 1) if first else stumble
    return list(found.values())


def _failures(session: Session) -> Iterator[Stumble]:
    calls = session.calls
    for place, call in enumerate(calls):
        trouble = _trouble_of(call)
        if not trouble:
            continue
        later = calls[place + 1 : place + 1 + LOOK_AHEAD]
        step = _failed_step(call, trouble)
        name, fix = find_detour(call, trouble, later, session.folder) or (step.name if step else "", None)
        if step and not fix:
            fix = find_fix(step, trouble, later, session.folder)
            fix = fix or (Fix(Remedy("avoid"), call) if _stays_denied(step, call, trouble, later) else None)
        if fix:
            sighting = _sighting(session, call, trouble.line, call)
            # "No such file" would match any slip, so a wrong path is known by the path.
            error = name if fix.remedy.change == "moved" and name in trouble.line else trouble.fragment
            yield Stumble(sighting, name, trouble.cause, error, trouble.label, fix.remedy, _summary(fix.call))


def _trouble_of(call: ToolCall) -> Trouble | None:
    if call.outcome == "failed":
        return read_trouble(call.output)
    if call.outcome == "timeout":
        found = described(call.output, "timeout")
        return found or Trouble("timeout", "", one_line(call.output)[:QUOTE_CHARS] or call.subject[:QUOTE_CHARS])
    if call.outcome == "denied":
        found = described(call.output, "denied")
        return Trouble("denied", found.fragment if found else "", one_line(call.output)[: QUOTE_CHARS * 2])
    if call.outcome == "ok" and call.action == "shell" and ("|" in call.subject or "\n" in call.subject):
        return hidden_trouble(call.output)
    return None


def _failed_step(call: ToolCall, trouble: Trouble) -> Step | None:
    """The step that the error names, else the only one. Among several, the first that can have raised it."""
    steps = [step for step in steps_of(call) if not in_scratch(step.folder) and not is_chore(step.name)]
    if trouble.name:
        return next((step for step in steps if trouble.name in " ".join(step.words)), None)
    about = content_words(trouble.line)
    named = [step for step in steps if content_words(step.name.split()[0]) <= about]
    if named or len(steps) == 1 or trouble.cause in ("missing", "folder"):
        return max(named or steps, key=lambda step: len(content_words(step.name) & about), default=None)
    return None


def _stays_denied(step: Step, denied: ToolCall, trouble: Trouble, later: Sequence[ToolCall]) -> bool:
    passed = (taken.name for call in later if call.outcome not in STUMBLES for taken in steps_of(call))
    is_the_cause = denied.action != "shell" or denied.subject.startswith(step.words[0])
    return trouble.cause == "denied" and is_the_cause and "temporar" not in trouble.line and step.name not in passed


def _dead_ends(session: Session) -> Iterator[Stumble]:
    """The agent says that the command it has just run won't work, and does the same job in another way."""
    events = session.events
    for place, reply in enumerate(events):
        if not isinstance(reply, Reply) or not _ADMISSION.search(reply.text, 0, _ADMISSION_CHARS):
            continue
        tried = events[place - 1] if place else None
        if not isinstance(tried, ToolCall):
            continue
        about = content_words(reply.text[:_ADMISSION_CHARS])
        for step in steps_of(tried):
            job = content_words(step.name.split()[-1]) & about
            is_a_way = is_command(step.name) and purpose_of(step.name) != "check" and not is_everyday(step.name)
            if is_a_way and (fix := _other_way(step, job, events[place + 1 : place + 1 + LOOK_AHEAD])):
                sighting = _sighting(session, reply, shorten(reply.text, _ADMISSION_CHARS), tried)
                yield Stumble(sighting, step.name, "other", "", "", fix.remedy, _summary(fix.call))


def _other_way(abandoned: Step, job: frozenset[str], later: Sequence[Event]) -> Fix | None:
    for call in (event for event in later if isinstance(event, ToolCall) and worked(event)):
        for step in steps_of(call):
            if job & content_words(step.name):
                return None if step.name == abandoned.name else Fix(Remedy("instead", step.form), call)
    return None


def _sighting(session: Session, event: Event, quote: str, call: ToolCall) -> Sighting:
    after = f"{'ran' if call.action == 'shell' else 'called'} {_summary(call)}"
    return sighting_of(session, event, quote, after)


def _summary(call: ToolCall) -> str:
    return shorten(one_line(call.subject if call.action == "shell" else f"{call.tool} {call.subject}"), QUOTE_CHARS)
