"""Sums up each stored session for `effect`, once, and says what kind of work a lesson is about."""

import hashlib
import re
from collections.abc import Callable, Iterable, Sequence
from typing import TypeVar

import msgspec

from vaultlearn.config.delivery import GuardRule
from vaultlearn.delivery.guard_replay import Hit, replay
from vaultlearn.delivery.mentions import mentions, named_steps
from vaultlearn.effect.history import Activity, History, Work
from vaultlearn.hooks.calls import Place, is_outside
from vaultlearn.hooks.patterns import SUBCOMMAND_PROGRAMS
from vaultlearn.ledger.session_store import SessionStore, SessionSummary
from vaultlearn.ledger.signals import SignalStore
from vaultlearn.mining.programs import command_name
from vaultlearn.mining.recoveries.errors import read_trouble
from vaultlearn.mining.steps import TOOL, steps_of
from vaultlearn.model.lesson import Lesson
from vaultlearn.model.session import Session, ToolCall
from vaultlearn.text.words import content_words
from vaultlearn.workflows.workspace import Workspace

Summary = TypeVar("Summary")

VERSION = 2  # raise it when `Activity` or the way it is made changes
PROMPT_CHARACTERS = 400
ROUGH_SHARE = 0.2
ROUGH_FROM = 2  # failed calls
RULE_KINDS = ("correction", "preference", "routine", "principle")
_TEST_COMMANDS = ("test", "pytest", "jest", "vitest", "rspec")


def load_history(workspace: Workspace) -> History:
    sessions = SessionStore(workspace.ledger).summaries()
    return History(_per_session(workspace, "activity", "", sessions, lambda each: [activity_of(each)], Activity))


def guard_hits(workspace: Workspace, lesson: Lesson, rule: GuardRule) -> list[Hit]:
    """Where the guard has spoken, or would have before it was on, so that both sides are counted alike."""
    sessions = [each for each in SessionStore(workspace.ledger).summaries() if lesson.applies_to(each.project)]
    version = hashlib.sha256(msgspec.json.encode(rule)).hexdigest()[:8]
    return _per_session(
        workspace, f"guard:{lesson.id}", version, sessions, lambda each: replay(rule, each, ())[:1], Hit
    )


def activity_of(session: Session) -> Activity:
    calls = session.calls
    stumbles = [call for call in calls if _is_stumble(call)]
    last_call = {name: call for call in calls for name in _commands(call)}
    named = list({path for call in calls for path in call.paths})
    typed = " ".join(turn.text[:PROMPT_CHARACTERS] for turn in session.turns)
    return Activity(
        session.id,
        session.agent,
        session.project,
        session.started,
        session.ended,
        commands=tuple(last_call),
        failed=tuple(sorted({name for call in stumbles for name in _commands(call)})),
        missing=tuple(name for name, call in last_call.items() if _was_not_found(name, call)),
        paths=tuple(
            sorted(path for path in Place(session.folder, session.folder).locate(named) if not is_outside(path))
        ),
        words=tuple(sorted(content_words(typed))),
        edited=any(call.action == "edit" for call in calls),
        used_shell=any(call.action == "shell" for call in calls),
        is_rough=len(stumbles) >= max(ROUGH_FROM, ROUGH_SHARE * len(calls)),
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


def _per_session(
    workspace: Workspace,
    name: str,
    version: str,
    sessions: Sequence[SessionSummary],
    summarise: Callable[[Session], Sequence[Summary]],
    shape: type[Summary],
) -> list[Summary]:
    """Kept with the miners' signals, so that forgetting a session erases these too."""
    store = SignalStore(workspace.ledger)
    known = store.revisions(name)
    wanted = {each.id: f"{VERSION}:{version}:{each.revision}" for each in sessions}
    if behind := [session for session, revision in wanted.items() if known.get(session) != revision]:
        with workspace.locked(), workspace.ledger.transaction():
            for session in SessionStore(workspace.ledger).each(behind):
                store.save(name, session.id, wanted[session.id], summarise(session))
    return store.load(name, wanted, shape)
