"""Turns aligned runs into findings, each under the note that it already has, if any."""

from collections import Counter, defaultdict
from collections.abc import Sequence
from itertools import pairwise
from typing import NamedTuple

from msgspec.structs import replace

from vaultlearn.mining.miner import MiningContext
from vaultlearn.mining.procedures import recipe
from vaultlearn.mining.procedures.alignment import Aligned, align
from vaultlearn.mining.procedures.naming import Goal, goal_of
from vaultlearn.mining.procedures.runs import Run
from vaultlearn.mining.programs import is_everyday
from vaultlearn.mining.recurrence import recurrence
from vaultlearn.mining.steps import capitalised
from vaultlearn.model.finding import Finding, Item, Section
from vaultlearn.model.lesson import LIBRARY_STATUSES, Kind, mint_id
from vaultlearn.text.terminal import counted, shorten

KINDS: tuple[Kind, ...] = ("procedure",)
ENDING_WELL = 0.6  # of the runs
MOST_PER_PROJECT = 8
ANSWERS = 0.5  # of a routine's requests, or of a procedure's runs
TOP_SCORE = 0.65
STEPS = "Steps"
_TITLE_CHARS = 70


class Procedure(NamedTuple):
    aligned: Aligned
    runs: list[Run]  # those that ended well
    usual: list[recipe.Direction]
    goal: Goal
    lookalikes: list[Aligned]  # weaker sequences that it stands for

    @property
    def telling(self) -> list[str]:
        return [name for name in self.aligned.steps if not is_everyday(name)]

    @property
    def strength(self) -> float:
        """From 0 to 1: more for more sessions, and for more steps that an agent wouldn't think of."""
        sessions = len({run.session for run in self.runs})
        return sessions / (sessions + 4) * (0.4 + 0.6 * min(1, len(self.telling) / 3))


def conclude_procedures(runs: Sequence[Run], context: MiningContext) -> list[Finding]:
    by_project: dict[str, list[Run]] = defaultdict(list)
    for run in runs:
        by_project[run.project].append(run)
    routines = _routine_requests(context)
    findings: dict[str, Finding] = {}
    for project_runs in by_project.values():
        for procedure in _procedures(project_runs, context)[:MOST_PER_PROJECT]:
            finding = _finding(procedure, context)
            routine_id = None if finding.id in context.lessons else _answered(procedure, routines)
            if filed := _folded(finding, routine_id, context) if routine_id else finding:
                findings.setdefault(filed.id, filed)
    return list(findings.values())


def _procedures(runs: list[Run], context: MiningContext) -> list[Procedure]:
    found = []
    for aligned in align(runs, max(2, context.thresholds.procedure)):
        good = [run for run in aligned.runs if run.ended_well]
        usual = recipe.directions(aligned.steps, good)
        goal = goal_of(usual, good)
        if goal and len(good) >= ENDING_WELL * len(aligned.runs) and (goal.source != "steps" or aligned.is_usual):
            found.append(Procedure(aligned, good, usual, goal, []))
    kept: list[Procedure] = []
    for procedure in sorted(found, key=lambda one: -one.strength):
        if better := next((better for better in kept if _repeats(procedure, better)), None):
            better.lookalikes.append(procedure.aligned)
        else:
            kept.append(procedure)
    return kept


def _repeats(procedure: Procedure, better: Procedure) -> bool:
    """It has the same goal, or it has none that the person named and is mostly the same steps."""
    shared = len(set(procedure.telling).intersection(better.telling))
    is_variation = procedure.goal.source != "request" and shared * 2 >= len(procedure.telling)
    return is_variation or procedure.goal.topic == better.goal.topic


def _finding(procedure: Procedure, context: MiningContext) -> Finding:
    aligned, runs, usual, goal, _ = procedure
    thresholds = context.thresholds
    sightings = tuple(run.sighting(aligned.anchor) for run in {run.session: run for run in runs[::-1]}.values())[::-1]
    seen = recurrence(sightings)
    script = recipe.script(usual, runs, thresholds.procedure)
    return Finding(
        id=_filed_id(procedure, context) or mint_id(sightings[0], f"procedure {aligned.anchor}"),
        kind="procedure",
        sightings=sightings,
        statement=f"To {goal.text}, {_in_order(usual)}.",
        title=shorten(f"How to {goal.text}".replace("`", ""), _TITLE_CHARS),
        when=f"{'asked' if goal.source == 'request' else 'about'} to {goal.text}".replace("`", ""),
        needs_wording=goal.source == "programs",
        ready=seen.reaches(thresholds.procedure, thresholds.days),
        score=TOP_SCORE * procedure.strength * (0.6 + 0.4 * seen.freshness(context.newest)),
        reasons=(
            f"The agent took these steps {seen.in_words()}.",
            f"{len(runs):,} of {counted(len(aligned.runs), 'run')} ended well.",
        ),
        sections=(
            Section(STEPS, tuple(Item(capitalised(one.in_words())) for one in usual), "steps"),
            Section("Variations", tuple(map(Item, recipe.variations(usual, runs)))),
            Section("Script", tuple(map(Item, script)), "code"),
        ),
        properties={"deliver-as": recipe.delivery(usual, bool(script))},
    )


def _filed_id(procedure: Procedure, context: MiningContext) -> str | None:
    """As the history grows, another of its steps or another of its lookalikes comes to lead, and the note stays."""
    for aligned in (procedure.aligned, *procedure.lookalikes):
        sightings = (run.sighting(name) for run in aligned.runs for name in aligned.own)
        filed = Counter(filter(None, (context.filed_under(sighting, KINDS) for sighting in sightings)))
        if filed:
            return filed.most_common(1)[0][0]
    return None


def _routine_requests(context: MiningContext) -> dict[str, set[str]]:
    """The turns that ask for each routine."""
    requests: dict[str, set[str]] = defaultdict(set)
    for lesson_id, lesson in context.lessons.items():
        if lesson.kind == "routine":
            requests[lesson_id].update(sighting.turn for sighting in context.filed.get(lesson_id, ()))
    for finding in context.earlier:
        if finding.kind == "routine":
            requests[finding.id].update(sighting.turn for sighting in finding.sightings)
    return requests


def _answered(procedure: Procedure, routines: dict[str, set[str]]) -> str | None:
    """The routine whose requests started most of these runs."""
    turns = {run.request for run in procedure.runs}
    best = max(routines, key=lambda routine: (len(routines[routine] & turns), routine), default=None)
    return best if best and len(routines[best] & turns) >= max(2, ANSWERS * len(turns)) else None


def _folded(finding: Finding, routine_id: str, context: MiningContext) -> Finding | None:
    """The routine keeps its words and its quotes, and gains the steps."""
    note = context.lessons.get(routine_id)
    if note and note.status in LIBRARY_STATUSES and STEPS not in note.sections:
        return finding  # a sync never edits the library, so the steps need a note of their own
    earlier = next((one for one in context.earlier if one.id == routine_id), None)
    return earlier and replace(earlier, sightings=(), sections=finding.sections, properties=finding.properties)


def _in_order(usual: Sequence[recipe.Direction]) -> str:
    """ "run `a`, `b`, then `c`": a verb and a folder are said only where they change."""
    folders = {one.folder for one in usual}
    place = f"in `{usual[0].folder}` " if len(folders) == 1 and usual[0].folder else ""
    orders = [(one._replace(folder="") if place else one).in_words() for one in usual]
    orders[1:] = [
        order.removeprefix("run ") if previous.startswith("run ") else order for previous, order in pairwise(orders)
    ]
    return f"{place}{', '.join(orders[:-1])}, then {orders[-1]}"
