"""`export dataset`: the ledger's sessions and the vault's verdicts as training data."""

import hashlib
import heapq
import json
from collections.abc import Iterator, Mapping, Sequence
from typing import Any, Literal, get_args

from vaultlearn.datasets.examples import MAX_TURN_CHARS, Example, Examples
from vaultlearn.ledger.sessions import SessionStore
from vaultlearn.model.lesson import Lesson, Sighting
from vaultlearn.model.session import Event, Reply, ToolCall, Turn
from vaultlearn.text.redact import redact
from vaultlearn.text.terminal import one_line, shorten
from vaultlearn.text.words import content_words, overlap
from vaultlearn.vault.catalog import heir_of
from vaultlearn.workspace.lessons import Filed, read_catalog
from vaultlearn.workspace.workspace import Workspace

DatasetKind = Literal["sft", "preference", "unpaired", "revision", "verdicts"]
Split = Literal["train", "test"]
DatasetRow = dict[str, Any]
Message = dict[str, Any]

DATASET_KINDS: tuple[DatasetKind, ...] = get_args(DatasetKind)
FORMAT = 1
TEST_SHARE = 0.1
MAX_QUOTES = 5
MAX_NEIGHBOURS = 3
VERDICTS = {"promoted": "keep", "merged": "merge", "rejected": "drop"}
INSTRUCTION = (
    "Review this candidate lesson for a coding agent. "
    "Answer `keep`, `drop`, or `merge into` and the id of an existing lesson that says the same."
)
# The same names whichever agent wrote the log: a tool's arguments, for a call's subject and its detail.
_ARGUMENTS = {
    "shell": ("command",),
    "read": ("path",),
    "edit": ("path", "text"),
    "search": ("pattern", "options"),
    "web": ("address", "question"),
}
_OTHER_ARGUMENTS = ("input", "detail")


def split_of(group: str, test_share: float) -> Split:
    """By a hash, so that a group stays where it is as the history grows."""
    draw = int.from_bytes(hashlib.sha256(group.encode(errors="replace")).digest()[:4]) / 2**32
    return "test" if draw < test_share else "train"


def dataset(
    workspace: Workspace,
    kind: DatasetKind,
    *,
    project: str = "",
    test_share: float = TEST_SHARE,
    native_tools: bool = False,
) -> Iterator[DatasetRow]:
    """Oldest session first, one in memory at a time. A session has the same split in every kind."""
    store, lessons = SessionStore(workspace.ledger), read_catalog(workspace).lessons
    splits = {session: split_of(group, test_share) for session, group in _groups(store).items()}
    if kind == "verdicts":
        yield from _verdict_records(lessons, splits, project, test_share)
        return
    corrections = _correcting_turns(workspace, lessons)
    wanted = (each.id for each in store.summaries() if project.casefold() in ("", each.project.casefold()))
    for session in store.each(each for each in wanted if each in splits):
        for example in getattr(Examples(session, corrections), kind)():
            if columns := _columns(example, native_tools):
                origin = {"sessions": [session.id], "agent": session.agent, "project": session.project}
                origin |= {"source": example.about.key, "at": example.about.at, "signal": example.signal}
                yield {**columns, "split": splits[session.id], "provenance": {"format": FORMAT, **origin}}


def _columns(example: Example, native: bool) -> DatasetRow | None:
    """None where it would teach nothing. Each column but the prompt ends with what the assistant said."""
    columns: DatasetRow = {}
    for name, events in example.columns.items():
        columns[name] = events if isinstance(events, bool) else _messages(events, native, is_answer=name != "prompt")
    if [] in columns.values() or ("chosen" in columns and columns["chosen"] == columns["rejected"]):
        return None
    messages = (message for column in columns.values() if isinstance(column, list) for message in column)
    tools = {call["function"]["name"] for message in messages for call in message.get("tool_calls", ())}
    return columns | {"tools": list(map(_schema, sorted(tools)))} if native else columns


def _messages(events: Sequence[Event], native: bool, *, is_answer: bool) -> list[Message]:
    """Chat templates want roles to alternate, so a reply and the call that follows it are one message."""
    messages: list[Message] = []
    for new in (message for event in events for message in _messages_of(event, native)):
        if messages and messages[-1]["role"] == new["role"]:
            new["content"] = f"{messages.pop()['content']}\n\n{new['content']}".strip()
        messages.append(new)
    while is_answer and messages and messages[-1]["role"] != "assistant":
        messages.pop()
    return messages


