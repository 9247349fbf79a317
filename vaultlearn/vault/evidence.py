"""The quotes in a note: each is a fenced block whose first line says where it came from."""

import re
from collections.abc import Iterable
from typing import cast

from vaultlearn.model.lesson import Role, Sighting
from vaultlearn.text import inert
from vaultlearn.text.markdown import Block
from vaultlearn.text.terminal import one_line, shorten

HEADING = "Evidence"
MAX_QUOTES = 25
MAX_QUOTE_LENGTH = 700

_EXCERPT = re.compile(
    r"excerpt: (\d{4}-\d\d-\d\dT\S+) · (person|agent|tool) · ([^·\n]*?) ?· session ([^\n]*?) ?· turn (\S+) *\n"
    r"(?:after: ([^\n]*)\n)?\n?(.*)",
    re.DOTALL,
)


def sample(sightings: Iterable[Sighting], limit: int = MAX_QUOTES) -> list[Sighting]:
    """The first sighting and the latest ones, one per event, oldest first."""
    by_turn: dict[str, Sighting] = {}
    for sighting in sorted(sightings, key=lambda sighting: (sighting.at, sighting.turn)):
        by_turn.setdefault(sighting.turn, sighting)
    ordered = list(by_turn.values())
    return ordered[: min(1, limit)] + ordered[max(1, len(ordered) - limit + 1) :]


def render_excerpt(sighting: Sighting) -> str:
    source = f"{sighting.role} · {sighting.agent} · session {sighting.session} · turn {sighting.turn}"
    label = one_line(f"excerpt: {sighting.at} · {source}")
    if sighting.after:
        label += f"\nafter: {shorten(one_line(sighting.after), 120)}"
    return inert.fence(label, "\n" + shorten(sighting.quote.strip(), MAX_QUOTE_LENGTH))


def read_excerpt(block: Block) -> Sighting | None:
    if not (block.fenced and block.closed and (found := _EXCERPT.match(block.text))):
        return None
    at, role, agent, session, turn, after, quote = found.groups("")
    return Sighting(turn, session, agent, at, cast(Role, role), quote.strip(), after.strip())
