"""`list` and `show`."""

import textwrap
from collections.abc import Callable, Sequence
from itertools import groupby
from pathlib import Path
from typing import Any

import click

from vaultlearn.cli.options import command, flag, one_of, open_vault
from vaultlearn.cli.output import line_width, say, say_json
from vaultlearn.cli.views import lesson_json, say_lesson, say_rows
from vaultlearn.errors import VaultlearnError
from vaultlearn.model.lesson import KINDS, STATUSES, Kind, Status
from vaultlearn.model.session import Event, Interruption, Reply, ToolCall, Turn
from vaultlearn.text.terminal import counted, one_line, shorten
from vaultlearn.workspace.lessons import list_lessons, read_catalog
from vaultlearn.workspace.transcripts import Surrounding, look_around

QUOTES = 8
STEPS_AROUND = 4
CONTEXT_CHARACTERS = 600


def _choices_option(long: str, name: str, choices: Sequence[str], advice: str) -> Callable[[Any], Any]:
    """The choices are too many for the usage line, so the help lists them."""
    kind, text = one_of(choices), f"One of {', '.join(choices)}. {advice}"
    return click.option(long, name, type=kind, multiple=True, metavar=long[2:].upper(), help=text)


@command("list")
@_choices_option("--status", "statuses", STATUSES, "Repeatable. Default: seen and ready.")
@_choices_option("--kind", "kinds", KINDS, "Repeatable.")
@flag("--chores", help="List the everyday requests, such as to commit, which are otherwise left out.")
def list_command(statuses: tuple[Status, ...], kinds: tuple[Kind, ...], chores: bool) -> None:
    """List lessons, best first."""
    lessons = list_lessons(open_vault(), statuses, kinds, chores=chores)
    say_json(map(lesson_json, lessons))
    if lessons:
        say_rows(lessons)
    else:
        say("No lesson fits." if statuses or kinds or chores else "No candidates are waiting. Next: vaultlearn sync")


@command("show")
@click.argument("reference", metavar="ID")
@flag("--all", "everything", help="Leave out no quote of a lesson, and no step of an exchange.")
def show_command(reference: str, everything: bool) -> None:
    """Show a lesson with its evidence, or the exchange around a turn or reply.

    ID is a lesson's id, the start of one, or its title. A merged lesson's id leads to its heir. The id of a turn or
    a reply is in the results of `search`, and above each quote in a note.
    """
    workspace = open_vault()
    try:
        lesson = read_catalog(workspace).resolve(reference)
    except VaultlearnError:
        if not (surrounding := look_around(workspace, reference)):
            raise
        say_json(surrounding)
        _say_exchange(surrounding, everything)
    else:
        say_json({**lesson_json(lesson), "sections": lesson.sections})
        say_lesson(lesson, len(lesson.evidence) if everything else QUOTES)


def _say_exchange(found: Surrounding, everything: bool) -> None:
    say(found.title, bold=True)
    say(one_line(" · ".join(filter(None, (f"session {found.session}", found.agent, found.project)))), dim=True)
    place = [event.key for event in found.events].index(found.id)
    replies = [event for event in found.events if isinstance(event, Reply)]

    def is_shown(numbered: tuple[int, Event]) -> bool:
        number, event = numbered
        return everything or abs(number - place) <= STEPS_AROUND or isinstance(event, Turn) or event in replies[-1:]

    for shown, run in groupby(enumerate(found.events), is_shown):
        events = [event for _, event in run]
        for event in events if shown else ():
            _say_event(event, is_sought=event.key == found.id, whole=everything)
        if not shown:
            say(f"\n  … {counted(len(events), 'more step')} (--all shows them)", dim=True)
    say()
    if found.log:
        say(f"Log:    {found.log}{'' if Path(found.log).exists() else ' (deleted since)'}")
    if found.resume:
        say(f"Resume: {found.resume}")


def _say_event(event: Event, *, is_sought: bool, whole: bool) -> None:
    if isinstance(event, Interruption):
        say("    you stopped the agent", dim=True)
    elif isinstance(event, ToolCall):
        outcome = "" if event.outcome in ("ok", "unknown") else f" ({event.outcome})"
        line = one_line(f"{event.tool}{outcome} {event.subject}")
        say(f"{'>' if is_sought else ' '}   {shorten(line, line_width() - 4)}", dim=not is_sought)
        if is_sought and event.output:
            say(textwrap.indent(event.output, "      "))
    else:
        speaker = "the agent" if isinstance(event, Reply) else "a program" if event.scripted else "you"
        heading = f"{'>' if is_sought else ' '} {speaker} · {event.at[:16].replace('T', ' ')} · {event.key}"
        say(f"\n{heading}", bold=True, fg="yellow" if is_sought else None)
        for line in (event.text if whole or is_sought else shorten(event.text, CONTEXT_CHARACTERS)).splitlines():
            say(textwrap.fill(line, line_width(), initial_indent="  ", subsequent_indent="  "))
