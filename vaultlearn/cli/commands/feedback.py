from pathlib import Path

import click

from vaultlearn.cli.options import common_options, workspace_at
from vaultlearn.cli.output import say, say_json
from vaultlearn.cli.verdicts import say_outcome
from vaultlearn.workflows.measuring.standing import give_feedback


@click.command("feedback")
@click.argument("lesson_id", metavar="ID")
@click.option("--helped", "--helpful", "helped", is_flag=True, help="The lesson helped.")
@click.option("--harmed", "--harmful", "harmed", is_flag=True, help="It misled the agent, or got in the way.")
@click.option("--note", "--reason", "note", default="", metavar="TEXT", help="What happened.")
@common_options
def command(lesson_id: str, helped: bool, harmed: bool, note: str, vault: Path | None, as_json: bool) -> None:
    """Say that a lesson helped or harmed.

    Harm weighs four times as much as help, and a report loses half its weight in 90 days. Five recent reports of
    help make a lesson proven. Two of harm make it deprecated, and no agent gets it any more. A change of standing
    is one commit, with its reason.
    """
    if helped == harmed:
        raise click.UsageError("Give either --helped or --harmed.")
    result = give_feedback(workspace_at(vault), lesson_id, helped, note)
    if as_json:
        say_json(result)
        return
    say(f"Noted that {result.id} {'helped' if helped else 'harmed'}. It is {result.standing}: {result.record}.")
    if result.change:
        say_outcome(result.change)
    if harmed and result.standing != "deprecated":
        say(f"To stop delivering it now: vaultlearn revert {result.id}")
