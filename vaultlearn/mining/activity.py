"""What a session did, in a few words, for measuring a lesson's effect."""

import zlib
from collections.abc import Iterable
from itertools import filterfalse

from msgspec import Struct

from vaultlearn.mining.miner import Miner
from vaultlearn.mining.recoveries.errors import read_trouble
from vaultlearn.mining.steps import TOOL, steps_of
from vaultlearn.model.session import Session, ToolCall
from vaultlearn.shell.calls import WorkingFolders, is_outside
from vaultlearn.text.words import content_words

MAX_PROMPT_CHARS = 400
MIN_ROUGH_SHARE = 0.2
MIN_ROUGH_STUMBLES = 2


class Activity(Struct, frozen=True, omit_defaults=True, gc=False):
    """Commands are names without arguments, such as `git push`."""

    session: str
    agent: str
    project: str
    started: str
    ended: str
    commands: tuple[str, ...] = ()
    failed: tuple[str, ...] = ()  # commands that stumbled at least once
    missing: tuple[str, ...] = ()  # commands and tools that were not found, the last time that they were tried
    # These two are packed, since a sync loads those of every session.
    paths: str = ""  # read or changed, one to a line, and in lower case
    words: bytes = b""  # the `checksums` of the stems of what the person typed
    edited: bool = False
    used_shell: bool = False
    is_rough: bool = False  # an unusual share of its calls stumbled


def extract_activity(session: Session) -> list[Activity]:
    """Prompts alone show a lesson's repeats but not its quiet opportunities, which would inflate the earlier rate."""
    if session.is_recalled:
        return []
    calls = session.calls
    stumbles = [call for call in calls if _is_stumble(call)]
    last_call = {name: call for call in calls for name in _commands(call)}
    paths = WorkingFolders(session.folder, session.folder).locate(list({path for call in calls for path in call.paths}))
    typed = " ".join(turn.text[:MAX_PROMPT_CHARS] for turn in session.turns)
    activity = Activity(
        session.id,
        session.agent,
        session.project,
        session.started,
        session.ended,
        commands=tuple(last_call),
        failed=tuple(sorted({name for call in stumbles for name in _commands(call)})),
        missing=tuple(name for name, call in last_call.items() if _was_not_found(name, call)),
        paths="\n".join(sorted(filterfalse(is_outside, paths))).casefold(),
        words=checksums(content_words(typed)),
        edited=any(call.action == "edit" for call in calls),
        used_shell=any(call.action == "shell" for call in calls),
        is_rough=len(stumbles) >= max(MIN_ROUGH_STUMBLES, MIN_ROUGH_SHARE * len(calls)),
    )
    return [activity]


def checksums(stems: Iterable[str]) -> bytes:
    """Four bytes for each."""
    return b"".join(zlib.crc32(stem.encode(errors="replace")).to_bytes(4) for stem in sorted(stems))


def _commands(call: ToolCall) -> list[str]:
    return [step.name.removeprefix(TOOL) for step in steps_of(call)] if call.action != "edit" else []


def _is_stumble(call: ToolCall) -> bool:
    """A test or a linter that finds a fault in the code has done its job."""
    return call.outcome == "timeout" or (call.outcome == "failed" and read_trouble(call.output) is not None)


def _was_not_found(command: str, call: ToolCall) -> bool:
    if call.outcome != "failed":
        return False
    program, output = command.split()[0].casefold(), call.output.casefold()
    signs = ("{}: command not found", "{}: not found", "command not found: {}", "'{}' is not recognized")
    return any(sign.format(program) in output for sign in (*signs, "no such tool available: {}"))


# It finds no lesson. A sync extracts it with the other signals, while the session's commands are parsed anyway.
ACTIVITY = Miner("activity", 3, Activity, extract_activity, lambda _signals, _context: [])
