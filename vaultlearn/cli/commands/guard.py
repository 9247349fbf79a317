import shlex

import click

from vaultlearn.cli.options import command, open_vault
from vaultlearn.cli.output import may_ask, say, say_json
from vaultlearn.delivery.guard_trials import Trial, list_guards, try_guard, turn_off, turn_on
from vaultlearn.model.times import day
from vaultlearn.text.terminal import counted, one_line, shorten
from vaultlearn.workspace.workspace import Workspace

HITS_SHOWN = 10
_OPTION_OF = {"commands": "command", "paths": "path", "reads": "read", "unless": "unless", "before": "before"}
_PAST = {"warn": "warned", "deny": "stopped a call", "require": "reminded the agent"}


@command("guard")
@click.argument("lesson_id", metavar="[ID]", required=False)
@click.option("--warn", "action", flag_value="warn", help="Let the call run, and tell the agent the lesson.")
@click.option("--deny", "action", flag_value="deny", help="Stop the call, quoting the lesson.")
@click.option("--require", "action", flag_value="require", help="Remind once if the command or change is missing.")
@click.option("--command", "commands", multiple=True, metavar="WORDS", help="A command, such as 'git push --force'.")
@click.option("--path", "paths", multiple=True, metavar="GLOB", help="Files that a call changes.")
@click.option("--read", "reads", multiple=True, metavar="GLOB", help="Files that a call reads.")
@click.option("--unless", multiple=True, metavar="PATTERN", help="A command or glob to let through.")
@click.option("--before", multiple=True, metavar="MOMENT", help="With --require: commit, push, pr, stop, or a command.")
@click.option("--on/--off", "wanted", default=None, help="Turn the guard on after the replay, or turn it off.")
def guard_command(lesson_id: str | None, wanted: bool | None, **fields: str | tuple[str, ...]) -> None:
    """Enforce a lesson, after seeing what that would have stopped.

    Drafts a guard from the lesson's words or from the options, and replays it over your past sessions. It is
    turned on only with --on, or when you say so. Without an ID, lists the guards that are on or could be. The
    options that name a pattern can be repeated.

    \b
    Examples:
      vaultlearn guard k3f9a2c1
      vaultlearn guard k3f9a2c1 --deny --command 'git push --force' --on
      vaultlearn guard k3f9a2c1 --require --path '.changeset/*.md' --before pr
    """
    changes = {name: value for name, value in fields.items() if value}
    if lesson_id is None and (changes or wanted is not None):
        raise click.UsageError("Name the lesson to guard. See the ids with `vaultlearn list --status promoted`.")
    workspace = open_vault()
    if lesson_id is None:
        say_json(states := list_guards(workspace))
        for state in states:
            say(f"{state.id}  {'on ' if state.on else 'off'}  {state.description}", bold=state.on)
        advice = "Try one: vaultlearn guard ID" if states else "No promoted lesson names a command or a path to guard."
        say(advice, err=True)
    elif wanted is False:
        lesson_id, was_on = turn_off(workspace, lesson_id)
        say_json({"id": lesson_id, "on": False})
        say(f"The guard of {lesson_id} is off." if was_on else f"{lesson_id} has no guard that is on.")
    else:
        say_json(_offer(workspace, try_guard(workspace, lesson_id, changes), bool(wanted)))


def _offer(workspace: Workspace, trial: Trial, wanted: bool) -> Trial:
    _say_trial(trial)
    if trial.on:
        say(f"It is on. To turn it off: vaultlearn guard {trial.id} --off")
    elif wanted or (may_ask() and click.confirm("Turn it on?")):
        trial = turn_on(workspace, trial)
        say("It is on, for every agent that has the hooks installed.", fg="green")
    else:
        patterns = [(name, each) for field, name in _OPTION_OF.items() for each in getattr(trial.rule, field)]
        options = " ".join(f"--{name} {shlex.quote(each)}" for name, each in patterns)
        say(f"To turn it on: vaultlearn guard {trial.id} --{trial.rule.action} {options} --on")
    return trial


def _say_trial(trial: Trial) -> None:
    say(f"Lesson: {trial.statement}")
    say(f"Guard:  {trial.description}\n", bold=True)
    searched = f"Over {counted(trial.calls, 'call')} in {counted(trial.sessions, 'session')}, it would"
    if not trial.hits:
        say(f"{searched} never have {_PAST[trial.rule.action]}.\n")
        return
    sessions = counted(len({hit.session for hit in trial.hits}), "session")
    say(f"{searched} have {_PAST[trial.rule.action]} {counted(len(trial.hits), 'time')}, in {sessions}:")
    for hit in trial.hits[-HITS_SHOWN:]:
        subject = shorten(one_line(hit.subject), 80) or "(the end of a turn)"
        say(f"  {day(hit.at)}  {hit.session[:8]}  {subject}{'  (you objected)' if hit.objected else ''}")
    if len(trial.hits) > HITS_SHOWN:
        say(f"  and {len(trial.hits) - HITS_SHOWN} earlier, which --json lists")
    say()
