"""The report's figures, and the note that shows them."""

from collections.abc import Callable, Iterator, Sequence
from datetime import date

from msgspec import Struct

from vaultlearn.effect import charts
from vaultlearn.effect.diagnosis import Diagnosis
from vaultlearn.effect.measurement import Measurement
from vaultlearn.effect.trends import Period
from vaultlearn.text import inert
from vaultlearn.text.terminal import counted, shorten

# What the person writes below this line is theirs.
END_MARK = "<!-- `vaultlearn report` rewrites everything above this line. -->"
MOST_CHARTED = 12
MOST_LISTED = 10


class Entry(Struct, frozen=True):
    id: str
    title: str
    path: str
    repeats: int = 0


class Measured(Struct, frozen=True):
    lesson: Entry
    measurement: Measurement
    tokens: int
    diagnosis: tuple[Diagnosis, ...]


class Backlog(Struct, frozen=True):
    kind: str
    ready: int
    seen: int


class Report(Struct, frozen=True):
    until: str  # the day of the latest session or verdict
    sessions: int
    repeats: int
    repeats_once_ready: int  # they came when their lesson could have been promoted, and wasn't yet
    avoidable: list[Entry]  # the lessons with such repeats, most first
    periods: list[Period]
    lessons: list[Measured]
    backlog: list[Backlog]
    week: dict[str, list[Entry]]  # new, recurring, promoted and retired


Link = Callable[[Entry], str]


def render_report(report: Report, link: Link) -> str:
    if not report.sessions and not report.lessons and not report.backlog:
        return f"# Report\n\nNo session has been read yet. Run `vaultlearn sync`.\n\n{END_MARK}"
    parts = [
        "# Report",
        f"Up to {report.until}: {counted(report.sessions, 'session')} and {counted(report.repeats, 'repeat')}. "
        "A repeat is a later session in which a lesson had to be learned again.",
        *_avoidable(report, link),
        *_repeats(report.periods),
        *_lessons(report.lessons, link),
        *_tokens(report.periods),
        *_backlog(report.backlog),
        *_week(report, link),
        END_MARK,
    ]
    return "\n\n".join(parts)


def _avoidable(report: Report, link: Link) -> Iterator[str]:
    yield f"**{counted(report.repeats_once_ready, 'repeat')} came after the lesson was already ready to promote.**"
    if report.avoidable:
        yield _listed([f"{link(entry)}: {entry.repeats}" for entry in report.avoidable])


def _repeats(periods: Sequence[Period]) -> Iterator[str]:
    if active := [period for period in periods if period.sessions]:
        yield "## Repeats per session"
        yield charts.columns(_starts(active), [each.repeats / each.sessions for each in active], "repeats per session")
        yield "Each bar begins on its date. Periods without a session are left out."


def _lessons(lessons: Sequence[Measured], link: Link) -> Iterator[str]:
    yield "## Each lesson, before and after"
    if not lessons:
        yield "No lesson is promoted yet. Run `vaultlearn review`."
        return
    if charted := [each for each in lessons if each.measurement.after.opportunities][:MOST_CHARTED]:
        yield "The share of opportunities in which it came up: grey before, blue after."
        yield _before_and_after(charted)
    table = ["| lesson | before | after | verdict | tokens |", "|---|---|---|---|--:|"]
    for each in lessons:
        found = each.measurement
        table.append(f"| {link(each.lesson)} | {found.before} | {found.after} | {found.verdict} | {each.tokens:,} |")
    yield "\n".join(table)
    findings = [
        f"{link(each.lesson)}: {inert.prose(f'{found.detail} `{found.command}`')}"
        for each in lessons
        for found in each.diagnosis
    ]
    if findings:
        yield f"### What to do\n\n{_listed(findings)}"


def _before_and_after(lessons: Sequence[Measured]) -> str:
    labels: list[str] = []
    grey: list[float] = []
    blue: list[float] = []
    for number, each in enumerate(lessons, 1):
        # Mermaid puts bars with equal labels in one place, so each is numbered.
        labels += [f"{number}. {shorten(each.lesson.title, 34)}, before", f"{number}. after"]
        grey += [100 * (each.measurement.before.rate or 0), 0]
        blue += [0, 100 * (each.measurement.after.rate or 0)]
    return charts.rows(labels, grey, blue, "percent of opportunities")


def _tokens(periods: Sequence[Period]) -> Iterator[str]:
    yield "## Tokens spent on delivery"
    if total := sum(period.tokens for period in periods):
        yield f"About {total:,}, through hooks, `recall` and MCP. Exported files are not counted."
        yield charts.columns(_starts(periods), [period.tokens for period in periods], "tokens")
    else:
        yield "No delivery is on record. `vaultlearn install AGENT` gives an agent the promoted lessons."


def _backlog(backlog: Sequence[Backlog]) -> Iterator[str]:
    yield "## Review backlog"
    if not backlog:
        yield "Nothing is waiting."
        return
    ready, everything = [each.ready for each in backlog], [each.ready + each.seen for each in backlog]
    yield f"{sum(ready)} ready (blue), and {sum(everything) - sum(ready)} not yet (grey)."
    yield charts.rows([each.kind for each in backlog], everything, ready, "candidates")


def _week(report: Report, link: Link) -> Iterator[str]:
    yield f"## The week to {report.until}"
    for heading, entries in report.week.items():
        yield f"**{heading.capitalize()}:** {len(entries) or 'none'}"
        if entries:
            yield _listed([link(entry) for entry in entries])


def _listed(items: Sequence[str]) -> str:
    more = [f"and {len(items) - MOST_LISTED} more"] if len(items) > MOST_LISTED else []
    return "\n".join(f"- {item}" for item in (*items[:MOST_LISTED], *more))


def _starts(periods: Sequence[Period]) -> list[str]:
    days = [date.fromisoformat(period.start) for period in periods]
    return [f"{start.day} {start:%b}" for start in days]
