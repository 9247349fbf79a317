"""`review`: what waits for a verdict, and the answers to proposals."""

from typing import NamedTuple

from vaultlearn.ledger.proposals import ProposalStore
from vaultlearn.model.lesson import Lesson
from vaultlearn.model.proposal import Proposal
from vaultlearn.vault.catalog import Catalog
from vaultlearn.vault.library import is_personal
from vaultlearn.workflows.lessons import read_catalog
from vaultlearn.workflows.reviewing.merge import merge
from vaultlearn.workflows.reviewing.proposals import DISTINCT_FROM, open_proposals
from vaultlearn.workflows.reviewing.retire import retire
from vaultlearn.workflows.reviewing.revise import revise
from vaultlearn.workflows.reviewing.verdicts import Outcome
from vaultlearn.workflows.workspace import Workspace

MERGE_CHOICES = 5


class Queue(NamedTuple):
    catalog: Catalog
    proposals: list[Proposal]
    candidates: list[Lesson]
    left_out: int  # candidates that are not ready yet


def review_queue(workspace: Workspace, *, everything: bool = False, kind: str | None = None) -> Queue:
    catalog = read_catalog(workspace)
    waiting = [lesson for lesson in catalog.inbox() if kind in (None, lesson.kind)]
    candidates = [lesson for lesson in waiting if everything or lesson.status == "ready"]
    proposals = [
        each for each in open_proposals(workspace, catalog) if kind in (None, catalog.lessons[each.lesson].kind)
    ]
    return Queue(catalog, proposals, candidates, len(waiting) - len(candidates))


def merge_choices(workspace: Workspace, lesson: Lesson) -> list[Lesson]:
    """The lessons nearest in meaning, in the library or the inbox."""
    from vaultlearn.workflows.embedding import load_embedder

    catalog = read_catalog(workspace)
    others = [other for other in (*catalog.with_status("promoted"), *catalog.inbox()) if other.id != lesson.id]
    vectors = load_embedder(workspace).embed([each.statement for each in (lesson, *others)])
    return [others[row] for row in (vectors[1:] @ -vectors[0]).argsort(kind="stable")[:MERGE_CHOICES]]


def accept(workspace: Workspace, proposal: Proposal) -> Outcome:
    if proposal.verdict == "merge":
        outcome = merge(workspace, proposal.lesson, proposal.other, reason=proposal.why)
    elif proposal.verdict == "retire":
        outcome = retire(workspace, proposal.lesson, reason=proposal.why, superseded_by=proposal.other)
    else:
        outcome = revise(
            workspace,
            proposal.lesson,
            reason=proposal.why,
            statement=proposal.statement,
            when=proposal.when,
            scope=proposal.scope,
            standing=proposal.standing,
        )
    ProposalStore(workspace.ledger).mark_answered(proposal)
    return outcome


def decline(workspace: Workspace, proposal: Proposal) -> Outcome | None:
    """That two lessons differ is written in one of the notes, so that nobody who shares the vault is asked again."""
    ProposalStore(workspace.ledger).mark_answered(proposal)
    if proposal.verdict != "merge":
        return None
    catalog = read_catalog(workspace)
    pair = (catalog.find(proposal.lesson), catalog.find(proposal.other))
    lesson, other = sorted(pair, key=lambda each: not is_personal(each, catalog.folders))
    distinct = [*lesson.list_of(DISTINCT_FROM), other.id]
    return revise(workspace, lesson.id, reason="They are different lessons.", properties={DISTINCT_FROM: distinct})
