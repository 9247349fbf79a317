"""What every command shares: its common options, results on stdout, and progress on stderr.

A command states its result both as text and as data, and `--json` decides which of the two is printed.
"""

import json
import shutil
import sys
import textwrap
from collections.abc import Callable, Iterator, Sequence
from contextlib import ExitStack, contextmanager
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click
import msgspec

from vaultlearn.model.reporting import Reporter
from vaultlearn.text.terminal import printable, shorten
from vaultlearn.workspace.workspace import Workspace, open_workspace

if TYPE_CHECKING:
    from rich.progress import Progress

MAX_PROSE_WIDTH = 110
_DIFF_COLOURS = {"+": "green", "-": "red", "@": "cyan"}


def _keep(context: click.Context, option: click.Parameter, value: object) -> None:
    context.meta[str(option.name)] = value


dry_run_option = click.option("--dry-run", is_flag=True, help="Print the diff, and change nothing.")
json_option = click.option("--json", is_flag=True, expose_value=False, callback=_keep, help="Print the result as JSON.")
vault_option = click.option(
    "--vault",
    type=click.Path(path_type=Path),
    expose_value=False,
    callback=_keep,
    help="The vault. Default: $VAULTLEARN_VAULT, the vault around this folder, or your default one.",
)


def command(name: str, **settings: Any) -> Callable[[Callable[..., None]], click.Command]:
    """Like `click.command`, with `--vault` and `--json` added."""
    return lambda function: json_option(vault_option(click.command(name, **settings)(function)))


def named_vault() -> Path | None:
    return click.get_current_context().meta.get("vault")


def open_vault() -> Workspace:
    """It stays open until the command ends."""
    return click.get_current_context().with_resource(open_workspace(named_vault(), TerminalReporter()))


def wants_json() -> bool:
    return bool(click.get_current_context().meta.get("json"))


def say_json(value: object) -> None:
    """An iterator counts as a list, and costs nothing unless it is printed."""
    if wants_json():
        value = list(value) if isinstance(value, Iterator) else value
        click.echo(json.dumps(msgspec.to_builtins(value, enc_hook=str), indent=2))


def say(text: str = "", **style: Any) -> None:
    """Prints a line, with nothing in it that a terminal would act on. `style` is as for `click.secho`."""
    if not wants_json():
        click.secho(printable(text), **style)


def say_labelled(label: str, text: str, colour: str | None = None) -> None:
    say(label, nl=False, bold=not colour, fg=colour)
    say(text)


def say_diff(diff: str) -> None:
    for line in diff.removesuffix("\n").split("\n") if diff else ():
        say(line.removesuffix("\r"), fg=_DIFF_COLOURS.get(line[:1]))


def say_table(heading: Sequence[str], rows: Sequence[Sequence[str]], right: Sequence[str] = ()) -> None:
    """`right` names the columns that are aligned to the right."""
    widths = [max(map(len, column)) for column in zip(heading, *rows, strict=True)]
    formats = [f"{'>' if name in right else '<'}{width}" for name, width in zip(heading, widths, strict=True)]
    for row in (heading, *rows):
        say(shorten("  ".join(map(format, row, formats)).rstrip(), line_width()), dim=row is heading)


def line_width() -> int:
    """Lines are cut to fit a terminal, and left whole for a pipe."""
    return max(60, shutil.get_terminal_size().columns) if sys.stdout.isatty() else 10_000


def prose_width() -> int:
    return min(line_width(), MAX_PROSE_WIDTH)


def wrapped(text: str, indent: str = "") -> str:
    return textwrap.fill(text, prose_width(), initial_indent=indent, subsequent_indent=indent)


def is_interactive() -> bool:
    return sys.stdin.isatty() and sys.stdout.isatty()


class TerminalReporter(Reporter):
    _bars: "Progress | None" = None  # a bar inside another joins its display

    def notice(self, message: str) -> None:
        click.echo(printable(message), file=sys.stderr)

    def warn(self, message: str) -> None:
        if message not in self.warnings:
            super().warn(message)
            click.secho(f"Warning: {printable(message)}", fg="yellow", file=sys.stderr)

    @contextmanager
    def progress(self, label: str, total: int) -> Iterator[Callable[[int], None]]:
        if not total or not sys.stderr.isatty():
            yield lambda _units: None
            return
        from rich.console import Console
        from rich.progress import Progress

        with ExitStack() as stack:
            if (bars := self._bars) is None:
                bars = self._bars = stack.enter_context(Progress(console=Console(stderr=True), transient=True))
                stack.callback(setattr, self, "_bars", None)
            task = bars.add_task(label, total=total)
            stack.callback(bars.remove_task, task)
            yield lambda units: bars.advance(task, units)
