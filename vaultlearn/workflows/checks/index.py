"""Whether the notes can be searched, and the links in the library lead somewhere. It builds no index."""

from collections.abc import Iterator

from vaultlearn.model.reporting import Check
from vaultlearn.search import chroma
from vaultlearn.search.index import check_server
from vaultlearn.text.terminal import counted
from vaultlearn.vault.files import is_under
from vaultlearn.vault.vault_map import VaultMap
from vaultlearn.workflows.notes import map_vault
from vaultlearn.workflows.workspace import Workspace

NAMED_AT_MOST = 3


def check(workspace: Workspace) -> Iterator[Check]:
    vault, cache = map_vault(workspace), workspace.cache_folder
    notes = counted(len(vault.searchable), "note")
    if server := workspace.user.index.server:
        check_server(cache, server)
        yield Check("index", "ok", f"{notes} to search, on {server}")
    elif chroma.is_usable(cache):
        yield Check("index", "ok", f"{notes} to search, in {cache}")
    else:
        yield Check("index", "ok", f"{notes} to search. The index is built when it is next needed.")
    if unread := [f"{path} ({note.problem})" for path, note in vault.searchable.items() if note.problem]:
        detail = f"{counted(len(unread), 'note')} can't be fully read: {'; '.join(unread[:NAMED_AT_MOST])}"
        yield Check("index", "warning", detail, "They stay link targets, and get no backlinks until they are mended.")
    yield from _broken_links(vault)


def _broken_links(vault: VaultMap) -> Iterator[Check]:
    for path, note in vault.notes.items():
        for link in note.links if is_under(path, vault.folders.library) else ():
            if vault.resolver.resolve(path, link.target) is None:
                meant = vault.link_by_alias(path, link.target)
                fix = f"An alias doesn't resolve: write {meant}" if meant else "Correct the link, or remove it."
                yield Check("links", "warning", f"{path} links to {link.target}, which isn't there.", fix)
