"""The person's own feedback. Unlike an agent's, it changes the lesson's standing at once when it tips the balance."""

from msgspec import Struct

from vaultlearn.effect.standing import HARM_WEIGHT, Record
from vaultlearn.model.proposal import Proposal
from vaultlearn.workflows.measuring.effect import Effect, measure_effects
from vaultlearn.workflows.measuring.feedback import record_feedback
from vaultlearn.workflows.reviewing.revise import revise
from vaultlearn.workflows.reviewing.verdicts import Outcome
from vaultlearn.workflows.workspace import Workspace

_RANKS = {"deprecated": -1, "proven": 1}


class Standing(Struct, frozen=True):
    id: str
    standing: str
    record: Record
    change: Outcome | None = None


def give_feedback(workspace: Workspace, reference: str, helped: bool, note: str = "") -> Standing:
    with workspace.locked():
        measure_effects(workspace, [reference])  # refuses a lesson that isn't promoted, before anything is recorded
        feedback = record_feedback(workspace, reference, helped, "person", note)
        [effect] = measure_effects(workspace, [feedback.lesson])
        rise = _RANKS.get(effect.earned, 0) - _RANKS.get(effect.standing, 0)
        if not rise or (rise > 0) != helped:
            return Standing(feedback.lesson, effect.standing, effect.record)
        reason = f"{standing_proposal(effect).why} {feedback.note}"
        change = revise(workspace, feedback.lesson, standing=effect.earned, reason=reason)
        return Standing(feedback.lesson, effect.earned, effect.record, change)


def standing_proposal(effect: Effect) -> Proposal:
    why = f"Its record is {effect.record}, and harm weighs {HARM_WEIGHT} times as much."
    return Proposal("revise", effect.lesson.id, why, standing=effect.earned)
