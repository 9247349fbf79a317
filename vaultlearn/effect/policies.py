"""Turns what `effect` finds into proposals for `review`, or into verdicts that a policy allows."""

from collections.abc import Iterator
from contextlib import contextmanager

from vaultlearn.effect.assess import Assessor
from vaultlearn.effect.diagnosis import Effect
from vaultlearn.effect.feedback import standing_proposal
from vaultlearn.errors import VaultlearnError
from vaultlearn.ledger.evidence import ProposalStore
from vaultlearn.model.lesson import WORDED_BY, Lesson, Proposal, digest
from vaultlearn.review.promote import AlreadySaidError, promote
from vaultlearn.review.queue import accept
from vaultlearn.review.verdict import Outcome
from vaultlearn.review.withdraw import revert
from vaultlearn.search.similarity import Opponents
from vaultlearn.vault.catalog import Catalog
from vaultlearn.workspace.workspace import Workspace


def propose_changes(workspace: Workspace, catalog: Catalog) -> list[Effect]:
    """Measures the library against the whole history, which is why a sync leaves it to `review` if it can."""
    promoted = catalog.with_status("promoted")
    effects = Assessor(workspace, catalog).effects(promoted) if promoted else []
    proposals = [(proposal, effect.lesson.statement) for effect in effects for proposal in _proposals(effect)]
    with workspace.locked(), workspace.ledger.transaction():
        ProposalStore(workspace.ledger).renew(proposals)
    return effects


def keep_up(workspace: Workspace, catalog: Catalog) -> list[Outcome]:
    """Commits nothing unless a policy is on. A verdict that can't be carried out is a warning."""
    return [*_tend_library(workspace, catalog), *_promote_by_policy(workspace, catalog)]


def _tend_library(workspace: Workspace, catalog: Catalog) -> Iterator[Outcome]:
    policy = workspace.user.upkeep
    effects = propose_changes(workspace, catalog) if policy.revert_harmed or policy.set_standing else []
    unanswered = [proposal for proposal, _ in ProposalStore(workspace.ledger).unanswered()]
    for effect in effects:
        lesson, found = effect.lesson, effect.measurement
        with _warning_on_failure(workspace, lesson):
            if policy.revert_harmed and found.verdict == "harmed":
                reason = f"By the policy revert_harmed. {found.why} Before: {found.before}. After: {found.after}."
                yield revert(workspace, lesson.id, reason=reason)
            elif policy.set_standing and not effect.is_under_evaluation and standing_proposal(effect) in unanswered:
                yield accept(workspace, standing_proposal(effect))


def _promote_by_policy(workspace: Workspace, catalog: Catalog) -> Iterator[Outcome]:
    """One that repeats or contradicts a library lesson would change it, and so is left for `review`."""
    library = catalog.with_status("promoted")
    for lesson in catalog.inbox():
        twin_mark = f"has-twin:{lesson.id}:{digest(lesson.statement)}"  # finding a twin takes the search index
        if lesson.kind not in workspace.user.upkeep.promote or not _is_the_persons_own(lesson):
            continue
        if workspace.ledger.mark(twin_mark) or Opponents(library).of(lesson):
            continue
        reason = f"By the policy that promotes each ready {lesson.kind}."
        with _warning_on_failure(workspace, lesson):
            try:
                yield promote(workspace, lesson.id, stop_at_twin=True, reason=reason)
                library.append(lesson)
            except AlreadySaidError as found:
                workspace.ledger.set_mark(twin_mark, found.twin.id)


def _proposals(effect: Effect) -> Iterator[Proposal]:
    """A revision would start its evaluation afresh, so none is proposed until that has had its time.

    A wider scope doesn't wait, since the other project goes without the lesson meanwhile.
    """
    for _, proposal in effect.remedies:
        if proposal and not (proposal.verdict == "revise" and proposal.scope is None and effect.is_under_evaluation):
            yield proposal
    if effect.earned != effect.lesson.standing:
        yield standing_proposal(effect)


def _is_the_persons_own(lesson: Lesson) -> bool:
    """Ready by its evidence, all of it typed. A lesson that was reverted has its status from a verdict instead."""
    is_ready = lesson.digests.get("status") == lesson.status == "ready"
    is_typed = bool(lesson.evidence) and all(each.role == "person" for each in lesson.evidence)
    return is_ready and is_typed and not lesson.needs_wording and lesson.text_of(WORDED_BY) in ("", "person")


@contextmanager
def _warning_on_failure(workspace: Workspace, lesson: Lesson) -> Iterator[None]:
    try:
        yield
    except VaultlearnError as error:
        workspace.reporter.warn(f"A policy couldn't act on {lesson.path}. {error.problem} {error.fix}")
