"""Turns aligned runs into procedures, each named for what it is for."""

import re
import shlex
from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from functools import cached_property
from itertools import filterfalse, groupby, pairwise
from typing import NamedTuple

from msgspec.structs import replace

from vaultlearn.config.settings import Thresholds
from vaultlearn.mining.clauses import gist
from vaultlearn.mining.miner import MiningContext, recurrence, withdrawals
from vaultlearn.mining.procedures.align import Aligned, Run, align, count_sessions, runs_by_nearby_step
from vaultlearn.mining.steps import EDIT, PARAMETER, capitalised, in_words, is_command
from vaultlearn.model.lesson import OPEN_STATUSES, Finding, Item, Lesson, Section, mint_id
from vaultlearn.shell.programs import VERBS, is_everyday, purpose_of
from vaultlearn.text.terminal import counted, shorten
from vaultlearn.text.words import content_words, overlap, words

STEPS, DELIVER_AS, GOAL = "Steps", "deliver-as", "goal"
MAX_PER_PROJECT = 8
MAX_SCORE = 0.65
MAX_TITLE_CHARS = 70
MAX_VARIATIONS = 5
MAX_INSTRUCTION_STEPS = 5
MIN_SCRIPT_STEPS = 3
SESSIONS_FOR_A_PAIR = 5
REQUEST_SAMPLE = 60  # the latest runs
MIN_REQUEST_OVERLAP = 0.5
SOMETIMES, OFTEN, USUAL, FIXED = 0.2, 0.3, 0.6, 0.8  # shares of the sessions

CHECKING, COMMITTING, PUSHING = "check a change", "commit a change", "push a change"
# The furthest that a procedure goes names it.
_GOALS = (
    (re.compile(r"\b(?:pr|mr) merge\b"), "merge a pull request"),
    (re.compile(r"\bdeploy\b"), "deploy"),
    (re.compile(r"\b(?:publish|release create)\b|run release"), "publish a release"),
    (re.compile(r"\b(?:pr|mr) create\b|create_(?:pull|merge)_request$"), "open a pull request"),
    (re.compile(r"^gh api (?:comments|reviews)"), "go through the comments on a pull request"),
    (re.compile(r"^git push"), PUSHING),
    (re.compile(r"^git commit$"), COMMITTING),
    (re.compile(r"^git rebase"), "rebase a branch"),
    (re.compile(r"^gh run view"), "look into a CI run"),
    (re.compile(r"^edit migrations|\b(?:make)?migrat"), "change the database schema"),
)
_OPEN_ENDED = re.compile(
    r"(?:(?:gh|glab) api(?: graphql)?|curl|wget|python3?|node|bun|ruby|perl|(?:ba|z)?sh|pwsh|psql|sqlite3|npx)"
    r"(?: (?:-[\w-]+(?:=…)?|(?:\w+=)?…|[A-Z]+|-))*"
)
_ONE_TASK = re.compile(r"[\d`\"/@#<>]|\b(?:this|that|it|these|those|them)$|^.{80}")
# Words that a shell takes literally, so that a script holds nothing to quote or expand.
_LITERAL_COMMAND = re.compile(r"(?!source )[\w./][\w./:=@%+, -]*", re.ASCII)  # shellcheck can't follow `source`
_REPEATED_OPTION = re.compile(r"( -[\w-]{1,40} …)\1+")


class Direction(NamedTuple):
    """One step of a procedure."""

    form: str
    folder: str
    fixed: bool  # nearly every session took it in exactly this form and place

    def in_words(self) -> str:
        return in_words(self.form) + (f" in `{self.folder}`" if self.folder else "")


