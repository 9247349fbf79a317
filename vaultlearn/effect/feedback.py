"""`feedback`: records that a lesson helped or harmed."""

from msgspec import Struct

from vaultlearn.effect.assess import measure_effects
from vaultlearn.effect.diagnosis import Effect
from vaultlearn.errors import VaultlearnError
from vaultlearn.ledger.journals import Feedback, add_feedback
from vaultlearn.model import times
from vaultlearn.model.lesson import LIBRARY_STATUSES, Proposal
from vaultlearn.model.standing import HARM_WEIGHT, TrackRecord
from vaultlearn.review.amend import revise
from vaultlearn.review.verdict import Outcome
from vaultlearn.text.redact import redact
from vaultlearn.text.terminal import one_line, shorten
from vaultlearn.workspace.lessons import read_catalog
from vaultlearn.workspace.workspace import Workspace

MAX_NOTE_LENGTH = 500
_RANKS = {"deprecated": -1, "proven": 1}


def record_feedback(workspace: Workspace, lesson_id: str, helped: bool, source: str, note: str = "") -> Feedback:
    lesson = read_catalog(workspace).resolve(lesson_id)
    if lesson.status not in LIBRARY_STATUSES:
        raise VaultlearnError(f"{lesson.id} is not in the library, so no agent has had it.", "Promote it first.")
    feedback = Feedback(times.now(), lesson.id, helped, source, shorten(one_line(redact(note)), MAX_NOTE_LENGTH))
    add_feedback(workspace.data_folder, feedback)
    return feedback


class Standing(Struct, frozen=True):
    id: str
    standing: str
    record: TrackRecord
    change: Outcome | None = None


def give_feedback(workspace: Workspace, reference: str, helped: bool, note: str = "") -> Standing:
    """Unlike an agent's, the person's feedback changes the lesson's standing at once when it tips the balance."""
    with workspace.locked():
        measure_effects(workspace, [reference])  # refuses a lesson that isn't promoted, before anything is recorded
        feedback = record_feedback(workspace, reference, helped, "person", note)
        [effect] = measure_effects(workspace, [feedback.lesson])
        rise = _RANKS.get(effect.earned, 0) - _RANKS.get(effect.lesson.standing, 0)
        if not rise or (rise > 0) != helped:
            return Standing(feedback.lesson, effect.lesson.standing, effect.record)
        reason = f"{standing_proposal(effect).why} {feedback.note}"
        change = revise(workspace, feedback.lesson, standing=effect.earned, reason=reason)
        return Standing(feedback.lesson, effect.earned, effect.record, change)


def standing_proposal(effect: Effect) -> Proposal:
    why = f"Its record is {effect.record}, and harm weighs {HARM_WEIGHT} times as much."
    return Proposal("revise", effect.lesson.id, why, standing=effect.earned)
