from pathlib import Path

import click

from vaultlearn.cli.options import common_options, workspace_at
from vaultlearn.cli.output import say, say_json
from vaultlearn.workflows.doctor import examine

_COLOURS = {"ok": "green", "warning": "yellow", "problem": "red"}


@click.command("doctor")
@common_options
def command(vault: Path | None, as_json: bool) -> None:
    """Say what is wrong, and how to fix it.

    Checks the settings, notes, ledger, log sources, git, index and hooks. Exits with 1 if it finds a problem.
    """
    checks = examine(workspace_at(vault))
    if as_json:
        say_json(checks)
    else:
        width = max(len(check.subject) for check in checks)
        for check in checks:
            say(f"{check.level:8}", nl=False, fg=_COLOURS[check.level])
            say(f"{check.subject:{width}}  {check.detail}")
            if check.fix:
                say(f"{'':{width + 10}}{check.fix}", bold=True)
    if any(check.level == "problem" for check in checks):
        click.get_current_context().exit(1)
