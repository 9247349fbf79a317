"""Invented sessions built in memory, for the miners of tool calls."""

from itertools import count

from msgspec.structs import replace

from benchmarks.replay import SessionsInMemory
from tests.support.mining import mine_in_memory
from vaultlearn.config.settings import Thresholds
from vaultlearn.mining.miner import MiningContext
from vaultlearn.model.lesson import Lesson
from vaultlearn.model.session import Reply, Session, ToolCall, Turn


def shell(command, outcome="ok", output=""):
    return ToolCall("", "", "Bash", "shell", command, outcome=outcome, output=output)


def failed(command, output):
    return shell(command, "failed", output)


def on_file(tool, path, outcome="ok", output=""):
    action = "read" if tool == "Read" else "edit"
    return ToolCall("", "", tool, action, path, outcome=outcome, output=output, paths=(path,))


def edit(path="/work/shop/src/cart.py"):
    return on_file("Edit", path)


def turn(text, how="prompt"):
    return Turn("", "", text, how)


def reply(text="Done."):
    return Reply("", "", text)


def session(day, *events, project="shop", **fields):
    """A string stands for a command that succeeded."""
    name, at, numbers = f"{project}-{day}", f"2026-03-{day:02}T09:00:00.000Z", count()
    events = (shell(event) if isinstance(event, str) else event for event in events)
    keyed = tuple(replace(event, key=f"{name}-{next(numbers)}", at=at) for event in events)
    return Session(name, "claude", at, project, f"/work/{project}", events=keyed, **fields)


def mine(miner, sessions, filed=(), earlier=(), status="ready", embedder=None):
    """`filed` holds the findings of an earlier sync."""
    context = MiningContext(
        lessons={one.id: _as_lesson(one, status) for one in filed},
        filed={one.id: one.sightings for one in filed},
        quotes_of=lambda turn: [(one.id, each.quote) for one in filed for each in one.sightings if each.turn == turn],
        embedder=embedder,
        thresholds=Thresholds(),
        newest=max(one.ended for one in sessions),
        surroundings=SessionsInMemory(sessions),
        earlier=earlier,
    )
    return mine_in_memory(miner, sessions, context)


def _as_lesson(finding, status):
    sections = dict.fromkeys((part.heading for part in finding.sections), "")
    written = Lesson(finding.id, finding.kind, status, finding.title, finding.statement, "", scope=("shop",))
    return replace(written, properties=finding.properties, sections=sections)


def section(finding, heading):
    return [item.text for part in finding.sections if part.heading == heading for item in part.items]