class Procedure:
    def __init__(self, aligned: Aligned) -> None:
        self.aligned, self.steps = aligned, aligned.steps
        self.runs = [run for run in aligned.runs if run.ended_well]
        self.sessions = count_sessions(self.runs)
        self.usual = {name: _direction(name, self.runs) for name in self.steps}
        self.telling = list(filterfalse(is_everyday, self.steps))

    @property
    def strength(self) -> float:
        """From 0 to 1: more for more sessions, and for more steps that an agent wouldn't think of."""
        return self.sessions / (self.sessions + 4) * (0.4 + 0.6 * min(1, len(self.telling) / 3))

    @cached_property
    def purpose(self) -> str:
        """What its steps reach, if that is known: "open a pull request"."""
        checks = [name for name in self.steps if purpose_of(name) == "check"]
        goal = next((goal for pattern, goal in _GOALS if any(map(pattern.search, self.steps))), "")
        if goal == COMMITTING and all(map(is_everyday, self.steps[: self.steps.index("git commit")])):
            return ""  # what follows a plain commit is the next piece of work, and no part of committing
        follows_edits = sum(run.follows_edits for run in self.runs) * 2 > len(self.runs)
        mostly_checks = len(checks) >= max(2, len(self.steps) / 2) and not all(map(is_everyday, checks))
        return CHECKING if follows_edits and mostly_checks and goal in ("", COMMITTING, PUSHING) else goal

    @cached_property
    def request(self) -> str:
        """The order that is most like those of other sessions, if enough of them gave one like it."""
        runs, sessions = self.runs[-REQUEST_SAMPLE:], defaultdict(set)
        for run in runs:
            for ask in filterfalse(_ONE_TASK.search, map(gist, run.asks)):
                sessions[ask].add(run.session)

        def support(ask: str) -> int:
            alike = (each for each in sessions if overlap(*map(content_words, (ask, each))) >= MIN_REQUEST_OVERLAP)
            return len({session for each in alike for session in sessions[each]})

        orders = (ask for ask in sessions if content_words(ask) and words(ask)[0] in VERBS)
        best = max(orders, key=lambda ask: (support(ask), len(sessions[ask]), -len(ask)), default="")
        # A request whose object shares no word with the steps may be any task that they happen to follow.
        asked = content_words(best.partition(" ")[2]) or content_words(best)
        is_related = asked & content_words(" ".join([self.purpose, *self.steps]))
        enough = max(2, OFTEN * count_sessions(runs)) if is_related else max(3, USUAL * count_sessions(runs))
        is_named = support(best) >= enough and (is_related or not self.purpose)
        return best[0].lower() + best[1:] if is_named else ""

    @cached_property
    def programs(self) -> str:
        """Empty for steps that mostly look things up."""
        acts = [name.split()[0] for name in self.telling if is_command(name) and purpose_of(name) != "ask"]
        return " and ".join(f"`{name}`" for name in dict.fromkeys(acts[:3])) if len(acts) > 1 else ""

    @property
    def topic(self) -> str:
        """A project has one procedure for each."""
        return self.purpose or self.request or self.programs.replace("`", "")

    @property
    def goal(self) -> str:
        """Follows "To"."""
        last = next((verb for verb in ("push", "commit") if f"git {verb}" in self.steps), "")
        reached = f"check and {last} a change" if last and self.purpose == CHECKING else self.purpose
        return self.request or reached or f"work with {self.programs}"

    def is_worth_a_note(self) -> bool:
        # A step such as `gh api …` or `python -c …` could do anything, so it says nothing.
        mute = sum(bool(_OPEN_ENDED.fullmatch(self.usual[name].form)) for name in self.telling)
        if 2 * mute >= len(self.telling) or len(self.runs) < USUAL * len(self.aligned.runs) or not self.topic:
            return False
        # Two steps often meet by chance, and so do a rare step and the everyday ones around it.
        is_long = len(self.steps) > 2 or self.sessions >= SESSIONS_FOR_A_PAIR
        return bool(self.request) or (is_long and (self.aligned.is_usual or not self.purpose))

    def repeats(self, better: "Procedure") -> bool:
        """It has the same goal, or it has none that the person named and is mostly the same steps."""
        shared = len(set(self.telling).intersection(better.telling))
        return self.topic == better.topic or (not self.request and 2 * shared >= len(self.telling))

    def variations(self) -> Iterator[Item]:
        further = [pair for pair in runs_by_nearby_step(self.runs, self.steps).items() if not is_everyday(pair[0])]
        for name, runs in sorted(further, key=lambda pair: -count_sessions(pair[1]))[:MAX_VARIATIONS]:
            if (count := count_sessions(runs)) >= max(2, SOMETIMES * self.sessions):
                yield Item(f"Also {_direction(name, runs).in_words()} ({count} of {self.sessions} sessions)")

    def script(self, least_sessions: int) -> list[str]:
        """Its lines, if the steps never vary and enough sessions record that all of them succeeded."""
        usual = self.usual.values()
        is_literal = all(_LITERAL_COMMAND.fullmatch(text) for one in usual for text in (one.form, one.folder or "."))
        is_fixed = is_literal and all(map(is_command, self.steps)) and all(one.fixed for one in usual)
        proven = count_sessions(filter(self._proves, self.runs))
        if len(usual) < MIN_SCRIPT_STEPS or not is_fixed or proven < least_sessions:
            return []
        lines = (f"(cd {shlex.quote(one.folder)} && {one.form})" if one.folder else one.form for one in usual)
        return ["#!/usr/bin/env bash", "set -euo pipefail", "", *lines]

    def delivery(self, has_script: bool) -> str:
        """A request is not standing permission, so what publishes, deletes or is unknown is never an instruction."""
        purposes = {purpose_of(name) for name in self.steps if not name.startswith(EDIT)}
        may_publish = purpose_of(self.goal) == "publish" or purposes & {"publish", "other"}
        if len(self.steps) <= MAX_INSTRUCTION_STEPS and not may_publish and (not has_script or purposes == {"check"}):
            return "instruction"
        return "script" if has_script else "skill"

    def _proves(self, run: Run) -> bool:
        pairs = ((run.moves[name], one) for name, one in self.usual.items())
        is_exact = all(move.proven and (move.form, move.folder) == (one.form, one.folder) for move, one in pairs)
        return is_exact and run.order_of(self.steps) == self.steps


