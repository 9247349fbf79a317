"""What later syncs do to a candidate that another was merged into."""

import pytest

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
