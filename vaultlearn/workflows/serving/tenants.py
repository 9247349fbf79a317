"""What one user of one vault may do through the HTTP intake."""

from collections.abc import Iterable
from dataclasses import dataclass
from pathlib import Path

from vaultlearn.errors import VaultlearnError
from vaultlearn.ledger.tokens import Grant
from vaultlearn.model.lesson import Lesson
from vaultlearn.model.reporting import Reporter
from vaultlearn.vault.library import is_personal
from vaultlearn.workflows.delivering.recall import recall
from vaultlearn.workflows.lessons import read_catalog
from vaultlearn.workflows.measuring.feedback import record_feedback
from vaultlearn.workflows.serving.receiving import Receiver, session_name
from vaultlearn.workflows.workspace import open_workspace


@dataclass(frozen=True)
class Tenant:
    """It sees its own sessions and tasks, and the vault's shared library: no candidate and no personal lesson."""

    user: str
    vault: Path
    receiver: Receiver

    def recall(self, task: str, project: str, session: str) -> list[Lesson]:
        with open_workspace(self.vault) as workspace:
            name = session and session_name(self.user, session)
            found = recall(workspace, task, project or None, session=name, agent="http", shared_only=True)
        return [each.lesson for each in found]

    def give_feedback(self, lesson_id: str, helped: bool, note: str) -> bool:
        """False if it can't see such a lesson."""
        with open_workspace(self.vault) as workspace:
            lesson = read_catalog(workspace).lessons.get(lesson_id)
            if lesson is None or lesson.status != "promoted" or is_personal(lesson, workspace.settings.folders):
                return False
            record_feedback(workspace, lesson.id, helped, f"http:{self.user}", note)
        return True


class Tenants:
    def __init__(self, reporter: Reporter) -> None:
        self._reporter = reporter
        self._receivers: dict[str, Receiver] = {}

    def of(self, grant: Grant) -> Tenant:
        if grant.vault not in self._receivers:
            self._receivers[grant.vault] = Receiver(Path(grant.vault), self._reporter)
        return Tenant(grant.user, Path(grant.vault), self._receivers[grant.vault])

    def resume(self, grants: Iterable[Grant]) -> None:
        """Opens the vaults, which takes up the tasks that were queued when the server last stopped."""
        for grant in grants:
            try:
                self.of(grant)
            except VaultlearnError as error:
                self._reporter.warn(f"The tokens for {grant.vault} won't work. {error.problem}")
