"""Reads what a miner asks to know of the world outside the logs, at most once in a sync."""

import os
import posixpath
from collections.abc import Iterable, Mapping, Sequence
from functools import cache, cached_property, lru_cache, partial
from typing import TYPE_CHECKING

from msgspec import Struct

from vaultlearn.graph.addresses import Addresses
from vaultlearn.ledger.sessions import SessionStore
from vaultlearn.ledger.signals import SignalStore
from vaultlearn.mining.miner import MiningContext
from vaultlearn.mining.registry import MINERS
from vaultlearn.model.graph import Trail, VaultNote
from vaultlearn.model.lesson import Lesson
from vaultlearn.vault.candidate import is_as_written
from vaultlearn.vault.catalog import VaultMap
from vaultlearn.vault.links import link_name, note_title
from vaultlearn.vault.scan import digest_of_note
from vaultlearn.vault.writing import read_if_present
from vaultlearn.workspace.editor import absent_lessons
from vaultlearn.workspace.instruction_rules import read_written_rules
from vaultlearn.workspace.lessons import Filed, map_vault
from vaultlearn.workspace.projects import Projects
from vaultlearn.workspace.search import load_embedder
from vaultlearn.workspace.workspace import Workspace

if TYPE_CHECKING:
    from vaultlearn.graph.link_graph import LinkGraph


class WorkspaceSurroundings:
    def __init__(self, workspace: Workspace, vault: VaultMap | None = None) -> None:
        self._workspace = workspace
        self._vault = cache(lambda: vault or map_vault(workspace))
        self._folders = cache(lambda: Projects(workspace).folders())
        self.written_rules = cache(partial(read_written_rules, workspace))
        self.session = lru_cache(maxsize=32)(SessionStore(workspace.ledger).get)

    def notes(self) -> list[VaultNote]:
        notes = self._vault().notes.items()
        return [VaultNote(path, note_title(path), note.summary, lesson_id=note.lesson_id) for path, note in notes]

    def has_note(self, target: str) -> bool:
        return addresses_in(self._vault()).resolve(target) is not None

    def graph(self, trails: Sequence[Trail] | None = None) -> "LinkGraph":
        return self._graph if trails is None else graph_around(self._vault(), trails, self._citing)

    def is_untouched(self, lesson: Lesson) -> bool:
        vault = self._vault()
        is_in_place = posixpath.dirname(lesson.path) in (
            vault.folders.archive,
            f"{vault.folders.workshop}/{lesson.kind}",
        )
        content = read_if_present(vault.root / lesson.path) if is_in_place and lesson.path not in self._cited else None
        is_as_scanned = content and digest_of_note(lesson.path, content) == vault.catalog.versions.get(lesson.id)
        return bool(content and is_as_scanned and is_as_written(lesson, content.decode()))

    def is_gone(self, project: str, path: str) -> bool:
        folders = self._folders().get(project, [])
        return bool(folders) and not any(os.path.lexists(folder / path) for folder in folders)

    @cached_property
    def _graph(self) -> "LinkGraph":
        return self.graph(load_trails(self._workspace))

    @cached_property
    def _cited(self) -> set[str]:
        return {path for note in self._vault().describe_all(self._citing) for path in note.personal_links}

    @cached_property
    def _citing(self) -> list[str]:
        """The notes in which a person may have linked to a discovery or a procedure."""
        vault = self._vault()
        lessons = vault.catalog.lessons.values()
        names = {link_name(lesson.path) for lesson in lessons if lesson.kind in ("discovery", "procedure")}
        linking = ((path, note.link_names) for path, note in vault.notes.items() if note.has_own_links)
        return [path for path, linked in linking if not names.isdisjoint(linked.split("\n"))]


@lru_cache(maxsize=1)  # the miners ask, and then the linking
def addresses_in(vault: VaultMap) -> Addresses:
    return Addresses({path: note.lesson_id for path, note in vault.notes.items()}, str(vault.root))


def graph_around(vault: VaultMap, trails: Sequence[Trail], others: Iterable[str] = ()) -> "LinkGraph":
    """The part of the link graph that has these sessions, and the links of the notes that they met and of `others`."""
    from vaultlearn.graph.link_graph import LinkGraph  # networkx is slow to load

    addresses = addresses_in(vault)
    met = filter(None, (addresses.resolve(mention.target) for trail in trails for mention in trail.mentions))
    return LinkGraph(vault.describe_all({*met, *others}), trails, addresses)


class _Traces(Struct):
    """The one part of discoveries' signal that is wanted here."""

    trail: Trail


def load_trails(workspace: Workspace, sessions: Iterable[str] | None = None) -> list[Trail]:
    """Where these sessions, or all, touched notes, as of the last sync."""
    store, miner = SignalStore(workspace.ledger), MINERS["discovery"]
    wanted = SessionStore(workspace.ledger).revisions() if sessions is None else sessions
    current = (session for session in wanted if store.revision(miner.name, session).startswith(miner.method))
    trails = (traces.trail for traces in store.load(miner.name, current, _Traces))
    return sorted(trails, key=lambda trail: (trail.started, trail.session))


def mining_context(workspace: Workspace, present: Mapping[str, Lesson], vault: VaultMap | None = None) -> MiningContext:
    lessons = dict(sorted({**absent_lessons(workspace, present), **present}.items()))
    filed = Filed(workspace, lessons)
    return MiningContext(
        lessons=lessons,
        filed=filed,
        quotes_of=filed.quotes_of,
        embedder=load_embedder(workspace),
        thresholds=workspace.settings.thresholds,
        newest=SessionStore(workspace.ledger).newest(),
        surroundings=WorkspaceSurroundings(workspace, vault),
    )
