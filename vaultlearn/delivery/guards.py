"""Drafts a guard from a lesson, and replays one over a past session."""

import re
from collections.abc import Collection, Iterator

import msgspec

from vaultlearn.config.settings import GuardRule
from vaultlearn.hooks.guards import MOMENTS, STOP, Guard, tool_steps
from vaultlearn.model.lesson import Lesson
from vaultlearn.model.session import Event, Session, ToolCall, Turn
from vaultlearn.shell.calls import CallStep, WorkingFolders, shell_steps
from vaultlearn.shell.mentions import Mention, mentions, named_steps, sole_step, tokens
from vaultlearn.shell.parser import parse_commands
from vaultlearn.text.projects import checkout_root

MAX_PATTERNS = 50
MAX_LENGTH = 200
LISTS = ("commands", "paths", "reads", "unless", "before")
_TEST_FILES = ("*_test.*", "*.test.*", "*.spec.*", "test_*", "test/", "tests/", "__tests__/")
# Steps that people ask for in words, and the files that show them done.
_FILES_OF_STEPS: tuple[tuple[str, tuple[str, ...]], ...] = (
    (r"\b(?:add|create|write|include|generate|make)\b[\w ]{0,30} changesets?\b", (".changeset/*.md",)),
    (r"\b(?:add|update|write|edit)\b[\w ]{0,30} changelog\b", ("CHANGELOG*",)),
    (r"\b(?:add|write|include)(?: an?)?(?: (?!to\b|the\b)\w+)? tests?\b(?! as| in| file)", _TEST_FILES),
    (r"\bupdate (?:the )?(?:docs|documentation|readme)\b", ("docs/", "README*")),
)
_MOMENT_WORDS = {"commit": "a commit", "push": "a push", "pr": "a pull request", STOP: "the end of a turn"}
_CONDITION = re.compile(r"\b(?:unless|until|without|except|only|if|when|while|in(?! this)|for)\b")


def propose_guard(lesson: Lesson) -> GuardRule | None:
    """None where the lesson names nothing that can be checked."""
    if declared := declared_guard(lesson):
        return declared
    if lesson.is_request:
        return None
    named = mentions(lesson.statement)
    return _prohibition(lesson.statement, named) or _requirement(lesson, named)


def describe(rule: GuardRule) -> str:
    watched = {"runs": rule.commands, "changes": rule.paths, "reads": rule.reads}
    acts = [f"{verb} {either(things)}" for verb, things in watched.items() if things]
    exception = f", except for {either(rule.unless)}" if rule.unless else ""
    if rule.action == "require":
        moments = " or ".join(_MOMENT_WORDS.get(moment, f"`{moment}`") for moment in rule.before)
        return f"Before {moments}, remind the agent once unless it first {' or '.join(acts)}{exception}."
    return f"{'Deny' if rule.action == 'deny' else 'Warn about'} a call that {' or '.join(acts)}{exception}."


def flaw_of(rule: GuardRule) -> str:
    """Why the rule would not do what it seems to say, if it wouldn't."""
    patterns = [pattern for name in LISTS for pattern in getattr(rule, name)]
    if not (rule.commands or rule.paths or rule.reads):
        return "it names no command or path"
    if len(patterns) > MAX_PATTERNS or any(not 0 < len(pattern.strip()) <= MAX_LENGTH for pattern in patterns):
        return f"it may have {MAX_PATTERNS} patterns, each of 1 to {MAX_LENGTH} characters"
    if compound := next((command for command in rule.commands if len(parse_commands(command)) != 1), ""):
        return f"`{compound}` is not one simple command"
    if (rule.action == "require") != bool(rule.before):
        return "`require` and `before` go together"
    return "a read can't be required" if rule.action == "require" and rule.reads else ""


def either(things: tuple[str, ...]) -> str:
    return " or ".join(f"`{thing}`" for thing in things)


def declared_guard(lesson: Lesson) -> GuardRule | None:
    lists = {name: tuple(filter(None, lesson.list_of(f"guard-{name}"))) for name in LISTS}
    if not (lists["commands"] or lists["paths"] or lists["reads"]):
        return None
    action = lesson.text_of("guard").casefold()
    if action == "require" or lists["before"]:
        return GuardRule("require", **lists)
    return GuardRule("deny" if action == "deny" else "warn", **lists)


