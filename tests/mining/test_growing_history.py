"""Decisions, discoveries and questions come out the same whether a history is synced at once or day by day."""

from tests.support.cli import Cli
from tests.support.history import contents
from tests.support.logs import replied, said, write_log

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
