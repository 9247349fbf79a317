import difflib
import shutil

import pytest

from tests.support.candidates import add_candidate, lesson_in, note_of
from tests.support.cli import Cli
from tests.support.git import add_hook, commit_all, committed_paths, git, subjects
from tests.support.history import contents, edit
from tests.support.shared import shared
from vaultlearn.config.loader import save_setting
from vaultlearn.model.lesson import KINDS, Item, Section
from vaultlearn.workspace.lessons import map_vault
from vaultlearn.workspace.workspace import open_workspace

CHECK = ("Use make check", "Run the tests with `make check`, since they need the services that it starts.")
FLAKY = (
    "Rerun flaky tests",
    "When the tests fail to reach the services, restart the services and run the tests again.",
)
OWN_NOTE = "# Testing\r\n\r\nThe tests need the services to be started first."


def links_of(vault, path):
    return map_vault(open_workspace(vault)).describe(path).links


def test_a_promotion_is_one_short_commit(vault, cli):
    written = Section("Already written down", (Item("`~/.claude/CLAUDE.md` says: use make"),))
    lesson_id = add_candidate(vault, *CHECK, quotes=9, when="running tests", sections=(written,))
    (outcome,) = cli.json("promote", lesson_id)
    lesson = lesson_in(vault, lesson_id)
    assert (lesson.status, lesson.statement, lesson.when, lesson.sessions) == ("promoted", CHECK[1], "running tests", 9)
    assert [sighting.at[:10] for sighting in lesson.evidence] == ["2026-03-01", "2026-03-08", "2026-03-09"]
    assert not lesson.sections
    assert not {"score", "generated", "generated-parts"} & set(lesson.properties)
    assert committed_paths(vault) == [
        "library/index.md",
        "library/projects/shop-api.md",
        outcome["path"],
        "library/rules/index.md",
    ]
    assert git(vault, "log", "-1", "--format=%s|%(trailers:key=Lesson,valueonly)") == f"Promote: {CHECK[0]}|{lesson_id}"
    assert CHECK[0] not in (vault / "workshop/Inbox.md").read_text()
    after = contents(vault)
    assert "Already promoted" in cli("promote", lesson_id).stdout
    assert contents(vault) == after


def test_a_dry_run_prints_the_diff_that_the_promotion_makes(vault, cli, tmp_path):
    lesson_id, before = add_candidate(vault, *CHECK), contents(vault)
    diff = cli("promote", lesson_id, "--dry-run").stdout
    assert contents(vault) == before
    cli("promote", lesson_id)
    shown, committed = (
        sorted(line.rstrip("\t") for line in text.splitlines() if line.startswith(("+", "-")))
        for text in (diff, git(vault, "show", "--format="))
    )
    assert shown == committed


def test_what_the_person_wrote_survives(vault, cli):
    note = note_of(vault, lesson_id := add_candidate(vault, *CHECK))
    edit(note, CHECK[1], "# Tests\n\nUse **make check**.\n\nIt took a day to find.\n\n## Mine\n\n```\na\n\n\nb\n```")
    edit(note, "- Said twice.", "- Said twice.\n- And it matters.\n\n# Aside\n\nUnder a title.")
    edit(note, "## Evidence\n", "## Evidence\n\nThe second is the best.\n")
    edit(note, "kind:", "tags: [ci] # mine\nkind:")
    note.with_name("My title.md").write_bytes(b"\xef\xbb\xbf" + note.read_bytes().replace(b"\n", b"\r\n"))
    note.unlink()
    cli("promote", lesson_id)
    text = (vault / "library/rules/My title.md").read_bytes().decode()
    assert text.startswith("\ufeff---\r\n")
    assert text.count("\n") == text.count("\r\n")
    for kept in ("# Tests", "**make check**", "a day to find", "a\r\n\r\n\r\nb", "Under a title", "the best", "# mine"):
        assert kept in text


@pytest.mark.parametrize("way", ["status", "move"])
def test_a_sync_promotes_what_was_approved_in_an_editor(vault, cli, way):
    note = note_of(vault, lesson_id := add_candidate(vault, *CHECK))
    if way == "status":
        edit(note, "status: ready", "status: approved")
    else:
        (vault / "library/ci").mkdir(parents=True)
        note.rename(vault / "library/ci" / note.name)
    cli("sync")
    assert lesson_in(vault, lesson_id).path == f"library/{'rules' if way == 'status' else 'ci'}/{note.name}"
    assert subjects(vault)[0] == f"Promote: {CHECK[0]}"
    assert git(vault, "status", "--porcelain") == ""


