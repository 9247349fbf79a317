"""Turns aligned runs into findings, each under the note that it already has, if any."""

from collections import Counter, defaultdict
from collections.abc import Sequence
from itertools import pairwise
from typing import NamedTuple

from vaultlearn.mining.miner import MiningContext
from vaultlearn.mining.procedures import recipe
from vaultlearn.mining.procedures.alignment import Aligned, align
from vaultlearn.mining.procedures.folding import DELIVER_AS, STEPS, Routines
from vaultlearn.mining.procedures.naming import Goal, goal_of
from vaultlearn.mining.procedures.runs import Run
from vaultlearn.mining.programs import is_everyday
from vaultlearn.mining.recurrence import recurrence
from vaultlearn.mining.steps import capitalised
from vaultlearn.model.finding import Finding, Item, Section
from vaultlearn.model.lesson import Kind, mint_id
from vaultlearn.text.terminal import counted, shorten

KINDS: tuple[Kind, ...] = ("procedure",)
GOAL = "goal"
ENDING_WELL = 0.6  # of the runs
MOST_PER_PROJECT = 8
SESSIONS_FOR_A_PAIR = 5
TOP_SCORE = 0.65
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
    routines = Routines(context)
    findings: dict[str, Finding] = {}
    for project_runs in by_project.values():
        for procedure in _procedures(project_runs, context)[:MOST_PER_PROJECT]:
            if finding := routines.fold(_finding(procedure, context), procedure.runs):
                findings.setdefault(finding.id, finding)
    return list(findings.values())


def _procedures(runs: list[Run], context: MiningContext) -> list[Procedure]:
    found = []
    for aligned in align(runs, max(2, context.thresholds.procedure)):
        good = [run for run in aligned.runs if run.ended_well]
        usual = recipe.directions(aligned.steps, good)
        goal = goal_of(usual, good)
        if goal and len(good) >= ENDING_WELL * len(aligned.runs) and _is_no_accident(aligned, goal):
            found.append(Procedure(aligned, good, usual, goal, []))
    kept: list[Procedure] = []
    for procedure in sorted(found, key=lambda one: -one.strength):
        if better := next((better for better in kept if _repeats(procedure, better)), None):
            better.lookalikes.append(procedure.aligned)
        else:
            kept.append(procedure)
    return kept


def _is_no_accident(aligned: Aligned, goal: Goal) -> bool:
    """Two steps often meet by chance, and so do a rare step and the everyday ones around it."""
    if goal.source == "request":
        return True
    sessions = len({run.session for run in aligned.runs})
    return (len(aligned.steps) > 2 or sessions >= SESSIONS_FOR_A_PAIR) and (goal.source != "steps" or aligned.is_usual)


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
    where = f" in {runs[0].project}" if runs[0].project else ""
    return Finding(
        id=_filed_id(procedure, context) or mint_id(sightings[0], f"procedure {aligned.anchor}"),
        kind="procedure",
        sightings=sightings,
        statement=f"To {goal.text}, {_in_order(usual)}.",
        title=shorten(f"How to {goal.text}{where}".replace("`", ""), _TITLE_CHARS),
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
        properties={DELIVER_AS: recipe.delivery(usual, goal.text, bool(script)), GOAL: goal.topic},
    )


def _filed_id(procedure: Procedure, context: MiningContext) -> str | None:
    """The note that quotes one of its steps, else the project's note with its goal. The steps may change; it stays."""
    for aligned in (procedure.aligned, *procedure.lookalikes):
        sightings = (run.sighting(name) for run in aligned.runs for name in aligned.own)
        filed = Counter(filter(None, (context.filed_under(sighting, KINDS) for sighting in sightings)))
        if filed:
            return filed.most_common(1)[0][0]
    notes = (
        note for note in context.lessons.values() if note.kind in KINDS and note.text_of(GOAL) == procedure.goal.topic
    )
    return next((note.id for note in notes if note.applies_to(procedure.runs[0].project)), None)


def _in_order(usual: Sequence[recipe.Direction]) -> str:
    """ "run `a`, `b`, then `c`": a verb and a folder are said only where they change."""
    folders = {one.folder for one in usual}
    place = f"in `{usual[0].folder}` " if len(folders) == 1 and usual[0].folder else ""
    orders = [(one._replace(folder="") if place else one).in_words() for one in usual]
    orders[1:] = [
        order.removeprefix("run ") if previous.startswith("run ") else order for previous, order in pairwise(orders)
    ]
    return f"{place}{', '.join(orders[:-1])}, then {orders[-1]}"
