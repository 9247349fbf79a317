"""Puts promoted lessons straight into a vault's library, for tests of what happens after promotion."""

import hashlib

from vaultlearn.text import inert
from vaultlearn.vault.files import safe_name
from vaultlearn.vault.note import Note


def add_promoted(vault, statement, *, title="", body="", folder="library/rules", **properties):
    """Returns the lesson's id. `_` in a property's name stands for `-`."""
    lesson_id = "k" + hashlib.sha256(statement.encode()).hexdigest()[:7]
    header = {"id": lesson_id, "kind": "correction", "status": "promoted", "scope": ["shop-api"], "sessions": 2}
    header |= {name.replace("_", "-"): value for name, value in properties.items()}
    note = vault / folder / f"{safe_name(title or statement[:60])}.md"
    note.parent.mkdir(parents=True, exist_ok=True)
    note.write_bytes(Note(f"{inert.prose(statement)}\n\n{body}").set_properties(header).text.encode())
    return lesson_id


def new_project(folder, name="shop-api"):
    """A checkout, as far as naming a project and finding its root go."""
    (folder / name / ".git").mkdir(parents=True)
    return folder / name
