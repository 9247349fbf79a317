"""The graph of links between notes."""

import math
from collections import defaultdict
from collections.abc import Iterable, Mapping

import networkx as nx

from vaultlearn.model.surroundings import VaultNote


def link_graph(notes: Iterable[VaultNote]) -> "nx.DiGraph[str]":
    """A node for each path. An edge is `personal` when the person wrote the link."""
    graph: nx.DiGraph[str] = nx.DiGraph()
    for note in notes:
        graph.add_node(note.path)
        graph.add_edges_from((note.path, target, {"personal": target in note.personal_links}) for target in note.links)
    return graph


def neighbours(graph: "nx.DiGraph[str]", seeds: Mapping[str, float]) -> dict[str, float]:
    """The notes one link from a seed, either way, with the weight that reaches them, heaviest first.

    A hub passes little to each of its many neighbours.
    """
    reached: dict[str, float] = defaultdict(float)
    for seed, weight in seeds.items():
        around = set(nx.all_neighbors(graph, seed)) if seed in graph else set()
        for path in around:
            reached[path] += weight / math.sqrt(len(around))
    return dict(sorted(reached.items(), key=lambda item: (-item[1], item[0])))
