"""The verdicts that a sync carries out: promotions that the person approved in an editor."""

from collections.abc import Iterable

from vaultlearn.errors import VaultlearnError
from vaultlearn.model.lesson import Lesson
from vaultlearn.vault.catalog import BRANCH, best_first
from vaultlearn.workflows.reviewing.promote import promote
from vaultlearn.workflows.reviewing.verdicts import Outcome
from vaultlearn.workflows.workspace import Workspace


def approved(lessons: Iterable[Lesson]) -> list[Lesson]:
    return best_first(lesson for lesson in lessons if lesson.status == "approved" and not lesson.text_of(BRANCH))


def carry_out_verdicts(workspace: Workspace, lessons: Iterable[Lesson]) -> list[Outcome]:
    """One that can't be carried out is a warning, and waits for the next sync."""
    outcomes = []
    for lesson in approved(lessons):
        try:
            outcomes.append(promote(workspace, lesson.id))
        except VaultlearnError as error:
            workspace.reporter.warn(f"The approved note {lesson.path} is waiting. {error.problem} {error.fix}")
    return outcomes


def in_words(outcome: Outcome) -> str:
    commit = f" (commit {outcome.commit})" if outcome.commit else ""
    return "\n  ".join([f"{outcome.id}  {outcome.summary}{commit}", *outcome.remarks])
