"""Two clones of one vault, and a bare remote."""

from typing import NamedTuple

import pytest

from tests.support.candidates import add_candidate, lesson_in, note_of
from tests.support.cli import Cli
from tests.support.git import commit_all, git, subjects
from tests.support.history import UV, contents, edit, lesson_about, teach
from vaultlearn.admin.demo import write_demo_logs
from vaultlearn.config.loader import save_setting
from vaultlearn.model.lesson import Item, Section
from vaultlearn.review.promote import promote
from vaultlearn.review.queue import accept, decline, open_proposals
from vaultlearn.workspace.lessons import read_catalog
from vaultlearn.workspace.workspace import open_workspace

PNPM = ("Use pnpm", "Install packages with pnpm.")
LOCK = ("Keep the lock file", "Install packages from the pnpm lock file, and commit it with the change.")
STORE = ("Prune the store", "If pnpm fails to install packages, prune its store.")


class Clone(NamedTuple):
    root: object
    cli: Cli

    def promote(self, *note, options=(), **fields):
        self.cli("promote", lesson_id := add_candidate(self.root, *note, **fields), *options)
        return lesson_id

    def exchange(self, how="--no-rebase"):
        git(self.root, "pull", "--no-edit", how)
        git(self.root, "push")

    def proposals(self):
        with open_workspace(self.root) as workspace:
            return open_proposals(workspace, read_catalog(workspace))


@pytest.fixture
def team(vault, tmp_path):
    git(tmp_path, "clone", "--bare", vault, "remote.git")
    for name in ("one", "two"):
        git(tmp_path, "clone", "remote.git", name)
        Cli(tmp_path / name)("sync")
    return [Clone(tmp_path / name, Cli(tmp_path / name)) for name in ("one", "two")]


def share(one, two, how="--no-rebase"):
    one.exchange(how)
    two.exchange(how)
    one.exchange(how)


def promoted_in(clone):
    return {lesson["id"] for lesson in clone.cli.json("list", "--status", "promoted")}


@pytest.mark.parametrize("how", ["--no-rebase", "--rebase"])
def test_different_promotions_merge_with_their_indexes_and_backlinks(team, how):
    one, two = team
    first = one.promote(*PNPM)
    share(one, two)
    ids = {first, one.promote(*LOCK), two.promote(*STORE)}
    ids |= {clone.promote(title, f"{title} is blue.", kind="fact") for clone, title in ((one, "Sky"), (two, "Logo"))}
    share(one, two, how)
    assert promoted_in(one) == promoted_in(two) == ids
    assert contents(one.root / "library") == contents(two.root / "library")
    assert lesson_in(two.root, first).sections["Related"].count("- [[") == 2
    indexes = [(two.root / "library" / folder / "index.md").read_text() for folder in ("rules", "facts")]
    assert [(index.count("# "), index.count("- [[")) for index in indexes] == [(1, 3), (1, 2)]
    page = (two.root / "library/projects/shop-api.md").read_text()
    assert (page.count("## Rules"), page.count("## Facts"), page.count("[[")) == (1, 1, 5)


def test_backlinks_in_a_shared_note_of_the_teams_own_merge_too(team):
    one, two = team
    save_setting(one.root / "vaultlearn.toml", ("library", "backlinks_in_own_notes"), True)
    (one.root / "Packages.md").write_bytes(b"# pnpm\r\n\r\nWe install packages with pnpm.")
    commit_all(one.root)
    share(one, two)
    one.promote(*LOCK)
    two.promote(*STORE)
    share(one, two)
    text = (one.root / "Packages.md").read_bytes()
    assert (text.count(b"## Related"), text.count(b"\r\n- [[")) == (1, 2)


@pytest.mark.parametrize("verdict", ["retire", "revert"])
def test_taking_a_lesson_out_merges_with_a_neighbours_promotion(team, verdict):
    one, two = team
    gone, kept = one.promote("A rule", "Deploy on Mondays."), one.promote("C rule", "Write in British English.")
    share(one, two)
    one.cli(verdict, gone)
    new = two.promote("B rule", "Sign every tag.")
    share(one, two)
    assert promoted_in(two) == {kept, new}
    assert (two.root / "library/rules/index.md").read_text().count("|A rule]]") == (verdict == "retire")


def test_two_rewordings_of_one_lesson_are_still_a_conflict(team):
    one, two = team
    lesson_id = one.promote(*PNPM)
    share(one, two)
    one.cli("revise", lesson_id, "--statement", "Use pnpm 9.")
    two.cli("revise", lesson_id, "--statement", "Use pnpm 10.")
    note = note_of(two.root, lesson_id)
    one.exchange()
    assert "CONFLICT" in git(two.root, "pull", "--no-rebase", check=False)
    assert "\n<<<<<<< ours\n" in note.read_text()


@pytest.mark.parametrize("answer", [accept, decline])
def test_the_same_lesson_promoted_twice_is_proposed_until_someone_answers(team, answer):
    one, two = team
    ids = {one.promote(*PNPM), two.promote(PNPM[0], "Always use pnpm to install packages.")}
    share(one, two)
    (proposal,) = two.proposals()
    assert {proposal.lesson, proposal.other} == ids
    assert one.cli.json("review")["proposals"][0]["lesson"] == proposal.lesson
    with open_workspace(two.root) as workspace:
        answer(workspace, proposal)
    share(two, one)
    assert one.proposals() == []
    assert promoted_in(one) == ({proposal.other} if answer is accept else ids)


