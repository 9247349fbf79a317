"""Lessons that say opposite things about one project. They stay two notes, and the later one leads."""

from collections import defaultdict
from collections.abc import Sequence

from vaultlearn.mining.said.candidates import Candidate
from vaultlearn.text.polarity import differ_in_number, opposes, stance

OPPOSITE_TOPICS = (
    {"no-back-compat", "keep-back-compat"},
    {"add-test", "no-tests-unasked"},
    {"restart-dev-server", "user-runs-server"},
    {"one-step-at-a-time", "work-autonomously"},
    {"rebase-on-main", "merge-main-in"},
)
MOST_PER_WORD = 50  # a word that more lessons share than this says little about any of them


def find_conflicts(candidates: Sequence[Candidate]) -> dict[str, list[Candidate]]:
    """The opponents of each candidate that has any, by id."""
    by_key: dict[str, list[Candidate]] = defaultdict(list)
    opponents = defaultdict(list)
    for candidate in candidates:
        lesson = candidate.group.lesson
        if lesson and lesson.status in ("rejected", "retired"):
            continue
        keys = _keys(candidate)
        for other in dict.fromkeys(other for key in keys for other in by_key[key][-MOST_PER_WORD:]):
            if any(map(candidate.applies_to, other.projects)) and _conflict(candidate, other):
                opponents[candidate.id].append(other)
                opponents[other.id].append(candidate)
        for key in keys:
            by_key[key].append(candidate)
    return dict(opponents)


def last_said(candidate: Candidate) -> str:
    lesson = candidate.group.lesson
    return candidate.seen.last if candidate.sightings or not lesson else lesson.last_seen


def _keys(candidate: Candidate) -> list[str]:
    wanted, unwanted = stance(candidate.wording.statement)
    pairs = (min(pair) for pair in OPPOSITE_TOPICS if candidate.group.topic in pair)
    return sorted({*wanted, *unwanted, *pairs})


def _conflict(first: Candidate, second: Candidate) -> bool:
    if {first.group.topic, second.group.topic} in OPPOSITE_TOPICS:
        return True
    # Doing something when asked agrees with not doing it unasked, and a stray quote is no statement to disagree with.
    if any(each.wording.is_request or each.wording.needs_wording for each in (first, second)):
        return False
    statements = first.wording.statement, second.wording.statement
    return opposes(*statements) or (first.kind == second.kind == "fact" and differ_in_number(*statements))
