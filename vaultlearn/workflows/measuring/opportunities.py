"""Sets a lesson's sightings, guard hits and deliveries against the sessions that did its kind of work."""

from collections import defaultdict
from collections.abc import Iterable, Sequence
from typing import NamedTuple

from vaultlearn.delivery.snapshot import role_of
from vaultlearn.effect.history import History, Work
from vaultlearn.effect.measurement import Opportunity, Reach
from vaultlearn.model import moments
from vaultlearn.model.lesson import Lesson, Sighting
from vaultlearn.workflows.delivering.deliveries import Delivery
from vaultlearn.workflows.measuring.activity import work_of
from vaultlearn.workflows.reviewing.revise import REVISED

GUARD_OUTCOMES = ("warned", "denied", "reminded")
SAME_MOMENT_DAYS = 5 / 86_400  # a hook and a log stamp one prompt a little apart


class Timeline(NamedTuple):
    work: Work
    since: str  # when the lesson took its present form
    before: list[Opportunity]
    after: list[Opportunity]


def is_repeated_by_failing(lesson: Lesson) -> bool:
    """Running a procedure, citing a discovery or asking for a push once more is use. There, only a stumble counts."""
    return lesson.kind in ("procedure", "discovery") or role_of(lesson) == "request"


def repeats_of(lesson: Lesson, sightings: Iterable[Sighting]) -> list[Sighting]:
    """Those in which the person had to say it, or the agent ran into it."""
    if is_repeated_by_failing(lesson):
        return []
    return [each for each in sightings if each.role == "person" or lesson.kind == "recovery"]


def timeline_of(
    lesson: Lesson,
    history: History,
    repeats: Iterable[tuple[str, str]],
    deliveries: Sequence[Delivery] = (),
    written_for: Iterable[str] = (),
) -> Timeline:
    """`repeats` are pairs of session and time. In the projects `written_for`, an instruction file carries it."""
    work, since, written = work_of(lesson, history), _since(lesson, deliveries), set(written_for)
    hits = [(each.session, each.at) for each in deliveries if each.outcome in GUARD_OUTCOMES]
    repeated_at = dict(sorted([*repeats, *hits], key=lambda repeat: repeat[1], reverse=True))
    failing = history.failing(work.commands)
    repeating = failing | repeated_at.keys() if is_repeated_by_failing(lesson) else set(repeated_at)
    relevant, received = history.doing(work) | repeating, _by_session(deliveries, history)
    in_scope = set(filter(lesson.applies_to, history.projects))
    timeline = Timeline(work, since, [], [])
    for activity in history.activities:
        session = activity.session
        if session in relevant and activity.project in in_scope:
            given = received.get(session, ())
            reach = "delivered" if activity.project in written else _reach(given, repeated_at.get(session, ""))
            stumbled = session in failing if work.commands else activity.is_rough
            opportunity = Opportunity(activity.started, activity.agent, session in repeating, stumbled, reach)
            (timeline.after if activity.started >= since else timeline.before).append(opportunity)
    return timeline


def last_change(lesson: Lesson) -> str:
    """The start of the day of its promotion, or the moment of a later revision. Empty if the note has neither."""
    return max(moment_of(lesson.text_of(name)) for name in ("promoted", REVISED))


def _since(lesson: Lesson, deliveries: Sequence[Delivery]) -> str:
    """A guard counts from its first hit, since it did nothing until then."""
    guarded = next((each.at for each in deliveries if each.outcome in GUARD_OUTCOMES), "")
    return max(_promoted_at(lesson, deliveries), moment_of(lesson.text_of(REVISED)), guarded)


def _promoted_at(lesson: Lesson, deliveries: Sequence[Delivery]) -> str:
    """Given only a day, which may also hold the sessions that taught it: the day's first delivery, or its end."""
    promoted = moment_of(lesson.text_of("promoted")) or moment_of(lesson.last_seen)
    if not promoted.endswith("T00:00:00.000Z"):
        return promoted
    return min([f"{moments.day(promoted)}T23:59:59.999Z", *(each.at for each in deliveries if each.at >= promoted)])


def moment_of(written: str) -> str:
    """A date or time as a person or an editor left it. Empty if it is neither."""
    try:
        return moments.stamp(moments.parse(written))
    except (ValueError, OverflowError):
        return ""


def _by_session(deliveries: Iterable[Delivery], history: History) -> dict[str, list[Delivery]]:
    """`recall` and MCP don't know their session, so theirs go to those that were running in the project."""
    received = defaultdict(list)
    for delivery in deliveries:
        if delivery.session:
            received[delivery.session].append(delivery)
        else:
            for activity in history.open_at(delivery.at):
                if delivery.project in ("", activity.project):
                    received[activity.session].append(delivery)
    return received


def _reach(given: Sequence[Delivery], repeated_at: str) -> Reach:
    delivered = [each for each in given if each.outcome != "withheld"]
    if not delivered:
        return "withheld" if given else "missed"
    first = delivered[0]
    if not repeated_at or first.event == "start" or first.outcome in GUARD_OUTCOMES:
        return "delivered"
    return "delivered" if moments.days_between(first.at, repeated_at) > SAME_MOMENT_DAYS else "late"
