"""Runs the miners: each reads the sessions that changed, and aggregates the clusters that those touched."""

from collections import defaultdict
from collections.abc import Callable, Collection, Iterable, Sequence
from dataclasses import replace
from functools import partial
from itertools import chain, takewhile
from typing import Any

import msgspec

from vaultlearn.ledger.database import Ledger
from vaultlearn.ledger.sessions import SessionStore
from vaultlearn.ledger.signals import ClusterStore, Member, SignalStore
from vaultlearn.mining.activity import ACTIVITY
from vaultlearn.mining.clustering import LATEST_MEMBERS, MAX_CLUSTERS_PER_TERM, Clusterer
from vaultlearn.mining.miner import Miner, MiningContext
from vaultlearn.mining.registry import MINERS
from vaultlearn.model.lesson import Finding, Lesson, digest
from vaultlearn.model.session import Session
from vaultlearn.search.similarity import MIN_NEIGHBOUR_OVERLAP
from vaultlearn.text.words import content_words, overlap
from vaultlearn.workspace.workspace import Workspace

SESSIONS_PER_WORKER = 100
MIN_SIGNALS_FOR_A_WORKER = 500
_ALL_MINERS = "*"  # it has no signals, and its revision says that every miner has read the session

Placement = tuple[str, list[str]]  # a signal's cluster, and its terms


