"""`sync` with the summary that ends it, and `watch`."""

import contextlib
import shlex
import time
from collections.abc import Iterator, Sequence
from functools import partial
from pathlib import Path

import click
import msgspec
from msgspec.structs import replace

from vaultlearn.cli.options import PATH, command, flag, named_vault, one_of, open_vault, option_with_default
from vaultlearn.cli.output import (
    TerminalReporter,
    line_width,
    may_ask,
    say,
    say_diff,
    say_json,
    say_labelled,
    wants_json,
)
from vaultlearn.config.settings import BACKENDS, BackendName, load_user_config
from vaultlearn.errors import VaultlearnError
from vaultlearn.ledger.evidence import KnownNotes, NewsStore
from vaultlearn.model.lesson import Lesson
from vaultlearn.model.reporting import InboxSummary, LlmReport
from vaultlearn.paths import SETTINGS_FILE
from vaultlearn.sync.ingest import given_source
from vaultlearn.sync.run import SyncReport, sync
from vaultlearn.sync.watch import INTERVAL_SECONDS, watch
from vaultlearn.text.terminal import counted, shorten
from vaultlearn.workspace.workspace import Workspace, locate_vault

MAX_NEWS = 5
_source_option = partial(click.option, "--source", "sources", type=PATH, multiple=True)


def _judge_lines(llm: LlmReport | None, *, dry_run: bool = False) -> Iterator[str]:
    if llm is None:
        return
    if llm.answered or llm.input_tokens:
        usage = f", using {llm.input_tokens:,} tokens in and {llm.output_tokens:,} out" if llm.calls else ""
        yield f"The judge answered {counted(llm.answered, 'request')}{usage}."
    if llm.dropped:
        reasons = "; ".join(f"{count:,} {reason}" for reason, count in llm.dropped_because.items())
        yield f"Dropped {counted(llm.dropped, 'claim')} of the judge's: {reasons}."
    if dry_run:
        yield f"The judge would get {counted(llm.pending, 'request')} next, of about {llm.estimated_tokens:,} tokens."
    elif llm.pending and llm.backend == "files":
        yield f"To answer: {counted(llm.pending, 'request')}, of about {llm.estimated_tokens:,} tokens, in {llm.folder}"
        yield "Save the reply to each NAME.md beside it as NAME.json, then sync again with --llm files."
        yield "Your agent can do that for you: vaultlearn skill --help"
    elif llm.pending:
        yield f"Left for the next sync: {counted(llm.pending, 'request')}."
    if llm.waiting_sessions:
        yield f"Waiting for a later sync to judge them: {counted(llm.waiting_sessions, 'session')}."


def _say_summary(report: SyncReport, workspace: Workspace) -> None:
    say_findings(report, workspace)
    if report.workshop.inbox.top:
        is_found_unnamed = locate_vault(None, workspace.user) == workspace.root
        option = "" if is_found_unnamed else f" --vault {shlex.quote(str(workspace.root))}"
        say(f"\nNext: vaultlearn review{option}", bold=True)
        say(f"  or open {workspace.root / report.workshop.inbox.path}")
    if report.workshop.inbox.outdated:
        from vaultlearn.cli.commands.review import offer_upgrade

        offer_upgrade(workspace)


def _take_news(workspace: Workspace) -> list[Lesson]:
    """What is new or newly ready since the person last looked, best first. Syncs that hooks ran count too."""
    if not (unseen := NewsStore(workspace.ledger).take_unseen()):
        return []
    from vaultlearn.vault.catalog import waiting_for_review  # a sync with nothing new loads no parser

    return waiting_for_review(KnownNotes(workspace.ledger).get(unseen).values())


def say_findings(report: SyncReport, workspace: Workspace) -> None:
    if report.sessions:
        say(_what_was_read(report))
    else:
        places = report.intake.looked_in
        say("\n  ".join(["No agent sessions were found. Looked in:" if places else "No log folders are set.", *places]))
        say("Name another place with --source PATH, or see the whole loop on invented logs: vaultlearn demo")
    for line in (*report.workshop.verdicts, *_judge_lines(report.llm)):
        say(line)
    if report.sessions or report.workshop.inbox.top:
        _say_inbox(report.workshop.inbox, _take_news(workspace))


def _what_was_read(report: SyncReport) -> str:
    intake, total = report.intake, f"{counted(report.turns, 'typed turn')} in {counted(report.sessions, 'session')}"
    counts = ", ".join(f"{what} ({count:,})" for what, count in intake.skipped.items())
    skipped = f"\nSkipped {counts}." if counts else ""
    if not intake.changed:
        return f"Nothing new in {counted(intake.logs_found, 'log')}.{skipped}"
    if intake.turns_added == report.turns:
        return f"Read {total}.{skipped}"
    return f"Read {counted(intake.turns_added, 'new typed turn')}, which makes {total}.{skipped}"


def _say_inbox(inbox: InboxSummary, news: Sequence[Lesson]) -> None:
    if not inbox.top:
        say("Nothing waits for review.")
        return
    if len(news) >= inbox.ready + inbox.seen:
        say("\nWhat keeps coming back:" if inbox.ready else "\nNothing is ready yet. The closest:", bold=True)
        for lesson in inbox.top:
            _say_headline(counted(lesson.sessions, "session"), lesson.statement)
    elif news:
        say("\nNew since you last looked:", bold=True)
        for each in news[:MAX_NEWS]:
            _say_headline("ready" if each.status == "ready" else counted(each.sessions, "session"), each.statement)
        if len(news) > MAX_NEWS:
            _say_headline("", f"and {len(news) - MAX_NEWS:,} more")
    else:
        say("No new lessons since you last looked.")
    say(f"\n{counted(inbox.ready, 'lesson')} ready for review, and {inbox.seen:,} gathering evidence.")


