"""What later syncs do to a candidate that another was merged into."""

import pytest

from tests.support.candidates import add_candidate, lesson_in
from tests.support.logs import ran, replied, said, write_log

NO_TSC = [ran("make types", ok=False, output="sh: tsc: command not found"), ran("npm ci"), ran("make types")]
NO_FLAG = [ran("helm lint --quick", ok=False, output="Error: unknown flag: --quick"), ran("helm lint")]


@pytest.fixture
def work(cli, tmp_path):
    def work(days, steps):
        for day in days:
            write_log(tmp_path / "logs", f"work-{day}", day, [said(f"Look at bug {day}"), *steps, replied("Done.")])
        cli("sync", "--source", tmp_path / "logs")
        return sorted(cli.json("list"), key=lambda each: each["first_seen"])

    return work


def test_it_keeps_its_wording_and_gains_the_evidence_of_both(work, cli):
    work(range(2), NO_TSC)
    heir, merged = work(range(2, 6), NO_FLAG)
    cli("merge", merged["id"], "--into", heir["id"])
    for day, steps in enumerate((NO_FLAG, NO_TSC), 6):
        [after] = work([day], steps)
        assert (after["statement"], after["path"], after["status"]) == (heir["statement"], heir["path"], "ready")
        assert after["sessions"] == day + 1


def test_it_is_ready_if_the_merged_one_was(work, cli):
    work([0], [ran("cargo test", ok=False, output="/cache: Permission denied"), ran("CARGO_HOME=.cargo cargo test")])
    heir, merged = work(range(1, 4), NO_FLAG)
    assert (heir["status"], merged["status"]) == ("seen", "ready")
    cli("merge", merged["id"], "--into", heir["id"])
    [after] = work([], [])
    assert (after["statement"], after["status"], after["sessions"]) == (heir["statement"], "ready", 4)


def test_it_stops_being_ready_when_the_person_changes_their_mind(work, cli):
    work(range(3), [said("No, use pnpm instead of npm.")])
    heir, merged = work(range(3, 6), [said("Never commit generated files.")])
    cli("merge", merged["id"], "--into", heir["id"])
    found = {each["id"]: each["status"] for each in work(range(6, 9), [said("No, use npm instead of pnpm.")])}
    assert found.pop(heir["id"]) == "seen"
    assert list(found.values()) == ["ready"]


def test_reverting_the_merge_gives_the_heir_its_own_dates_back(work, cli):
    work(range(2), NO_TSC)
    merged, heir = work(range(2, 4), NO_FLAG)
    cli("promote", heir["id"])
    cli("merge", merged["id"], "--into", heir["id"])
    cli("revert", merged["id"])
    [after] = cli.json("list", "--status", "promoted")
    assert (after["first_seen"], after["sessions"]) == (heir["first_seen"], 2)


def test_a_reverted_lesson_gains_the_projects_of_a_merge(cli, vault):
    cli("promote", heir := add_candidate(vault, "Tabs", "Indent with tabs.", scope=("shop",)))
    cli("revert", heir)
    cli("merge", add_candidate(vault, "Tabs too", "Use tabs.", scope=("blog",)), "--into", heir)
    assert lesson_in(vault, heir).scope == ("blog", "shop")


def test_a_candidate_that_is_remembered_for_every_project_keeps_that_scope(work, cli):
    rule = "Never use pip in this repo, always use uv."
    work(range(2), [said(rule)])
    cli("remember", rule, "--global")
    assert [each["scope"] for each in work([2], [said(rule)])] == [["*"]]