def extract_signals(workspace: Workspace) -> None:
    """Brings the ledger's signals up to date with its sessions."""
    ledger, miners = workspace.ledger, [*MINERS.values(), ACTIVITY]
    sessions, signals = SessionStore(ledger), SignalStore(ledger)
    revisions, extracted = sessions.revisions(), signals.revisions(_ALL_MINERS)
    methods = digest(" ".join(miner.name + miner.method for miner in miners))
    behind = [session for session, revision in revisions.items() if extracted.get(session) != methods + revision]
    extractors = [miner.extract for miner in miners]
    jobs = ((extractors, msgspec.msgpack.encode(sessions.get(session))) for session in behind)
    workspace.workers.start(len(behind) // SESSIONS_PER_WORKER)
    results = workspace.workers.map(_extract, jobs, list[list[msgspec.Raw]])
    stores = [_MinerStore(ledger, miner) for miner in miners]
    with ledger.transaction():
        for session, result in zip(workspace.reporter.track("Looking for lessons", behind), results, strict=True):
            for store, packed in zip(stores, result, strict=True):
                store.save(session, revisions[session], packed)
            signals.save(_ALL_MINERS, session, methods + revisions[session], ())
        signals.remove_sessions(gone := extracted.keys() - revisions.keys())
        for session in gone:
            for store in stores:
                store.replace_members(session, 0, [])


def _extract(extractors: Sequence[Callable[[Session], Sequence[Any]]], packed: bytes) -> list[list[Any]]:
    """The session comes packed, since pickling its events would take nearly as long as looking at them."""
    session = msgspec.msgpack.decode(packed, type=Session)
    return [list(extract(session)) for extract in extractors]


class _MinerStore:
    """Takes in one miner's new signals, and leaves its clusters as if it had met all signals in time order."""

    def __init__(self, ledger: Ledger, miner: Miner[Any]) -> None:
        self.clusters = ClusterStore(ledger, miner.name, miner.signal_type)
        self._miner = miner
        self._signals = SignalStore(ledger)
        self._decode = msgspec.msgpack.Decoder(miner.signal_type).decode
        self._placing: list[tuple[list[Member], Callable[[], Iterable[Placement]]]] = []

    def save(self, session: str, revision: str, packed: Sequence[msgspec.Raw]) -> None:
        miner, signals = self._miner, [self._decode(signal) for signal in packed]
        unchanged = self._count_unchanged(session, signals)
        self._signals.save(miner.name, session, miner.method + revision, packed)
        arrived = [
            Member(miner.similarity.at(signal) if miner.similarity else "", session, position, miner.key(signal))
            for position, signal in enumerate(signals[unchanged:], unchanged)
        ]
        self.replace_members(session, unchanged, arrived)

    def _count_unchanged(self, session: str, signals: Sequence[object]) -> int:
        """A session that has grown still starts with the signals that it had."""
        if not self._signals.revision(self._miner.name, session).startswith(self._miner.method):
            return 0
        pairs = zip(self._signals.packed(self._miner.name, session), signals, strict=False)
        return sum(1 for _ in takewhile(lambda pair: self._decode(pair[0]) == pair[1], pairs))

    def replace_members(self, session: str, first_position: int, arrived: Sequence[Member]) -> None:
        moved = [*self.clusters.remove(session, first_position), *arrived]
        self.clusters.add(arrived)
        self.clusters.mark_changed(moved)
        self.clusters.mark_unplaced(moved if self._miner.similarity else ())

    def begin_placing(self, workspace: Workspace) -> None:
        """Many signals that are compared with no earlier ones are clustered in a worker, while other miners run."""
        for key, members in self.clusters.take_unplaced().items():
            job = (self._miner.name, members, [bytes(self.clusters.packed(member)) for member in members])
            if len(members) < MIN_SIGNALS_FOR_A_WORKER or self.clusters.has_members(key):
                self._placing.append((members, partial(_place, *job, self.clusters)))
            else:
                self._placing.append((members, workspace.workers.begin(_place, job, list[Placement])))

    def finish_placing(self) -> None:
        for members, result in self._placing:
            placed = []
            for member, (cluster, terms) in zip(members, result(), strict=True):
                placed.append(member._replace(cluster=cluster))
                self.clusters.add_terms(placed[-1], terms)
            self.clusters.add(placed)
            self.clusters.mark_changed({*members} ^ {*placed})

    def mark_near(self, lessons: Iterable[Lesson], context: MiningContext) -> None:
        """The clusters of the lessons and of the notes like them, those of their projects, and those in their words."""
        keys = {key: content_words(key) for key in self.clusters.every_key()}
        notes = (each for each in context.lessons.values() if self._miner.similarity and each.kind in self._miner.heeds)
        others = [(each.evidence[:1], content_words(each.statement)) for each in notes]
        for lesson in lessons:
            stems = content_words(lesson.statement)
            alike = (first for first, its in others if overlap(stems, its) >= MIN_NEIGHBOUR_OVERLAP)
            quoted = {(each.session, each.at) for each in chain(lesson.evidence, *alike)}
            near = (key for key, named in keys.items() if key in lesson.scope or stems & named)
            self.clusters.mark_touched(quoted, near, stems)


def _place(
    name: str, members: Sequence[Member], packed: list[bytes], earlier: ClusterStore | None = None
) -> list[Placement]:
    """Clusters members of one key, given with their signals."""
    similarity, decode = MINERS[name].similarity, msgspec.msgpack.Decoder(MINERS[name].signal_type).decode
    assert similarity is not None
    clusterer = Clusterer(similarity)
    if earlier and members:
        key = members[0].key
        clusterer = Clusterer(
            similarity,
            lambda term: earlier.clusters_with(key, term, MAX_CLUSTERS_PER_TERM),
            lambda cluster: map(earlier.signal, earlier.first_and_latest(key, cluster, LATEST_MEMBERS)),
        )
    return [
        (clusterer.place(f"{member.session}:{member.position}", signal), list(similarity.terms(signal)))
        for member, signal in zip(members, map(decode, packed), strict=True)
    ]


def aggregate(
    workspace: Workspace, context: MiningContext, edited: Collection[Lesson] | None, *, notes_changed: bool
) -> list[Finding]:
    """The findings of the clusters that have changed or that these lessons bear on, or for None those of all.

    Call it in the transaction that files them.
    """
    stores = {name: _MinerStore(workspace.ledger, miner) for name, miner in MINERS.items()}
    for store in stores.values():
        store.begin_placing(workspace)
    findings: list[Finding] = []
    with workspace.reporter.progress("Weighing the evidence", len(stores)) as advance:
        for miner in MINERS.values():
            store = stores.pop(miner.name)  # and with it go the signals that it has read
            store.finish_placing()
            if heeded := [lesson for lesson in edited or () if lesson.kind in miner.heeds]:
                store.mark_near(heeded, context)
            if miner.yields_to:
                rivals = (each for each in findings if each.kind == miner.yields_to)
                quotes = chain.from_iterable((*each.sightings, *context.filed.get(each.id, ())) for each in rivals)
                store.clusters.mark_touched({(each.session, each.at) for each in quotes if each.role == "tool"}, (), ())
            is_whole = edited is None or bool(edited and not miner.heeds) or (notes_changed and miner.reads_notes)
            members = store.clusters.take_changed(everything=is_whole)
            if members or heeded or is_whole:
                signals, clusters = list(map(store.clusters.signal, members)), defaultdict(list)
                for member, signal in zip(members, signals, strict=True):
                    clusters[member.key, member.cluster].append(signal)
                given = replace(context, earlier=tuple(findings), clusters=tuple(clusters.values()))
                findings += miner.aggregate(signals, given)
            advance(1)
    return findings
