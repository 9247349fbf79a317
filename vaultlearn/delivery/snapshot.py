"""Compiles promoted lessons into the snapshot that hooks answer from."""

import hashlib
import json
import re
import sqlite3
from collections.abc import Iterator, Mapping, Sequence
from contextlib import closing

import msgspec

from vaultlearn import __version__
from vaultlearn.config.atomic import replace_file
from vaultlearn.config.settings import GuardRule
from vaultlearn.delivery.terms import TermWeights
from vaultlearn.hooks.guards import pattern_words
from vaultlearn.hooks.snapshot import SCHEMA, SNAPSHOT, sound_digest
from vaultlearn.model.lesson import GLOBAL_SCOPE, SAID_KINDS, Lesson
from vaultlearn.shell.mentions import mentions, named_steps
from vaultlearn.shell.parser import program_name
from vaultlearn.shell.patterns import literal_part
from vaultlearn.text.redact import redact
from vaultlearn.text.terminal import one_line, shorten
from vaultlearn.text.words import content_words
from vaultlearn.vault.catalog import Catalog
from vaultlearn.vault.files import is_under
from vaultlearn.workspace.projects import Projects
from vaultlearn.workspace.workspace import Workspace

MAX_STATEMENT_CHARACTERS = 800
MIN_ERROR_CHARACTERS = 4
_DATED = {"discovery": "Found", "decision": "Decided"}
_TEST_TOOLS = ("npm", "pnpm", "yarn", "bun", "go", "cargo", "dotnet", "mise", "make")
_TEST_COMMANDS = ("pytest", "jest", "vitest", "rspec", *(f"{tool} test*" for tool in _TEST_TOOLS))


def compile_snapshot(
    lessons: Sequence[Lesson], guards: Mapping[str, GuardRule], settings: Mapping[str, object]
) -> sqlite3.Connection:
    """An in-memory database."""
    ranked = sorted(lessons, key=_precedence)
    db = sqlite3.connect(":memory:")
    db.executescript(SCHEMA)
    findings = {position: lesson.id for position, lesson in enumerate(ranked) if lesson.kind in _DATED}
    db.execute("INSERT INTO settings VALUES (?)", (json.dumps({**settings, "findings": [*findings.values()]}),))
    forms = sorted(TermWeights([(lesson.statement, trigger_of(lesson)) for lesson in ranked], findings).forms().items())
    db.executemany("INSERT INTO forms VALUES (?, ?, ?, ?)", ((form, *term[:3]) for form, term in forms))
    for stem, term in {term.stem: term for _, term in forms}.items():
        postings = ((stem, position, term.weight, *shares) for position, *shares in term.postings)
        db.executemany("INSERT INTO postings VALUES (?, ?, ?, ?, ?)", postings)
    for position, lesson in enumerate(ranked):
        row = (position, lesson.id, _safe(lesson.statement), _line(lesson), lesson.path, role_of(lesson))
        db.execute("INSERT INTO lessons VALUES (?, ?, ?, ?, ?, ?)", row)
        db.executemany("INSERT OR IGNORE INTO scopes VALUES (?, ?)", ((position, p.casefold()) for p in lesson.scope))
        cues = ((kind, position, literal, pattern) for kind, literal, pattern in _cues(lesson))
        db.executemany("INSERT OR IGNORE INTO cues VALUES (?, ?, ?, ?)", cues)
        if rule := guards.get(lesson.id):
            fields = msgspec.to_builtins(rule)
            projects = [project.casefold() for project in fields.pop("scope", [GLOBAL_SCOPE])]
            db.execute("INSERT INTO guards VALUES (?, ?, ?)", (position, json.dumps(projects), json.dumps(fields)))
    db.commit()
    return db


def trigger_of(lesson: Lesson) -> str:
    """Its `when`, else the occasion that its statement opens with. "Asked to ship" is about shipping."""
    opening = re.match(r"(?i)(?:when|whenever|before|after) ([^,]{1,80}),", lesson.statement)
    return re.sub(r"(?i)\basked\b", "", lesson.when or (opening[1] if opening else ""))


def role_of(lesson: Lesson) -> str:
    """`core` lessons are given at the start, `match` ones when they apply, and `request` ones when asked for."""
    if lesson.is_request:
        return "request"
    if chosen := lesson.text_of("core").casefold():
        return "core" if chosen == "true" else "match"
    is_general = not lesson.text_of("paths") and not lesson.text_of("error")
    return "core" if is_general and lesson.kind in (*SAID_KINDS, "principle") else "match"


def _precedence(lesson: Lesson) -> tuple[bool, bool, int, bool, str]:
    chosen, proven = lesson.text_of("core").casefold() == "true", lesson.standing == "proven"
    return not chosen, not proven, -lesson.sessions, GLOBAL_SCOPE in lesson.scope, lesson.id


