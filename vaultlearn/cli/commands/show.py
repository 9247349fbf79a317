from pathlib import Path

import click

from vaultlearn.cli.lesson_views import lesson_json, say_lesson
from vaultlearn.cli.options import common_options, workspace_at
from vaultlearn.cli.output import say_json
from vaultlearn.workflows.lessons import read_catalog

QUOTES = 8


@click.command("show")
@click.argument("lesson_id", metavar="ID")
@click.option("--all", "everything", is_flag=True, help=f"Show every quote in the note, not just {QUOTES}.")
@common_options
def command(lesson_id: str, everything: bool, vault: Path | None, as_json: bool) -> None:
    """Show one lesson, why it ranks where it does, and its evidence.

    ID is a lesson's id, the start of one, or its title. A merged lesson's id leads to its heir.
    """
    lesson = read_catalog(workspace_at(vault)).resolve(lesson_id)
    if as_json:
        say_json({**lesson_json(lesson), "sections": lesson.sections})
    else:
        say_lesson(lesson, len(lesson.evidence) if everything else QUOTES)
