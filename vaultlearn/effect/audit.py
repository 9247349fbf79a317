"""`audit`: what `effect` does for lessons, for the rules that a person wrote in a project's instruction files."""

import os
from collections.abc import Iterator, Sequence
from pathlib import Path

from msgspec import Struct

from vaultlearn.delivery.guards import propose_guard, replay
from vaultlearn.effect.activity import load_history, repeats_of, timeline_of
from vaultlearn.effect.assess import rival_lessons
from vaultlearn.effect.diagnosis import Checkouts, Diagnosis, command
from vaultlearn.effect.statistics import EffectVerdict, Frequency, measure
from vaultlearn.errors import VaultlearnError
from vaultlearn.ledger.sessions import SessionStore
from vaultlearn.model.lesson import SAID_KINDS, Lesson
from vaultlearn.review.amend import REVISED
from vaultlearn.search.similarity import Lookup, Opponents
from vaultlearn.shell.mentions import mentions
from vaultlearn.text.decoding import read_text
from vaultlearn.text.projects import checkout_root
from vaultlearn.text.words import count_tokens, words
from vaultlearn.workspace.instruction_rules import MAIN_FILES, MAX_BYTES, rules_in
from vaultlearn.workspace.lessons import Filed, read_catalog
from vaultlearn.workspace.projects import Projects
from vaultlearn.workspace.search import load_embedder
from vaultlearn.workspace.workspace import Workspace

FILES = (*MAIN_FILES, ".claude/CLAUDE.md", ".cursorrules", ".github/copilot-instructions.md")
MIN_SIMILARITY = 0.55  # from which a lesson says what a rule says
OPENING_WORDS = 6


class AuditedRule(Struct, frozen=True):
    file: str
    line: int
    text: str
    tokens: int
    verdict: EffectVerdict
    before: Frequency  # it was written
    after: Frequency
    diagnosis: tuple[Diagnosis, ...]


class Audit(Struct, frozen=True):
    project: str
    sessions: int
    files: dict[str, int]  # the tokens of each whole file
    rules: list[AuditedRule]


def audit(workspace: Workspace, place: Path) -> Audit:
    """`place` is a project's folder, or one instruction file. Changes nothing."""
    place = place.expanduser().resolve()
    root = Path(checkout_root(str(place if place.is_dir() else place.parent)))
    paths = _instruction_files(place, root)
    project = Projects(workspace).known().name_at(str(root))
    files = {}
    rules: list[Lesson] = []
    for path in paths:
        name, text = Path(os.path.relpath(path, root)).as_posix(), read_text(path, MAX_BYTES)
        files[name] = count_tokens(text)
        rules += _as_lessons(path, name, text, project)
    auditor = _Auditor(workspace, rules, project, root)
    sessions = sum(activity.project == project for activity in auditor.history.activities)
    return Audit(project, sessions, files, [auditor.audit(rule) for rule in rules])


def _instruction_files(place: Path, root: Path) -> list[Path]:
    named = [folder / name for folder in (root, place) for name in FILES] if place.is_dir() else [place]
    # CLAUDE.md is often a link to AGENTS.md.
    if found := list(dict.fromkeys(path.resolve() for path in named if path.is_file())):
        return found
    raise VaultlearnError(
        f"There is no AGENTS.md, CLAUDE.md or other instruction file at {place}.",
        "Run it in a project that has one, or name the folder or the file.",
    )


def _as_lessons(path: Path, name: str, text: str, project: str) -> Iterator[Lesson]:
    """Each sentence as a lesson that took its present form when its line was written."""
    lines, at = [" ".join(words(line)) for line in text.splitlines()], 0
    for number, rule in enumerate(rules_in(path, project)):
        opening = " ".join(words(rule.text.partition("[redacted")[0])[:OPENING_WORDS])
        at = next((later for later in range(at, len(lines)) if opening in lines[later]), at)
        properties: dict[str, str | int] = {REVISED: rule.written, "line": at + 1}
        yield Lesson(
            f"{name}#{number}", "correction", "promoted", "", rule.text, name, scope=(project,), properties=properties
        )


