import os
from pathlib import Path

import click

from vaultlearn.cli.options import vault_option
from vaultlearn.workflows.workspace import open_workspace


@click.command("mcp")
@click.option("--project", metavar="NAME", help="Whose lessons to serve. Default: the project that it is started in.")
@vault_option
def command(project: str | None, vault: Path | None) -> None:
    """Serve the library to an agent over MCP, on stdio.

    The agent can recall lessons, read a note, propose a lesson, and report that one helped or harmed.
    Register it like this: claude mcp add --scope user vaultlearn -- vaultlearn mcp
    """
    from vaultlearn.server.mcp import build_server
    from vaultlearn.workflows.reviewing.remember import scope_at

    with open_workspace(vault) as workspace:
        project = project or scope_at(workspace, Path(os.environ.get("CLAUDE_PROJECT_DIR") or Path.cwd()))
    build_server(workspace.root, project).run("stdio")