def _prohibition(statement: str, named: list[Mention]) -> GuardRule | None:
    refused_words = " ".join(token for token, refused in tokens(statement) if refused).casefold()
    if re.search(r"\b(?:never|not|don't) (?:\w+ ){1,6}(?:without|before|until)\b", statement.casefold()):
        return None  # it asks for a step first
    commands = _texts(named, "command", refused=True) or _refused_steps(statement.casefold())
    paths = _texts(named, "path", refused=True)
    changes = paths if re.search(r"\b(?:edit|chang|modif|touch|writ|delet|remov|overwrit)", refused_words) else ()
    reads = paths if re.search(r"\b(?:read|open|print|cat)\b", refused_words) else ()
    if not (commands or changes or reads):
        return None
    # "`uv run pytest`, not `pytest`" must let the first through.
    draft = Guard("", commands=commands)
    wanted = _texts(named, "command", refused=False)
    unless = tuple(command for command in wanted if draft.is_broken_by(shell_steps(command, WorkingFolders("", ""))))
    is_absolute = "never" in refused_words.split() and not _CONDITION.search(statement.casefold())
    return GuardRule("deny" if is_absolute else "warn", commands, changes, reads, unless)


def _refused_steps(statement: str) -> tuple[str, ...]:
    """Only a step that is refused whole: "never commit secrets" doesn't refuse commits."""
    phrases = re.findall(r"\b(?:never|not|don't) ((?:[^,;:.!]|\.\w){1,80})", statement)
    acts = [act for phrase in phrases for act in _CONDITION.split(phrase)[0].split(" or ")]
    return tuple(dict.fromkeys(filter(None, map(sole_step, acts))))


def _requirement(lesson: Lesson, named: list[Mention]) -> GuardRule | None:
    statement = lesson.statement.casefold()
    asked = " ".join(token for token, refused in tokens(statement) if not refused)
    occasion = " ".join(
        [*re.findall(r"\b(?:before|never|not|don't|each|every) ([^,;.]{1,80})", statement), lesson.when]
    )
    before = tuple(moment for moment, commands in MOMENTS.items() if set(commands) & set(named_steps(occasion)))
    if re.search(r"\b(?:finish|done|stopping|hand\w* (?:\w+ )?(?:back|over))", occasion):
        before += (STOP,)
    paths = next((files for wording, files in _FILES_OF_STEPS if re.search(wording, asked)), ())
    if re.search(r"\b(?:update|add\b.{0,200} to)\b", asked) and (before or paths):
        paths = _texts(named, "path", refused=False) or paths
    gated = [command for moment in before for command in MOMENTS[moment]]
    commands = tuple(command for command in _texts(named, "command", refused=False) if command not in gated)
    is_a_step = before or re.search(r"\bafter\b|\b(?:check|verify) (?:\w+ ){0,2}with\b", statement)
    if not paths and not (commands and is_a_step):
        return None
    return GuardRule("require", commands, paths, before=before or (("push", "pr") if paths else (STOP,)))


def _texts(named: list[Mention], kind: str, *, refused: bool) -> tuple[str, ...]:
    return tuple(mention.text for mention in named if (mention.kind, mention.refused) == (kind, refused))


class GuardHit(msgspec.Struct, frozen=True):
    """A moment at which the guard would have spoken."""

    session: str
    at: str
    subject: str  # the command or path; empty for the end of a turn
    objected: bool  # the person refused the call, or taught the lesson in their next turn


def replay(rule: GuardRule, session: Session, teaching_turns: Collection[str]) -> list[GuardHit]:
    guard = Guard("", rule.action, rule.commands, rule.paths, rule.reads, rule.unless, rule.before)
    place = WorkingFolders(session.folder, checkout_root(session.folder), session.branch or "HEAD")
    marks: set[str] = set()
    hits = []
    for calls, reply in _turns(session.events):
        taught = reply is not None and reply.key in teaching_turns
        for call in calls:
            paths = [call.detail] if call.action == "search" and call.detail else list(call.paths)
            here = place.enter(call.detail) if call.action == "shell" else place
            steps = tool_steps(call.tool, call.action, call.subject, paths, here)
            if _speaks(guard, steps, marks, has_failed=call.outcome in ("failed", "timeout")):
                subject = call.subject or " ".join(call.paths)
                hits.append(GuardHit(session.id, call.at, subject, taught or call.outcome == "rejected"))
        has_ended = reply is None or reply.how in ("prompt", "command")
        if calls and has_ended and guard.reminds_at_stop(marks, list):
            hits.append(GuardHit(session.id, calls[-1].at, "", taught))
    return hits


def _speaks(guard: Guard, steps: list[CallStep], marks: set[str], *, has_failed: bool) -> bool:
    if guard.action != "require":
        return guard.is_broken_by(steps)
    reminds = guard.reminds_before(steps, marks, list)
    guard.observe(steps, marks)
    if has_failed:
        guard.observe_failure(steps, marks)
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
