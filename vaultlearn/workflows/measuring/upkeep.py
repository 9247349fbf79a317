"""What a sync does for the library: files proposals, and carries out the policies that the person turned on."""

from vaultlearn.config.upkeep import UpkeepSettings
from vaultlearn.workflows.lessons import read_catalog
from vaultlearn.workflows.reviewing.verdicts import Outcome
from vaultlearn.workflows.workspace import Workspace


def keep_up(workspace: Workspace) -> list[Outcome]:
    """Commits nothing unless a policy is on. A verdict that can't be carried out is a warning."""
    catalog = read_catalog(workspace)
    if workspace.user.upkeep == UpkeepSettings() and not catalog.with_status("promoted"):
        return []
    from vaultlearn.workflows.measuring.policies import promote_by_policy, tend_library

    with workspace.locked():
        return [*tend_library(workspace, catalog), *promote_by_policy(workspace, catalog)]