def _say_headline(label: str, statement: str) -> None:
    say_labelled(f"{label:>13}  ", shorten(statement, min(line_width(), 160) - 16), "green")


@command("sync")
@flag("--init", "make_vault", help="First make or adopt the vault, if that hasn't been done.")
@_source_option(help="Read only this log file or folder, in any layout. Repeatable.")
@click.option(
    "--llm",
    type=one_of(BACKENDS),
    help="Have a language model judge redacted excerpts of your turns: through an OpenAI-compatible server, your own "
    "claude or codex, or files that you can read first. "
    "Default: what your config says; in a terminal, the first sync asks. "
    "With --dry-run, it only estimates the cost.",
)
@flag("--dry-run", help="Print the changes as a diff, and keep none of them.")
def sync_command(make_vault: bool, sources: tuple[Path, ...], llm: BackendName | None, dry_run: bool) -> None:
    """Read new logs and update the workshop.

    Also follows what you did in an editor: notes that you approved are promoted, and those that you rejected
    or deleted are archived.
    """
    for path in sources:
        given_source(path)  # refused before a vault is made for it
    if make_vault:
        _init_if_needed(dry_run)
    workspace = open_vault()
    report = sync(workspace, sources, dry_run=dry_run, llm=llm)
    is_undecided = not (llm or workspace.user.llm.backend or dry_run)
    if is_undecided and may_ask() and (backend := _ask_for_judge(workspace, report)):
        judged = sync(workspace, sources, llm=backend)
        verdicts = report.workshop.verdicts + judged.workshop.verdicts
        report = replace(judged, intake=report.intake, workshop=replace(judged.workshop, verdicts=verdicts))
    say_json(report)
    if dry_run:
        say_diff(report.workshop.diff)
        lines = (*report.workshop.verdicts, *_judge_lines(report.llm, dry_run=True))
        say("\n".join([*lines, "This was a dry run: nothing was changed."]), err=True)
    elif not wants_json():  # a script's look at the news is not the person's
        _say_summary(report, workspace)
    if report.llm and report.llm.problem:
        raise VaultlearnError(report.llm.problem, report.llm.fix)


def _ask_for_judge(workspace: Workspace, local: SyncReport) -> BackendName | None:
    """A yes or a no is remembered. Ctrl-C is neither."""
    from vaultlearn.judge.consent import make_offer, remember_choice

    if (offer := make_offer(workspace)) is None:
        return None
    inbox = local.workshop.inbox
    say(f"The local pass found {counted(inbox.ready + inbox.seen, 'candidate')}, and sent nothing.")
    say("A language model finds more, and words it better. For that, vaultlearn would send:\n", bold=True)
    for term in offer.terms:
        say(click.wrap_text(term, min(line_width(), 120), initial_indent="  ", subsequent_indent="    "))
    try:
        agreed = click.confirm(f"\nUse {offer.backend} as the judge?", default=None)
    except click.Abort:
        raise KeyboardInterrupt from None
    remember_choice(offer.backend if agreed else "off")
    say("You won't be asked again. `vaultlearn status` shows how to change it.\n")
    return offer.backend if agreed else None


def _init_if_needed(dry_run: bool) -> None:
    root = locate_vault(named_vault(), load_user_config())
    if root is None:
        raise click.UsageError("Name the vault's folder, for example: --vault ~/lessons")
    if (root / SETTINGS_FILE).exists():
        return
    if dry_run:
        raise click.UsageError("--dry-run makes no vault. Run `vaultlearn init` first.")
    from vaultlearn.admin.init import init_vault

    reporter = TerminalReporter()
    result = init_vault(root, reporter)
    for line in (f"{'Adopted' if result.adopted else 'Made'} the vault at {result.vault}.", *result.remarks):
        reporter.notice(line)


@command("watch")
@_source_option(help="Watch only this log file or folder. Repeatable.")
@option_with_default(
    "--interval",
    type=click.FloatRange(0.1, 86_400),
    default=INTERVAL_SECONDS,
    metavar="SECONDS",
    help="How often to look at the logs.",
)
def watch_command(sources: tuple[Path, ...], interval: float) -> None:
    """Sync whenever the logs grow, until stopped.

    Prints a line for each sync; with --json, one JSON object a line.
    """
    workspace = open_vault()
    workspace.reporter.notice(f"Looking at the logs every {interval:g} s. Stop with Ctrl-C.")
    with contextlib.suppress(KeyboardInterrupt):
        for report in watch(workspace, sources, interval):
            for warning in report.warnings:
                workspace.reporter.warn(warning)
            if wants_json():
                click.echo(msgspec.json.encode(report))
            update = report.workshop
            news = f"{counted(report.intake.turns_added, 'new turn')}, {counted(len(update.new), 'new candidate')}"
            heading = f"{time.strftime('%Y-%m-%d %H:%M:%S')}  {news}; {update.inbox.ready} ready for review"
            say("\n  ".join([heading, *update.verdicts]))
