"""The commands that make a vault, or erase from one: `init`, `demo` and `forget`."""

import shlex
from pathlib import Path

import click

from vaultlearn.admin.demo import PROJECT, TASK, demo_vault, empty_folder, write_demo_logs
from vaultlearn.admin.init import init_vault
from vaultlearn.cli.commands.sync import say_findings
from vaultlearn.cli.commands.verdicts import say_outcome
from vaultlearn.cli.options import PATH, command, dry_run_option, flag, json_option, named_vault, open_vault
from vaultlearn.cli.output import TerminalReporter, is_interactive, may_ask, say, say_change, say_diff, say_json
from vaultlearn.cli.views import lesson_json, say_lesson
from vaultlearn.delivery.recall import as_context, recall
from vaultlearn.paths import HOME_VARIABLE
from vaultlearn.review.promote import promote
from vaultlearn.sync.forget import Forgotten, forget
from vaultlearn.sync.run import sync
from vaultlearn.text.terminal import counted
from vaultlearn.workspace.lessons import read_catalog


@command("init")
@click.argument("path", type=PATH, required=False)
@flag("--git", "with_git", help="Start a git repository in an existing vault that has none.")
def init_command(path: Path | None, with_git: bool) -> None:
    """Make a vault at PATH, or adopt the one that is there.

    A new vault gets a git repository. An existing one gets vaultlearn.toml and one new folder, and none of its
    notes is changed. No logs are read. It is safe to repeat.
    """
    if (root := path or named_vault()) is None:
        raise click.UsageError("Name the vault's folder, for example: vaultlearn init ~/lessons")
    result = init_vault(root, TerminalReporter(), with_git=with_git)
    say_json(result)
    verb = "Adopted" if result.adopted else "Made" if result.created else "Checked"
    say(f"{verb} the vault at {result.vault}.", bold=True)
    say(f"Candidates go to {result.workshop}/, and promoted lessons to {result.library}/.")
    say("\n".join([*result.remarks, "Next: vaultlearn sync"]))


@click.command("demo")
@click.option(
    "--vault",
    "folder",
    type=PATH,
    help="A new folder to hold the demo's vault, logs and state. Default: a temporary one.",
)
@json_option
def demo_command(folder: Path | None) -> None:
    """Take a tour of the whole loop, on invented logs.

    None of your logs is read, and none of your settings is changed.
    """
    folder = empty_folder(folder)
    with demo_vault(folder, TerminalReporter()) as workspace:
        _say_step(1, "A sync reads the agents' logs. These are invented: five weeks on an online shop.", "sync")
        say_findings(report := sync(workspace, [write_demo_logs(folder / "logs")]), workspace)
        inbox = read_catalog(workspace).inbox()
        lesson = next(each for each in inbox if "pytest" in each.statement and not each.needs_wording)
        _say_step(2, "Each candidate is a note that quotes what you said.", f"show {lesson.id}")
        say_lesson(lesson, 3)
        _say_step(3, "Promoting one moves it to the library, as one git commit.", f"promote {lesson.id}")
        say_diff(promote(workspace, lesson.id, dry_run=True).diff)
        say_outcome(promotion := promote(workspace, lesson.id))
        _say_step(
            4, "From then on an agent gets it when it applies, by a hook, MCP or this command.", f'recall "{TASK}"'
        )
        say(as_context(found := recall(workspace, TASK, PROJECT)))
    recalled = [lesson_json(each.lesson) for each in found]
    say_json({"vault": workspace.root, "sync": report, "promotion": promotion, "recalled": recalled})
    say(f"\nOpen {workspace.root} in Obsidian or any editor, or review the rest:")
    say(f"  {HOME_VARIABLE}={shlex.quote(str(folder / 'home'))} vaultlearn review", bold=True)
    say("To do it with your own logs:")
    say("  vaultlearn sync --init --vault ~/lessons", bold=True)


def _say_step(number: int, explanation: str, arguments: str) -> None:
    if number > 1:
        say()
        if may_ask():
            click.pause(click.style("Press any key to go on.", dim=True))
    say(f"{number}. {explanation}", fg="cyan")
    say(f"$ vaultlearn {arguments}", bold=True)


@command("forget")
@click.option("--session", "sessions", metavar="ID", multiple=True, help="A session to erase. Repeatable.")
@click.option("--project", "projects", metavar="NAME", multiple=True, help="A project to erase. Repeatable.")
@dry_run_option
@flag("--yes", help="Don't ask first.")
def forget_command(sessions: tuple[str, ...], projects: tuple[str, ...], dry_run: bool, yes: bool) -> None:
    """Erase a session or a project, and never read it again.

    Its quotes leave the notes, and all of it leaves the ledger and the caches. Notes that rested on it alone
    are deleted, and shared ones lose its words. Other copies of the vault follow at their next sync, but a teammate
    keeps their own sessions. The agent's own log and git history are not touched. It can't be undone, and asks first
    only at a terminal.
    """
    if not sessions and not projects:
        raise click.UsageError("Name what to forget, with --session ID or --project NAME.")
    workspace = open_vault()
    if is_interactive() and not (yes or dry_run):
        click.confirm(f"Erase {_extent(forget(workspace, sessions, projects, dry_run=True))}?", abort=True)
    result = forget(workspace, sessions, projects, dry_run=dry_run)
    say_json(result)
    if dry_run:
        say_diff(result.diff)
        say(f"This was a dry run. It would erase {_extent(result)}.", err=True)
        return
    say_change(f"Erased {_extent(result)}", result.commit, "", result.remarks)
    for path in result.to_check:
        say(f"Check {path}: it was reworded, or has words of yours that may come from what was erased.")
    if result.history:
        say(f"Git history still holds quotes from it, in: {', '.join(result.history)}", fg="yellow")
        say("To remove those, rewrite the history (git filter-repo can) in every clone.")
    else:
        say("Git history holds no quote from it.")


def _extent(result: Forgotten) -> str:
    sessions, deleted = counted(len(result.sessions), "session"), counted(len(result.deleted), "note")
    return f"{sessions}, {deleted} and the quotes in {counted(len(result.edited), 'other note')}"
