"""What a commit carries."""

import pytest

from tests.support.candidates import add_candidate, lesson_in, note_of
from tests.support.git import git
from tests.support.history import edit
from vaultlearn.model.lesson import Item, Lesson, Section, Sighting
from vaultlearn.vault.note import Note
from vaultlearn.vault.sharing import TakenOut, best_quotes, without_home_paths

SAID = "Never load the quuxcorp export from db7.internal into tests."


def quote(number, text, role="person", after=""):
    return Sighting(f"t{number}", f"s{number}", "claude", f"2026-03-0{number}T09:00:00.000Z", role, text, after)


def quoting(vault, title, statement, *quotes, **more):
    note = note_of(vault, lesson_id := add_candidate(vault, title, statement, **more))
    note.write_bytes(Note(note.read_bytes().decode()).set_evidence(quotes).text.encode())
    return lesson_id


@pytest.mark.parametrize("way", ["option", "editor"])
@pytest.mark.parametrize("wording", ["Never load a customer's export into tests.", "Fixtures hold invented data only."])
def test_what_a_rewording_took_out_is_nowhere_in_the_commit(vault, cli, way, wording):
    why = Section("Why", (Item("Quuxcorp objected."),))
    said = quote(1, f"as I keep saying: {SAID}")
    lesson_id = quoting(vault, "No quuxcorp export", SAID, said, when="testing quuxcorp", sections=(why,))
    if way == "editor":
        edit(note_of(vault, lesson_id), SAID, wording)
    cli("promote", lesson_id, *(["--statement", wording] if way == "option" else []))
    history = git(vault, "log", "-p").lower()
    assert ("quuxcorp" in history, "db7.internal" in history) == (False, False)
    lesson = lesson_in(vault, lesson_id)
    assert (lesson.title, lesson.worded_by) == (wording.rstrip("."), "you")
    assert "[redacted] export" in lesson.evidence[0].quote


def test_a_title_that_the_person_gave_stays(vault, cli):
    note = note_of(vault, lesson_id := add_candidate(vault, "No exports", SAID))
    note.rename(note.with_name("Test data.md"))
    assert cli.json("promote", lesson_id, "--statement", "Invent every fixture.")[0]["title"] == "Test data"


def test_revising_a_name_away_takes_it_out_of_the_library(vault, cli):
    cli("promote", lesson_id := quoting(vault, "No quuxcorp export", SAID, quote(1, SAID)))
    cli("revise", lesson_id, "--statement", SAID.replace("quuxcorp", "customer"))
    now = git(vault, "grep", "-i", "quuxcorp", check=False) + git(vault, "ls-files") + git(vault, "log", "-1")
    assert "quuxcorp" not in now


def test_no_link_to_an_ignored_note_and_no_context_is_committed(vault, cli):
    (vault / ".gitignore").write_text("Diary/\n")
    (vault / "Diary").mkdir()
    (vault / "Diary/Row with Kim about Friday releases.md").write_text("Never release on a Friday evening.")
    said = quote(1, "never release on a Friday, see /home/kim/clients/acme/plan.md", after="ran ship --token-file x")
    lesson_id = quoting(vault, "Fridays", "Never release on a Friday evening.", said)
    edit(note_of(vault, lesson_id), "evening.\n", "evening.\n\nSee [[Row with Kim about Friday releases]].\n")
    assert "git ignores that note" in cli("promote", lesson_id).stdout
    commit = git(vault, "show")
    assert [word for word in ("Kim", "kim", "acme", "after:") if word in commit] == []
    assert "see …/plan.md" in commit


@pytest.mark.parametrize("home", ["/Users/kim", "/home/kim", "/mnt/c/Users/kim", "C:\\Users\\kim", "/root"])
def test_a_home_folder_becomes_a_tilde(home):
    assert without_home_paths(f"Run `{home}/bin/ship` in app/home/views.") == "Run `~/bin/ship` in app/home/views."


