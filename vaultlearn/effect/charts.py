"""Mermaid charts, which Obsidian and GitHub both draw."""

import json
import re
from collections.abc import Sequence
from math import ceil

from vaultlearn.text.terminal import shorten

# Mid-tones, so that they show on a light page and on a dark one.
BLUE, GREY = "#3b82c4", "#9aa3ad"
WIDTH, HEIGHT, ROW_HEIGHT = 760, 280, 26
LABEL_CHARACTERS = 46


def columns(labels: Sequence[str], values: Sequence[float], unit: str) -> str:
    return _chart(labels, [values], unit, [BLUE], HEIGHT, "")


def rows(labels: Sequence[str], grey: Sequence[float], blue: Sequence[float], unit: str) -> str:
    """Horizontal bars. The blue ones are drawn over the grey."""
    # Mermaid draws a stub for 0, which would cover the other colour, and nothing for a value below its axis.
    hidden = -max(1, *grey, *blue)
    series = [[value or hidden for value in values] for values in (grey, blue)]
    return _chart(labels, series, unit, [GREY, BLUE], 70 + ROW_HEIGHT * len(labels), " horizontal")


def _chart(
    labels: Sequence[str], series: Sequence[Sequence[float]], unit: str, colours: Sequence[str], height: int, way: str
) -> str:
    settings = {
        "xyChart": {"width": WIDTH, "height": height},
        "themeVariables": {"xyChart": {"plotColorPalette": ", ".join(colours)}},
    }
    top = max(1, ceil(max(map(max, series))))
    lines = [
        f"---\nconfig: {json.dumps(settings)}\n---",
        f"xychart-beta{way}",
        f"  x-axis [{', '.join(map(_label, labels))}]",
        f'  y-axis "{unit}" 0 --> {top}',
        *(f"  bar [{', '.join(f'{value:.2f}' for value in values)}]" for values in series),
    ]
    return "\n".join(["```mermaid", *lines, "```"])


def _label(text: str) -> str:
    """Titles come from logs, so nothing that Mermaid gives a meaning to is let through."""
    return '"' + shorten(" ".join(re.sub(r"[^\w ,.'/…-]", " ", text).split()), LABEL_CHARACTERS) + '"'
