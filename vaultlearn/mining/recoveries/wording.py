"""Words a stumble as cause and action. Every sentence is ours; the log supplies only names, in code spans."""

from collections.abc import Sequence
from typing import NamedTuple

from vaultlearn.mining.recoveries.remedies import Change
from vaultlearn.mining.recoveries.stumbles import Stumble
from vaultlearn.mining.steps import TOOL, capitalised, in_words

MOST_NAMED = 3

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
    "list": (
        "`{step}` is a folder here and reading it fails, so list it and read the files in it.",
        "{step} is a folder",
    ),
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


class Wording(NamedTuple):
    statement: str
    title: str
    when: str


def wording(usual: Stumble, steps: Sequence[str]) -> Wording:
    """`steps` are all those that failed in this way, commonest first."""
    change, value = usual.remedy.change, usual.remedy.value
    names = [step.removeprefix(TOOL) for step in steps[:MOST_NAMED]]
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
    return Wording(statement, title.replace("`", ""), _when(change, steps[0], names))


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
    verb = "looking for" if change in ("moved", "list") else "calling" if step.startswith(TOOL) else "running"
    return f"{verb} {_either(names)}"


def _either(names: list[str]) -> str:
    return " or ".join(filter(None, (", ".join(names[:-1]), names[-1])))