def test_a_lesson_that_needs_wording_is_held_until_it_has_some(vault, cli):
    first, second = (add_candidate(vault, title, "Not that one.", needs_wording=True) for title in ("One", "Two"))
    assert "--statement" in cli("promote", first, status=1).output
    cli("promote", first, "--statement", " ", status=1)
    cli("promote", first, "--statement", "Use <b>pnpm</b> for [[installs]].")
    edit(note_of(vault, second), "Not that one.", "Deploy on Mondays.")
    cli("promote", second)
    assert lesson_in(vault, first).statement == "Use <b>pnpm</b> for [[installs]]."
    assert links_of(vault, lesson_in(vault, first).path) == ()


@pytest.mark.parametrize("opted_in", [False, True])
def test_related_notes_are_linked_and_own_notes_get_a_backlink_only_by_choice(vault, cli, opted_in):
    save_setting(vault / "vaultlearn.toml", ("library", "backlinks_in_own_notes"), opted_in)
    (vault / "Testing.md").write_bytes(OWN_NOTE.encode())
    (vault / "Bread.md").write_text("Sourdough needs a long, cold rise.")
    commit_all(vault)
    cli("promote", add_candidate(vault, *CHECK), add_candidate(vault, *FLAKY))
    check, flaky = (f"library/rules/{title}.md" for title, _ in (CHECK, FLAKY))
    assert set(links_of(vault, check)) == {"Testing.md", flaky}
    assert set(links_of(vault, flaky)) == {"Testing.md", check}
    backlinks = "\r\n\r\n## Related\r\n\r\n- [[Use make check]]\r\n- [[Rerun flaky tests]]" * opted_in
    assert (vault / "Testing.md").read_bytes().decode() == OWN_NOTE + backlinks
    assert git(vault, "status", "--porcelain") == ""


def test_a_merge_is_offered_for_a_rewording_but_not_for_the_opposite(vault, cli):
    first = add_candidate(vault, "Tabs", "Indent the code with tabs.")
    again = add_candidate(vault, "Tabs again", "Always use tabs to indent code.")
    opposite = add_candidate(vault, "No tabs", "Don't indent the code with tabs.")
    cli("promote", first)
    assert cli.json("promote", opposite, "--dry-run")[0]["similar"] == ""
    assert f"vaultlearn merge {again} --into {first}" in cli("promote", again).stdout


@pytest.mark.parametrize(
    "taken", ["library/rules/retry Budget.md", "library/rules/.Retry budget.md.icloud", "Notes/Retry budget.md"]
)
def test_a_taken_name_is_neither_overwritten_nor_captured(vault, cli, taken):
    lesson_id = add_candidate(vault, "Retry budget", "Give up after three tries.")
    (vault / taken).parent.mkdir(parents=True)
    (vault / taken).write_text("mine")
    (vault / "library/Reader.md").parent.mkdir(exist_ok=True)
    (vault / "library/Reader.md").write_text("[[Retry budget]]")
    meant = links_of(vault, "library/Reader.md")
    assert cli.json("promote", lesson_id)[0]["path"] == "library/rules/Retry budget 2.md"
    assert (vault / taken).read_text() == "mine"
    assert links_of(vault, "library/Reader.md") == meant


def test_a_lesson_called_index_does_not_replace_one(vault, cli):
    assert cli.json("promote", add_candidate(vault, "Index", "Index keys."))[0]["path"] == "library/rules/Index 2.md"


def test_links_to_and_from_a_moved_note_still_resolve(vault, cli):
    lesson_id = add_candidate(vault, "Idea", "Keep it short.")
    add_candidate(vault, "Sibling", "Something else.")
    edit(note_of(vault, lesson_id), "Keep it short.", "Keep it short.\n\nSee [s](./Sibling.md).")
    (vault / "Notes").mkdir()
    (vault / "Notes/N.md").write_text("[[workshop/correction/Idea#Why|w]] [w](../workshop/correction/Idea.md) [[Idea]]")
    cli("promote", lesson_id)
    assert (vault / "Notes/N.md").read_text() == "[[library/rules/Idea#Why|w]] [w](../library/rules/Idea.md) [[Idea]]"
    assert "See s." in (vault / "library/rules/Idea.md").read_text()  # git ignores the sibling


