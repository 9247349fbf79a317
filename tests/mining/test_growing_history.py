"""Candidates come out the same whether a history is synced at once or day by day."""

import pytest

from benchmarks.instalments import logs_by_day, synced
from tests.support.cli import Cli
from tests.support.history import contents
from tests.support.logs import edited, ran, replied, said, write_log
from tests.support.shared import shared

OFFER = "Option 1: Keep jobs in Redis, but that is one more service.\nOption 2: Keep jobs in Postgres.\nWhich?"
DAYS = [
    [said("Where are the feature flags defined?"), replied(OFFER), said("Go with option 2, we run it anyway.")],
    [said("Find the leak"), replied("<memory_note>The image resizer leaks memory on animated files.</memory_note>")],
    [said("where are feature flags defined?"), replied("In flags.toml.")],
    [said("The resizer leaks memory whenever an image is animated."), replied(OFFER), said("Option 1 after all.")],
    [said("Where do we define the feature flags?")],
]


def test_a_history_gives_the_same_candidates_at_once_and_day_by_day(cli, vault, tmp_path):
    for day, steps in enumerate(DAYS):
        write_log(tmp_path / "logs", f"session-{day}", day, steps)
        cli("sync", "--source", tmp_path / "logs")
    at_once = Cli(tmp_path / "other")
    at_once("init", at_once.vault)
    at_once("sync", "--source", tmp_path / "logs")

    def candidates(run):
        found = run.json("list", "--kind", "decision", "--kind", "discovery", "--kind", "question")
        return sorted((each["kind"], each["id"], each["status"], each["statement"], each["sessions"]) for each in found)

    assert [each[0] for each in candidates(cli)] == ["decision", "discovery", "question"]
    assert candidates(cli) == candidates(at_once)

    (vault / "Unrelated.md").write_text("A new note makes the miners run again.\n")
    before = contents(vault)
    cli("sync", "--source", tmp_path / "logs")
    assert contents(vault) == before


def test_a_real_history_gives_the_same_ready_notes_and_quotes_at_once_and_day_by_day(tmp_path):
    days = logs_by_day(shared("corpus/histories/chkit"))

    def ready(name, instalments):
        lessons = synced(tmp_path / name, instalments)
        return sorted(
            (each.kind, each.statement, each.sessions, sorted(q.turn for q in each.evidence)) for each in lessons
        )

    at_once = ready("at once", [[log for logs in days for log in logs]])
    assert {"discovery", "procedure", "recovery"} <= {kind for kind, *_ in at_once}
    assert ready("by day", days) == at_once


@pytest.fixture
def work(cli, tmp_path):
    def work(days, command, reaction=()):
        for day in days:
            steps = [
                said(f"Look at bug {day}"),
                edited("/work/shop-api/cart.py"),
                ran(command),
                replied("Done."),
                *reaction,
            ]
            write_log(tmp_path / "logs", f"work-{day}", day, steps)
        cli("sync", "--source", tmp_path / "logs")
        return cli.json("list", "--kind", "procedure")

    return work


MAKE, BAZEL = "make fmt && make lint && make test", "bazel run format && bazel run lint && bazel test //..."
COMPLAINT = [said("No, that is wrong.")]


def test_a_procedure_whose_steps_change_keeps_its_note_and_loses_the_quotes_of_the_old_steps(work):
    [before] = work(range(3), MAKE)
    [after] = work(range(3, 8), BAZEL)
    assert (after["id"], after["sessions"], "bazel" in after["statement"]) == (before["id"], 5, True)
    assert all("bazel" in each["quote"] for each in after["evidence"])


def test_a_procedure_that_later_runs_discredit_is_archived_until_others_bear_it_out(work, cli, vault):
    [before] = work(range(3), MAKE)
    assert work(range(3, 6), MAKE, COMPLAINT) == []
    [archived] = cli.json("list", "--status", "dormant", "--kind", "procedure")
    assert (archived["statement"], archived["evidence"]) == (before["statement"], before["evidence"])
    assert "3. Run `make test`" in (vault / archived["path"]).read_text("utf-8")
    [back] = work(range(6, 9), MAKE)
    assert (back["id"], back["status"], back["sessions"]) == (before["id"], "ready", 6)


def test_a_procedure_that_the_person_reworded_is_never_archived(work, vault):
    [before] = work(range(3), MAKE)
    note = vault / before["path"]
    note.write_text(note.read_text("utf-8").replace(before["statement"], "Check with make."), "utf-8")
    [after] = work(range(3, 6), MAKE, COMPLAINT)
    assert (after["id"], after["statement"], after["sessions"]) == (before["id"], "Check with make.", 3)


def test_a_procedure_that_the_person_wrote_in_stops_being_ready_and_stays_in_the_inbox(work, vault):
    [before] = work(range(3), MAKE)
    note = vault / before["path"]
    note.write_text(note.read_text("utf-8").replace("## Steps", "## Mine\n\nAsk about this.\n\n## Steps"), "utf-8")
    [after] = work(range(3, 6), MAKE, COMPLAINT)
    assert (after["path"], after["status"], "Ask about this." in note.read_text("utf-8")) == (
        before["path"],
        "seen",
        True,
    )
