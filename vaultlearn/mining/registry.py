"""Every miner."""

from operator import attrgetter
from typing import Any

from vaultlearn.mining.decisions.extract import Choice, extract_choices
from vaultlearn.mining.decisions.records import aggregate_decisions
from vaultlearn.mining.discoveries.extract import Traces, extract_claims
from vaultlearn.mining.discoveries.notes import aggregate_discoveries
from vaultlearn.mining.miner import Miner
from vaultlearn.mining.procedures.align import Run, extract_runs
from vaultlearn.mining.procedures.contrast import Attempt, aggregate_contrasts, extract_attempt
from vaultlearn.mining.procedures.notes import aggregate_procedures
from vaultlearn.mining.questions import Question, aggregate_questions, extract_questions
from vaultlearn.mining.recoveries.extract import Stumble, extract_stumbles
from vaultlearn.mining.recoveries.notes import aggregate_recoveries, recovery_key
from vaultlearn.mining.rules.cluster import clause_similarity, cluster_key
from vaultlearn.mining.rules.extract import Remark, extract_remarks
from vaultlearn.mining.rules.rank import aggregate_rules
from vaultlearn.model.lesson import SAID_KINDS, Kind

_PROJECT = attrgetter("sighting.project")
_OF_TOOLS: tuple[Kind, ...] = ("routine", "procedure", "recovery", "discovery")
# In the order in which they run. Each sees the findings of those before it, so discoveries come before facts.
_IN_ORDER: tuple[Miner[Any], ...] = (
    Miner(
        "discovery", 4, Traces, extract_claims, aggregate_discoveries, attrgetter("trail.project"),
        reads_notes=True, heeds={"discovery"},
    ),
    Miner("said", 15, Remark, extract_remarks, aggregate_rules, cluster_key, clause_similarity(), heeds=SAID_KINDS),
    Miner("procedure", 5, Run, extract_runs, aggregate_procedures, attrgetter("project"), heeds=_OF_TOOLS),
    Miner(
        "recovery", 3, Stumble, extract_stumbles, aggregate_recoveries, recovery_key,
        heeds=_OF_TOOLS, yields_to="discovery",
    ),
    Miner("contrast", 1, Attempt, extract_attempt, aggregate_contrasts),
    Miner("decision", 5, Choice, extract_choices, aggregate_decisions, _PROJECT, heeds={"decision"}),
    Miner("question", 2, Question, extract_questions, aggregate_questions, _PROJECT, reads_notes=True),
)  # fmt: skip
MINERS = {miner.name: miner for miner in _IN_ORDER}