def test_a_library_that_leads_out_of_the_vault_is_refused(vault, cli, tmp_path):
    (tmp_path / "outside").mkdir()
    shutil.rmtree(vault / "library", ignore_errors=True)
    (vault / "library").symlink_to(tmp_path / "outside")
    (vault / "loop").symlink_to(vault)
    assert "outside the vault" in cli("promote", add_candidate(vault, *CHECK), status=1).output
    assert contents(tmp_path / "outside") == {}


def test_a_refused_commit_is_made_by_running_the_command_again(vault, cli):
    lesson_id, hook = add_candidate(vault, *CHECK), add_hook(vault, "pre-commit", "exit 1")
    for _ in range(2):
        assert "not committed, so it was undone" in cli("promote", lesson_id, status=1).output
    hook.unlink()
    cli("promote", lesson_id)
    assert subjects(vault).count(f"Promote: {CHECK[0]}") == 1
    assert git(vault, "status", "--porcelain") == ""


def test_a_branch_leaves_the_live_vault_alone_until_it_is_merged(vault, cli):
    first, second = add_candidate(vault, *CHECK), add_candidate(vault, *FLAKY)
    (vault / "mine.md").write_text("staged")
    git(vault, "add", "mine.md")
    state = [git(vault, *query) for query in (["rev-parse", "HEAD"], ["status", "--porcelain"], ["worktree", "list"])]
    assert "+++ b/library/rules/" in cli("promote", first, "--branch", "lessons/ci", "--dry-run").stdout
    assert git(vault, "branch", "--list", "lessons/*") == ""
    cli("promote", first, second, "--branch", "lessons/ci")
    cli("promote", first, "--branch", "lessons/ci")
    assert state == [git(vault, *q) for q in (["rev-parse", "HEAD"], ["status", "--porcelain"], ["worktree", "list"])]
    assert subjects(vault, "HEAD..lessons/ci") == [f"Promote: {FLAKY[0]}", f"Promote: {CHECK[0]}"]
    assert cli.json("review")["candidates"] == []
    git(vault, "merge", "lessons/ci")
    cli("sync")
    assert {lesson["id"] for lesson in cli.json("list", "--status", "promoted")} == {first, second}
    assert not list((vault / "workshop/correction").iterdir())


def test_promoting_what_waits_on_a_branch_says_so(vault, cli):
    lesson_id = add_candidate(vault, *CHECK)
    cli("promote", lesson_id, "--branch", "lessons/ci")
    assert "also promoted on the branch lessons/ci" in cli("promote", lesson_id).output


def test_with_another_branch_checked_out_a_lesson_is_only_absent(vault, cli):
    git(vault, "branch", "other")
    cli("promote", first := add_candidate(vault, *CHECK))
    git(vault, "switch", "other")
    cli("sync")
    cli("promote", second := add_candidate(vault, *FLAKY))
    assert subjects(vault)[0] == f"Promote: {FLAKY[0]}"
    assert [lesson["id"] for lesson in cli.json("list", "--status", "promoted", "--status", "rejected")] == [second]
    git(vault, "switch", "-")
    cli("sync")
    assert [lesson["id"] for lesson in cli.json("list", "--status", "promoted", "--status", "rejected")] == [first]


@pytest.mark.parametrize("name", ["--force", "a..b", "", "HEAD"])
def test_a_bad_branch_name_changes_nothing(vault, cli, name):
    lesson_id, before = add_candidate(vault, *CHECK), contents(vault)
    assert "branch" in cli("promote", lesson_id, f"--branch={name}", status=1).output
    assert contents(vault) == before


