"""The link graph: notes, sessions, projects and files, and the dated relations between them."""

import math
from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from typing import Literal, NamedTuple

import networkx as nx

from vaultlearn.graph.addresses import Addresses
from vaultlearn.model.graph import NoteMention, Trail, VaultNote
from vaultlearn.model.lesson import Sighting

# From a note to a note: "links to". From a note to a session: the five that end in "in".
# From a session to a file: "touched". From a session to a project: "belongs to".
Relation = Literal[
    "links to", "found in", "found again in", "relied on in", "overturned in", "met in", "touched", "belongs to"
]

# So many notes are a sweep of the vault, which says nothing about any one of them.
MIN_BULK_NOTES_IN_A_TURN = 6
MIN_BULK_NOTES_IN_A_SESSION = 25


class Node(NamedTuple):
    kind: Literal["note", "session", "project", "file"]
    name: str  # a note's path, or its id until it has one; a file's is `project/path`


class Meeting(NamedTuple):
    """Two notes in one session."""

    first: str  # when that first happened
    sessions: int


class LinkGraph:
    """An edge's key is its relation, and its `at` the earliest time at which the relation held."""

    def __init__(
        self, notes: Sequence[VaultNote], trails: Sequence[Trail] = (), addresses: Addresses | None = None
    ) -> None:
        """`addresses` are those of the whole vault, where `notes` are only the part of it whose links matter."""
        addresses = addresses or Addresses({note.path: note.lesson_id for note in notes})
        self.graph: nx.MultiDiGraph[Node] = nx.MultiDiGraph()
        self.trails = {trail.session: trail for trail in trails}
        self.resolve = addresses.resolve
        self._paths = addresses.by_id
        self._lines = _lines_of(trails)
        self._written_by_agents: set[tuple[str | None, str]] = set()
        for note in notes:
            source = Node("note", note.path)
            self.graph.add_node(source)
            for path in note.links:
                self.graph.add_edge(source, Node("note", path), "links to", at="", personal=path in note.personal_links)
        for trail in trails:
            self._add_visits(trail)

    def note(self, id_or_path: str) -> Node:
        return Node("note", self._paths.get(id_or_path, id_or_path))

    def connect(self, source: Node, relation: Relation, target: Node, at: str = "") -> None:
        known = self.graph.get_edge_data(source, target, relation)
        self.graph.add_edge(source, target, relation, at=min(at, known["at"]) if known else at)

    def record(self, id_or_path: str, relation: Relation, sighting: Sighting) -> None:
        """Joins a note to a session. The first time, the session is joined to its project and the files it edited."""
        session = Node("session", sighting.session)
        if session not in self.graph and (trail := self.trails.get(sighting.session)):
            if trail.project:
                self.connect(session, "belongs to", Node("project", trail.project), trail.started)
            for file in trail.files:
                self.connect(session, "touched", Node("file", f"{trail.project}/{file}"), trail.started)
        self.connect(self.note(id_or_path), relation, session, sighting.at)

    def targets(self, node: Node, *relations: Relation) -> list[Node]:
        edges = self.graph.succ[node].items() if node in self.graph else ()
        return [other for other, keys in edges if any(relation in keys for relation in relations)]

    def sources(self, node: Node, *relations: Relation) -> list[Node]:
        edges = self.graph.pred[node].items() if node in self.graph else ()
        return [other for other, keys in edges if any(relation in keys for relation in relations)]

    def links_from(self, path: str) -> list[str]:
        return [node.name for node in self.targets(Node("note", path), "links to")]

    def links_to(self, path: str) -> list[str]:
        return [node.name for node in self.sources(Node("note", path), "links to")]

    def personal_links_to(self, path: str) -> list[str]:
        """The notes from which a person, and no agent in a logged session, linked to this one."""
        sources = (source for source in self.links_to(path) if self._is_personal(source, path))
        return sorted(source for source in sources if (source, path) not in self._written_by_agents)

    def neighbours(self, seeds: Mapping[str, float]) -> dict[str, float]:
        """The notes one link from a seed, either way, with the weight that reaches them, heaviest first.

        A hub passes little to each of its many neighbours.
        """
        reached: dict[str, float] = defaultdict(float)
        for seed, weight in seeds.items():
            around = {*self.links_from(seed), *self.links_to(seed)}
            for path in around:
                reached[path] += weight / math.sqrt(len(around))
        return dict(sorted(reached.items(), key=lambda item: (-item[1], item[0])))

    def line_of(self, session: str) -> str:
        """One name for a session and all of its forks."""
        return self._lines.get(session, session)

    def visits(self, path: str) -> list[NoteMention]:
        """The mentions that show interest in this note, oldest first: none in bulk, and none that we led to."""
        note = Node("note", path)
        edges = (self.graph[note][session]["met in"] for session in self.targets(note, "met in"))
        return sorted((each for edge in edges for each in edge.get("mentions", ())), key=lambda each: each.sighting.at)

    def meetings(self, id_or_path: str) -> dict[str, Meeting]:
        """The notes that were found, used or opened in a session together with this one. Forks count once."""
        note = self.note(id_or_path)
        times: dict[str, dict[str, str]] = defaultdict(dict)
        sessions = (node for node in self.graph.succ[note] if node.kind == "session") if note in self.graph else ()
        for session in sessions:
            line = self.line_of(session.name)
            for other in self.graph.pred[session].keys() - {note}:
                at = max(self._since(note, session), self._since(other, session))
                times[other.name][line] = min(at, times[other.name].get(line, at))
        return {other: Meeting(min(lines.values()), len(lines)) for other, lines in sorted(times.items())}

    def had_met(self, first: str, second: str, before: str) -> bool:
        """Whether the notes are linked, or were in one session before that time."""
        meeting = self.meetings(first).get(second)
        is_linked = second in (*self.links_from(first), *self.links_to(first))
        return is_linked or (meeting is not None and meeting.first < before)

    def _since(self, source: Node, target: Node) -> str:
        return str(min(edge["at"] for edge in self.graph[source][target].values()))

    def _is_personal(self, source: str, target: str) -> bool:
        return bool(self.graph[Node("note", source)][Node("note", target)]["links to"].get("personal"))

    def _add_visits(self, trail: Trail) -> None:
        found = [(path, mention) for mention in trail.mentions if (path := self.resolve(mention.target))]
        self._written_by_agents.update(
            (self.resolve(mention.written_in), path) for path, mention in found if mention.written_in
        )
        for path, mention in self._deliberate(found):
            self.record(path, "met in", mention.sighting)
            edge = self.graph[Node("note", path)][Node("session", mention.sighting.session)]["met in"]
            edge.setdefault("mentions", []).append(mention)

    def _deliberate(self, found: Sequence[tuple[str, NoteMention]]) -> Iterator[tuple[str, NoteMention]]:
        """Leaves out what an agent swept up, and what it reached by a link or a list of vaultlearn's."""
        in_turn = defaultdict(set)
        for path, mention in found:
            in_turn[mention.step].add(path)
        is_sweep = len({path for path, _ in found}) >= MIN_BULK_NOTES_IN_A_SESSION
        led_to: set[str] = set()
        for path, mention in found:
            by_chance = is_sweep or len(in_turn[mention.step]) >= MIN_BULK_NOTES_IN_A_TURN or path in led_to
            if not mention.prompted and (mention.sighting.role == "person" or not by_chance):
                yield path, mention
            if mention.how == "read":
                led_to.update(target for target in self.links_from(path) if not self._is_personal(path, target))


def _lines_of(trails: Sequence[Trail]) -> dict[str, str]:
    """A fork names its parent, or began with events that another session has, and so at the same instant."""
    kin: nx.Graph[str] = nx.Graph()
    kin.add_edges_from((trail.session, trail.parent) for trail in trails if trail.parent)
    first_at = {trail.started: trail.session for trail in sorted(trails, key=lambda trail: not trail.resumed)}
    kin.add_edges_from((trail.session, first_at[trail.started]) for trail in trails if trail.resumed)
    return {session: min(family) for family in nx.connected_components(kin) for session in family}
