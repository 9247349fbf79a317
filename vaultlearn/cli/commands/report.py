from pathlib import Path

import click
from msgspec.structs import asdict

from vaultlearn.cli.options import common_options, workspace_at
from vaultlearn.cli.output import say, say_json
from vaultlearn.text.terminal import counted
from vaultlearn.workflows.measuring.report import write_report


@click.command("report")
@common_options
def command(vault: Path | None, as_json: bool) -> None:
    """Write a note with charts of how the lessons are doing.

    Report.md in the workshop shows repeats per session over time, each lesson before and after, the tokens spent on
    delivery, the review backlog and the week's changes. Obsidian and GitHub draw its charts. Running it again keeps
    what you wrote below its last line.
    """
    workspace = workspace_at(vault)
    path, report = write_report(workspace)
    if as_json:
        say_json({"path": path, **asdict(report)})
        return
    say(f"Wrote {workspace.root / path}")
    say(
        f"{counted(report.repeats, 'repeat')} in {counted(report.sessions, 'session')}. "
        f"{report.repeats_once_ready:,} came after the lesson was already ready to promote."
    )
