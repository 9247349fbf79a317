from functools import partial
from pathlib import Path

import click

from vaultlearn.cli.options import common_options, workspace_at
from vaultlearn.cli.verdicts import dry_run_option, give_verdicts, ids_argument, reason_option
from vaultlearn.workflows.retire import retire


@click.command("retire")
@ids_argument
@click.option("--superseded-by", default="", metavar="ID", help="The promoted lesson that takes its place.")
@reason_option
@dry_run_option
@common_options
def command(
    lesson_ids: tuple[str, ...], superseded_by: str, reason: str, dry_run: bool, vault: Path | None, as_json: bool
) -> None:
    """Stop delivering lessons, and keep their notes in the library.

    Each is one commit. The note is marked, and links to it still work. To bring it back, promote it again.
    """
    give_verdicts(
        lesson_ids,
        partial(retire, workspace_at(vault), superseded_by=superseded_by, reason=reason, dry_run=dry_run),
        as_json,
    )
