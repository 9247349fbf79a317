"""Candidates come out the same whether a history is synced at once or day by day."""

import re

import pytest

from benchmarks.instalments import logs_by_day, synced
from tests.mining.test_diagnoses import CLAIM, ERROR, PARAPHRASE
from tests.support.cli import Cli
from tests.support.history import contents
from tests.support.logs import edited, ran, read, replied, said, write_log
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


def replacing(old, new):
    return lambda note: note.write_text(note.read_text("utf-8").replace(old, new, 1), "utf-8")


TOUCHES = {
    "reworded": replacing("To check a change,", "Before a commit,"),
    "written in": replacing("## Steps", "## Mine\n\nAsk about this.\n\n## Steps"),
    "given a property": replacing("kind:", "priority: high\nkind:"),
    "tagged": replacing("tags: [", 'tags: ["later", '),
    "renamed": lambda note: note.rename(note.with_name("Mine.md")),
    "moved": lambda note: note.rename(note.parents[1] / note.name),
    "linked to": lambda note: (note.parents[2] / "Mine.md").write_text(f"See [[{note.stem}]].\n", "utf-8"),
}


@pytest.mark.parametrize("touch", TOUCHES.values(), ids=TOUCHES)
def test_a_procedure_that_the_person_touched_is_not_archived(work, vault, touch):
    [before] = work(range(3), MAKE)
    touch(vault / before["path"])
    [after] = work(range(3, 6), MAKE, COMPLAINT)
    assert (after["id"], after["status"], after["evidence"]) == (before["id"], "ready", before["evidence"])


def test_a_quote_that_was_deleted_in_the_archive_stays_deleted(work, cli, vault):
    work(range(3), MAKE)
    work(range(3, 6), MAKE, COMPLAINT)
    [archived] = cli.json("list", "--status", "dormant", "--kind", "procedure")
    note = vault / archived["path"]
    note.write_text(re.sub(r"(?s)```text\nexcerpt:.*?```\n", "", note.read_text("utf-8"), count=1), "utf-8")
    [back] = work(range(6, 9), MAKE)
    assert "work-0" not in {each["session"] for each in back["evidence"]}


@pytest.fixture
def diagnose(cli, tmp_path):
    def diagnose(name, day, claim):
        stumble, looked = ran("make import", ok=False, output=ERROR), [] if day else [read("/work/shop-api/pool.py")]
        steps = [said("Why does it fail?"), stumble, *looked, replied(claim)]
        cli("sync", "--source", write_log(tmp_path / "logs", name, day, steps).parent)
        [found] = cli.json("list", "--kind", "discovery")
        return found

    return diagnose


def test_a_discovery_that_the_person_wrote_in_keeps_its_sentence(diagnose, vault):
    first = diagnose("first", 0, CLAIM)
    replacing("\n## ", "\n## Mine\n\nI checked this.\n\n## ")(vault / first["path"])
    again = diagnose("second", 3, PARAPHRASE)
    assert (again["id"], again["status"], again["statement"]) == (first["id"], "ready", CLAIM)


@pytest.mark.parametrize("gone", ["first", "second"])
def test_a_validated_discovery_outlives_its_ledger_and_either_log(diagnose, cli, home, tmp_path, gone):
    diagnose("first", 0, CLAIM)
    before = diagnose("second", 3, PARAPHRASE)
    (tmp_path / f"logs/{gone}.jsonl").unlink()
    for file in list(home.rglob("ledger.sqlite*")) or pytest.fail("no ledger"):
        file.unlink()
    cli("sync", "--source", tmp_path / "logs")
    [after] = cli.json("list", "--kind", "discovery")
    assert (after["status"], after["statement"], after["evidence"]) == ("ready", PARAPHRASE, before["evidence"])


def test_forgetting_the_session_that_worded_a_discovery_gives_it_back_its_first_sentence(diagnose, cli, tmp_path):
    first = diagnose("first", 0, CLAIM)
    assert diagnose("second", 3, PARAPHRASE)["statement"] == PARAPHRASE
    cli("forget", "--session", "second", "--yes")
    cli("sync", "--source", tmp_path / "logs")
    [after] = cli.json("list", "--kind", "discovery")
    assert (after["statement"], after["title"], after["status"]) == (CLAIM, first["title"], "seen")
