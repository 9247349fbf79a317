"""The few lines that end a sync."""

import shlex
from pathlib import Path

from vaultlearn.cli.judge_summary import usage_lines
from vaultlearn.cli.output import line_width, say
from vaultlearn.text.terminal import counted, shorten
from vaultlearn.workflows.syncing.intake import IntakeReport
from vaultlearn.workflows.syncing.sync_report import SyncReport, WorkshopUpdate


def say_summary(report: SyncReport, root: Path, *, name_vault: bool) -> None:
    """`name_vault` is for a vault that the next command wouldn't find by itself."""
    say_findings(report)
    if report.workshop.inbox.top:
        option = f" --vault {shlex.quote(str(root))}" if name_vault else ""
        say(f"\nNext: vaultlearn review{option}", bold=True)
        say(f"  or open {root / report.workshop.inbox.path}")


def say_findings(report: SyncReport) -> None:
    if report.sessions:
        say(_what_was_read(report))
    else:
        _say_nothing_found(report.intake)
    for line in (*report.workshop.verdicts, *usage_lines(report.llm)):
        say(line)
    if report.sessions or report.workshop.inbox.top:
        _say_inbox(report.workshop)


def _say_nothing_found(intake: IntakeReport) -> None:
    say("No agent sessions were found. Looked in:" if intake.looked_in else "No log folders are set.")
    for folder in intake.looked_in:
        say(f"  {folder}")
    say("Name another place with --source PATH, or see the whole loop on invented logs: vaultlearn demo")


def _what_was_read(report: SyncReport) -> str:
    intake, total = report.intake, f"{counted(report.turns, 'typed turn')} in {counted(report.sessions, 'session')}"
    counts = ", ".join(f"{what} ({count:,})" for what, count in intake.skipped.items())
    skipped = f"\nSkipped {counts}." if counts else ""
    if not intake.changed:
        return f"Nothing new in {counted(intake.logs_found, 'log')}.{skipped}"
    if intake.turns_added == report.turns:
        return f"Read {total}.{skipped}"
    return f"Read {counted(intake.turns_added, 'new typed turn')}, which makes {total}.{skipped}"


def _say_inbox(update: WorkshopUpdate) -> None:
    inbox = update.inbox
    if not inbox.top:
        say("Nothing waits for review.")
        return
    say("\nWhat keeps coming back:" if inbox.ready else "\nNothing is ready yet. The closest:", bold=True)
    for lesson in inbox.top:
        say(f"{counted(lesson.sessions, 'session'):>13}  ", nl=False, fg="green")
        say(shorten(lesson.statement, min(line_width(), 160) - 16))
    news = f" ({len(update.newly_ready)} new)" if 0 < len(update.newly_ready) < inbox.ready else ""
    say(f"\n{counted(inbox.ready, 'lesson')} ready for review{news}, and {inbox.seen:,} gathering evidence.")
