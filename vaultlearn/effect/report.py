"""`report`: one note with the figures and their charts."""

import json
import posixpath
import re
from collections import Counter
from collections.abc import Iterable, Iterator, Mapping, Sequence
from datetime import date, timedelta
from math import ceil
from urllib.parse import quote

from msgspec import Struct

from vaultlearn.config.settings import Thresholds
from vaultlearn.effect.activity import repeats_of
from vaultlearn.effect.assess import Assessor
from vaultlearn.effect.diagnosis import Diagnosis
from vaultlearn.effect.statistics import Measurement
from vaultlearn.errors import VaultlearnError
from vaultlearn.model.lesson import FileChange, Lesson, Plan, Sighting
from vaultlearn.model.times import day, stamp_of
from vaultlearn.review.withdraw import RETIRED
from vaultlearn.text import inert
from vaultlearn.text.terminal import counted, shorten
from vaultlearn.vault.catalog import Catalog
from vaultlearn.vault.writing import read_if_present
from vaultlearn.workspace.apply import apply_plan
from vaultlearn.workspace.lessons import read_catalog
from vaultlearn.workspace.workspace import Workspace

NOTE_NAME = "Report.md"
# What the person writes below this line is theirs.
END_MARK = "<!-- `vaultlearn report` rewrites everything above this line. -->"
MAX_PERIODS = 12
MAX_SPAN_DAYS = 672  # 12 periods of 8 weeks
MAX_LESSONS_CHARTED = 12
MAX_ITEMS_LISTED = 10
# Mid-tones, so that they show on a light page and on a dark one.
BLUE, GREY = "#3b82c4", "#9aa3ad"
WIDTH, HEIGHT, ROW_HEIGHT = 760, 280, 26
LABEL_CHARACTERS = 46


class Period(Struct, frozen=True):
    start: date
    sessions: int
    repeats: int
    tokens: int


class ReportRow(Struct, frozen=True):
    id: str
    title: str
    path: str
    repeats: int = 0


class Measured(Struct, frozen=True):
    lesson: ReportRow
    measurement: Measurement
    tokens: int
    diagnosis: list[Diagnosis]


class ReviewBacklog(Struct, frozen=True):
    kind: str
    ready: int
    seen: int


class Report(Struct, frozen=True):
    path: str  # in the workshop, since it names candidates and personal lessons
    until: str  # the day of the latest session or verdict
    sessions: int
    repeats: int
    repeats_once_ready: int  # they came when their lesson could have been promoted, and wasn't yet
    avoidable: list[ReportRow]  # the lessons with such repeats, most first
    periods: list[Period]
    lessons: list[Measured]
    backlog: list[ReviewBacklog]
    week: dict[str, list[ReportRow]]  # new, recurring, promoted and retired


def write_report(workspace: Workspace) -> Report:
    with workspace.locked():
        path, current, theirs = _read(workspace)
        if current and theirs is None:
            raise VaultlearnError(
                f"{path} is not a report of ours, or has lost its last line.", "Rename or delete it, then try again."
            )
        if not (workspace.root / path).parent.is_dir():
            # Making the folder here would hide from the next sync that the workshop has gone missing.
            raise VaultlearnError("The vault has no workshop folder for the report.", "Run `vaultlearn sync` first.")
        report = _measure(workspace, read_catalog(workspace), path)
        text = "\n\n".join(["# Report", *_paragraphs(report), END_MARK])
        apply_plan(workspace, Plan((FileChange(path, current, text.encode() + (theirs or b"\n")),)))
    return report


def erase_report(workspace: Workspace) -> None:
    """What the person wrote below it stays."""
    path, current, theirs = _read(workspace)
    if theirs is not None:
        apply_plan(
            workspace, Plan((FileChange(path, current, END_MARK.encode() + theirs if theirs.strip() else None),))
        )


def _read(workspace: Workspace) -> tuple[str, bytes | None, bytes | None]:
    """The note's path, its content, and what follows our last line if it has that."""
    path = f"{workspace.settings.folders.workshop}/{NOTE_NAME}"
    current = read_if_present(workspace.root / path)
    _, mark, theirs = (current or b"").partition(END_MARK.encode())
    return path, current, theirs if mark else None


