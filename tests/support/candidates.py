"""Writes candidate notes as a sync would, without logs or miners."""

import hashlib

from vaultlearn.config.settings import load_vault_settings
from vaultlearn.model.lesson import Finding, Sighting
from vaultlearn.vault.candidate import Candidate, Tally
from vaultlearn.vault.files import safe_name
from vaultlearn.workspace.lessons import read_catalog
from vaultlearn.workspace.workspace import open_workspace


def add_candidate(root, title, statement, *, kind="correction", status="ready", scope=("shop-api",), quotes=2, **more):
    """Returns its id. `more` are fields of a Finding, such as `id`, `when`, `sections` and `needs_wording`."""
    lesson_id = more.pop("id", "k" + hashlib.sha256(f"{root.name}{title}".encode()).hexdigest()[:7])
    sightings = tuple(
        Sighting(
            f"{lesson_id}{day}", f"s-{lesson_id}-{day}", "claude", f"2026-03-{day:02}T09:00:00.000Z", "person", quote
        )
        for day in range(1, quotes + 1)
        for quote in [f"as I told you about {title.lower()}, time {day}"]
    )
    finding = Finding(
        lesson_id, kind, sightings, statement, title, **{"score": 0.5, "reasons": ("Said twice.",), **more}
    )
    tally = Tally(tuple(scope), quotes, "2026-03-01", f"2026-03-{quotes:02}", sightings)
    path = root / load_vault_settings(root).folders.workshop / kind / f"{safe_name(title)}.md"
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_bytes(Candidate.new(finding, tally, lambda _note: "").set_status(status).text.encode())
    return lesson_id


def lesson_in(root, lesson_id):
    with open_workspace(root) as workspace:
        return read_catalog(workspace).find(lesson_id)


def note_of(root, lesson_id):
    return root / lesson_in(root, lesson_id).path
