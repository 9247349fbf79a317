"""`links`: suggests the links that notes lack, and adds one as a commit."""

import re
from collections.abc import Iterable
from pathlib import Path

from msgspec import Struct, field

from vaultlearn.errors import VaultlearnError
from vaultlearn.graph.link_graph import LinkGraph
from vaultlearn.graph.suggestions import LinkAdvisor, Suggestion
from vaultlearn.model.graph import Trail
from vaultlearn.review.verdict import LINE_WIDTH, Deliberation, deliberating
from vaultlearn.text.decoding import decode_text
from vaultlearn.text.terminal import one_line, shorten
from vaultlearn.vault import library
from vaultlearn.vault.catalog import VaultMap
from vaultlearn.vault.files import is_under
from vaultlearn.vault.links import note_title
from vaultlearn.workspace.lessons import map_vault
from vaultlearn.workspace.mining_context import addresses_in, load_trails
from vaultlearn.workspace.workspace import Workspace

PER_NOTE = 10
MAX_CHARACTERS = 100_000  # of a note, for comparing its words
_ADDRESS = re.compile(r"\]\([^()\n]{1,1000}+\)|https?://\S+")


class SuggestedLink(Struct, frozen=True):
    source: str = field(name="from")
    to: str
    score: float
    why: str


class AddedLink(Struct, frozen=True):
    source: str = field(name="from")
    to: str
    added: bool  # False if the link was there already, or for a dry run
    commit: str = ""
    remarks: tuple[str, ...] = ()
    diff: str = ""  # only from a dry run


def suggest_links(workspace: Workspace, note: str | None = None, limit: int | None = None) -> list[SuggestedLink]:
    """Best first: `PER_NOTE` for the note, or for every note, unless `limit` says how many in all."""
    vault = map_vault(workspace)
    sources = list(vault.searchable) if note is None else [_find_note(vault, note)]
    if not sources:
        return []
    advisor = link_advisor(vault, load_trails(workspace), sources)
    each_note = limit if limit and note is not None else PER_NOTE
    compared = workspace.reporter.track("Comparing notes", sources)
    found = [suggestion for source in compared for suggestion in advisor.suggest(source, each_note)]
    found.sort(key=lambda suggestion: (-suggestion.score, suggestion.source, suggestion.target))
    best = found if limit is None else _each_pair_once(found)[:limit]
    return [SuggestedLink(each.source, each.target, round(each.score, 3), advisor.explain(each)) for each in best]


def link_advisor(vault: VaultMap, trails: list[Trail], sources: list[str]) -> LinkAdvisor:
    graph = LinkGraph(vault.describe_all(), trails, addresses_in(vault))
    texts = {path: (note_title(path), _words_of(vault, path)) for path in dict.fromkeys([*vault.searchable, *sources])}
    personal = {path for path in texts if is_under(path, library.personal_folder(vault.folders))}
    barred = texts.keys() - vault.searchable.keys() | (set() if personal.issuperset(sources) else personal)
    return LinkAdvisor(graph, texts, barred)


def add_link(workspace: Workspace, note: str, to: str, *, dry_run: bool = False) -> AddedLink:
    """Lists `to` under the note's Related heading, in the vault's own style of link."""
    with deliberating(workspace, dry_run) as draft:
        source, target = _find_note(draft.vault, note), _find_note(draft.vault, to)
        _refuse_unfit(draft, source, target)
        if not draft.add_link(source, target):
            why = draft.vault.notes[source].problem or "a plugin owns it, or a code fence or comment is left open"
            raise VaultlearnError(f"No link can be added to {source}: {why}.", "Add the link in your editor.")
        subject = shorten(one_line(f"Link: {note_title(source)} to {note_title(target)}"), LINE_WIDTH)
        applied = draft.apply(f"{subject}\n\nFrom: {one_line(source)}\nTo: {one_line(target)}\n")
        is_added = bool(applied.written) and not dry_run
        return AddedLink(source, target, is_added, applied.commit, applied.remarks, applied.diff)


def _refuse_unfit(draft: Deliberation, source: str, target: str) -> None:
    if source == target:
        raise VaultlearnError(f"Both names mean {source}.", "Name two different notes.")
    if is_under(target, draft.folders.workshop):
        raise VaultlearnError(f"{target} is still in the workshop.", "Promote it first, or link to it in your editor.")
    if draft.private([source, target]) == {target}:
        problem = f"{target} is personal or ignored by git, and a shared note must not name it."
        raise VaultlearnError(problem, "Link the other way round.")


def _find_note(vault: VaultMap, reference: str) -> str:
    """By a file's path, a lesson's id, or whatever a wikilink could say."""
    file = Path(reference).expanduser().resolve()
    on_disk = file.relative_to(vault.root).as_posix() if file.is_relative_to(vault.root) else None
    by_id = (path for path, note in vault.notes.items() if note.lesson_id and note.lesson_id == reference.lower())
    by_link = vault.resolver.resolve("", reference.replace("\\", "/").removeprefix("[[").removesuffix("]]"))
    if found := next((path for path in (on_disk, *by_id, by_link) if path in vault.notes), None):
        return found
    raise VaultlearnError(
        f"No note in {vault.root} is called `{reference}`.", "Give its name, its path in the vault, or a lesson's id."
    )


def _words_of(vault: VaultMap, path: str) -> str:
    """A lesson is its statement, since the rest of its note is much the same as any other's."""
    note = vault.notes[path]
    if note.lesson_id or not note.digest:
        return note.summary
    try:
        return _ADDRESS.sub(" ", decode_text((vault.root / path).read_bytes())[:MAX_CHARACTERS])
    except (OSError, UnicodeDecodeError):
        return ""


def _each_pair_once(suggestions: Iterable[Suggestion]) -> list[Suggestion]:
    best: dict[frozenset[str], Suggestion] = {}
    for suggestion in suggestions:
        best.setdefault(frozenset((suggestion.source, suggestion.target)), suggestion)
    return list(best.values())