def _measure(workspace: Workspace, catalog: Catalog, path: str) -> Report:
    assessor = Assessor(workspace, catalog)
    history = assessor.history
    repeats: list[Sighting] = []
    avoidable = []
    for lesson in catalog.with_status("ready", "approved", "promoted", "retired"):
        firsts: dict[str, Sighting] = {}
        for sighting in repeats_of(lesson, assessor.sightings.get(lesson.id, ())):
            firsts.setdefault(sighting.session, sighting)
        repeats += list(firsts.values())[1:]
        if count := _count_once_ready(
            lesson, [day(each.at) for each in firsts.values()], workspace.settings.thresholds
        ):
            avoidable.append(_row(lesson, count))
    verdicts = (_day_of(lesson, name) for lesson in catalog.lessons.values() for name in ("promoted", RETIRED))
    until = max([day(history.newest), *verdicts])
    kinds = Counter(lesson.kind for lesson in catalog.inbox())
    ready = Counter(lesson.kind for lesson in catalog.inbox() if lesson.status == "ready")
    return Report(
        path,
        until,
        sessions=len(history.activities),
        repeats=len(repeats),
        repeats_once_ready=sum(row.repeats for row in avoidable),
        avoidable=sorted(avoidable, key=lambda row: -row.repeats),
        periods=periods(
            [activity.started for activity in history.activities],
            [activity.started for each in repeats if (activity := history.by_id.get(each.session))],
            [(at, each.tokens) for each in assessor.deliveries if (at := stamp_of(each.at))],
        ),
        lessons=[
            Measured(_row(each.lesson), each.measurement, each.tokens, [one.diagnosis for one in each.remedies])
            for each in assessor.effects(catalog.with_status("promoted"))
        ],
        backlog=[ReviewBacklog(kind, ready[kind], count - ready[kind]) for kind, count in kinds.most_common()],
        week=_week(catalog, assessor.sightings, until) if until else {},
    )


def _count_once_ready(lesson: Lesson, days: Sequence[str], thresholds: Thresholds) -> int:
    """Of the sessions on these days, those between the lesson's having been seen enough and its promotion."""
    needed, promoted = getattr(thresholds, lesson.kind, thresholds.correction), _day_of(lesson, "promoted")
    for count in range(needed, len(days)):
        if len(set(days[:count])) >= min(thresholds.days, needed):
            return sum(not promoted or each <= promoted for each in days[count:])
    return 0


def periods(sessions: Sequence[str], repeats: Iterable[str], tokens: Sequence[tuple[str, int]]) -> list[Period]:
    """From the times of each. A period is a day in a short history, and otherwise a week or several."""
    if not (days := [date.fromisoformat(day(at)) for at in (*sessions, *(at for at, _ in tokens))]):
        return []
    last = max(days)
    span = min(MAX_SPAN_DAYS, (last - min(days)).days + 1)
    length = 1 if span <= MAX_PERIODS else 7 * ceil(span / 7 / MAX_PERIODS)

    def age(at: str) -> int:
        return (last - date.fromisoformat(day(at))).days // length

    held, repeated, spent = Counter(map(age, sessions)), Counter(map(age, repeats)), Counter[int]()
    for at, count in tokens:
        spent[age(at)] += count
    return [
        Period(last - timedelta(days=(back + 1) * length - 1), held[back], repeated[back], spent[back])
        for back in reversed(range(ceil(span / length)))
    ]


def _week(catalog: Catalog, sightings: Mapping[str, Sequence[Sighting]], until: str) -> dict[str, list[ReportRow]]:
    start = str(date.fromisoformat(until) - timedelta(days=6))
    week: dict[str, list[ReportRow]] = {"new": [], "recurring": [], "promoted": [], RETIRED: []}
    for lesson in catalog.with_status("seen", "ready", "approved", "promoted", "retired"):
        found = sightings.get(lesson.id, ())
        if found and found[0].at >= start:
            week["new"].append(_row(lesson))
        elif any(sighting.at >= start for sighting in repeats_of(lesson, found)):
            week["recurring"].append(_row(lesson))
        for verdict in ("promoted", RETIRED):
            if _day_of(lesson, verdict) >= start:
                week[verdict].append(_row(lesson))
    return week


def _day_of(lesson: Lesson, name: str) -> str:
    return day(stamp_of(lesson.text_of(name)))


def _row(lesson: Lesson, repeats: int = 0) -> ReportRow:
    return ReportRow(lesson.id, lesson.title, lesson.path, repeats)


