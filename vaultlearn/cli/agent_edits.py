"""What `install` and `uninstall` share: their options, and how a change to an agent's file is shown."""

import difflib
from pathlib import Path

import click

from vaultlearn.cli.output import say, say_json
from vaultlearn.delivery.agent_setup import AGENTS
from vaultlearn.text.redact import redact
from vaultlearn.workflows.delivering.install import Edit

agent_argument = click.argument("agent", type=click.Choice(list(AGENTS), case_sensitive=False), metavar="AGENT")
project_option = click.option(
    "--project",
    type=click.Path(exists=True, file_okay=False, resolve_path=True, path_type=Path),
    help="Use this project's settings, not those for all your projects.",
)
dry_run_option = click.option("--dry-run", is_flag=True, help="Print the change, and don't make it.")


def say_edit(edit: Edit, summary: str, *, dry_run: bool, as_json: bool) -> None:
    changed = edit.before != edit.after
    diff = _diff(edit)
    if as_json:
        say_json({"agent": edit.agent.name, "path": edit.path, "changed": changed, "dry_run": dry_run, "diff": diff})
        return
    for line in diff.splitlines():
        say(line, fg={"+": "green", "-": "red"}.get(line[:1]))
    say("This was a dry run: nothing was changed." if dry_run and changed else summary)


def _diff(edit: Edit) -> str:
    """Redacted, since the lines around ours may hold a key."""
    before, after = ((text or "").splitlines() for text in (edit.before, edit.after))
    return redact("\n".join(difflib.unified_diff(before, after, str(edit.path), str(edit.path), lineterm="", n=1)))
