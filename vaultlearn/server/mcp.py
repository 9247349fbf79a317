"""The library as MCP tools, on stdio."""

import sqlite3
import threading
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Annotated, Literal

from mcp.server.mcpserver import MCPServer
from mcp.server.mcpserver.exceptions import ToolError
from mcp.types import ToolAnnotations
from pydantic import Field

from vaultlearn import __version__
from vaultlearn.delivery import recall as recalling
from vaultlearn.effect.feedback import record_feedback
from vaultlearn.errors import VaultlearnError
from vaultlearn.review.remember import Said, propose
from vaultlearn.workspace.workspace import Workspace, open_workspace

INSTRUCTIONS = (
    "Lessons that the user has reviewed, from earlier sessions. "
    "Call `recall` before a task, and after an error that you don't understand."
)
_READS = ToolAnnotations(read_only_hint=True, open_world_hint=False)
_ADDS = ToolAnnotations(read_only_hint=False, destructive_hint=False, open_world_hint=False)


def build_server(vault: Path, project: str) -> MCPServer:
    """Each tool's docstring is what the agent reads about it."""
    server = MCPServer("vaultlearn", instructions=INSTRUCTIONS, version=__version__, log_level="WARNING")
    one_at_a_time = threading.Lock()  # the SDK runs calls in threads

    @contextmanager
    def opened() -> Iterator[Workspace]:
        """For each call anew, so that a promotion made meanwhile is seen."""
        try:
            with one_at_a_time, open_workspace(vault) as workspace:
                yield workspace
        except (VaultlearnError, OSError, sqlite3.DatabaseError) as error:
            raise ToolError(str(error)) from None

    @server.tool(annotations=_READS, structured_output=False)
    def recall(
        task: Annotated[str, Field(description="What you are about to do, or an error message.")],
        limit: Annotated[int, Field(ge=1, le=20)] = recalling.LIMIT,
    ) -> str:
        """Find the user's lessons for a task in this project, best first. Each ends with its id in brackets."""
        with opened() as workspace:
            found = recalling.recall(workspace, task, project, limit=limit, event="mcp")
        return recalling.as_context(found) or "No lesson fits."

    @server.tool(annotations=_READS, structured_output=False)
    def read_note(note: Annotated[str, Field(description="A lesson's id, or a note's title or path.")]) -> str:
        """Read a lesson in full, with its steps and evidence, or a note that it links to."""
        with opened() as workspace:
            return recalling.read_note_for_agent(workspace, note, project)

    @server.tool(annotations=_ADDS, structured_output=False)
    def propose_lesson(
        statement: Annotated[str, Field(description="One or two sentences that stand alone: what to do, and why.")],
        when: Annotated[str, Field(description='When it applies, such as "running tests".')] = "",
        kind: Literal["correction", "fact"] = "correction",
    ) -> str:
        """Propose something that later sessions should know. It has no effect until the user promotes it."""
        with opened() as workspace:
            filed = propose(workspace, Said(statement, project, kind, when))
        # Never the words of an existing lesson, which may be a candidate or another project's.
        if filed.is_new:
            return f"Filed as {filed.lesson.id}. It waits for the user's review."
        if filed.lesson.status in ("rejected", "retired"):
            return "Not filed: the user has already turned this down."
        return f"Not filed: lesson {filed.lesson.id} already says this."

    @server.tool(annotations=_ADDS, structured_output=False)
    def report_feedback(
        lesson_id: str,
        helped: Annotated[bool, Field(description="False if following it made things worse.")],
        note: Annotated[str, Field(description="What happened, in a sentence.")] = "",
    ) -> str:
        """Report that following a lesson clearly helped, or clearly harmed."""
        with opened() as workspace:
            feedback = record_feedback(workspace, lesson_id, helped, "agent", note)
        return f"Recorded that {feedback.lesson} {'helped' if helped else 'harmed'}."

    return server