def aggregate_procedures(runs: Sequence[Run], context: MiningContext) -> list[Finding]:
    sessions = {run.session for run in runs}
    notes = [lesson for lesson in context.lessons.values() if lesson.kind == "procedure"]
    near = (lesson for lesson in notes if any(each.session in sessions for each in lesson.evidence))
    afresh = {lesson.id: lesson for lesson in near if context.follows_from(lesson, sessions)}
    findings: dict[str, Finding] = {}
    for procedure in (each for cluster in context.clusters for each in _best(cluster, context.thresholds)):
        filed = (each for each in _filed_ids(procedure, notes, context) if each not in afresh or each not in findings)
        finding = _finding(procedure, next(filed, ""), context.thresholds)
        if finding.id in context.lessons or not _has_verdict_as_routine(procedure.runs, context):
            findings.setdefault(finding.id, replace(finding, is_afresh=finding.id in afresh))
    return [*findings.values(), *withdrawals(afresh.values(), findings.values())]


def _best(runs: Sequence[Run], thresholds: Thresholds) -> list[Procedure]:
    found = map(Procedure, align(runs, max(2, thresholds.procedure)))
    kept: list[Procedure] = []
    for procedure in sorted(filter(Procedure.is_worth_a_note, found), key=lambda one: -one.strength):
        if len(kept) < MAX_PER_PROJECT and not any(map(procedure.repeats, kept)):
            kept.append(procedure)
    return kept


def _has_verdict_as_routine(runs: Sequence[Run], context: MiningContext) -> bool:
    """Whether the person has ruled on a routine that has steps, and whose requests started most of these runs."""
    requests = {run.request for run in runs}
    routines = (each for each in context.lessons.values() if each.kind == "routine" and STEPS in each.sections)
    asked = (context.filed.get(each.id, ()) for each in routines if each.status not in (*OPEN_STATUSES, "dormant"))
    return any(2 * len(requests & {sighting.turn for sighting in sightings}) >= len(requests) for sightings in asked)


