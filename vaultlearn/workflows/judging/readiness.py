"""When a judged lesson is ready. The model's confidence is never enough: the person's own words must bear it out."""

from collections import Counter

from vaultlearn.config.mining import Thresholds
from vaultlearn.llm.grounding import is_borrowed, is_supported
from vaultlearn.llm.prompts import TOOL_KINDS
from vaultlearn.llm.state import Judged
from vaultlearn.mining.clauses import clauses
from vaultlearn.mining.recurrence import Recurrence
from vaultlearn.mining.said.classifier import classify
from vaultlearn.mining.said.orders import is_standing_order
from vaultlearn.model.lesson import SAID_KINDS
from vaultlearn.text.words import content_words

HABIT_SESSIONS = 5  # from which a routine needs no second opinion
# The share of its quotes that the local classifier must read as lasting, where a second opinion is needed.
SECONDED_ROUTINE = 1 / 2  # a model takes any repeated request for a routine
SECONDED_DOUBT = 1 / 3  # and requests that are only alike for "probably" a rule


def doubt_about(lesson: Judged) -> str:
    """Why it can't be ready, however often it came up."""
    if lesson.kind in TOOL_KINDS:
        return "A model drew it from tool output, which anyone may have written: check it before you promote it."
    if is_borrowed(lesson.borrowed):
        return "Part of its wording comes from pasted text or the agent's prose: check it against your words."
    if not is_supported(lesson.statement, _plain_words(lesson)):
        return "Its wording goes well beyond what you typed: check it against your words."
    if lesson.against and lesson.against[-1].sighting.at > lesson.quotes[-1].sighting.at:
        return "You have since said the opposite."
    if not _is_coherent(lesson):
        return "Its quotes have little in common, so it may be a theme and not one lesson."
    return ""


def is_established(lesson: Judged, seen: Recurrence, thresholds: Thresholds) -> bool:
    if lesson.kind not in SAID_KINDS or lesson.holds == "perhaps":
        return False
    if any(is_standing_order(said) and is_supported(lesson.statement, [said]) for said in _plain_words(lesson)):
        return True
    if not seen.reaches(getattr(thresholds, lesson.kind), thresholds.days):
        return False
    if lesson.kind == "routine" and seen.sessions < HABIT_SESSIONS:
        return _lasting_share(lesson) >= SECONDED_ROUTINE
    return lesson.holds == "surely" or _lasting_share(lesson) >= SECONDED_DOUBT


def _is_coherent(lesson: Judged) -> bool:
    """Whether half of its quotes share one of its words."""
    wording = content_words(f"{lesson.title} {lesson.statement}")
    counts = Counter(word for quote in lesson.quotes for word in wording & content_words(quote.sighting.quote))
    return 2 * max(counts.values(), default=0) >= len(lesson.quotes)


def _lasting_share(lesson: Judged) -> float:
    readings = (classify(clauses(quote.sighting.quote)) for quote in lesson.quotes)
    return sum(any(reading.lasting > 0.5 for reading in each) for each in readings) / len(lesson.quotes)


def _plain_words(lesson: Judged) -> list[str]:
    return [quote.sighting.quote for quote in lesson.quotes if quote.plain]