def test_the_quotes_kept_are_those_that_support_the_statement():
    lesson = Lesson("k0000001", "correction", "ready", "", "Sign every release tag.", "")
    texts = ["again!", "sign the release tag", "like before", "sign every tag", "release tags get signed", "yes that"]
    kept = best_quotes(lesson, [quote(number, text) for number, text in enumerate(texts, 1)], TakenOut())
    assert [each.turn for each in kept] == ["t2", "t4", "t5"]


def test_of_a_tools_output_only_the_error_is_kept():
    lesson = Lesson("k0000001", "recovery", "ready", "", "Start it first.", "", properties={"error": "socket refused"})
    output = "Loaded 3 accounts for the Lyon office\nerror: socket refused\nUSER=kim"
    assert [each.quote for each in best_quotes(lesson, [quote(1, output, "tool")], TakenOut())] == [
        "error: socket refused"
    ]


@pytest.mark.parametrize("way", ["merge", "promote again"])
def test_what_a_rewording_took_out_stays_out_of_later_commits(vault, cli, way):
    statement = "Never deploy to the falcon cluster without smoke tests."
    lesson_id = quoting(vault, "Smoke tests", statement, quote(1, statement))
    cli("promote", lesson_id, "--statement", statement.replace("falcon ", ""))
    later = quote(2, "always run smoke tests before you deploy to the falcon cluster")
    if way == "merge":
        cli("merge", quoting(vault, "Again", "Run smoke tests first.", later), "--into", lesson_id)
    else:
        cli("revert", lesson_id)
        note = note_of(vault, lesson_id)
        note.write_bytes(Note(note.read_bytes().decode()).set_evidence([later]).text.encode())
        cli("promote", lesson_id)
    assert "before you deploy to the [redacted] cluster" in lesson_in(vault, lesson_id).evidence[-1].quote
    assert "falcon" not in git(vault, "log", "-p")


@pytest.mark.parametrize("order", [(0, 1), (1, 0)])
def test_reverting_two_merges_in_either_order_restores_the_note(vault, cli, order):
    cli("promote", heir := add_candidate(vault, "Tabs", "Indent with tabs."))
    before = note_of(vault, heir).read_bytes()
    others = [add_candidate(vault, name, f"Use tabs in the {name}.", scope=(name,)) for name in ("blog", "wiki")]
    cli("merge", *others, "--into", heir)
    cli("revert", others[order[0]])
    assert set(lesson_in(vault, heir).scope) - {"shop-api"} == {("blog", "wiki")[order[1]]}
    cli("revert", others[order[1]])
    assert note_of(vault, heir).read_bytes() == before


def test_reverting_a_merge_takes_back_the_project_and_the_quote(vault, cli):
    cli("promote", heir := add_candidate(vault, "Tabs", "Indent with tabs."))
    before = note_of(vault, heir).read_bytes()
    cli("merge", other := add_candidate(vault, "Tabs too", "Use tabs.", scope=("blog",)), "--into", heir)
    cli("revert", other)
    assert note_of(vault, heir).read_bytes() == before
    assert (git(vault, "status", "--porcelain"), "blog" in git(vault, "ls-files")) == ("", False)


@pytest.mark.parametrize(
    ("wording", "is_whole"),
    [("Build before you ship.", True), ("To ship the site, run `push --to`, then wait.", False)],
)
def test_a_summary_leaves_the_steps_whole_and_a_small_edit_leaves_no_broken_script(vault, cli, wording, is_whole):
    steps = Section("Steps", (Item("`push --to quuxcorp`"),), "steps")
    script = Section("Script", (Item("#!/bin/sh"), Item("push --to quuxcorp")), "code")
    statement = "To ship the site, run `push --to quuxcorp`, then wait."
    lesson_id = add_candidate(vault, "Ship", statement, kind="procedure", sections=(steps, script))
    output = cli("promote", lesson_id, "--statement", wording).stdout
    sections = lesson_in(vault, lesson_id).sections
    assert ("quuxcorp" in sections["Steps"], "Script" in sections, "quuxcorp" in output) == (is_whole,) * 3
