import shlex
from pathlib import Path

import click

from vaultlearn.cli.lesson_views import lesson_json, say_lesson
from vaultlearn.cli.options import json_option
from vaultlearn.cli.output import TerminalReporter, is_interactive, say, say_diff, say_json
from vaultlearn.cli.sync_summary import say_findings
from vaultlearn.cli.verdicts import say_outcome
from vaultlearn.places import HOME_VARIABLE
from vaultlearn.workflows.delivering.recall import as_context
from vaultlearn.workflows.demo.tour import TASK, Tour, run_demo


@click.command("demo")
@click.option(
    "--vault",
    "folder",
    type=click.Path(path_type=Path),
    help="A new folder to hold the demo's vault, logs and state. Default: a temporary one.",
)
@json_option
def command(folder: Path | None, as_json: bool) -> None:
    """Take a tour of the whole loop, on invented logs.

    None of your logs is read, and none of your settings is changed.
    """
    tour = run_demo(folder, TerminalReporter())
    if as_json:
        recalled = [lesson_json(each.lesson) for each in tour.recalled]
        say_json({"vault": tour.vault, "sync": tour.report, "promotion": tour.promotion, "recalled": recalled})
    else:
        _say_tour(tour)


def _say_tour(tour: Tour) -> None:
    _say_step(1, "A sync reads the agents' logs. These are invented: five weeks on an online shop.", "sync")
    say_findings(tour.report)
    _say_step(2, "Each candidate is a note that quotes what you said.", f"show {tour.candidate.id}")
    say_lesson(tour.candidate, 3)
    _say_step(3, "Promoting one moves it to the library, as one git commit.", f"promote {tour.candidate.id}")
    say_diff(tour.diff)
    say_outcome(tour.promotion)
    _say_step(4, "From then on an agent gets it when it applies, by a hook, MCP or this command.", f'recall "{TASK}"')
    say(as_context(tour.recalled))
    say(f"\nOpen {tour.vault} in Obsidian or any editor, or review the rest:")
    say(f"  {HOME_VARIABLE}={shlex.quote(str(tour.home))} vaultlearn review", bold=True)
    say("To do it with your own logs:")
    say("  vaultlearn sync --init --vault ~/lessons", bold=True)


def _say_step(number: int, explanation: str, arguments: str) -> None:
    if number > 1:
        say()
        if is_interactive():
            click.pause(click.style("Press any key to go on.", dim=True))
    say(f"{number}. {explanation}", fg="cyan")
    say(f"$ vaultlearn {arguments}", bold=True)
