"""The commands that say how things stand: `status` and `doctor`."""

from collections.abc import Mapping, Sequence

import click

from vaultlearn.admin.doctor import examine
from vaultlearn.admin.status import Overview, ToolStats, overview, tool_stats
from vaultlearn.cli.options import command, flag, open_vault
from vaultlearn.cli.output import say, say_json, say_labelled, say_table
from vaultlearn.judge.consent import choice_in_words
from vaultlearn.model import times
from vaultlearn.text.terminal import counted, one_line, shorten

MAX_NAMED = 6
MAX_TOOLS_SHOWN = 25
_COLOURS = {"ok": "green", "warning": "yellow", "problem": "red"}


@command("status")
@flag("--tools", help="Instead, show how often the agents used each tool and stumbled on it.")
def status_command(tools: bool) -> None:
    """Show what has been read, what waits, and what was promoted."""
    if tools:
        _say_tools(tool_stats(open_vault()))
        return
    say_json(found := overview(open_vault()))
    lessons = found.lessons
    newest = f", up to {times.day(found.newest)}" if found.newest else ""
    rows = {
        "Vault": found.vault,
        "Read": f"{counted(found.sessions, 'session')}, {counted(found.turns, 'typed turn')}{newest}",
        "Agents": _commonest(found.agents),
        "Projects": _commonest(found.projects),
        "Workshop": _statuses(lessons, "ready", "seen", "approved"),
        "Ready": _commonest(found.ready),
        "Branches": ", ".join(f"{lesson_id} on {branch}" for lesson_id, branch in found.on_branches.items()),
        "Library": _statuses(lessons, "promoted", "retired"),
        "Archive": _statuses(lessons, "dormant", "rejected", "merged"),
        "Judge": choice_in_words(found.judge),
        "Notes": found.troubles and f"{len(found.troubles)} can't be used: see vaultlearn doctor",
    }
    for label, value in rows.items():
        if value:
            say_labelled(f"{label:10}", str(value))
    say(f"\nNext: vaultlearn {_next_command(found)}")


def _say_tools(tools: Sequence[ToolStats]) -> None:
    say_json(tools)
    if not tools:
        say("No tool calls have been read. Next: vaultlearn sync")
        return
    rows = []
    for tool in tools[:MAX_TOOLS_SHOWN]:
        counts = (f"{count:,}" for count in (tool.calls, tool.failed, tool.timed_out, tool.denied, tool.rejected))
        rows.append((shorten(one_line(tool.tool), 23), *counts, f"{tool.stumble_rate:.0%}"))
    heading = ("tool", "calls", "failed", "timed out", "denied", "rejected", "stumbles")
    say_table(heading, rows, right=heading[1:])
    if len(tools) > MAX_TOOLS_SHOWN:
        say(f"and {len(tools) - MAX_TOOLS_SHOWN} more, with --json")


def _next_command(found: Overview) -> str:
    if found.unworded:
        return f'promote {found.unworded[0]} --statement "…"  (it is approved, and needs wording)'
    return "review" if found.ready and not found.lessons["approved"] else "sync"


def _statuses(lessons: Mapping[str, int], *statuses: str) -> str:
    return ", ".join(f"{lessons[status]} {status}" for status in statuses if lessons[status]) or "empty"


def _commonest(counts: Mapping[str, int]) -> str:
    named = [f"{name} ({count})" for name, count in list(counts.items())[:MAX_NAMED]]
    return ", ".join(named) + (f" and {len(counts) - len(named)} more" if len(counts) > len(named) else "")


@command("doctor")
def doctor_command() -> None:
    """Say what is wrong, and how to fix it.

    Checks the settings, notes, ledger, log sources, git, index and hooks. Exits with 1 if it finds a problem.
    """
    say_json(checks := examine(open_vault()))
    width = max(len(check.subject) for check in checks)
    for check in checks:
        say_labelled(f"{check.level:8}", f"{check.subject:{width}}  {check.detail}", _COLOURS[check.level])
        if check.fix:
            say(f"{'':{width + 10}}{check.fix}", bold=True)
    if any(check.level == "problem" for check in checks):
        click.get_current_context().exit(1)