def test_every_kind_has_a_template_that_keeps_its_sections(vault, cli):
    sections = (Section("Options", (Item("Redis"), Item("Postgres"))), Section("Steps", (Item("Build"),), "steps"))
    ids = {kind: add_candidate(vault, f"A {kind}", f"About a {kind}.", kind=kind, sections=sections) for kind in KINDS}
    cli("promote", *ids.values())
    rendered = {kind: lesson_in(vault, lesson_id).sections for kind, lesson_id in ids.items()}
    assert all({"- Redis\n- Postgres", "1. Build"} <= set(found.values()) for found in rendered.values())
    assert list(rendered["decision"])[:3] == ["Context and Problem Statement", "Considered Options", "Decision Outcome"]
    assert {"Claim", "Caveats"} <= set(rendered["discovery"])
    assert (vault / "library/index.md").read_text().count("/index|") == len(KINDS)


def own_template(vault, source):
    (vault / "templates/vaultlearn").mkdir(parents=True, exist_ok=True)
    (vault / "templates/vaultlearn/correction.md.j2").write_text(source)


def test_a_vault_can_override_a_template(vault, cli):
    lead = '{% block lead %}{{ section("Applies", otherwise="When " ~ when) }}{% endblock %}'
    own_template(vault, '{% extends "default/correction.md.j2" %}' + lead)
    cli("promote", lesson_id := add_candidate(vault, *CHECK, when="{{ 7 }} #urgent"))
    assert lesson_in(vault, lesson_id).sections == {"Applies": "When {{ 7 }} \\#urgent"}


@pytest.mark.parametrize(
    ("source", "fault"),
    [
        ("{{ section.__self__.__class__ }}", "unsafe"),
        ("{% include '../../vaultlearn.toml' %}", "vaultlearn.toml"),
        ("{{ 9 ** 9 ** 9 }}", "powers"),
        ("{% if %}", "line 1"),
        ("{{ opning }}", "opning"),
        ("Hello\n\n{{ opening }}", "must start with"),
        ("{{ opening }}", "leaves out"),
    ],
)
def test_a_faulty_template_is_explained_and_changes_nothing(vault, cli, source, fault):
    own_template(vault, source)
    lesson_id, before = add_candidate(vault, *CHECK), contents(vault)
    assert fault in cli("promote", lesson_id, status=1).output
    assert contents(vault) == before


@pytest.mark.parametrize(
    ("name", "statement", "link"),
    [
        ("kepano", "Write evergreen notes, which turn ideas into objects that can be combined.", "- [[A lesson]]"),
        (
            "commonplace",
            "Keep an agent's context small, and load knowledge only when a task needs it.",
            "- [A lesson](../",
        ),
    ],
)
def test_a_real_vault_gains_only_the_added_lines_and_a_revert_takes_them_back(tmp_path, name, statement, link):
    vault = shutil.copytree(shared(f"vaults/{name}"), tmp_path / name)
    before, cli = contents(vault), Cli(vault)
    cli("init", vault, "--git")
    save_setting(vault / "vaultlearn.toml", ("library", "backlinks_in_own_notes"), True)
    commit_all(vault)
    (outcome,) = cli.json("promote", add_candidate(vault, "A lesson", statement))
    after = contents(vault)
    changed = [path for path in before if after[path] != before[path]]
    assert changed
    assert sorted(changed) == sorted(outcome["related"])
    for path in changed:
        diff = difflib.ndiff(before[path].decode().splitlines(), after[path].decode().splitlines())
        differing = [line for line in diff if line[0] != " " and line not in ("+ ", "+ ## Related")]
        assert [line[: len(link) + 2] for line in differing] == [f"+ {link}"]
        assert outcome["path"] in links_of(vault, path)
    cli("revert", outcome["id"])
    assert before.items() <= contents(vault).items()


def test_a_copy_edited_while_it_waited_on_a_branch_is_named(vault, cli):
    lesson_id = add_candidate(vault, *CHECK)
    cli("promote", lesson_id, "--branch", "lessons/ci")
    edit(note_of(vault, lesson_id), "## Evidence", "A later thought.\n\n## Evidence")
    git(vault, "merge", "lessons/ci")
    assert "move your words to library/" in cli("sync").stderr


def test_a_verdict_with_no_commit_names_the_own_note_that_it_changed(vault, cli):
    lesson_id = add_candidate(vault, *CHECK)
    (vault / "mine.md").write_text(f"[[workshop/correction/{CHECK[0]}]]\n")
    assert "your note mine.md" in cli("reject", lesson_id).output
