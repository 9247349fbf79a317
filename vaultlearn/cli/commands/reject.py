from functools import partial
from pathlib import Path

import click

from vaultlearn.cli.options import common_options, workspace_at
from vaultlearn.cli.verdicts import dry_run_option, give_verdicts, ids_argument, reason_option
from vaultlearn.workflows.reviewing.reject import reject


@click.command("reject")
@ids_argument
@reason_option
@dry_run_option
@common_options
def command(lesson_ids: tuple[str, ...], reason: str, dry_run: bool, vault: Path | None, as_json: bool) -> None:
    """Archive candidates, so that they don't come back.

    Later rewordings of a rejected lesson are filed with it, out of the inbox. To change your mind, promote it,
    or move its note out of the archive.
    """
    give_verdicts(lesson_ids, partial(reject, workspace_at(vault), reason=reason, dry_run=dry_run), as_json)
