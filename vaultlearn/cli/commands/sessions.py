"""The commands that look into the history: `search` and `sessions`."""

import re
from collections.abc import Callable, Sequence
from datetime import datetime
from functools import partial
from itertools import count
from typing import Any

import click

from vaultlearn.admin.status import read_diary
from vaultlearn.cli.options import command, flag, one_of, open_vault, option_with_default
from vaultlearn.cli.output import line_width, say, say_json, say_labelled, say_table, wrapped
from vaultlearn.mining.summary import Diary
from vaultlearn.model.times import day
from vaultlearn.search.keywords import ENTRY_TYPES, MATCH_END, MATCH_START, Filters
from vaultlearn.text.terminal import counted, one_line, shorten
from vaultlearn.workspace.find import Hit, Method, find
from vaultlearn.workspace.transcripts import list_sessions

HIT_FIELDS = ("type", "id", "text", "project", "session", "at", "path")
MAX_RESULTS = 1000
_SPEAKERS = {"turn": "you", "reply": "the agent"}
_MARK = re.compile(f"[{MATCH_START}{MATCH_END}]")  # every other piece between them is a match
SESSION_FIELDS = ("id", "agent", "project", "started", "turns")
SHORT_ID = 8
MAX_LINES = 8
_LABEL_WIDTH = 11
_ENDINGS = {
    "accepted": "well: the work was accepted",
    "finished": "with the agent's report",
    "corrected": "with a correction",
    "interrupted": "when you stopped the agent",
    "failed": "in failure",
    "unfinished": "in the middle of the work",
}


def filter_options(function: Callable[..., None]) -> Callable[..., None]:
    """Adds the parameters `project`, `since` and `until`."""
    day_option = partial(click.option, type=click.DateTime(["%Y-%m-%d"]), metavar="YYYY-MM-DD", callback=_as_day)
    function = day_option("--until", help="Only up to the end of this day (UTC).")(function)
    function = day_option("--since", help="Only from this day on (UTC).")(function)
    return click.option("--project", default="", metavar="NAME", help="Only this project.")(function)


def _as_day(_context: click.Context, _option: click.Parameter, moment: datetime | None) -> str:
    return moment.date().isoformat() if moment else ""


@command("search")
@click.argument("text", nargs=-1, required=True)
@filter_options
@click.option("--type", "types", type=one_of(ENTRY_TYPES), multiple=True, help="Repeatable.")
@option_with_default("--limit", type=click.IntRange(1, MAX_RESULTS), default=10, help="The most to list.")
@click.option(
    "--by",
    type=one_of(("keyword", "meaning")),
    help="Require every word, or search by meaning as well. Default: by keyword for a phrase in double quotes or up "
    "to three words that are found together, else by meaning.",
)
@flag("--wait", help="Search by meaning, after indexing all that is not indexed yet.")
def search_command(text: tuple[str, ...], limit: int, by: Method | None, wait: bool, **filters: Any) -> None:
    """Search what you typed, what the agents replied, and your notes.

    Notes are the candidates, the library and your own. `vaultlearn show ID` prints a result in full.
    """
    hits = find(open_vault(), " ".join(text), Filters(**filters), limit, by=by, wait=wait)
    say_json({name: getattr(hit, name) for name in HIT_FIELDS} for hit in hits)
    for hit in hits:
        _say_hit(hit)
    if not hits:
        say("Nothing was found." + (" `vaultlearn sessions` lists the projects." if filters["project"] else ""))
    elif shown := next((hit.id for hit in hits if hit.id), None):
        say(f"Next: vaultlearn show {shown}", dim=True)


def _say_hit(hit: Hit) -> None:
    say(f"{hit.id}  " if hit.id else "", nl=False, fg="cyan")
    facts = (hit.path or _SPEAKERS[hit.type], hit.project, day(hit.at or ""))
    say(one_line(" · ".join(filter(None, facts))), dim=True)
    for number, piece in enumerate(_MARK.split(wrapped(" ".join(hit.excerpt.split()), "  "))):
        say(piece, nl=False, bold=number % 2 == 1, fg="yellow" if number % 2 else None)
    say("\n")


@command("sessions")
@click.argument("session_id", metavar="[ID]", required=False)
@filter_options
@click.option("--agent", default="", metavar="NAME", help="Only this agent, such as claude or codex.")
@click.option("--limit", type=click.IntRange(1), help="Only the latest so many.")
def sessions_command(session_id: str | None, agent: str, limit: int | None, **filters: Any) -> None:
    """List the sessions that were read, or tell one briefly.

    With an ID, or the start of one, it prints that session's diary: what you asked, what the agent did, what was
    decided, where it stumbled, and how it ended. Long parts are cut short; --json gives them whole.
    """
    if session_id is not None:
        say_json(diary := read_diary(open_vault(), session_id))
        _say_diary(diary)
        return
    sessions = list_sessions(open_vault(), Filters(**filters), agent)[-(limit or 0) :]
    say_json({name: getattr(one, name) for name in SESSION_FIELDS} | {"title": title} for one, title in sessions)
    if not sessions:
        is_filtered = agent or any(filters.values())
        say("No session fits." if is_filtered else "No session has been read yet. Next: vaultlearn sync")
        return
    width = next(width for width in count(SHORT_ID) if len({one.id[:width] for one, _ in sessions}) == len(sessions))
    rows = [
        (one.id[:width], _minute(one.started), one.agent, str(one.turns), one_line(one.project), title)
        for one, title in sessions
    ]
    say_table(("id", "started (UTC)", "agent", "turns", "project", "title"), rows, right=["turns"])


def _say_diary(diary: Diary) -> None:
    say(f"Session {diary.id}", bold=True)
    span = f"{_minute(diary.started)} to {_minute(diary.ended).removeprefix(diary.started[:10]).strip()} UTC"
    say(" · ".join(filter(None, (diary.agent, diary.project, span, counted(diary.turns, "typed turn")))) + "\n")
    done = [
        f"edited {counted(len(diary.edited), 'file')}: {', '.join(diary.edited)}" if diary.edited else "",
        f"ran {', '.join(diary.ran)}" if diary.ran else "",
        *(f"committed: {subject}" for subject in diary.commits),
    ]
    _say_part("Asked", diary.asked)
    _say_part("Done", done)
    _say_part("Decided", diary.decided)
    _say_part("Stumbled", diary.stumbled)
    _say_part("Ended", [_ENDINGS[diary.ending], diary.last_words and f"last words: {diary.last_words}"])


def _say_part(label: str, lines: Sequence[str]) -> None:
    shown = list(filter(None, lines))
    if len(shown) > MAX_LINES:
        shown[MAX_LINES - 1 :] = [f"and {len(shown) - MAX_LINES + 1} more"]
    for number, line in enumerate(shown):
        say_labelled(f"{'' if number else label:{_LABEL_WIDTH}}", shorten(one_line(line), line_width() - _LABEL_WIDTH))


def _minute(at: str) -> str:
    return at[:16].replace("T", " ")
