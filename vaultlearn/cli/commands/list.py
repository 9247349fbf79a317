from pathlib import Path

import click

from vaultlearn.cli.lesson_views import lesson_json, say_rows
from vaultlearn.cli.options import common_options, workspace_at
from vaultlearn.cli.output import say, say_json
from vaultlearn.model.lesson import KINDS, STATUSES, Kind, Status
from vaultlearn.workflows.lessons import list_lessons


@click.command("list")
@click.option(
    "--status",
    "statuses",
    type=click.Choice(STATUSES, case_sensitive=False),
    multiple=True,
    metavar="STATUS",
    help=f"One of {', '.join(STATUSES)}. Repeatable. Default: seen and ready.",
)
@click.option(
    "--kind",
    "kinds",
    type=click.Choice(KINDS, case_sensitive=False),
    multiple=True,
    metavar="KIND",
    help=f"One of {', '.join(KINDS)}. Repeatable.",
)
@common_options
def command(statuses: tuple[Status, ...], kinds: tuple[Kind, ...], vault: Path | None, as_json: bool) -> None:
    """List lessons, best first."""
    lessons = list_lessons(workspace_at(vault), statuses, kinds)
    if as_json:
        say_json([lesson_json(lesson) for lesson in lessons])
    elif lessons:
        say_rows(lessons)
    else:
        say("No lesson fits." if statuses or kinds else "No candidates are waiting. Next: vaultlearn sync")
