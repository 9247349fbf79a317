"""Results on stdout, and progress on stderr.

A command states its result both as text and as data, and `--json` decides which of the two is printed.
"""

import json
import shutil
import sys
import textwrap
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import contextmanager
from functools import cached_property, partial
from typing import Any

import click
import msgspec

from vaultlearn.model.reporting import Reporter
from vaultlearn.text.terminal import printable, shorten

MAX_PROSE_WIDTH = 110
_DIFF_COLOURS = {"+": "green", "-": "red", "@": "cyan"}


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


def say_change(summary: str, commit: str, diff: str, remarks: Iterable[str]) -> None:
    """What a command did to the vault, or in a dry run the diff, beside which remarks go to stderr."""
    say_diff(diff)
    if not diff:
        say(f"{summary} (commit {commit})" if commit else summary)
    for line in "\n".join(remarks).splitlines():
        say(f"  {line}", err=bool(diff))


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


def may_ask() -> bool:
    """For a question that is only an offer, which a script that wants JSON would rather not meet."""
    return is_interactive() and not wants_json()


class TerminalReporter(Reporter):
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
        from rich.progress import Progress

        with Progress(console=self._console, transient=True) as bar:
            yield partial(bar.advance, bar.add_task(label, total=total))

    @cached_property
    def _console(self) -> Any:
        """One for all bars, so that a bar inside another joins its display."""
        from rich.console import Console

        return Console(stderr=True)
