"""Says what a procedure is for: in the person's words where they asked for it, else from its steps."""

import re
from collections import defaultdict
from collections.abc import Sequence
from typing import Literal, NamedTuple

from vaultlearn.mining.clauses import gist
from vaultlearn.mining.procedures.recipe import Direction
from vaultlearn.mining.procedures.runs import Run
from vaultlearn.mining.programs import is_everyday, purpose_of
from vaultlearn.mining.steps import is_command
from vaultlearn.mining.verbs import VERBS
from vaultlearn.text.words import content_words, overlap, words

ASKED_IN = 0.3  # of the sessions
ALWAYS_ASKED_IN = 0.6
ALIKE = 0.5
CHECKING, COMMITTING, PUSHING = "check a change", "commit a change", "push a change"
_SAMPLE = 60
_ONE_TASK = re.compile(r"[\d`\"/@#<>]|\b(?:this|that|it|these|those|them)$")
# The furthest that a procedure goes names it.
_GOALS = (
    (re.compile(r"\b(?:pr|mr) merge\b"), "merge a pull request"),
    (re.compile(r"\bdeploy\b"), "deploy"),
    (re.compile(r"\b(?:publish|release create)\b|run release"), "publish a release"),
    (re.compile(r"\b(?:pr|mr) create\b"), "open a pull request"),
    (re.compile(r"^gh api (?:comments|reviews)"), "go through the comments on a pull request"),
    (re.compile(r"^git push"), PUSHING),
    (re.compile(r"^git commit"), COMMITTING),
    (re.compile(r"^git rebase"), "rebase a branch"),
    (re.compile(r"^gh run view"), "look into a CI run"),
    (re.compile(r"^edit migrations|\b(?:make)?migrat"), "change the database schema"),
)


class Goal(NamedTuple):
    text: str  # follows "To": "open a pull request"
    topic: str  # a project has one procedure for each
    source: Literal["request", "steps", "programs"]


def goal_of(usual: Sequence[Direction], runs: Sequence[Run]) -> Goal | None:
    """None for steps that serve no goal that can be told, and mostly look things up."""
    names = [direction.name for direction in usual]
    topic = _topic(names, runs)
    if asked := _usual_request(runs[-_SAMPLE:], names, topic):
        return Goal(asked, topic or asked, "request")
    if topic:
        last = next((verb for verb in ("push", "commit") if topic == CHECKING and f"git {verb}" in names), "")
        return Goal(f"check and {last} a change" if last else topic, topic, "steps")
    acts = [name for name in names if is_command(name) and not is_everyday(name) and purpose_of(name) != "ask"]
    programs = " and ".join(dict.fromkeys(f"`{name.split()[0]}`" for name in acts[:3]))
    return Goal(f"work with {programs}", programs.replace("`", ""), "programs") if len(acts) >= 2 else None


def _topic(names: list[str], runs: Sequence[Run]) -> str:
    checks = [name for name in names if purpose_of(name) == "check"]
    goal = next((goal for pattern, goal in _GOALS if any(map(pattern.search, names))), "")
    follows_edits = sum(run.follows_edits for run in runs) * 2 > len(runs)
    mostly_checks = len(checks) >= 2 and len(checks) * 2 >= len(names) and not all(map(is_everyday, checks))
    return CHECKING if follows_edits and mostly_checks and goal in ("", COMMITTING, PUSHING) else goal


def _usual_request(runs: Sequence[Run], names: list[str], topic: str) -> str:
    """The order that is most like those of other sessions, if enough of them gave one like it."""
    sessions: dict[str, set[str]] = defaultdict(set)
    for run in runs:
        for ask in map(gist, run.asks):
            if content_words(ask) and not _ONE_TASK.search(ask):
                sessions[ask].add(run.session)
    about = {ask: content_words(ask) for ask in sessions}

    def support(ask: str) -> int:
        return len({one for other in sessions if overlap(about[ask], about[other]) >= ALIKE for one in sessions[other]})

    orders = [ask for ask in sessions if words(ask)[0] in VERBS]
    best = max(orders, key=lambda ask: (support(ask), len(sessions[ask]), -len(ask)), default="")
    if not best:
        return ""
    total = len({run.session for run in runs})
    # A request that shares no word with the steps may be any task that they happen to follow.
    is_related = bool(about[best] & content_words(" ".join([topic, *names])))
    if not is_related and topic and len(names) == 2:
        return ""
    enough = max(2, ASKED_IN * total) if is_related else max(3, ALWAYS_ASKED_IN * total)
    return best[0].lower() + best[1:] if support(best) >= enough else ""
