"""Clusters stumbles that share a remedy, and words each as cause and action.

Every sentence is ours. The log supplies only names, in code spans.
"""

from collections import Counter
from collections.abc import Callable, Sequence
from typing import NamedTuple

from msgspec.structs import replace

from vaultlearn.mining.miner import MiningContext, recurrence
from vaultlearn.mining.recoveries.extract import Change, Stumble
from vaultlearn.mining.steps import TOOL, capitalised, in_words
from vaultlearn.model.lesson import Finding, Item, Section, mint_id
from vaultlearn.text.terminal import counted, shorten

MAX_NAMED = 3
MAX_EXAMPLES = 3
MAX_SEEN_ONCE = 3  # for each project
MAX_TITLE_CHARS = 70
MAX_SCORE = 0.7
UPSTREAM_PROJECTS = 3
# How much an agent gains by being told beforehand.
_WORTH = {"setting": 1.0, "instead": 1.0, "first": 1.0, "folder": 1.0, "add": 0.9, "moved": 0.8, "avoid": 0.8}
_SMALL_WORTH = 0.6
_LIVE = ("seen", "ready", "promoted")

# The statement and the title. `fails` is "`x` fails with `y` here".
_WORDINGS: dict[Change, tuple[str, str]] = {
    "first": ("When {fails}, {orders} and try again.", "{Orders} when {step} fails"),
    "setting": ("{fails}, so run it with `{value}`.", "Run {step} with {value}"),
    "folder": ("{fails}, so run it from `{value}`.", "Run {step} from {value}"),
    "drop": ("{fails}, so leave `{value}` out.", "{step} does not take {value}"),
    "add": ("{fails}, so add `{value}`.", "Run {step} with {value}"),
    "instead": ("{fails}, so {orders} instead.", "What to do instead of {step}"),
    "again": (
        "{fails} at times and then works unchanged, so try it once more, asking for access if you are in a sandbox.",
        "Retry {step} when it fails",
    ),
    "avoid": ("`{step}` is refused by a hook or a policy here, so ask before you try it.", "{step} is not allowed"),
    "moved": ("There is no `{step}` here, so use `{value}`.", "Where to find {file}"),
    "absolute": (
        "The shell stays in the folder of the last `cd`, so a relative `cd` fails the second time:"
        " give `cd` an absolute path.",
        "Give cd an absolute path",
    ),
    "file": (
        "{fails} when its script has several lines, so give it the script in a file or on standard input.",
        "Keep multi-line scripts out of {step}",
    ),
    "quote": (
        "The shell here stops with `{label}` when a glob matches no file,"
        " so quote patterns that are meant for a program.",
        "Quote globs in shell commands",
    ),
}


class RecoveryWording(NamedTuple):
    statement: str
    title: str
    when: str


def wording(usual: Stumble, steps: Sequence[str]) -> RecoveryWording:
    """`steps` are all those that failed in this way, commonest first."""
    change, value = usual.remedy.change, usual.remedy.value
    names = [step.removeprefix(TOOL) for step in steps[:MAX_NAMED]]
    orders = " and ".join(map(in_words, value.split("\n")))
    fields = {
        "fails": f"{_either([f'`{name}`' for name in names])} {_failure(usual)}",
        "orders": orders,
        "Orders": capitalised(orders),
        "step": names[0],
        "file": names[0].rpartition("/")[2],
        "value": value,
        "label": usual.label,
    }
    statement, title = (text.format_map(fields) for text in _WORDINGS[change])
    return RecoveryWording(statement, title.replace("`", ""), _when(change, steps[0], names))


def _failure(stumble: Stumble) -> str:
    if stumble.cause == "timeout":
        return "times out here"
    if stumble.cause == "denied":
        return "is refused here"
    if not stumble.error:
        return "is a dead end here"
    if stumble.label:
        return f"fails with `{stumble.label}` here"
    return "fails here" if stumble.remedy.change == "first" else "can fail here"


def _when(change: Change, step: str, names: list[str]) -> str:
    if change in ("absolute", "quote"):
        return "changing folder in a shell command" if change == "absolute" else "using a glob in a shell command"
    verb = "looking for" if change == "moved" else "calling" if step.startswith(TOOL) else "running"
    return f"{verb} {_either(names)}"


def _either(names: list[str]) -> str:
    return " or ".join(filter(None, (", ".join(names[:-1]), names[-1])))


