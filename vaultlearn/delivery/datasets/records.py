"""What a data set is made from, and what it is made of."""

import hashlib
from collections.abc import Mapping, Sequence
from typing import Literal, NamedTuple

from vaultlearn.delivery.datasets.conversation import Message
from vaultlearn.model.session import Event, Turn

Split = Literal["train", "test"]


class Task(NamedTuple):
    """One request, the work on it, and how that ended."""

    request: Turn
    work: Sequence[Event]
    went_well: bool
    reaction: Literal["accepted", "corrected", "none"]  # the person's
    fixes: Mapping[str, str]  # the key of a failed call, and that of the call which got past it
    earlier: Sequence[Event] = ()  # the request before it and its answer, without which "yes" means nothing


class Example(NamedTuple):
    columns: dict[str, list[Message] | bool]
    source: str  # the key of the event, or the id of the lesson, that it is about
    at: str
    signal: str  # what gave it its label


def split_of(group: str, test_share: float) -> Split:
    """By a hash, so that a group stays where it is as the history grows."""
    draw = int.from_bytes(hashlib.sha256(group.encode(errors="replace")).digest()[:4]) / 2**32
    return "test" if draw < test_share else "train"
