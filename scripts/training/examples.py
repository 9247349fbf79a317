"""Reads the model-written examples: blocks of `# theme | description`, each followed by its wordings."""

from pathlib import Path
from typing import NamedTuple

FOLDER = Path(__file__).parent / "examples"
LABEL_OF_FILE = {"rules": "rule", "routines": "routine", "facts": "fact", "decisions": "decision"}


class Example(NamedTuple):
    text: str
    label: str
    theme: str


def read_examples() -> list[Example]:
    examples = []
    for path in sorted(FOLDER.glob("*.txt")):
        prefix, theme = path.name.split("-")[0], ""
        for line in path.read_text(encoding="utf-8").splitlines():
            if line.startswith("# ") and " | " in line:
                theme = line[2:].split(" | ")[0]
            elif line.strip():
                examples.append(Example(line, LABEL_OF_FILE.get(prefix, prefix), theme))
    return examples
