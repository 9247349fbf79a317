"""The vault's notes and links, for any workflow."""

from collections.abc import Callable

from vaultlearn.model.surroundings import VaultNote
from vaultlearn.vault.vault_map import VaultMap
from vaultlearn.workflows.workspace import Workspace


def map_vault(workspace: Workspace) -> VaultMap:
    return VaultMap(workspace.root, workspace.settings.folders, workspace.cache_folder, workspace.reporter)


def vault_notes(workspace: Workspace) -> list[VaultNote]:
    """Every note with its resolved links, candidates included, but not the inbox and the indexes."""
    vault = map_vault(workspace)
    return [vault.describe(path) for path in vault.notes]


def link_writer(workspace: Workspace) -> Callable[[str, str], str]:
    """`link(from_path, to_path)`, in the vault's own style. Neither note need exist yet."""
    return map_vault(workspace).link
