"""What became of each way of working that the agent tried in a session."""

import re
from typing import NamedTuple

from msgspec import Struct

from vaultlearn.mining.clauses import clauses
from vaultlearn.mining.quoting import sighting_of
from vaultlearn.mining.said.cues import last_act
from vaultlearn.mining.tastes.aspects import ASPECTS, options_taken
from vaultlearn.model.lesson import Sighting
from vaultlearn.model.session import Session, ToolCall, Turn
from vaultlearn.text.terminal import one_line, shorten

REDO_WITHIN = 12  # events between a piece of work and its replacement
QUOTE_LENGTH = 160


class Choice(Struct, frozen=True, omit_defaults=True, gc=False):
    """An option that stood in a session, or that took the place of one that the person turned down."""

    aspect: str
    option: str
    sighting: Sighting
    instead_of: str = ""


class _Use(NamedTuple):
    place: int
    call: ToolCall
    option: str


def notice(session: Session) -> list[Choice]:
    """Habit repeats an option many times in a session, so one that merely stood counts once."""
    latest: dict[str, _Use] = {}
    stood: dict[tuple[str, str], Choice] = {}
    changed = []
    for place, call in enumerate(session.events):
        if not isinstance(call, ToolCall):
            continue
        for aspect, option in options_taken(call).items():
            earlier, use = latest.get(aspect), _Use(place, call, option)
            latest[aspect] = use
            if call.outcome != "ok":
                continue
            if earlier and earlier.option != option and (objection := _objection(session, aspect, earlier, use)):
                changed.append(Choice(aspect, option, objection, earlier.option))
            elif (aspect, option) not in stood:
                stood[aspect, option] = Choice(aspect, option, sighting_of(session, call, _shown(call)))
    settled = {(choice.aspect, option) for choice in changed for option in (choice.option, choice.instead_of)}
    return changed + [choice for key, choice in stood.items() if key not in settled]


def _objection(session: Session, aspect: str, earlier: _Use, later: _Use) -> Sighting | None:
    """The person's words about the aspect between the two uses, else their refusal of the first."""
    if later.place - earlier.place > REDO_WITHIN:
        return None
    refused = earlier.call.outcome in ("rejected", "interrupted")
    if not refused and not _is_redo(aspect, earlier.call, later.call):
        return None
    mention = re.compile(rf"\b(?:re)?(?:{ASPECTS[aspect].mention})", re.IGNORECASE)
    for turn in session.events[earlier.place : later.place]:
        if isinstance(turn, Turn) and (quote := next(filter(mention.search, clauses(turn.text)), "")):
            return sighting_of(session, turn, quote, last_act([earlier.call]))
    return sighting_of(session, earlier.call, _shown(earlier.call), "was refused") if refused else None


def _is_redo(aspect: str, earlier: ToolCall, later: ToolCall) -> bool:
    domain = ASPECTS[aspect].domain
    if domain == "commit messages":
        return "--amend" in later.subject
    return domain in ("tools", "naming") or earlier.subject == later.subject


def _shown(call: ToolCall) -> str:
    return shorten(one_line(call.subject), QUOTE_LENGTH)
