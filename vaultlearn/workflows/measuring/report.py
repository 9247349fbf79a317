"""`report`: one note with the charts."""

import posixpath
from collections import Counter
from collections.abc import Mapping, Sequence
from datetime import date, timedelta
from urllib.parse import quote

from vaultlearn.effect.report_note import END_MARK, Backlog, Entry, Measured, Report, render_report
from vaultlearn.effect.trends import first_in_each_session, once_ready, periods
from vaultlearn.errors import VaultlearnError
from vaultlearn.model.lesson import Lesson, Sighting
from vaultlearn.model.moments import day
from vaultlearn.model.plan import FileChange, Plan
from vaultlearn.text import inert
from vaultlearn.vault.catalog import Catalog
from vaultlearn.vault.writing import read_if_present
from vaultlearn.workflows.applying import apply_plan
from vaultlearn.workflows.lessons import read_catalog
from vaultlearn.workflows.measuring.effect import Assessor
from vaultlearn.workflows.measuring.opportunities import moment_of, repeats_of
from vaultlearn.workflows.reviewing.retire import RETIRED
from vaultlearn.workflows.workspace import Workspace

NOTE_NAME = "Report.md"


def write_report(workspace: Workspace) -> tuple[str, Report]:
    """Returns the note's path too. It lies in the workshop, since it names candidates and personal lessons."""
    path = f"{workspace.settings.folders.workshop}/{NOTE_NAME}"
    with workspace.locked():
        current = read_if_present(workspace.root / path)
        _, mark, theirs = (current or b"").partition(END_MARK.encode())
        if current and not mark:
            raise VaultlearnError(
                f"{path} is not a report of ours, or has lost its last line.", "Rename or delete it, then try again."
            )
        report = _gather(workspace, read_catalog(workspace))
        text = render_report(report, lambda entry: _link(path, entry))
        if not (workspace.root / path).parent.is_dir():
            # Making the folder here would hide from the next sync that the workshop has gone missing.
            raise VaultlearnError("The vault has no workshop folder for the report.", "Run `vaultlearn sync` first.")
        apply_plan(workspace, Plan((FileChange(path, current, text.encode() + (theirs or b"\n")),)))
    return path, report


def erase_report(workspace: Workspace) -> None:
    """What the person wrote below it stays."""
    path = f"{workspace.settings.folders.workshop}/{NOTE_NAME}"
    current = read_if_present(workspace.root / path)
    _, mark, theirs = (current or b"").partition(END_MARK.encode())
    if mark:
        apply_plan(workspace, Plan((FileChange(path, current, mark + theirs if theirs.strip() else None),)))


def _gather(workspace: Workspace, catalog: Catalog) -> Report:
    assessor = Assessor(workspace, catalog)
    history = assessor.history
    firsts = {
        lesson.id: first_in_each_session(repeats_of(lesson, assessor.sightings.get(lesson.id, ())))
        for lesson in catalog.with_status("ready", "approved", "promoted", "retired")
    }
    repeats = [sighting for found in firsts.values() for sighting in found[1:]]
    started = [activity.started for each in repeats if (activity := history.by_id.get(each.session))]
    avoidable = _avoidable(workspace, catalog, firsts)
    verdicts = (_day_of(lesson, name) for lesson in catalog.lessons.values() for name in ("promoted", RETIRED))
    until = max([day(history.newest), *verdicts])
    return Report(
        until=until,
        sessions=len(history.activities),
        repeats=len(repeats),
        repeats_once_ready=sum(entry.repeats for entry in avoidable),
        avoidable=avoidable,
        periods=periods(
            [activity.started for activity in history.activities],
            started,
            [(at, each.tokens) for each in assessor.deliveries if (at := moment_of(each.at))],
        ),
        lessons=[
            Measured(_entry(each.lesson), each.measurement, each.tokens, tuple(one.diagnosis for one in each.remedies))
            for each in assessor.effects(catalog.with_status("promoted"))
        ],
        backlog=_backlog(catalog.inbox()),
        week=_week(catalog, assessor.sightings, until) if until else {},
    )


def _avoidable(workspace: Workspace, catalog: Catalog, firsts: Mapping[str, Sequence[Sighting]]) -> list[Entry]:
    thresholds, entries = workspace.settings.thresholds, []
    for lesson_id, found in firsts.items():
        lesson = catalog.lessons[lesson_id]
        late = once_ready(found, getattr(thresholds, lesson.kind, thresholds.correction), thresholds.days)
        promoted = _day_of(lesson, "promoted")
        if count := sum(not promoted or day(sighting.at) <= promoted for sighting in late):
            entries.append(_entry(lesson, count))
    return sorted(entries, key=lambda entry: -entry.repeats)


def _backlog(waiting: Sequence[Lesson]) -> list[Backlog]:
    ready = Counter(lesson.kind for lesson in waiting if lesson.status == "ready")
    kinds = Counter(lesson.kind for lesson in waiting).most_common()
    return [Backlog(kind, ready[kind], count - ready[kind]) for kind, count in kinds]


def _week(catalog: Catalog, sightings: Mapping[str, Sequence[Sighting]], until: str) -> dict[str, list[Entry]]:
    start = str(date.fromisoformat(until) - timedelta(days=6))
    week: dict[str, list[Entry]] = {"new": [], "recurring": [], "promoted": [], RETIRED: []}
    for lesson in catalog.with_status("seen", "ready", "approved", "promoted", "retired"):
        found = sightings.get(lesson.id, ())
        if found and found[0].at >= start:
            week["new"].append(_entry(lesson))
        elif any(sighting.at >= start for sighting in repeats_of(lesson, found)):
            week["recurring"].append(_entry(lesson))
        for verdict in ("promoted", RETIRED):
            if _day_of(lesson, verdict) >= start:
                week[verdict].append(_entry(lesson))
    return week


def _day_of(lesson: Lesson, name: str) -> str:
    return day(moment_of(lesson.text_of(name)))


def _entry(lesson: Lesson, repeats: int = 0) -> Entry:
    return Entry(lesson.id, lesson.title, lesson.path, repeats)


def _link(source: str, entry: Entry) -> str:
    """A Markdown link, whatever the vault's style, since GitHub shows a wikilink as text."""
    return f"[{inert.prose(entry.title)}]({quote(posixpath.relpath(entry.path, posixpath.dirname(source)))})"
