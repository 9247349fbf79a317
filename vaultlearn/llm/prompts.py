"""The prompts: each asks one narrow question. Their wording is in `instructions/`."""

from functools import cache
from importlib.resources import files
from typing import NamedTuple

from vaultlearn.llm import replies
from vaultlearn.model.lesson import SAID_KINDS, Kind

TYPED_KINDS: frozenset[Kind] = SAID_KINDS | {"decision"}  # rest on the person's words
TOOL_KINDS: frozenset[Kind] = frozenset({"recovery", "procedure"})

# The prompts that read logs, and the kind of lesson that each finds.
READINGS: dict[str, Kind] = {
    "corrections": "correction",
    "routines": "routine",
    "facts": "fact",
    "decisions": "decision",
    "failures": "recovery",
    "successes": "procedure",
}
TYPED_READINGS = tuple(name for name, kind in READINGS.items() if kind in TYPED_KINDS)

_READING: replies.Shape = {
    "add": replies.Add,
    "agree": replies.Agree,
    "edit": replies.Edit,
    "contradict": replies.Contradict,
    "retire": replies.Retire,
}
_OTHERS: dict[str, replies.Shape] = {
    "tidy": {"merge": replies.Merge, "edit": replies.Reword, "contradict": replies.Clash, "retire": replies.Drop},
    "principles": {"principles": replies.Generalise},
    "reach": {"explains": replies.Explain},
}


class Prompt(NamedTuple):
    instructions: str
    shape: replies.Shape


@cache
def prompt_named(name: str, *, with_lessons: bool) -> Prompt:
    """With no lesson to operate on, a reading can only add, which makes for a shorter request."""
    if name not in READINGS:
        return Prompt(_text(name), _OTHERS[name])
    if with_lessons:
        return Prompt(f"{_text(name)}\n{_text('reading')}{_text('known')}", _READING)
    return Prompt(f"{_text(name)}\n{_text('reading')}", {"add": replies.Add})


def family_of(kind: Kind) -> frozenset[Kind]:
    """The kinds whose evidence may be pooled: a tool's output never counts towards what a person said."""
    return next((family for family in (TYPED_KINDS, TOOL_KINDS) if kind in family), frozenset({kind}))


def _text(name: str) -> str:
    return files(__package__).joinpath("instructions", f"{name}.md").read_text(encoding="utf-8")
