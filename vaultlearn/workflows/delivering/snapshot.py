"""Keeps the hooks' snapshot in step with the library."""

import hashlib
from collections.abc import Callable, Sequence
from contextlib import closing

import msgspec

from vaultlearn import __version__
from vaultlearn.config.files import replace_file
from vaultlearn.hooks.matching import rank
from vaultlearn.hooks.snapshot import SNAPSHOT, Snapshot, sound_digest
from vaultlearn.ledger.places import PlaceStore
from vaultlearn.model.lesson import GLOBAL_SCOPE, Lesson
from vaultlearn.vault.catalog import Catalog
from vaultlearn.vault.files import is_under
from vaultlearn.workflows.projects import Projects
from vaultlearn.workflows.workspace import Workspace


def deliverable(catalog: Catalog) -> list[Lesson]:
    """The lessons that an agent may be given."""
    return [
        lesson
        for lesson in catalog.with_status("promoted")
        if lesson.statement and lesson.text_of("standing").lower() != "deprecated"
        if not is_under(lesson.path, catalog.folders.workshop)
    ]


def write_snapshot(workspace: Workspace, catalog: Catalog) -> None:
    """Replaces the snapshot atomically, unless it already says the same."""
    lessons = deliverable(catalog)
    settings = msgspec.structs.asdict(workspace.user.delivery)
    guards = settings.pop("guards")
    settings["aliases"] = workspace.user.projects.aliases
    settings["projects"] = _known_projects(workspace) if lessons else {}
    settings["ready"] = sorted(lesson.id for lesson in catalog.inbox() if lesson.status == "ready")
    sources = msgspec.json.encode([__version__, lessons, guards, settings], order="deterministic")
    settings["digest"] = hashlib.sha256(sources).hexdigest()
    if settings["digest"] == sound_digest(str(workspace.data_folder)):
        return
    from vaultlearn.delivery.snapshot import compile_snapshot

    with closing(compile_snapshot(lessons, guards, settings)) as db:
        replace_file(workspace.data_folder / SNAPSHOT, db.serialize(), private=True)


def delivery_advice(workspace: Workspace, lesson: Lesson) -> list[str]:
    """Sentences that say which agents will get a promoted lesson, or how to see that one does."""
    from vaultlearn.delivery.advice import advise
    from vaultlearn.workflows.delivering.install import installations

    installed = [found.agent.name for found in installations() if found.serves(workspace.root)]
    used = {sighting.agent for sighting in lesson.evidence}
    return advise(lesson, installed, used, is_guarded=lesson.id in workspace.user.delivery.guards)


def hook_matcher(lessons: Sequence[Lesson]) -> Callable[[str], list[str]]:
    """The hooks' own matching, for benchmarks: from a prompt to lesson ids, best first, whatever their scope."""
    from vaultlearn.delivery.snapshot import compile_snapshot

    everywhere = [msgspec.structs.replace(lesson, scope=(GLOBAL_SCOPE,)) for lesson in lessons]
    snapshot = Snapshot(compile_snapshot(everywhere, {}, {}))
    return lambda prompt: [entry.id for entry in snapshot.entries(rank(prompt, snapshot.postings), "")]


def _known_projects(workspace: Workspace) -> dict[str, dict[str, str]]:
    """The name that each origin and each root goes by, so that a hook names a project as a sync does."""
    projects = Projects(workspace)
    named = [(site.place, projects.name(*logged)) for logged, site in PlaceStore(workspace.ledger).all().items()]
    return {
        "origins": {place.origin: name for place, name in named if place.origin},
        "roots": {place.root: name for place, name in named},
    }