def test_one_id_promoted_on_two_laptops_on_different_days_merges(team):
    one, two = team
    for clone, day in ((one, "2026-03-09"), (two, "2026-03-05")):
        with open_workspace(clone.root) as workspace:
            promote(workspace, add_candidate(clone.root, *PNPM, id="k0000001"), day=day)
    share(one, two)
    assert lesson_in(one.root, "k0000001").text_of("promoted") == "2026-03-05"


def test_after_a_pull_covered_candidates_fold_and_the_library_is_not_edited(team):
    one, two = team
    covered = add_candidate(two.root, "pnpm", "Always install packages with pnpm.")
    elsewhere = add_candidate(two.root, "pnpm there", "Install packages with pnpm.", scope=["blog"])
    opposite = add_candidate(two.root, "No pnpm", "Don't install packages with pnpm.")
    add_candidate(two.root, *PNPM, id="k0000001")
    one.promote(*PNPM, id="k0000001")
    share(one, two)
    two.cli("sync")
    assert {lesson["id"] for lesson in two.cli.json("list")} == {elsewhere, opposite}
    assert two.cli.json("show", covered)["id"] == "k0000001"
    assert not (two.root / "workshop/correction/Use pnpm.md").exists()
    assert git(two.root, "status", "--porcelain") == ""


def test_a_copy_with_the_persons_own_words_is_not_deleted(team):
    one, two = team
    note = note_of(two.root, add_candidate(two.root, *PNPM, id="k0000001"))
    edit(note, "## Evidence", "## Mine\n\nIt took a day.\n\n## Evidence")
    one.promote(*PNPM, id="k0000001")
    share(one, two)
    two.cli("sync")
    assert "It took a day." in note.read_text()


def test_private_mode_keeps_quotes_out_of_history(team):
    one, _ = team
    save_setting(one.root / "vaultlearn.toml", ("library", "private"), True)
    examples = Section("Examples", (Item("as I told you about use pnpm, time 1"), Item("In CI too")))
    lesson_id = one.promote(*PNPM, sections=(examples,))
    one.cli("merge", add_candidate(one.root, *LOCK), "--into", lesson_id)
    assert lesson_in(one.root, lesson_id).sections == {"Examples": "- In CI too"}
    assert "I told you" not in git(one.root, "log", "-p")


def test_a_personal_lesson_is_never_committed_or_named(team):
    one, _ = team
    one.promote(*PNPM)
    history = subjects(one.root)
    secret = one.promote("Quirk", "Install packages with pnpm in my scratch folder.", options=["--personal"])
    assert secret in promoted_in(one)
    assert subjects(one.root) == history
    assert "[[Use pnpm" in note_of(one.root, secret).read_text()
    shared = add_candidate(one.root, *STORE)
    edit(note_of(one.root, shared), "## Evidence", "## Lessons\n\n- Also [[Quirk]]\n\n## Evidence")
    one.cli("promote", shared)
    one.cli("revise", secret, "--when", "installing")
    one.cli("merge", shared, "--into", secret, status=1)
    one.cli("merge", secret, "--into", shared)
    one.cli("revert", secret)
    commit_all(one.root)
    everything = git(one.root, "log", "-p").lower()
    assert not any(word in everything for word in ("quirk", "scratch", secret))


def test_a_lesson_that_a_teammate_reverts_is_a_candidate_again_for_whoever_taught_it(team, tmp_path):
    one, two = team
    logs = teach(tmp_path / "logs", UV, [1, 2])
    one.cli("sync", "--source", logs)
    lesson_id = lesson_about(one.cli, "pip")["id"]
    one.cli("promote", lesson_id)
    share(one, two)
    two.cli("revert", lesson_id)
    share(two, one)
    assert "was reverted" in one.cli("sync", "--source", logs).stderr
    assert lesson_about(one.cli, "pip")["status"] == "ready"


def test_a_candidate_that_a_reverted_lesson_had_covered_returns(team):
    one, two = team
    own = add_candidate(two.root, "With pnpm", "Install the packages with pnpm.")
    lesson_id = one.promote(*PNPM)
    for status in ("merged", "ready"):
        share(one, two)
        two.cli("sync")
        assert lesson_in(two.root, own).status == status
        one.cli("revert", lesson_id)


def test_private_mode_keeps_every_typed_turn_out_of_every_kind_of_note(cli, vault, tmp_path):
    save_setting(vault / "vaultlearn.toml", ("library", "private"), True)
    cli("sync", "--source", write_demo_logs(tmp_path / "logs"))
    for lesson in cli.json("list", "--kind", "decision", "--kind", "question", "--kind", "discovery"):
        cli("promote", lesson["id"], "--statement", f"A {lesson['kind']} in my own words.")
    bodies = b"".join(note for path, note in contents(vault / "library").items() if "index" not in path).decode()
    assert "Round after every step." in bodies
    for words in ("“", "off by a cent", "payment provider", "key insight", "retry limit for webhooks?"):
        assert words not in bodies
