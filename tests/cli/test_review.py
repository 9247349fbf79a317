import pytest

from tests.support.candidates import add_candidate, lesson_in
from tests.support.history import edit
from vaultlearn.model.lesson import Proposal
from vaultlearn.review.queue import file_proposal
from vaultlearn.workspace.workspace import open_workspace

STATEMENTS = ["Install packages with pnpm.", "Sign every tag.", "Deploy on Mondays.", "Write in British English."]


@pytest.fixture
def review(cli, monkeypatch):
    """Runs it as at a terminal, with these keys."""
    monkeypatch.setattr("vaultlearn.cli.output.is_interactive", lambda: True)
    return lambda keys: cli("review", input=keys).stdout


@pytest.fixture
def queue(vault):
    return [add_candidate(vault, f"Rule {n}", text, score=1 - n / 10) for n, text in enumerate(STATEMENTS)]


def statuses(vault, ids):
    return [lesson_in(vault, lesson_id).status for lesson_id in ids]


def test_a_key_gives_each_verdict(vault, review, queue):
    screen = review(f"p?Rm{queue[0]}\ns")
    assert statuses(vault, queue) == ["promoted", "rejected", "merged", "ready"]
    assert "1 promoted, 1 rejected, 1 merged." in screen


def test_a_slip_can_be_undone(vault, review, queue):
    assert "No verdicts" in review("pruuq")
    assert statuses(vault, queue) == ["ready"] * 4


def test_an_error_shows_the_same_candidate_again(vault, review, queue):
    assert "No lesson has the id" in review("mnonsense\nrq")
    assert statuses(vault, queue)[:2] == ["rejected", "ready"]


def test_an_edit_is_read_before_the_verdict(vault, review, queue, monkeypatch):
    monkeypatch.setattr("click.edit", lambda filename: edit(vault / filename, "pnpm.", "pnpm 9."))
    review("epq")
    assert lesson_in(vault, queue[0]).statement == "Install packages with pnpm 9."


def test_promoting_asks_for_wording_where_it_is_needed(vault, review):
    lesson_id = add_candidate(vault, "Vague", "Not that one.", needs_wording=True)
    review("p\npUse the staging database.\n")
    lesson = lesson_in(vault, lesson_id)
    assert (lesson.status, lesson.statement) == ("promoted", "Use the staging database.")


@pytest.mark.parametrize(("answer", "status"), [("y", "merged"), ("n", "promoted")])
def test_promoting_what_the_library_says_offers_a_merge(vault, cli, review, answer, status):
    cli("promote", add_candidate(vault, "First", STATEMENTS[0]))
    again = add_candidate(vault, "Again", "Always use pnpm to install packages.")
    assert "say this already" in review(f"p{answer}\n")
    assert lesson_in(vault, again).status == status


@pytest.mark.parametrize(("key", "scope"), [("y", ("*",)), ("n", ("shop-api",))])
def test_a_filed_proposal_is_asked_once(vault, cli, review, key, scope):
    cli("promote", lesson_id := add_candidate(vault, "First", STATEMENTS[0]))
    proposal = Proposal("revise", lesson_id, "It holds in three projects.", scope=("*",))
    for keys, shown in ((key, proposal.why), ("", "Nothing is ready")):
        with open_workspace(vault) as workspace:
            file_proposal(workspace, lesson_in(vault, lesson_id), proposal)
        assert shown in review(keys)
    assert lesson_in(vault, lesson_id).scope == scope


def test_without_a_terminal_it_lists_and_asks_nothing(vault, cli, queue):
    add_candidate(vault, "Early", "Too soon to tell.", status="seen")
    screen = cli("review", input="pppp").stdout
    assert all(text in screen for text in (*STATEMENTS, "1 candidate still gathering"))
    assert statuses(vault, queue) == ["ready"] * 4
    assert len(cli.json("review", "--all")["candidates"]) == 5