class _Auditor:
    def __init__(self, workspace: Workspace, rules: Sequence[Lesson], project: str, root: Path) -> None:
        catalog = read_catalog(workspace)
        self.history = load_history(workspace)
        self._project = project
        self._sightings = Filed(workspace, catalog.lessons)
        self._checkouts = Checkouts({project: [root]}, self.history)
        self._rules, self._rivals = Opponents(rules), Opponents(rival_lessons(catalog))
        self._breaches = self._replay(workspace, rules)
        said = [
            (text, lesson)
            for lesson in Projects(workspace).rescoped(catalog.lessons.values())
            if lesson.kind in SAID_KINDS and lesson.status != "merged" and lesson.applies_to(project)
            for text in (lesson.statement, *(sighting.quote for sighting in lesson.evidence[-2:]))
        ]
        self._said = Lookup(load_embedder(workspace), MIN_SIMILARITY, said)

    def audit(self, rule: Lesson) -> AuditedRule:
        alike = self._said.alike(rule.statement)
        said = [(one.session, one.at) for each in alike for one in repeats_of(each, self._sightings.get(each.id, ()))]
        timeline = timeline_of(rule, self.history, [*said, *self._breaches.get(rule.id, ())])
        found = measure(timeline.before, timeline.after)
        diagnosis = list(self._contradictions(rule))
        if gone := self._checkouts.what_is_gone(rule):
            diagnosis.append(Diagnosis("gone", f"{gone} Correct the line, or delete it.", ""))
        if found.after.repeats:
            detail = f"Since it was written, you said it again or the agent broke it in {found.after} sessions."
            diagnosis.append(Diagnosis("ignored", detail, self._enforcement(rule, alike)))
        line, tokens = int(rule.text_of("line")), count_tokens(rule.statement)
        verdict, before, after = found.verdict, found.before, found.after
        return AuditedRule(rule.path, line, rule.statement, tokens, verdict, before, after, tuple(diagnosis))

    def _contradictions(self, rule: Lesson) -> Iterator[Diagnosis]:
        for other in self._rules.of(rule):
            if (other.path, other.text_of("line")) != (rule.path, rule.text_of("line")):  # else a rule's own exception
                detail = f"{other.path}:{other.text_of('line')} says the opposite: {other.statement}"
                yield Diagnosis("contradicted", detail, "")
        for lesson in self._rivals.of(rule):
            said_since = any(each.at > rule.text_of(REVISED) for each in self._sightings.get(lesson.id, ()))
            if said_since or lesson.status == "promoted":
                detail = f"You have said the opposite: {lesson.statement}"
                yield Diagnosis("contradicted", detail, command("show", lesson.id))

    def _enforcement(self, rule: Lesson, alike: Sequence[Lesson]) -> str:
        """The next step towards a lesson that is given when it applies, and can be guarded."""
        lesson = next((each for each in alike if each.status in ("seen", "ready", "promoted")), None)
        if lesson is None:
            return command("remember", "--project", self._project, "--", rule.statement)
        if lesson.status != "promoted":
            wording = ("--statement", rule.statement) if lesson.needs_wording else ()
            return command("promote", lesson.id, *wording)
        return command("guard", lesson.id, "--on") if propose_guard(lesson) else command("effect", lesson.id)

    def _replay(self, workspace: Workspace, rules: Sequence[Lesson]) -> dict[str, list[tuple[str, str]]]:
        """The calls that went against a rule. A ban with conditions may have been lifted, so it isn't replayed."""
        guards = {
            rule.id: guard
            for rule in rules
            if (guard := propose_guard(rule)) and guard.action != "require"
            if guard.action == "deny" or any(not each.refused for each in mentions(rule.statement))
        }
        breaches: dict[str, list[tuple[str, str]]] = {rule_id: [] for rule_id in guards}
        own = [activity.session for activity in self.history.activities if activity.project == self._project]
        for session in SessionStore(workspace.ledger).each(own) if guards else ():
            for rule_id, guard in guards.items():
                breaches[rule_id] += ((hit.session, hit.at) for hit in replay(guard, session, ()))
        return breaches