def _finding(procedure: Procedure, filed_id: str, thresholds: Thresholds) -> Finding:
    anchor, runs = procedure.aligned.anchor, procedure.runs
    sightings = tuple(run.sighting(anchor) for run in {run.session: run for run in runs[::-1]}.values())[::-1]
    seen, script = recurrence(sightings), procedure.script(thresholds.procedure)
    usual, goal = list(procedure.usual.values()), procedure.goal.replace("`", "")
    where = f" in {runs[0].project}" if runs[0].project else ""
    return Finding(
        id=filed_id or mint_id(sightings[0], f"procedure {anchor}"),
        kind="procedure",
        sightings=sightings,
        statement=f"To {procedure.goal}, {_in_order(usual)}.",
        title=shorten(f"How to {goal}{where}", MAX_TITLE_CHARS),
        when=f"{'asked' if procedure.request else 'about'} to {goal}",
        needs_wording=not (procedure.request or procedure.purpose),
        ready=seen.reaches(thresholds.procedure, thresholds.days),
        score=MAX_SCORE * procedure.strength,
        reasons=(
            f"The agent took these steps {seen.in_words()}.",
            f"{len(runs):,} of {counted(len(procedure.aligned.runs), 'run')} ended well.",
        ),
        sections=(
            Section(STEPS, tuple(Item(capitalised(one.in_words())) for one in usual), "steps"),
            Section("Variations", tuple(procedure.variations())),
            Section("Script", tuple(map(Item, script)), "code"),
        ),
        properties={DELIVER_AS: procedure.delivery(bool(script)), GOAL: procedure.topic},
    )


def _filed_ids(procedure: Procedure, notes: Sequence[Lesson], context: MiningContext) -> Iterator[str]:
    """The notes that quote its anchor, then the project's notes with its goal. The steps may change; a note stays."""
    quoting = (context.filed_under(run.sighting(procedure.aligned.anchor), {"procedure"}) for run in procedure.runs)
    yield from filter(None, quoting)
    same_goal = (note for note in notes if note.text_of(GOAL) == procedure.topic)
    yield from (note.id for note in same_goal if note.applies_to(procedure.runs[0].project))


def _direction(name: str, runs: Sequence[Run]) -> Direction:
    """The latest run of each session speaks for it, so that one long session doesn't outvote the rest."""
    moves = {run.session: run.moves[name] for run in runs}.values()
    form = _shared_form(name, [move.form.split() for move in moves])
    folder, there = Counter(move.folder for move in moves).most_common(1)[0]
    fixed = sum((move.form, move.folder) == (form, folder) for move in moves) >= FIXED * len(moves)
    return Direction(form, folder if there >= USUAL * len(moves) else "", fixed)


def _shared_form(name: str, forms: list[list[str]]) -> str:
    """The most typical form, with a parameter in place of the words that the others lack."""
    counts = Counter(word for form in forms for word in set(form))
    # Two sessions may share an operand by being parts of one task.
    needed = max(USUAL * len(forms), min(len(forms), 3))
    shared = {word for word, count in counts.items() if count >= (USUAL * len(forms) if word[0] == "-" else needed)}
    typical = max(forms, key=lambda form: (len(shared.intersection(form)), -len(form)))
    named = name.split()
    start = next((place for place, word in enumerate(typical) if named[0] in word), 0)
    kept = [word for word in typical[:start] if word in shared] + typical[start : start + 1]
    kept += [word if word in shared or word in named else PARAMETER for word in typical[start + 1 :]]
    return _REPEATED_OPTION.sub(r"\1", " ".join(word for word, _ in groupby(kept)))


def _in_order(usual: Sequence[Direction]) -> str:
    """ "run `a`, `b`, then `c`": a verb and a folder are said only where they change."""
    folders = {one.folder for one in usual}
    place = f"in `{usual[0].folder}` " if len(folders) == 1 and usual[0].folder else ""
    orders = [(one._replace(folder="") if place else one).in_words() for one in usual]
    orders[1:] = [
        order.removeprefix("run ") if previous.startswith("run ") else order for previous, order in pairwise(orders)
    ]
    return f"{place}{', '.join(orders[:-1])}, then {orders[-1]}"
