"""Draws the links of vault-example/ to docs/graph.svg: uv run python scripts/example_graph.py [VAULT [PICTURE]]"""

import sys
import tempfile
import textwrap
from html import escape
from pathlib import Path

import networkx as nx
import numpy as np

from vaultlearn.config.settings import Folders
from vaultlearn.model.reporting import Reporter
from vaultlearn.vault.catalog import VaultMap
from vaultlearn.vault.links import note_title

REPOSITORY = Path(__file__).resolve().parents[1]
WIDTH, HEIGHT, MARGIN, LEGEND_HEIGHT = 1400, 880, 100, 40
LABEL_BOX = np.array([175.0, 88.0])  # no two notes come closer than this
LAYOUTS_TRIED = 40
COLOURS = {
    "project": "#c2410c",
    "topic": "#7c3aed",
    "promoted lesson": "#047857",
    "candidate": "#eab308",
    "your own note": "#2563eb",
    "session": "#8b93a1",
}


def read_graph(root: Path) -> "nx.Graph[str]":
    """Without the inbox and the indexes, which link to everything."""
    graph: nx.Graph[str] = nx.Graph()
    with tempfile.TemporaryDirectory() as cache:
        vault = VaultMap(root, Folders(), Path(cache), Reporter())
        for path, note in sorted({**vault.notes, **vault.pages}.items()):
            lesson = "promoted lesson" if note.lesson and note.lesson.status == "promoted" else "candidate"
            graph.add_node(path, kind=note.page[0] if note.page else lesson if note.lesson_id else "your own note")
        graph.add_edges_from((source, path) for path in list(graph) for source, _ in vault.links_to(path))
    graph.remove_nodes_from(list(nx.isolates(graph)))
    return graph


def lay_out(graph: "nx.Graph[str]", seed: int) -> dict[str, np.ndarray]:
    """Springs first. Then notes whose labels would overlap are pushed apart."""
    for source, target, edge in graph.edges(data=True):
        edge["weight"] = min(1, 4 / max(graph.degree[source], graph.degree[target]))
    points = np.array(list(nx.spring_layout(graph, seed=seed, iterations=200).values()))
    points = points @ np.linalg.svd(points - points.mean(axis=0))[2].T  # its longest side lies across the page
    low, high = np.array([MARGIN, MARGIN / 2]), np.array([WIDTH - MARGIN, HEIGHT - MARGIN - LEGEND_HEIGHT])
    points = low + (points - points.min(axis=0)) / np.ptp(points, axis=0) * (high - low)
    for _ in range(300):
        apart = (points[:, None] - points[None]) / LABEL_BOX
        distance = np.abs(apart).max(axis=2, keepdims=True)
        push = apart / (distance + 1e-9) * np.maximum(0, 1 - distance)
        points = np.clip(points + push.sum(axis=1) * LABEL_BOX / 4, low, high)
    return dict(zip(graph, points, strict=True))


def draw(graph: "nx.Graph[str]") -> str:
    layouts = (lay_out(graph, seed) for seed in range(LAYOUTS_TRIED))
    at = min(layouts, key=lambda at: sum(float(np.linalg.norm(at[one] - at[other])) for one, other in graph.edges))
    parts = [f'<rect width="{WIDTH}" height="{HEIGHT}" fill="#ffffff"/>']
    for one, other in graph.edges:
        kinds = {graph.nodes[one]["kind"], graph.nodes[other]["kind"]}
        colour = "#dde1e7" if kinds & {"session", "project"} else "#a78bfa" if "topic" in kinds else "#64748b"
        (x1, y1), (x2, y2) = at[one], at[other]
        parts.append(f'<line x1="{x1:.0f}" y1="{y1:.0f}" x2="{x2:.0f}" y2="{y2:.0f}" stroke="{colour}"/>')
    for path, kind in graph.nodes(data="kind"):
        (x, y), is_page = at[path], kind in ("project", "topic")
        radius = 4 if kind == "session" else min(16, 6 + graph.degree[path] // 2)
        parts.append(f'<circle cx="{x:.0f}" cy="{y:.0f}" r="{radius}" fill="{COLOURS[kind]}"/>')
        style = 'font-size="16" font-weight="bold"' if is_page else 'font-size="12"'
        lines = textwrap.wrap(note_title(path), 25, max_lines=2 if kind == "session" else 3, placeholder="…")
        for number, line in enumerate(lines):
            place = f'x="{x:.0f}" y="{y + radius + 15 + 14 * number:.0f}" text-anchor="middle"'
            ink = COLOURS[kind] if is_page or kind == "session" else "#111827"
            parts.append(f'<text {place} {style} fill="{ink}">{escape(line)}</text>')
    for number, (kind, colour) in enumerate(COLOURS.items()):
        x, y = 200 + 180 * number, HEIGHT - LEGEND_HEIGHT // 2
        parts.append(f'<circle cx="{x}" cy="{y}" r="7" fill="{colour}"/>')
        parts.append(f'<text x="{x + 14}" y="{y + 5}" font-size="14" fill="#111827">{kind}</text>')
    opening = f'<svg xmlns="http://www.w3.org/2000/svg" viewBox="0 0 {WIDTH} {HEIGHT}" font-family="sans-serif">'
    return "\n".join([opening, *parts, "</svg>\n"])


if __name__ == "__main__":
    given = [Path(argument) for argument in sys.argv[1:3]]
    vault, picture = *given, *(REPOSITORY / "vault-example", REPOSITORY / "docs/graph.svg")[len(given) :]
    picture.write_text(draw(read_graph(vault.resolve())), encoding="utf-8", newline="\n")
