"""Runs the miners: each reads the sessions that changed, and aggregates the clusters that those touched."""

from collections import defaultdict
from collections.abc import Callable, Collection, Iterable, Sequence
from dataclasses import replace
from functools import partial
from itertools import takewhile
from typing import Any

import msgspec

from vaultlearn.ledger.database import Ledger
from vaultlearn.ledger.sessions import SessionStore
from vaultlearn.ledger.signals import ClusterStore, Member, SignalStore
from vaultlearn.mining.activity import ACTIVITY
from vaultlearn.mining.clustering import LATEST_MEMBERS, MAX_CLUSTERS_PER_TERM, Clusterer
from vaultlearn.mining.miner import Miner, MiningContext
from vaultlearn.mining.registry import MINERS
from vaultlearn.model.lesson import Finding, Lesson
from vaultlearn.model.session import Session
from vaultlearn.text.words import content_words
from vaultlearn.workspace.workspace import Workspace

SESSIONS_PER_WORKER = 100
MIN_SIGNALS_FOR_A_WORKER = 500
_METHODS_MARK = "extracted-by"

Placement = tuple[str, list[str]]  # a signal's cluster, and its terms


def extract_signals(workspace: Workspace) -> None:
    """Brings the ledger's signals up to date with its sessions."""
    ledger, miners = workspace.ledger, [*MINERS.values(), ACTIVITY]
    sessions, signals = SessionStore(ledger), SignalStore(ledger)
    # All miners read a session together, so unless one of them has changed, the first tells for all.
    revisions, extracted = sessions.revisions(), signals.revisions(miners[0].name)
    methods = " ".join(miner.name + miner.method for miner in miners)
    prefix = miners[0].method if ledger.mark(_METHODS_MARK) == methods else "?"
    behind = {
        session: [miner for miner in miners if signals.revision(miner.name, session) != miner.method + revision]
        for session, revision in revisions.items()
        if extracted.get(session) != prefix + revision
    }
    behind = {session: waiting for session, waiting in behind.items() if waiting}
    jobs = (
        ([miner.extract for miner in waiting], msgspec.msgpack.encode(sessions.get(session)))
        for session, waiting in behind.items()
    )
    workspace.workers.start(len(behind) // SESSIONS_PER_WORKER)
    results = workspace.workers.map(_extract, jobs, list[list[msgspec.Raw]])
    stores = {miner.name: _MinerStore(ledger, miner) for miner in miners}
    with ledger.transaction(), workspace.reporter.progress("Looking for lessons", len(behind)) as advance:
        for result, (session, waiting) in zip(results, behind.items(), strict=True):
            for miner, packed in zip(waiting, result, strict=True):
                stores[miner.name].save(session, revisions[session], packed)
            advance(1)
        signals.remove_sessions(gone := extracted.keys() - revisions.keys())
        for session in gone:
            for store in stores.values():
                store.replace_members(session, 0, [])
        ledger.set_mark(_METHODS_MARK, methods)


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
                _mark_near(store.clusters, heeded, context)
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


def _mark_near(clusters: ClusterStore, lessons: Iterable[Lesson], context: MiningContext) -> None:
    """The clusters that the lessons rest on, those of their projects, and those that share their words."""
    keys = {key: content_words(key) for key in clusters.every_key()}
    for lesson in lessons:
        quoted = {(sighting.session, sighting.at) for sighting in context.filed.get(lesson.id, ())}
        stems = content_words(lesson.statement)
        near = (key for key, named in keys.items() if key in lesson.scope or stems & named)
        clusters.mark_touched(quoted, near, stems)
