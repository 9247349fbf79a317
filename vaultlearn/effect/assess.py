"""`effect`: whether each promoted lesson works, and if not, why."""

from collections import defaultdict
from collections.abc import Sequence

from vaultlearn.agents.registry import HOOKS
from vaultlearn.delivery.export.run import exported_lessons
from vaultlearn.delivery.install import served_agents
from vaultlearn.delivery.log import Delivery, read_deliveries
from vaultlearn.effect.activity import Timeline, guard_hits, last_change, load_history, repeats_of, timeline_of
from vaultlearn.effect.diagnosis import Checkouts, Effect
from vaultlearn.effect.statistics import Measurement, measure
from vaultlearn.errors import VaultlearnError
from vaultlearn.ledger.journals import Feedback, read_feedback
from vaultlearn.model import times
from vaultlearn.model.lesson import SAID_KINDS, Lesson
from vaultlearn.model.standing import TrackRecord, record_of
from vaultlearn.search.similarity import Opponents
from vaultlearn.vault.catalog import Catalog, heir_of
from vaultlearn.workspace.lessons import Filed, read_catalog
from vaultlearn.workspace.projects import Projects
from vaultlearn.workspace.workspace import Workspace

IDLE_DAYS = 180
IDLE_SESSIONS = 20  # in its scope meanwhile: a project that rests leaves its lessons as good as they were
EVALUATION_OPPORTUNITIES = 20
EVALUATION_DAYS = 30
VERDICT_ORDER = ("harmed", "no-change", "helped", "unknown")


def measure_effects(workspace: Workspace, references: Sequence[str] = ()) -> list[Effect]:
    """Of the lessons named, or of every promoted one. Those that need attention come first."""
    catalog = read_catalog(workspace)
    lessons = [catalog.resolve(reference) for reference in references] or catalog.with_status("promoted")
    if other := next((lesson for lesson in lessons if lesson.status != "promoted"), None):
        raise VaultlearnError(
            f"{other.id} is {other.status}, and only a promoted lesson has an effect to measure.",
            "See the ids with `vaultlearn list --status promoted`.",
        )
    return Assessor(workspace, catalog).effects(lessons) if lessons else []