def lead_of(lesson: Lesson) -> str:
    """What stands before a statement that must not be read as a standing order."""
    if lesson.is_request and not lesson.statement.startswith("When asked"):
        return "Only when the user asks for it: "
    # Its words are those of one request. Only the person or a judge can say on which occasions it holds.
    is_repeated_request = lesson.kind == "routine" and lesson.sessions > 1 and lesson.worded_by == "person"
    if is_repeated_request and content_words(lesson.when) <= content_words(lesson.statement):
        return "A step that the user often asks for, in some tasks: "
    if verb := _DATED.get(lesson.kind):
        day = (lesson.first_seen or lesson.text_of("promoted"))[:10]
        return f"{verb} on {day}: " if re.fullmatch(r"\d{4}-\d\d-\d\d", day) else f"{verb} earlier: "
    return ""


def _line(lesson: Lesson) -> str:
    lead = lead_of(lesson) or ("Known pitfall: " if lesson.is_warning else "")
    return f"- {lead}{_safe(lesson.statement)} [{lesson.id}]"


def _safe(statement: str) -> str:
    """One line that can't close the element it is delivered in."""
    line = shorten(one_line(redact(statement)), MAX_STATEMENT_CHARACTERS)
    return re.sub(r"(?i)<(?=/?(?:vaultlearn|system-reminder))", "‹", line)


def _cues(lesson: Lesson) -> Iterator[tuple[str, str, str]]:
    """What in a tool call or its failure calls the lesson up: a kind, a literal to filter by, and a pattern."""
    if lesson.is_request:
        return
    errors = [one_line(error).casefold() for error in lesson.list_of("error")]
    yield from (_error_cue(lesson, error) for error in errors if len(error) >= MIN_ERROR_CHARACTERS)
    yield from (("file", path.casefold(), path.casefold()) for path in lesson.list_of("files") if path)
    # A discovery names the commands and paths that it is about in passing, and refuses none of them.
    named = mentions(lesson.when) + ([] if lesson.kind == "discovery" else mentions(lesson.statement))
    paths = lesson.list_of("paths") or [mention.text for mention in named if mention.kind == "path"]
    yield from (("path", literal_part(glob), glob) for glob in paths if glob)
    # An agent that runs the command which the lesson asks for needs no telling.
    commands = [mention for mention in named if mention.kind == "command"]
    refused = [mention.text for mention in commands if mention.refused]
    wanted = [] if errors else [mention.text for mention in commands]
    moments = [] if errors or lesson.kind == "discovery" else _moments(lesson)
    for command in [*(refused or wanted), *moments]:
        if words := pattern_words(command):
            yield "command", literal_part(program_name(words[0])), json.dumps(words)


def _error_cue(lesson: Lesson, error: str) -> tuple[str, str, str]:
    """An error in plain words, like "permission denied", counts only from a program that the trigger names."""
    is_plain = error.replace(" ", "").isalpha()
    programs = [each.text.split()[0] for each in mentions(lesson.when) if is_plain and each.kind == "command"]
    return "error", error, json.dumps([error, programs])


def _moments(lesson: Lesson) -> list[str]:
    occasions = re.findall(
        r"(?i)\b(?:before|when|never|don't|do not) ([^,;.]{1,80})", lesson.statement[:MAX_STATEMENT_CHARACTERS]
    )
    steps = named_steps(", ".join([lesson.when, *occasions]))
    return [*steps, *(_TEST_COMMANDS if re.search(r"(?i)\brun\w* (?:the |any )?tests\b", lesson.when) else ())]


def deliverable(catalog: Catalog) -> list[Lesson]:
    """The lessons that an agent may be given."""
    return [
        lesson
        for lesson in catalog.with_status("promoted")
        if lesson.statement and lesson.standing != "deprecated"
        if not is_under(lesson.path, catalog.folders.workshop)
    ]


def write_snapshot(workspace: Workspace, catalog: Catalog) -> None:
    """Replaces the snapshot atomically, unless it already says the same."""
    projects = Projects(workspace)
    lessons = projects.rescoped(deliverable(catalog))
    settings = msgspec.structs.asdict(workspace.user.delivery)
    guards = {
        lesson_id: msgspec.structs.replace(rule, scope=tuple(map(projects.current_name, rule.scope)))
        for lesson_id, rule in settings.pop("guards").items()
    }
    settings["aliases"] = projects.aliases
    settings["projects"] = projects.tables() if lessons else {}
    settings["ready"] = sorted(lesson.id for lesson in catalog.inbox() if lesson.status == "ready")
    sources = msgspec.json.encode([__version__, SCHEMA, lessons, guards, settings], order="deterministic")
    settings["digest"] = hashlib.sha256(sources).hexdigest()
    if settings["digest"] == sound_digest(str(workspace.data_folder)):
        (workspace.data_folder / SNAPSHOT).touch()  # hooks look again at any note that is newer
        return
    with closing(compile_snapshot(lessons, guards, settings)) as db:
        replace_file(workspace.data_folder / SNAPSHOT, db.serialize(), private=True)
