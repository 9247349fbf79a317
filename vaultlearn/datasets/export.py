"""`export dataset`: the ledger's sessions and the vault's verdicts as training data."""

import hashlib
from collections.abc import Collection, Iterator, Mapping, Sequence
from typing import Literal, get_args

from vaultlearn.datasets import examples
from vaultlearn.datasets.examples import VERDICTS, Chat, Example, Task, tool_schemas, verdict_example
from vaultlearn.ledger.sessions import SessionStore
from vaultlearn.mining.recoveries.extract import LOOK_AHEAD, Stumble, extract_stumbles, worked
from vaultlearn.mining.steps import steps_of
from vaultlearn.mining.turns import GOOD_ENDINGS, episode_ending, episodes, session_ending
from vaultlearn.model.lesson import Lesson
from vaultlearn.model.session import Event, Reply, Session, ToolCall
from vaultlearn.text.terminal import one_line
from vaultlearn.vault.catalog import heir_of
from vaultlearn.workspace.lessons import read_catalog, sightings_by_lesson
from vaultlearn.workspace.workspace import Workspace

Split = Literal["train", "test"]

FORMAT = 1
TEST_SHARE = 0.1

DatasetKind = Literal["sft", "preference", "unpaired", "revision", "verdicts"]
DATASET_KINDS: tuple[DatasetKind, ...] = get_args(DatasetKind)
Record = dict[str, object]

_BUILDERS = {
    "sft": examples.sft,
    "preference": examples.preference,
    "unpaired": examples.unpaired,
    "revision": examples.revision,
}


def split_of(group: str, test_share: float) -> Split:
    """By a hash, so that a group stays where it is as the history grows."""
    draw = int.from_bytes(hashlib.sha256(group.encode(errors="replace")).digest()[:4]) / 2**32
    return "test" if draw < test_share else "train"


def judged_tasks(session: Session, corrections: Collection[str]) -> list[Task]:
    """`corrections` holds the keys of the turns that are known to correct the agent."""
    tasks, fixes = [], _fixes(session)
    earlier: list[Event] = []
    for episode in episodes(session):
        if episode.request is None:
            continue
        ending = episode_ending(episode)
        if episode.reaction is None and session.reward is not None:
            ending = "finished" if session_ending(session) in GOOD_ENDINGS else "failed"
        elif episode.reaction and episode.reaction.key in corrections and ending != "accepted":
            ending = "corrected"
        reaction = ending if ending == "accepted" or ending == "corrected" else "none"
        tasks.append(Task(episode.request, episode.events, ending in GOOD_ENDINGS, reaction, fixes, earlier))
        earlier = [episode.request, *(event for event in episode.events[-1:] if isinstance(event, Reply))]
    return tasks


def _fixes(session: Session) -> dict[str, str]:
    """The recovery miner passes over a lucky retry, a test that was dodged and a safeguard that was bypassed."""
    calls = session.calls
    places = {call.key: place for place, call in enumerate(calls)}
    fixes = {}
    for stumble in extract_stumbles(session):
        place = places.get(stumble.sighting.turn)
        if place is not None and (fix := _fix_among(calls[place + 1 : place + 1 + LOOK_AHEAD], stumble)):
            fixes[stumble.sighting.turn] = fix.key
    return fixes


def _fix_among(later: Sequence[ToolCall], stumble: Stumble) -> ToolCall | None:
    if stumble.remedy.change in ("again", "avoid"):
        return None
    for call in filter(worked, later):
        if stumble.remedy.change == "first":
            if any(stumble.remedy.value.startswith(step.name) for step in steps_of(call)):
                return call
        elif stumble.worked.rstrip("…") in one_line(f"{call.tool} {call.subject}"):
            return call
    return None


def dataset(
    workspace: Workspace,
    kind: DatasetKind,
    *,
    project: str = "",
    test_share: float = TEST_SHARE,
    native_tools: bool = False,
) -> Iterator[Record]:
    """Oldest session first, one in memory at a time. A session has the same split in every kind."""
    store, lessons = SessionStore(workspace.ledger), read_catalog(workspace).lessons
    splits = {session: split_of(group, test_share) for session, group in _groups(store).items()}
    if kind == "verdicts":
        yield from _verdict_records(lessons, splits, project, test_share)
        return
    corrections, chat = _correcting_turns(workspace, lessons), Chat(native=native_tools)
    wanted = (each.id for each in store.summaries() if project.casefold() in ("", each.project.casefold()))
    for session in store.each(each for each in wanted if each in splits):
        if kind != "sft" or session_ending(session) in GOOD_ENDINGS:
            for example in _BUILDERS[kind](judged_tasks(session, corrections), chat):
                record = _record(example, splits[session.id], [session.id], session.agent, session.project)
                yield record | {"tools": tool_schemas(example)} if native_tools else record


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
    filed = sightings_by_lesson(workspace, lessons)
    trusted = (each for each in lessons.values() if each.kind == "correction" and each.status in ("ready", "promoted"))
    return {sighting.turn for lesson in trusted for sighting in filed.get(lesson.id, ()) if sighting.role == "person"}


def _verdict_records(
    lessons: Mapping[str, Lesson], splits: Mapping[str, Split], project: str, test_share: float
) -> Iterator[Record]:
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
        example = verdict_example(lesson, quotes, beside, None if heir is lesson else heir)
        yield _record(example, split, sorted({each.session for each in quotes}), "", ", ".join(lesson.scope))


def _record(example: Example, split: Split, sessions: list[str], agent: str, project: str) -> Record:
    origin = {"source": example.source, "at": example.at, "signal": example.signal}
    provenance = {"format": FORMAT, "sessions": sessions, "agent": agent, "project": project, **origin}
    return {**example.columns, "split": split, "provenance": provenance}