class Assessor:
    """Reads what every lesson's assessment needs, once."""

    def __init__(self, workspace: Workspace, catalog: Catalog) -> None:
        self._workspace = workspace
        self._catalog = catalog
        self.history = load_history(workspace)
        self.sightings = Filed(workspace, catalog.lessons)
        self.deliveries = read_deliveries(workspace)
        self._delivered: dict[str, list[Delivery]] = defaultdict(list)
        for delivery in self.deliveries:
            self._delivered[self._heir(delivery.lesson)].append(delivery)
        self._reports: dict[str, list[Feedback]] = defaultdict(list)
        self._now = self.history.newest
        for report in read_feedback(workspace.data_folder):
            self._reports[self._heir(report.lesson)].append(report)
            self._now = max(self._now, report.at)
        self._checkouts = Checkouts(Projects(workspace).folders(), self.history)
        self._exports = exported_lessons(workspace, catalog)
        rivals = rival_lessons(catalog)
        self._opponents = Opponents(rivals)
        self._replacements = {lesson.text_of("supersedes"): lesson for lesson in rivals}
        self._unserved = HOOKS.keys() - served_agents(workspace) - {delivery.agent for delivery in self.deliveries}

    def effects(self, lessons: Sequence[Lesson]) -> list[Effect]:
        def urgency(effect: Effect) -> tuple[int, bool, int]:
            return VERDICT_ORDER.index(effect.measurement.verdict), not effect.remedies, -len(effect.timeline.after)

        return sorted(map(self._effect, Projects(self._workspace).rescoped(lessons)), key=urgency)

    def _effect(self, lesson: Lesson) -> Effect:
        deliveries, sightings = self._delivered[lesson.id], self.sightings.get(lesson.id, [])
        guard = self._workspace.user.delivery.guards.get(lesson.id)
        repeats = [(each.session, each.at) for each in repeats_of(lesson, sightings)]
        repeats += [(hit.session, hit.at) for hit in guard_hits(self._workspace, lesson, guard)] if guard else []
        timeline = timeline_of(lesson, self.history, repeats, deliveries, self._written_for(lesson))
        measurement = measure(timeline.before, timeline.after)
        sessions = (self.history.by_id.get(each.session) for each in sightings)
        is_fresh = len(timeline.after) < EVALUATION_OPPORTUNITIES and self._age(timeline.since) < EVALUATION_DAYS
        return Effect(
            lesson,
            timeline,
            measurement,
            self._record(lesson, timeline, measurement),
            tokens=sum(delivery.tokens for delivery in deliveries),
            is_under_evaluation=is_fresh and measurement.verdict == "unknown",
            projects={activity.project for activity in sessions if activity and activity.project},
            successor=self._successor(lesson),
            gone=self._checkouts.what_is_gone(lesson),
            idle_since=self._idle_since(lesson, timeline),
            unserved=self._unserved,
            is_guarded=bool(guard),
        )

    def _record(self, lesson: Lesson, timeline: Timeline, measurement: Measurement) -> TrackRecord:
        """Reports on its present form. The logs count once they give a verdict, since most sessions go well anyway."""
        changed = last_change(lesson)
        reports = [report for report in self._reports[lesson.id] if report.at >= changed]
        helpful = [report.at for report in reports if report.helped]
        harmful = [report.at for report in reports if not report.helped]
        sessions = [each for each in timeline.after if each.reach != "withheld"]
        if measurement.verdict == "helped":
            helpful += (each.started for each in sessions if not each.repeated)
        elif measurement.verdict == "harmed":
            harmful += (each.started for each in sessions if each.repeated)
        return record_of(helpful, harmful, self._now)

    def _successor(self, lesson: Lesson) -> Lesson | None:
        rivals = self._opponents.of(lesson) if lesson.kind in (*SAID_KINDS, "decision") else []
        later = [other for other in rivals if self._last_said(other) > self._last_said(lesson)]
        return max(later, key=self._last_said, default=self._replacements.get(lesson.id))

    def _last_said(self, lesson: Lesson) -> tuple[str, str, str]:
        said = max((each.at for each in self.sightings.get(lesson.id, ())), default=lesson.last_seen)
        return said, last_change(lesson), lesson.id

    def _idle_since(self, lesson: Lesson, timeline: Timeline) -> str:
        latest = timeline.after[-1].started if timeline.after else timeline.since
        if self._age(latest) < IDLE_DAYS:
            return ""
        meanwhile = [each for each in self.history.activities if each.started > latest]
        return latest if sum(lesson.applies_to(each.project) for each in meanwhile) >= IDLE_SESSIONS else ""

    def _written_for(self, lesson: Lesson) -> set[str]:
        """The hooks don't deliver what an agent already loads, and so leave no record of it."""
        exports = [each for each, ids in self._exports.items() if lesson.id in ids]
        if lesson.text_of("written-in") or any(each.is_home for each in exports):
            return self.history.projects
        return {each.project for each in exports}

    def _age(self, at: str) -> float:
        return times.days_between(at, self.history.newest) if at and self.history.newest else 0

    def _heir(self, lesson_id: str) -> str:
        return heir_of(lesson_id, self._catalog.lessons) if lesson_id in self._catalog.lessons else lesson_id


def rival_lessons(catalog: Catalog) -> list[Lesson]:
    """Those that can overrule another. Asking for a step agrees with a rule against taking it unasked."""
    return [
        lesson
        for lesson in catalog.with_status("promoted", "ready", "seen")
        if lesson.kind in (*SAID_KINDS, "decision") and not lesson.needs_wording and not lesson.is_request
        if lesson.status == "promoted" or any(each.role == "person" for each in lesson.evidence)
    ]