def _messages_of(event: Event, native: bool) -> Iterator[Message]:
    """With `native` tools, calls go in `tool_calls`. Otherwise they are text, which every chat template can show."""
    if isinstance(event, Turn):
        yield {"role": "user", "content": shorten(redact(event.text), MAX_TURN_CHARS)}
    elif isinstance(event, Reply):
        yield {"role": "assistant", "content": redact(event.text)}
    elif isinstance(event, ToolCall):
        tool = event.tool if event.action == "other" else event.action
        values = zip(_ARGUMENTS.get(event.action, _OTHER_ARGUMENTS), (event.subject, event.detail), strict=False)
        call = {"name": tool, "arguments": {name: redact(value) for name, value in values if value}}
        status = "" if event.outcome in ("ok", "unknown") else f"[{event.outcome}] "
        result = f"{status}{redact(event.output)}".strip() or f"[{event.outcome}]"
        if native:
            yield {"role": "assistant", "content": "", "tool_calls": [{"type": "function", "function": call}]}
            yield {"role": "tool", "content": result, "name": tool}
        else:
            yield {"role": "assistant", "content": f"<tool_call>{json.dumps(call, ensure_ascii=False)}</tool_call>"}
            yield {"role": "tool", "content": result}


def _schema(tool: str) -> DatasetRow:
    properties = {argument: {"type": "string"} for argument in _ARGUMENTS.get(tool, _OTHER_ARGUMENTS)}
    return {"type": "function", "function": {"name": tool, "parameters": {"type": "object", "properties": properties}}}


def _groups(store: SessionStore) -> dict[str, str]:
    """Each session's group, named after its oldest member: forks are one, and so are runs of one task."""
    import networkx as nx

    kin: nx.Graph[str] = nx.Graph()
    order: dict[str, int] = {}
    for session in store.each():
        order[session.id] = len(order)
        ties = (session.id, session.parent, session.task and f"task {session.task}", *store.relatives(session.id))
        kin.add_edges_from((session.id, other) for other in ties if other)
    families = [sorted(family & order.keys(), key=order.__getitem__) for family in nx.connected_components(kin)]
    return {session: family[0] for family in families for session in family}


def _correcting_turns(workspace: Workspace, lessons: Mapping[str, Lesson]) -> set[str]:
    """Many corrections don't sound like complaints, but the miners and the review have found them."""
    filed = Filed(workspace, lessons)
    trusted = (each for each in lessons.values() if each.kind == "correction" and each.status in ("ready", "promoted"))
    return {sighting.turn for lesson in trusted for sighting in filed.get(lesson.id, ()) if sighting.role == "person"}


def _verdict_records(
    lessons: Mapping[str, Lesson], splits: Mapping[str, Split], project: str, test_share: float
) -> Iterator[DatasetRow]:
    """A lesson takes its first session's split, a merged one its heir's, and each shows nothing of the other split."""

    def session_split(session: str) -> Split:
        return splits.get(session) or split_of(session, test_share)

    def lesson_split(lesson: Lesson) -> Split:
        heir = lessons[heir_of(lesson.id, lessons)]
        return session_split(heir.evidence[0].session if heir.evidence else heir.id)

    judged = [each for _, each in sorted(lessons.items()) if each.status in VERDICTS and each.statement]
    judged = [each for each in judged if not project or each.applies_to(project)]
    library = [(each, lesson_split(each)) for each in judged if each.status == "promoted"]
    for lesson in judged:
        split, heir = lesson_split(lesson), lessons[heir_of(lesson.id, lessons)]
        if heir.status == "merged":
            continue  # the lesson that it was merged into is gone
        quotes = [each for each in lesson.evidence if session_split(each.session) == split]
        beside = [each for each, side in library if side == split]
        verdict, merged_into = VERDICTS[lesson.status], [] if heir is lesson else [heir]
        origin = {
            "sessions": sorted({each.session for each in quotes}),
            "agent": "",
            "project": ", ".join(lesson.scope),
        }
        origin |= {"source": lesson.id, "at": quotes[0].at if quotes else "", "signal": verdict}
        yield {
            "prompt": [{"role": "user", "content": _review_request(lesson, quotes, merged_into, beside)}],
            "completion": [{"role": "assistant", "content": f"merge into {heir.id}" if merged_into else verdict}],
            "split": split,
            "provenance": {"format": FORMAT, **origin},
        }


def _review_request(lesson: Lesson, quotes: Sequence[Sighting], heirs: list[Lesson], library: Sequence[Lesson]) -> str:
    """Every example lists its nearest lessons, so that being shown some doesn't give a merge away."""
    words = content_words(lesson.statement)
    others = (other for other in library if other not in (lesson, *heirs))
    nearest = heapq.nlargest(MAX_NEIGHBOURS, others, key=lambda other: overlap(words, content_words(other.statement)))
    lines = [INSTRUCTION, "", f"Candidate ({lesson.kind}): {lesson.statement}"]
    if said := [f"- {each.role}: {shorten(one_line(each.quote), 300)}" for each in quotes[:MAX_QUOTES]]:
        lines += ["", "Evidence:", *said]
    if shown := sorted(f"- {other.id}: {other.statement}" for other in [*heirs, *nearest][:MAX_NEIGHBOURS]):
        lines += ["", "Existing lessons:", *shown]
    return redact("\n".join(lines))
