"""Lessons that many people teach, in wording that needs no detail of any project."""

from collections.abc import Mapping
from functools import cache
from importlib.resources import files
from typing import NamedTuple


class Topic(NamedTuple):
    name: str
    label: str  # "routine" or "rule"
    title: str
    when: str
    statement: str


@cache
def topics() -> Mapping[str, Topic]:
    found, label = {}, ""
    for line in files(__package__).joinpath("topics.txt").read_text(encoding="utf-8").splitlines():
        if line.startswith("["):
            label = line.strip("[]")
        elif line and not line.startswith("#"):
            name, title, when, statement = line.split(" | ")
            found[name] = Topic(name, label, title, when, statement)
    return found


def topic_worded(statement: str) -> str:
    """The topic whose statement this one is or starts with, if any."""
    return _by_statement().get(_first_sentence(statement), "")


@cache
def _by_statement() -> dict[str, str]:
    return {_first_sentence(topic.statement): name for name, topic in topics().items()}


def _first_sentence(statement: str) -> str:
    return statement.partition(". ")[0].removesuffix(".")
