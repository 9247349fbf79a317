from pathlib import Path

import click

from vaultlearn.cli.agent_edits import agent_argument, dry_run_option, project_option, say_edit
from vaultlearn.cli.options import common_options, workspace_at
from vaultlearn.workflows.delivering.install import install


@click.command("install")
@agent_argument
@project_option
@dry_run_option
@common_options
def command(agent: str, project: Path | None, dry_run: bool, vault: Path | None, as_json: bool) -> None:
    """Have an agent get your promoted lessons.

    AGENT is claude, codex, gemini, cursor, opencode or pi. Adds hooks to the agent's settings, or a small plugin
    for OpenCode and Pi, and prints the change. Your other settings stay as they are, and it is safe to repeat.
    """
    edit = install(workspace_at(vault), agent, project, dry_run=dry_run)
    summary = f"Installed for {edit.agent.title}, in {edit.path}.\n{edit.agent.next_step}"
    if edit.before == edit.after:
        summary = f"Already installed for {edit.agent.title}, in {edit.path}."
    say_edit(edit, summary, dry_run=dry_run, as_json=as_json)