def _paragraphs(report: Report) -> Iterator[str]:
    if not (report.sessions or report.lessons or report.backlog):
        yield "No session has been read yet. Run `vaultlearn sync`."
        return
    totals = f"Up to {report.until}: {counted(report.sessions, 'session')} and {counted(report.repeats, 'repeat')}."
    yield f"{totals} A repeat is a later session in which a lesson had to be learned again."
    yield f"**{counted(report.repeats_once_ready, 'repeat')} came after the lesson was already ready to promote.**"
    yield from _listed([f"{_link(report, row)}: {row.repeats}" for row in report.avoidable])

    if active := [period for period in report.periods if period.sessions]:
        yield "## Repeats per session"
        yield chart(_starts(active), "repeats per session", [each.repeats / each.sessions for each in active])
        yield "Each bar begins on its date. Periods without a session are left out."

    yield "## Each lesson, before and after"
    yield from _lessons(report) if report.lessons else ["No lesson is promoted yet. Run `vaultlearn review`."]

    yield "## Tokens spent on delivery"
    if any(tokens := [period.tokens for period in report.periods]):
        yield f"About {sum(tokens):,}, through hooks, `recall` and MCP. Exported files are not counted."
        yield chart(_starts(report.periods), "tokens", tokens)
    else:
        yield "No delivery is on record. `vaultlearn install AGENT` gives an agent the promoted lessons."

    yield "## Review backlog"
    if report.backlog:
        ready, waiting = [each.ready for each in report.backlog], [each.ready + each.seen for each in report.backlog]
        yield f"{sum(ready)} ready (blue), and {sum(waiting) - sum(ready)} not yet (grey)."
        yield chart([each.kind for each in report.backlog], "candidates", ready, grey=waiting)
    else:
        yield "Nothing is waiting."

    yield f"## The week to {report.until}"
    for heading, rows in report.week.items():
        yield f"**{heading.capitalize()}:** {len(rows) or 'none'}"
        yield from _listed([_link(report, row) for row in rows])


def _lessons(report: Report) -> Iterator[str]:
    labels: list[str] = []
    before: list[float] = []
    after: list[float] = []
    charted = [each for each in report.lessons if each.measurement.after.opportunities][:MAX_LESSONS_CHARTED]
    for number, each in enumerate(charted, 1):
        # Mermaid puts bars with equal labels in one place, so each is numbered.
        labels += [f"{number}. {shorten(each.lesson.title, 34)}, before", f"{number}. after"]
        before += [100 * (each.measurement.before.rate or 0), 0]
        after += [0, 100 * (each.measurement.after.rate or 0)]
    if charted:
        yield "The share of opportunities in which it came up: grey before, blue after."
        yield chart(labels, "percent of opportunities", after, grey=before)
    table, findings = ["| lesson | before | after | verdict | tokens |", "|---|---|---|---|--:|"], list[str]()
    for each in report.lessons:
        link, found = _link(report, each.lesson), each.measurement
        table.append(f"| {link} | {found.before} | {found.after} | {found.verdict} | {each.tokens:,} |")
        findings += (f"{link}: {inert.prose(f'{one.detail} `{one.command}`')}" for one in each.diagnosis)
    yield "\n".join(table)
    yield from (f"### What to do\n\n{listed}" for listed in _listed(findings))


def chart(labels: Sequence[str], unit: str, blue: Sequence[float], grey: Sequence[float] = ()) -> str:
    """Columns, or with `grey` horizontal bars, the blue ones drawn over the grey."""
    top = max(1, *grey, *blue)
    settings = {
        "xyChart": {"width": WIDTH, "height": 70 + ROW_HEIGHT * len(labels) if grey else HEIGHT},
        "themeVariables": {"xyChart": {"plotColorPalette": f"{GREY}, {BLUE}" if grey else BLUE}},
    }
    # Mermaid draws a stub for 0, which would cover the other colour, and nothing for a value below its axis.
    series = [[value or -top for value in values] for values in (grey, blue)] if grey else [blue]
    # Titles come from logs, so nothing that Mermaid gives a meaning to is let through.
    plain = (shorten(" ".join(re.sub(r"[^\w ,.'/…-]", " ", label).split()), LABEL_CHARACTERS) for label in labels)
    lines = [
        f"---\nconfig: {json.dumps(settings)}\n---",
        "xychart-beta horizontal" if grey else "xychart-beta",
        f"  x-axis {json.dumps(list(plain), ensure_ascii=False)}",
        f'  y-axis "{unit}" 0 --> {ceil(top)}',
        *(f"  bar [{', '.join(f'{value:.2f}' for value in values)}]" for values in series),
    ]
    return "\n".join(["```mermaid", *lines, "```"])


def _listed(items: Sequence[str]) -> list[str]:
    """As one paragraph, or none."""
    more = [f"and {len(items) - MAX_ITEMS_LISTED} more"] if len(items) > MAX_ITEMS_LISTED else []
    return ["\n".join(f"- {item}" for item in (*items[:MAX_ITEMS_LISTED], *more))] if items else []


def _starts(periods: Sequence[Period]) -> list[str]:
    return [f"{period.start.day} {period.start:%b}" for period in periods]


def _link(report: Report, row: ReportRow) -> str:
    """A Markdown link, whatever the vault's style, since GitHub shows a wikilink as text."""
    return f"[{inert.prose(row.title)}]({quote(posixpath.relpath(row.path, posixpath.dirname(report.path)))})"
