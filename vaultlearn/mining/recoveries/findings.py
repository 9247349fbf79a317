"""Groups stumbles that share a remedy, and keeps the groups that are worth a note."""

from collections import Counter, defaultdict
from collections.abc import Sequence

from vaultlearn.mining.miner import MiningContext
from vaultlearn.mining.recoveries.stumbles import Stumble
from vaultlearn.mining.recoveries.wording import wording
from vaultlearn.mining.recurrence import Recurrence, recurrence
from vaultlearn.mining.steps import TOOL
from vaultlearn.model.finding import Finding, Item, Section
from vaultlearn.model.lesson import Kind, PropertyValue, mint_id
from vaultlearn.text.terminal import counted, shorten

KINDS: tuple[Kind, ...] = ("recovery",)
UPSTREAM_PROJECTS = 3
TOP_SCORE = 0.7
MOST_EXAMPLES = 3
MOST_SEEN_ONCE = 3  # for each project
_TITLE_CHARS = 70
_OF_ONE_PROJECT = ("folder", "moved", "list")
_OF_ANY_STEP = ("setting", "folder")  # one missing setting or wrong folder breaks many commands
# How much an agent gains by being told beforehand.
_WORTH = {"setting": 1.0, "instead": 1.0, "first": 1.0, "folder": 1.0, "add": 0.9, "moved": 0.8, "avoid": 0.8}
_SMALL_WORTH = 0.6


def conclude_recoveries(stumbles: Sequence[Stumble], context: MiningContext) -> list[Finding]:
    groups: dict[tuple[str, ...], list[Stumble]] = defaultdict(list)
    for stumble in stumbles:
        groups[_group_key(stumble)].append(stumble)
    findings: dict[str, Finding] = {}
    seen_once: Counter[str] = Counter()
    for group in sorted(groups.values(), key=lambda group: (-len(group), -group[0].tries)):
        seen = recurrence(stumble.sighting for stumble in group)
        project = group[0].sighting.project
        if _is_worth_a_note(group, seen) and (seen.sessions > 1 or seen_once[project] < MOST_SEEN_ONCE):
            seen_once[project] += seen.sessions == 1
            finding = _finding(group, seen, context)
            findings.setdefault(finding.id, finding)
    return list(findings.values())


def _group_key(stumble: Stumble) -> tuple[str, ...]:
    change, value = stumble.remedy.change, stumble.remedy.value
    project = stumble.sighting.project if change in _OF_ONE_PROJECT else ""
    if change == "first":
        return change, value.partition("\n")[0], "" if stumble.cause == "missing" else stumble.error
    if change == "again":
        return change, stumble.step.split()[0], stumble.error
    if change in _OF_ANY_STEP:
        return change, project, value.partition(" ")[0]
    return change, project, stumble.step, " ".join(value.split()[:2]) if change == "instead" else value


def _is_worth_a_note(group: list[Stumble], seen: Recurrence) -> bool:
    first = group[0]
    if first.cause == "misuse":
        return _projects(group) >= UPSTREAM_PROJECTS  # the tool's own message already says what to do
    # A setting or a substitute is hard to guess, and holds whatever the task.
    return seen.sessions > 1 or first.remedy.change in ("setting", "instead")


def _finding(group: list[Stumble], seen: Recurrence, context: MiningContext) -> Finding:
    errors = Counter(stumble.error for stumble in group)
    remedies = Counter(stumble.remedy for stumble in group)
    usual = max(group, key=lambda stumble: (errors[stumble.error], remedies[stumble.remedy]))
    steps = Counter(stumble.step for stumble in group if stumble.error == usual.error)
    words = wording(usual, [step for step, _ in steps.most_common()])
    sightings = tuple(stumble.sighting for stumble in group)
    filed = (context.filed_under(sighting, KINDS) for sighting in sightings)
    worth = _SMALL_WORTH if usual.cause == "misuse" else _WORTH.get(usual.remedy.change, _SMALL_WORTH)
    tries = sum(stumble.tries for stumble in group)
    properties: dict[str, PropertyValue] = {"error": usual.error} if usual.error else {}
    return Finding(
        id=next(filter(None, filed), None) or mint_id(sightings[0], "recovery"),
        kind="recovery",
        sightings=sightings,
        statement=words.statement,
        title=shorten(words.title, _TITLE_CHARS),
        when=words.when,
        ready=seen.reaches(context.thresholds.recovery, context.thresholds.days),
        score=TOP_SCORE * worth * seen.sessions / (seen.sessions + 2) * (0.6 + 0.4 * seen.freshness(context.newest)),
        reasons=(f"The agent ran into this {counted(tries, 'time')}, {seen.in_words()}.",),
        sections=(_what_worked(group), _upstream(usual, group)),
        properties=properties,
    )


def _what_worked(group: list[Stumble]) -> Section:
    calls = dict.fromkeys(stumble.worked.replace("`", "'") for stumble in reversed(group) if _shows_the_fix(stumble))
    return Section("What worked", tuple(Item(f"`{call}`") for call in list(calls)[:MOST_EXAMPLES]))


def _shows_the_fix(stumble: Stumble) -> bool:
    return stumble.remedy.change in ("setting", "folder", "drop", "add", "instead", "moved")


def _upstream(usual: Stumble, group: list[Stumble]) -> Section:
    projects = _projects(group)
    tool = usual.step.removeprefix(TOOL)
    culprit = "the shell's set-up" if usual.remedy.change in ("absolute", "quote") else f"`{tool.split()[0]}`"
    advice = (
        f"This happens in {projects} projects, so the cause lies with {culprit} or this machine, not with a project."
        " A fix there, or a report to its makers, would make this note needless."
    )
    is_general = projects >= UPSTREAM_PROJECTS and (usual.remedy.change != "first" or usual.cause == "misuse")
    return Section("Fix it upstream", (Item(advice),) if is_general else (), "prose")


def _projects(group: list[Stumble]) -> int:
    return len({stumble.sighting.project for stumble in group})
