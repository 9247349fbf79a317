from functools import partial
from pathlib import Path

import click

from vaultlearn.cli.options import common_options, workspace_at
from vaultlearn.cli.verdicts import dry_run_option, give_verdicts, ids_argument, reason_option
from vaultlearn.workflows.reviewing.retire import retire
from vaultlearn.workflows.reviewing.supersede import supersede


@click.command("retire")
@ids_argument
@click.option("--superseded-by", default="", metavar="ID", help="The promoted lesson that takes its place.")
@click.option("--promote", "promoting", is_flag=True, help="First promote the lesson named by --superseded-by.")
@reason_option
@dry_run_option
@common_options
def command(
    lesson_ids: tuple[str, ...],
    superseded_by: str,
    promoting: bool,
    reason: str,
    dry_run: bool,
    vault: Path | None,
    as_json: bool,
) -> None:
    """Stop delivering lessons, and keep their notes in the library.

    Each is one commit. The note is marked, and links to it still work. To bring it back, promote it again.
    """
    if promoting and (dry_run or not superseded_by):
        raise click.UsageError("--promote needs --superseded-by, and can't be a dry run.")
    verdict = supersede if promoting else partial(retire, dry_run=dry_run)
    give_verdicts(
        lesson_ids, partial(verdict, workspace_at(vault), superseded_by=superseded_by, reason=reason), as_json
    )
