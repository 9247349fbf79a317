"""Changes to the library that `review` puts to the person: near-duplicates, and whatever else was filed."""

from collections.abc import Iterator

from vaultlearn.ledger.proposals import ProposalStore
from vaultlearn.model.lesson import Lesson
from vaultlearn.model.proposal import Proposal
from vaultlearn.vault.catalog import Catalog
from vaultlearn.vault.library import is_personal
from vaultlearn.workflows.workspace import Workspace

DISTINCT_FROM = "distinct-from"


def file_proposal(workspace: Workspace, lesson: Lesson, proposal: Proposal) -> None:
    """Safe to repeat. It lapses when the lesson is reworded or leaves the library."""
    ProposalStore(workspace.ledger).file(proposal, lesson.statement)


def open_proposals(workspace: Workspace, catalog: Catalog) -> list[Proposal]:
    promoted = {lesson.id: lesson for lesson in catalog.with_status("promoted")}
    filed = [
        proposal
        for proposal, statement in ProposalStore(workspace.ledger).unanswered()
        if proposal.lesson in promoted and promoted[proposal.lesson].statement == statement
    ]
    by_subject = {}
    for proposal in (*_near_duplicates(workspace, catalog), *filed):
        if not proposal.other or proposal.other in promoted:
            pair = {proposal.lesson, proposal.other}
            if proposal.verdict != "merge" or not _are_distinct(*(promoted[each] for each in pair if each)):
                by_subject[(proposal.verdict, *sorted(pair))] = proposal
    return list(by_subject.values())


def _near_duplicates(workspace: Workspace, catalog: Catalog) -> Iterator[Proposal]:
    """Found afresh from the notes, so a lesson that two clones both promoted comes up in either after a pull."""
    promoted = catalog.with_status("promoted")
    if len(promoted) < 2:
        return
    from vaultlearn.workflows.embedding import load_embedder
    from vaultlearn.workflows.sameness import LIKELY, alike_pairs

    def seniority(lesson: Lesson) -> tuple[bool, str, str]:
        return is_personal(lesson, catalog.folders), lesson.text_of("promoted"), lesson.id

    pairs = alike_pairs(promoted, promoted, load_embedder(workspace), LIKELY)
    for lesson, heir, _ in sorted(pairs, key=lambda pair: (-pair[2], pair[0].id)):
        if seniority(heir) < seniority(lesson):
            yield Proposal("merge", lesson.id, "The library says this twice.", heir.id)


def _are_distinct(*lessons: Lesson) -> bool:
    return any(one.id in other.list_of(DISTINCT_FROM) for one in lessons for other in lessons)