def aggregate_recoveries(_stumbles: Sequence[Stumble], context: MiningContext) -> list[Finding]:
    is_explained = _explained_by_discovery(context)
    notes = [each for each in context.lessons.values() if each.kind == "recovery" and each.sessions == 1]
    seen_once = Counter(project for each in notes for project in each.scope)
    findings = []
    for group in sorted(context.clusters, key=lambda group: (-len(group), -group[0].tries)):
        # Where a discovery explains the failure, its note tells the remedy too.
        projects = {each.sighting.project for each in group if is_explained(each.sighting.turn)}
        own = [each for each in group if each.sighting.project not in projects]
        finding = _finding(own or group, context)
        if finding.id not in context.lessons and len({each.sighting.session for each in own}) < 2:
            project = group[0].sighting.project
            # A setting or a substitute is hard to guess, and holds whatever the task.
            if not own or own[0].remedy.change not in ("setting", "instead") or seen_once[project] >= MAX_SEEN_ONCE:
                continue
            seen_once[project] += 1
        findings.append(finding if own else replace(finding, sightings=(), withdrawn=True))
    return findings


def _explained_by_discovery(context: MiningContext) -> Callable[[str], bool]:
    """Tells whether a live discovery quotes a call."""
    found = {each.id: each for each in context.earlier if each.kind == "discovery"}
    calls = {sighting.turn for each in found.values() if not each.withdrawn for sighting in each.sightings}

    def is_explained(call: str) -> bool:
        notes = (context.lessons[lesson_id] for lesson_id, _ in context.quotes_of(call) if lesson_id not in found)
        return call in calls or any(each.kind == "discovery" and each.status in _LIVE for each in notes)

    return is_explained


def recovery_key(stumble: Stumble) -> str:
    """Stumbles with one key make one note."""
    change, value = stumble.remedy.change, stumble.remedy.value
    project = stumble.sighting.project if change in ("folder", "moved") else ""
    parts = {
        "first": (value.partition("\n")[0], "" if stumble.cause == "missing" else stumble.error),
        "again": (stumble.step.split()[0], stumble.error),
        "instead": (stumble.step, *value.split()[:2]),
        # One missing setting or wrong folder breaks many commands.
        **dict.fromkeys(("setting", "folder"), (value.partition(" ")[0],)),
    }
    return "\n".join((change, project, *parts.get(change, (stumble.step, value))))


def _finding(group: Sequence[Stumble], context: MiningContext) -> Finding:
    seen = recurrence(stumble.sighting for stumble in group)
    errors = Counter(stumble.error for stumble in group)
    remedies = Counter(stumble.remedy for stumble in group)
    usual = max(group, key=lambda stumble: (errors[stumble.error], remedies[stumble.remedy]))
    steps = Counter(stumble.step for stumble in group if stumble.error == usual.error)
    words = wording(usual, [step for step, _ in steps.most_common()])
    sightings = tuple(stumble.sighting for stumble in group)
    filed = (context.filed_under(sighting, {"recovery"}) for sighting in sightings)
    worth = _WORTH.get(usual.remedy.change, _SMALL_WORTH)
    tries = sum(stumble.tries for stumble in group)
    return Finding(
        id=next(filter(None, filed), None) or mint_id(sightings[0], "recovery"),
        kind="recovery",
        sightings=sightings,
        statement=words.statement,
        title=shorten(words.title, MAX_TITLE_CHARS),
        when=words.when,
        ready=seen.reaches(context.thresholds.recovery, context.thresholds.days),
        score=MAX_SCORE * worth * seen.sessions / (seen.sessions + 2),
        reasons=(f"The agent ran into this {counted(tries, 'time')}, {seen.in_words()}.",),
        sections=(_what_worked(group), _upstream(usual, group)),
        properties={"error": usual.error} if usual.error else {},
    )


def _what_worked(group: Sequence[Stumble]) -> Section:
    shows_the_fix = group[0].remedy.change in ("setting", "folder", "drop", "add", "instead", "moved")
    calls = dict.fromkeys(stumble.worked.replace("`", "'") for stumble in reversed(group) if shows_the_fix)
    return Section("What worked", tuple(Item(f"`{call}`") for call in list(calls)[:MAX_EXAMPLES]))


def _upstream(usual: Stumble, group: Sequence[Stumble]) -> Section:
    projects = len({stumble.sighting.project for stumble in group})
    tool = usual.step.removeprefix(TOOL)
    culprit = "the shell's set-up" if usual.remedy.change in ("absolute", "quote") else f"`{tool.split()[0]}`"
    advice = (
        f"This happens in {projects} projects, so the cause lies with {culprit} or this machine, not with a project."
        " A fix there, or a report to its makers, would make this note needless."
    )
    is_general = projects >= UPSTREAM_PROJECTS and usual.remedy.change != "first"
    return Section("Fix it upstream", (Item(advice),) if is_general else (), "prose")
