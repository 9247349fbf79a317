"""The root command: loads a command when it is named, and turns problems into text in one place."""

import errno
import importlib
import sqlite3
import sys
from typing import Any

import click

from vaultlearn import __version__
from vaultlearn.errors import FULL_DISK_FIX, VaultlearnError
from vaultlearn.ledger.database import primary_code
from vaultlearn.text.terminal import printable

# Under each heading of the help, its commands. One is written MODULE.NAME unless its module has its name.
_COMMANDS = {
    "Every day": "sync review status",
    "Set up": "init init.demo install install.uninstall guard status.doctor review.upgrade",
    "Look": "lessons.list sessions.search lessons.show sessions recall links",
    "Give a verdict": "verdicts.promote verdicts.reject verdicts.merge verdicts.revert verdicts.retire verdicts.revise"
    " verdicts.remember init.forget",
    "Measure": "effect effect.feedback effect.audit effect.report",
    "Connect": "export install.hook serve.mcp serve install.skill serve.token sync.watch",
}
HELP_GROUPS = {heading: [each.split(".")[-1] for each in listed.split()] for heading, listed in _COMMANDS.items()}
MODULE_OF = {each.split(".")[-1]: each.split(".")[0] for listed in _COMMANDS.values() for each in listed.split()}


class Commands(click.Group):
    def list_commands(self, ctx: click.Context) -> list[str]:
        return sorted(MODULE_OF)

    def get_command(self, ctx: click.Context, cmd_name: str) -> click.Command | None:
        if cmd_name not in MODULE_OF:
            return None
        module = importlib.import_module(f"vaultlearn.cli.commands.{MODULE_OF[cmd_name]}")
        command: click.Command = getattr(module, f"{cmd_name}_command")
        return command

    def format_commands(self, ctx: click.Context, formatter: click.HelpFormatter) -> None:
        for heading, names in HELP_GROUPS.items():
            commands = filter(None, (self.get_command(ctx, name) for name in names))
            with formatter.section(heading):
                formatter.write_dl([(f"{each.name:9}", each.get_short_help_str(80)) for each in commands])

    def invoke(self, ctx: click.Context) -> Any:
        for stream in (sys.stdout, sys.stderr):
            # A console's code page may lack a letter that a quote has.
            getattr(stream, "reconfigure", lambda **_: None)(errors="replace")
        try:
            return super().invoke(ctx)
        except KeyboardInterrupt:
            click.echo("\nStopped. Run the command again to finish what was started.", err=True)
            ctx.exit(130)
        except BrokenPipeError:
            raise
        except (VaultlearnError, OSError, sqlite3.DatabaseError) as error:
            raise click.ClickException(printable(_problem_and_fix(error))) from None


def _problem_and_fix(error: VaultlearnError | OSError | sqlite3.DatabaseError) -> str:
    if isinstance(error, VaultlearnError):
        return str(error)
    if isinstance(error, OSError):
        problem = f"{error.filename}: {error.strerror}." if error.filename else f"{error.strerror or error}."
        if error.errno in (errno.ENOSPC, errno.EDQUOT, errno.EFBIG):
            return f"{problem}\n{FULL_DISK_FIX}"
        return f"{problem}\nCheck that the path exists and that you may read and write it, then run the command again."
    if primary_code(error) in (sqlite3.SQLITE_FULL, sqlite3.SQLITE_IOERR):
        return f"The ledger could not be written: {error}.\n{FULL_DISK_FIX}"
    if primary_code(error) == sqlite3.SQLITE_BUSY:
        return "The ledger is in use by another program.\nLet it finish, then run the command again."
    return f"The ledger could not be used: {error}.\nRun `vaultlearn doctor` to see where it is and what is wrong."


@click.group(cls=Commands, context_settings={"help_option_names": ["-h", "--help"], "max_content_width": 100})
@click.version_option(__version__)
def cli() -> None:
    """Turn what you keep telling your coding agents into reviewed notes in an Obsidian vault."""
