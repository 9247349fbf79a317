"""`feedback`: records that a lesson helped or harmed."""

from vaultlearn.errors import VaultlearnError
from vaultlearn.ledger.feedback import Feedback, add_feedback
from vaultlearn.model import moments
from vaultlearn.model.lesson import LIBRARY_STATUSES
from vaultlearn.text.redact import redact
from vaultlearn.text.terminal import one_line, shorten
from vaultlearn.workflows.lessons import read_catalog
from vaultlearn.workflows.workspace import Workspace

MAX_NOTE_LENGTH = 500


def record_feedback(workspace: Workspace, lesson_id: str, helped: bool, source: str, note: str = "") -> Feedback:
    lesson = read_catalog(workspace).resolve(lesson_id)
    if lesson.status not in LIBRARY_STATUSES:
        raise VaultlearnError(f"{lesson.id} is not in the library, so no agent has had it.", "Promote it first.")
    feedback = Feedback(moments.now(), lesson.id, helped, source, shorten(one_line(redact(note)), MAX_NOTE_LENGTH))
    add_feedback(workspace.data_folder, feedback)
    return feedback
