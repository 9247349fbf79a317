"""What the verdict commands share: their options, and how an outcome is printed."""

from collections.abc import Callable, Iterable

import click

from vaultlearn.cli.output import say, say_diff, say_json
from vaultlearn.workflows.reviewing.merge import merge
from vaultlearn.workflows.reviewing.promote import AlreadySaidError
from vaultlearn.workflows.reviewing.verdicts import Outcome
from vaultlearn.workflows.workspace import Workspace

ids_argument = click.argument("lesson_ids", metavar="ID...", nargs=-1, required=True)
dry_run_option = click.option("--dry-run", is_flag=True, help="Print the diff, and change nothing.")
reason_option = click.option("--reason", default="", metavar="TEXT", help="Why. It is kept with the verdict.")


def give_verdicts(lesson_ids: Iterable[str], verdict: Callable[[str], Outcome], as_json: bool) -> None:
    """Reports each as it is given, so that a failure doesn't hide those before it."""
    outcomes = []
    try:
        for lesson_id in dict.fromkeys(lesson_ids):
            outcomes.append(verdict(lesson_id))
            if not as_json:
                say_outcome(outcomes[-1])
    finally:
        if as_json and outcomes:
            say_json(outcomes)


def say_outcome(outcome: Outcome) -> None:
    if outcome.diff:
        say_diff(outcome.diff)
        click.echo(f"{outcome.id}: a dry run, so nothing was changed.", err=True)
    else:
        say(f"{outcome.id}  ", nl=False, bold=True)
        say(outcome.summary + (f" (commit {outcome.commit})" if outcome.commit else ""))
    details = [f"Linked to {path}" for path in outcome.related if not outcome.diff]
    for line in "\n".join([*details, *outcome.remarks]).splitlines():
        say(f"  {line}", err=bool(outcome.diff))


def promote_or_merge(workspace: Workspace, promote: Callable[..., Outcome], lesson_id: str) -> Outcome:
    """At a terminal: asks first if the library seems to say the same."""
    try:
        return promote(lesson_id, stop_at_twin=True)
    except AlreadySaidError as found:
        say(found.problem, fg="yellow")
        twin = found.twin
    if click.confirm("Merge it into that lesson instead?", default=True):
        return merge(workspace, lesson_id, twin.id)
    return promote(lesson_id)
