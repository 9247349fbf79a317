from functools import partial
from pathlib import Path

import click

from vaultlearn.cli.options import common_options, workspace_at
from vaultlearn.cli.verdicts import dry_run_option, give_verdicts, ids_argument, reason_option
from vaultlearn.workflows.reviewing.merge import merge


@click.command("merge")
@ids_argument
@click.option("--into", required=True, metavar="ID", help="The lesson to keep.")
@reason_option
@dry_run_option
@common_options
def command(
    lesson_ids: tuple[str, ...], into: str, reason: str, dry_run: bool, vault: Path | None, as_json: bool
) -> None:
    """Fold lessons into another that says the same.

    The other keeps its wording, and gains their quotes, sessions and projects. Their ids lead to it from then on.
    """
    give_verdicts(lesson_ids, partial(merge, workspace_at(vault), into=into, reason=reason, dry_run=dry_run), as_json)
