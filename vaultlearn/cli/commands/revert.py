from functools import partial
from pathlib import Path

import click

from vaultlearn.cli.options import common_options, workspace_at
from vaultlearn.cli.verdicts import dry_run_option, give_verdicts, ids_argument, reason_option
from vaultlearn.workflows.reviewing.revert import revert


@click.command("revert")
@ids_argument
@reason_option
@dry_run_option
@common_options
def command(lesson_ids: tuple[str, ...], reason: str, dry_run: bool, vault: Path | None, as_json: bool) -> None:
    """Take promoted lessons back to the inbox, one commit each.

    The note keeps your edits, and its backlinks and index lines are removed. It is a new commit, planned from
    today's files, so it works however many promotions came after. It also undoes a rejection or a merge.
    """
    give_verdicts(lesson_ids, partial(revert, workspace_at(vault), reason=reason, dry_run=dry_run), as_json)
