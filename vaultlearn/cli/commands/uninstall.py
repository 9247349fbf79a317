from pathlib import Path

import click

from vaultlearn.cli.agent_edits import agent_argument, dry_run_option, project_option, say_edit
from vaultlearn.cli.options import common_options
from vaultlearn.workflows.delivering.install import uninstall


@click.command("uninstall")
@agent_argument
@project_option
@dry_run_option
@common_options
def command(agent: str, project: Path | None, dry_run: bool, vault: Path | None, as_json: bool) -> None:
    """Take vaultlearn out of an agent's settings.

    AGENT is claude, codex, gemini, cursor, opencode or pi. The file goes back to what it was, with any changes
    that you have made since. The vault is not touched, and needn't exist.
    """
    edit = uninstall(agent, project, dry_run=dry_run)
    summary = f"Uninstalled from {edit.agent.title}."
    if edit.before == edit.after:
        summary = f"Not installed for {edit.agent.title}: there is nothing of vaultlearn's in {edit.path}."
    say_edit(edit, summary, dry_run=dry_run, as_json=as_json)
