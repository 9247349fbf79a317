import sys
from contextlib import redirect_stdout
from io import StringIO
from pathlib import Path

import click

from vaultlearn.cli.judge_summary import estimate_lines
from vaultlearn.cli.options import common_options, workspace_at
from vaultlearn.cli.output import TerminalReporter, say_diff, say_json
from vaultlearn.cli.sync_summary import say_summary
from vaultlearn.config.llm import BACKENDS, BackendName
from vaultlearn.config.user import load_user_config
from vaultlearn.errors import VaultlearnError
from vaultlearn.places import SETTINGS_FILE
from vaultlearn.workflows.syncing.intake import chosen_sources, given_source
from vaultlearn.workflows.syncing.sync import idle_report, sync
from vaultlearn.workflows.syncing.sync_report import SyncReport
from vaultlearn.workflows.syncing.unchanged import keep_output, stamp
from vaultlearn.workflows.workspace import Workspace, locate_vault


class _HeldOutput(StringIO):
    """Takes what would be printed, coloured and cut as it would be."""

    def __init__(self) -> None:
        super().__init__()
        self._is_terminal = sys.stdout.isatty()

    def isatty(self) -> bool:
        return self._is_terminal


@click.command("sync")
@click.option("--init", "make_vault", is_flag=True, help="First make or adopt the vault, if that hasn't been done.")
@click.option(
    "--source",
    "sources",
    type=click.Path(path_type=Path),
    multiple=True,
    help="Read only this log file or folder, in any layout. Repeatable.",
)
@click.option(
    "--llm",
    type=click.Choice(BACKENDS, case_sensitive=False),
    help="Have a language model judge redacted excerpts of your turns: through an OpenAI-compatible server, your own "
    "claude or codex, or files that you can read first. Default: off, unless your config says otherwise. "
    "With --dry-run, it only estimates the cost.",
)
@click.option("--dry-run", is_flag=True, help="Print the changes as a diff, and keep none of them.")
@common_options
def command(
    make_vault: bool,
    sources: tuple[Path, ...],
    llm: BackendName | None,
    dry_run: bool,
    vault: Path | None,
    as_json: bool,
) -> None:
    """Read new logs and update the workshop.

    Also follows what you did in an editor: notes that you approved are promoted, and those that you rejected
    or deleted are archived.
    """
    for path in sources:
        given_source(path)  # refused before a vault is made for it
    if make_vault:
        _init_if_needed(vault, dry_run)
    workspace = workspace_at(vault)
    with workspace.locked():
        report = sync(workspace, sources, dry_run=dry_run, llm=llm)
        if not (dry_run or report.llm or report.warnings):
            _keep_next_output(workspace, sources, as_json)
    _say_report(report, workspace, as_json, dry_run=dry_run)
    if report.llm and report.llm.problem:
        raise VaultlearnError(report.llm.problem, report.llm.fix)


def _say_report(report: SyncReport, workspace: Workspace, as_json: bool, *, dry_run: bool = False) -> None:
    if as_json:
        say_json(report)
    elif dry_run:
        say_diff(report.workshop.diff)
        for line in (
            *report.workshop.verdicts,
            *estimate_lines(report.llm),
            "This was a dry run: nothing was changed.",
        ):
            workspace.reporter.notice(line)
    else:
        say_summary(report, workspace.root, name_vault=locate_vault(None, workspace.user) != workspace.root)


def _keep_next_output(workspace: Workspace, sources: tuple[Path, ...], as_json: bool) -> None:
    """Stamps first and looks second, so that a log that grows in between is not taken as read."""
    workspace.close()  # which writes to the ledger's file
    watched = chosen_sources(workspace, sources)
    stamped = stamp(workspace.root, watched)
    if report := idle_report(workspace, sources):
        with redirect_stdout(_HeldOutput()) as output:
            _say_report(report, workspace, as_json)
        keep_output(workspace.root, watched, stamped, output.getvalue())


def _init_if_needed(vault: Path | None, dry_run: bool) -> None:
    root = locate_vault(vault, load_user_config())
    if root is None:
        raise click.UsageError("Name the vault's folder, for example: --vault ~/lessons")
    if (root / SETTINGS_FILE).exists():
        return
    if dry_run:
        raise click.UsageError("--dry-run makes no vault. Run `vaultlearn init` first.")
    from vaultlearn.workflows.init import init_vault

    reporter = TerminalReporter()
    result = init_vault(root, reporter)
    for line in (f"{'Adopted' if result.adopted else 'Made'} the vault at {result.vault}.", *result.remarks):
        reporter.notice(line)
