"""Folds a procedure into the routine that it answers, so that one piece of knowledge is one note."""

from collections import defaultdict
from collections.abc import Sequence

from msgspec.structs import replace

from vaultlearn.mining.miner import MiningContext
from vaultlearn.mining.procedures.runs import Run
from vaultlearn.mining.programs import purpose_of
from vaultlearn.model.finding import Finding
from vaultlearn.model.lesson import LIBRARY_STATUSES, Sighting
from vaultlearn.text.words import content_words, overlap

STEPS = "Steps"
DELIVER_AS = "deliver-as"
ANSWERS = 0.5  # of a procedure's runs were started by the routine's requests
AT_HOME = 0.6  # of those requests were made in the procedure's project, since its steps hold there alone


class Routines:
    def __init__(self, context: MiningContext) -> None:
        self._lessons = context.lessons
        self._findings = {one.id: one for one in reversed(context.earlier) if one.kind == "routine"}
        self._requests: dict[str, dict[str, Sighting]] = defaultdict(dict)  # by routine, then by turn
        filed = {one.id: context.filed.get(one.id, ()) for one in context.lessons.values() if one.kind == "routine"}
        for routine, sightings in (*filed.items(), *((one.id, one.sightings) for one in self._findings.values())):
            self._requests[routine].update((sighting.turn, sighting) for sighting in sightings)

    def fold(self, finding: Finding, runs: Sequence[Run]) -> Finding | None:
        """The routine keeps its words and quotes, and gains the steps. None if its note is not being written."""
        routine = None if finding.id in self._lessons else self._answered_by(runs, finding.statement)
        note = self._lessons.get(routine or "")
        # A sync never edits the library, so steps that came too late for it need a note of their own.
        if routine is None or (note and note.status in LIBRARY_STATUSES and STEPS not in note.sections):
            return finding
        said = self._findings.get(routine)
        if said is None:
            return None
        delivery = finding.properties[DELIVER_AS]
        if delivery == "instruction" and purpose_of(said.statement) == "publish":
            delivery = "skill"
        return replace(said, sightings=(), sections=finding.sections, properties={DELIVER_AS: delivery})

    def _answered_by(self, runs: Sequence[Run], statement: str) -> str | None:
        """A turn may ask for several routines at once. Then the steps go to the one that shares most words."""
        turns = {run.request for run in runs}
        needed = max(2, ANSWERS * len(turns))
        asked = {routine: found for routine, found in self._requests.items() if len(found.keys() & turns) >= needed}
        about = content_words(statement)
        fit = {
            routine: overlap(about, content_words(" ".join(found[turn].quote for turn in found.keys() & turns)))
            for routine, found in sorted(asked.items())
        }
        best = max(fit, key=fit.__getitem__, default=None)
        if best is None or (len(fit) > 1 and not fit[best]):
            return None
        at_home = [sighting.project in ("", runs[0].project) for sighting in asked[best].values()]
        return best if sum(at_home) >= AT_HOME * len(at_home) else None
