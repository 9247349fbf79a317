from functools import partial
from pathlib import Path

import click

from vaultlearn.cli.options import common_options, workspace_at
from vaultlearn.cli.output import is_interactive
from vaultlearn.cli.verdicts import dry_run_option, give_verdicts, ids_argument, promote_or_merge
from vaultlearn.workflows.reviewing.promote import promote


@click.command("promote")
@ids_argument
@click.option("--statement", metavar="TEXT", help="Reword the lesson as you promote it. For one ID.")
@click.option("--personal", is_flag=True, help="Deliver it to your agents, but never commit it.")
@click.option("--branch", metavar="NAME", help="Commit on this branch, for review, and stay on the current one.")
@dry_run_option
@common_options
def command(
    lesson_ids: tuple[str, ...],
    statement: str | None,
    personal: bool,
    branch: str | None,
    dry_run: bool,
    vault: Path | None,
    as_json: bool,
) -> None:
    """Move candidates to the library, one commit each.

    The note is rendered through its kind's template, linked with related notes and listed in the indexes.
    Your staged and unstaged work stays out of the commit, and nothing is pushed. If the library seems to say
    the same already, you are offered a merge.
    """
    if statement is not None and len(lesson_ids) > 1:
        raise click.UsageError("--statement words one lesson, so give one ID.")
    workspace = workspace_at(vault)
    verdict = partial(promote, workspace, statement=statement, personal=personal, branch=branch, dry_run=dry_run)
    may_ask = is_interactive() and not (as_json or dry_run or branch)
    give_verdicts(lesson_ids, partial(promote_or_merge, workspace, verdict) if may_ask else verdict, as_json)
