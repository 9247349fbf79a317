"""Replays the labelled histories through the hooks, with each discovery promoted when it first appears.

Usage: uv run python -m benchmarks replay CORPUS

A finding-again is a session, six hours or more after the first, in which the agent states a discovery once more. It was
told first if a hook gave the note earlier in that session. The note's error and files are read from the first session
alone. Its statement is the agent's own best sentence there, as on the local path, or the label's, in a judge's place.
"""

import os
import runpy
import sys
import tempfile
from collections import Counter
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import NamedTuple

from benchmarks.hooks import hook_replay
from benchmarks.logs import read_sessions
from vaultlearn.config.settings import Thresholds
from vaultlearn.graph.link_graph import LinkGraph
from vaultlearn.mining.discoveries.diagnoses import as_statement, score_replies
from vaultlearn.mining.discoveries.notes import discovery_finding
from vaultlearn.mining.discoveries.validate import Discovery, is_apart
from vaultlearn.mining.miner import MiningContext, sighting_of
from vaultlearn.model.lesson import Lesson, Sighting
from vaultlearn.model.session import Event, Reply, Session, ToolCall, Turn
from vaultlearn.search.embedder import LexicalEmbedder

MIN_SHARED_STEMS = 3  # with its label, for a sentence to be right, as in score.py
TOOLS = {"shell": ("Bash", "command"), "read": ("Read", "file_path"), "edit": ("Edit", "file_path")}


class SessionsInMemory:
    """The surroundings of a miner that has no vault and no checkout."""

    def __init__(self, sessions: Sequence[Session]) -> None:
        self.session = {session.id: session for session in sessions}.get

    def graph(self, trails=()) -> LinkGraph:
        return LinkGraph([], trails)

    def has_note(self, _target: str) -> bool:
        return False

    def is_untouched(self, lesson: Lesson) -> bool:
        return True

    def is_gone(self, _project: str, _path: str) -> bool:
        return False


class Promoted(NamedTuple):
    lesson: Lesson
    first: Sighting
    stated: dict[str, Sighting]  # the first statement in each session


def promoted(sessions: Sequence[Session], claims: Sequence[dict], stems, by_label: bool) -> Iterator[Promoted]:
    replies = {event.at: (each, event) for each in sessions for event in each.events if isinstance(event, Reply)}
    context = MiningContext({}, {}, LexicalEmbedder(), Thresholds(), "", SessionsInMemory(sessions))
    for claim in (claim for claim in claims if claim["label"] == "holds"):
        times = sorted(reply["at"] for reply in claim["replies"] if reply["at"] in replies)
        session = replies[times[0]][0]
        scored = (
            (len(stems(sentence) & stems(claim["claim"])) >= MIN_SHARED_STEMS, odds, sentence, reply.at)
            for _, reply, sentences in score_replies(session)
            if reply.at in times
            for sentence, odds in sentences
        )
        *_, sentence, at = max(scored, default=(False, 0.0, claim["claim"], times[0]))
        first = sighting_of(session, replies[at][1], sentence)
        statement = claim["claim"] if by_label else as_statement(sentence)
        found = discovery_finding(Discovery(claim["slug"], statement, (first,)), context)
        lesson = Lesson(
            found.id,
            "discovery",
            "promoted",
            found.title,
            statement,
            "",
            found.when,
            first_seen=at,
            properties=found.properties,
        )
        stated = {replies[at][0].id: sighting_of(*replies[at], "") for at in reversed(times)}
        yield Promoted(lesson, stated[session.id], stated)


def hook_events(session: Session, event: Event) -> Iterator[dict]:
    common = {"session_id": session.id, "cwd": session.folder}
    if isinstance(event, Turn):
        yield {**common, "hook_event_name": "UserPromptSubmit", "prompt": event.text}
    elif isinstance(event, ToolCall):
        tool, field = TOOLS.get(event.action, (event.tool, "input"))
        for subject in event.paths if field == "file_path" else [event.subject]:
            call = {**common, "tool_name": tool, "tool_input": {field: subject}}
            yield {**call, "hook_event_name": "PreToolUse"}
            if event.outcome in ("failed", "timeout"):
                yield {**call, "hook_event_name": "PostToolUseFailure", "error": event.output}
            elif event.output:
                yield {**call, "hook_event_name": "PostToolUse", "tool_response": {"stdout": event.output}}


def replay(sessions: Sequence[Session], library: Sequence[Promoted]) -> Counter[str]:
    counts: Counter[str] = Counter()
    for session in sessions:
        known = [each for each in library if each.first.at < session.started]
        hook, given = hook_replay([each.lesson for each in known]), {}
        for event in session.events if known else ():
            for payload in hook_events(session, event):
                given = dict.fromkeys(hook(payload), (event.at, payload["hook_event_name"])) | given
        for lesson, first, stated in library:
            if session.id in stated and is_apart(first, stated[session.id]):
                at, name = given.get(lesson.id, ("~", ""))
                counts.update(["again", *(["told first", f"on {name}"] if at <= stated[session.id].at else [])])
        if known and not any(session.id in each.stated for each in known):
            counts.update({"others": 1, "others spoken in": bool(given), "notes in others": len(given)})
    return counts


def main(corpus: Path) -> None:
    scorer = runpy.run_path(str(corpus / "score.py"))
    names = sorted(path.name.partition(".")[0] for path in (corpus / "labels").glob("*.discoveries.jsonl"))
    histories = {name: read_sessions(corpus / "histories" / name) for name in names}
    for wording, by_label in (("the agent's sentence", False), ("the label's sentence", True)):
        counts: Counter[str] = Counter()
        for name, sessions in histories.items():
            counts += replay(sessions, list(promoted(sessions, scorer["labelled"](name)[2], scorer["stems"], by_label)))
        ways = ", ".join(f"{count} {name}" for name, count in sorted(counts.items()) if name.startswith("on "))
        print(f"Worded as {wording}")
        print(f"  told first: {counts['told first']} of {counts['again']} findings-again ({ways})")
        print(f"  spoke in {counts['others spoken in']} of {counts['others']} other sessions", end=", ")
        print(f"with {counts['notes in others'] / counts['others']:.1f} notes a session")


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as home:
        os.environ["HOME"] = home  # a hook leaves out what the instruction files there already say
        main(Path(sys.argv[1]))
