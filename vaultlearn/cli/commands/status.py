from collections.abc import Mapping
from pathlib import Path

import click

from vaultlearn.cli.options import common_options, workspace_at
from vaultlearn.cli.output import say, say_json
from vaultlearn.model import moments
from vaultlearn.text.terminal import counted
from vaultlearn.workflows.status import Overview, overview

NAMED_AT_MOST = 6


@click.command("status")
@common_options
def command(vault: Path | None, as_json: bool) -> None:
    """Show what has been read, what waits, and what was promoted."""
    found = overview(workspace_at(vault))
    if as_json:
        say_json(found)
    else:
        _say_overview(found)


def _say_overview(found: Overview) -> None:
    lessons = found.lessons
    newest = f", up to {moments.day(found.newest)}" if found.newest else ""
    rows = {
        "Vault": found.vault,
        "Read": f"{counted(found.sessions, 'session')}, {counted(found.turns, 'typed turn')}{newest}",
        "Agents": _most(found.agents),
        "Projects": _most(found.projects),
        "Workshop": _statuses(lessons, "ready", "seen", "approved"),
        "Ready": _most(found.ready),
        "Library": _statuses(lessons, "promoted", "retired"),
        "Archive": _statuses(lessons, "dormant", "rejected", "merged"),
        "Notes": found.troubles and f"{len(found.troubles)} can't be used: see vaultlearn doctor",
    }
    for label, value in rows.items():
        if value:
            say(f"{label:10}", nl=False, bold=True)
            say(str(value))
    say(f"\nNext: vaultlearn {'review' if found.ready and not lessons['approved'] else 'sync'}")


def _statuses(lessons: Mapping[str, int], *statuses: str) -> str:
    return ", ".join(f"{lessons[status]} {status}" for status in statuses if lessons[status]) or "empty"


def _most(counts: Mapping[str, int]) -> str:
    named = [f"{name} ({count})" for name, count in list(counts.items())[:NAMED_AT_MOST]]
    return ", ".join(named) + (f" and {len(counts) - len(named)} more" if len(counts) > len(named) else "")
