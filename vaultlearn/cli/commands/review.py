from pathlib import Path

import click

from vaultlearn.cli.lesson_views import lesson_json, say_rows
from vaultlearn.cli.options import common_options, workspace_at
from vaultlearn.cli.output import is_interactive, say, say_json
from vaultlearn.cli.reviewing import Review, say_proposal
from vaultlearn.model.lesson import KINDS
from vaultlearn.text.terminal import counted
from vaultlearn.workflows.reviewing.review import Queue, review_queue

_DONE = {"promote": "promoted", "reject": "rejected", "merge": "merged", "retire": "retired", "revise": "revised"}


@click.command("review")
@click.option("--all", "everything", is_flag=True, help="Include the candidates that are not ready yet.")
@click.option("--kind", type=click.Choice(KINDS, case_sensitive=False), metavar="KIND", help="Only this kind.")
@common_options
def command(everything: bool, kind: str | None, vault: Path | None, as_json: bool) -> None:
    """Go through the inbox, with one key for each verdict.

    Proposed changes to the library come first, then the ready candidates, best first. Without a terminal,
    the queue is listed and nothing is asked.

    \b
      p  promote it          m  merge it into another lesson
      w  word it anew        r  reject it
      e  edit its note       s  skip it for now
      u  undo the last one   q  quit
    """
    workspace = workspace_at(vault)
    queue = review_queue(workspace, everything=everything, kind=kind)
    if as_json:
        say_json({"proposals": queue.proposals, "candidates": [lesson_json(each) for each in queue.candidates]})
        return
    if not queue.proposals and not queue.candidates:
        say("Nothing is ready for review.")
    elif is_interactive():
        given = Review(workspace, queue).run()
        say("\n" + (", ".join(f"{count} {_DONE[verdict]}" for verdict, count in given.items()) or "No verdicts") + ".")
    else:
        _say_queue(queue)
    if queue.left_out:
        say(f"{counted(queue.left_out, 'candidate')} still gathering evidence: vaultlearn review --all", dim=True)


def _say_queue(queue: Queue) -> None:
    for proposal in queue.proposals:
        say_proposal(proposal, queue.catalog.lessons)
        say()
    if queue.candidates:
        say_rows(queue.candidates)
        say()
    say("Run this at a terminal to give verdicts by key, or use: vaultlearn promote, reject, merge, retire or revise.")
