"""Links, pages and session notes, from logs to the library."""

from functools import partial

import pytest
import yaml

from tests.support import candidates
from tests.support.candidates import lesson_in, note_of
from tests.support.git import commit_all, committed_paths, git
from tests.support.history import UV, contents, edit, lesson_about, teach
from tests.support.logs import edited, read, replied, said, write_log
from vaultlearn.config.folders import user_config_path
from vaultlearn.config.loader import save_setting
from vaultlearn.graph.topics import distinct, topics_of
from vaultlearn.model.lesson import Finding, Sighting
from vaultlearn.review.verdict import refresh_views
from vaultlearn.workspace.apply import apply_plan
from vaultlearn.workspace.filing import file_findings
from vaultlearn.workspace.lessons import map_vault, new_draft
from vaultlearn.workspace.workspace import open_workspace

add_candidate = partial(candidates.add_candidate, kind="principle")  # a kind that no local miner rewords
POOL = ("Small pool", "Keep the Postgres pool below ten connections.")
DUMP = ("Dump first", "Take a PostgreSQL dump before each release.")


def dead_links(vault):
    with open_workspace(vault) as workspace:
        return list(map_vault(workspace).dead_links())


def text_of(vault, path):
    return (vault / path).read_text(encoding="utf-8")


@pytest.mark.parametrize(
    ("statement", "topics"),
    [
        ("Run `psql` against the replica, since postgres is busy.", ["PostgreSQL"]),
        ("Make sure that we go with the next plan, and react to errors.", []),
        ("Build it with `make dist`, since the React bundle is in it.", ["Make", "React"]),
        ("`sqlx migrate` locks what is in `services/billing/jobs`.", ["sqlx", "billing"]),
        ("The LedgerWriter raises a ValueError on an empty batch.", ["LedgerWriter"]),
        ("PRは必ずDockerでテストする。", ["Pull requests", "Docker"]),
    ],
)
def test_topics_are_names_and_not_everyday_words(statement, topics):
    assert topics_of(statement, []) == topics


def test_a_topic_must_be_in_most_quotes_and_has_one_spelling():
    said_in = ["redis is down", "flush Redis first", "redis and nginx too", "flush it"]
    quotes = [Sighting(str(turn), "s", "claude", "", "person", quote) for turn, quote in enumerate(said_in)]
    assert topics_of("Flush it first.", quotes) == ["Redis"]
    assert distinct(["k8s", "Kubernetes", "job-queue", "Job queues"]) == ["Kubernetes", "job-queue"]


def test_a_candidate_links_to_its_project_its_sessions_and_the_note_that_was_read(vault, cli, tmp_path):
    (vault / "Packaging.md").write_text("How we ship.")
    steps = [said("Add a PDF export to the reports"), read(vault / "Packaging.md"), edited("/work/shop-api/pdf.py")]
    write_log(tmp_path / "logs", "first", 1, [*steps, said(UV), replied("Done.")])
    cli("sync", "--source", teach(tmp_path / "logs", UV, [3]))
    lesson = lesson_in(vault, lesson_about(cli, "pip")["id"])
    assert lesson.list_of("projects") == ["[[shop-api]]"]
    assert "[[Packaging]] · *read when this came up*" in lesson.sections["Links"]
    assert "[[2026-03-02 Add a PDF export to the reports]]" in lesson.sections["Links"]
    assert not any(name.startswith("generated") for name in lesson.properties)
    session = vault / "workshop/sessions/2026-03-02 Add a PDF export to the reports.md"
    for part in (f"[[{lesson.title}]]", "`pdf.py`", "[[Packaging]]", "cd /work/shop-api && claude --resume first"):
        assert part in session.read_text(encoding="utf-8")
    assert dead_links(vault) == []
    assert all(yaml.safe_load(base.read_text())["views"] for base in vault.glob("workshop/*.base"))

    before = contents(vault)
    (vault / "Packaging.md").touch()
    cli("sync", "--source", tmp_path / "logs")
    assert contents(vault) == before

    session.unlink()
    cli("sync", "--source", tmp_path / "logs")
    assert (session.exists(), dead_links(vault)) == (False, [])
    cli("forget", "--project", "shop-api", "--yes")
    assert [path.name for path in vault.glob("workshop/**/*.md")] == ["Inbox.md"]


def test_a_session_note_follows_its_session_and_leaves_when_the_project_is_excluded(vault, cli, tmp_path):
    steps, logs = [said("Add a PDF export to the reports"), said(UV)], teach(tmp_path / "logs", UV, [3])
    for events in (steps, [*steps, edited("/work/shop-api/pdf.py")]):
        write_log(logs, "first", 1, events)
        cli("sync", "--source", logs)
    assert "`pdf.py`" in text_of(vault, "workshop/sessions/2026-03-02 Add a PDF export to the reports.md")
    save_setting(user_config_path(), ("projects", "exclude"), ["shop-api"])
    cli("sync", "--source", logs)
    assert (list(vault.glob("workshop/sessions/*")), dead_links(vault)) == ([], [])


def test_a_tracked_workshop_links_to_nothing_that_git_ignores(vault, cli, tmp_path):
    save_setting(vault / "vaultlearn.toml", ("workshop", "track"), True)
    cli("sync", "--source", teach(tmp_path / "logs", UV, [1, 3]))
    commit_all(vault)
    assert len(list(vault.glob("workshop/sessions/*.md"))) == 2
    assert git(vault, "grep", "Fix the rounding", check=False) == ""


def test_lessons_are_linked_by_how_they_bear_on_each_other(vault, cli):
    statements = {
        "Wide": "Squash the commits of a branch.",
        "Narrow": "When a branch is a hotfix, squash its commits.",
        "Against": "Never squash the commits of a branch.",
        "Apart": "Commit to a release date.",
    }
    ids = {title: add_candidate(vault, title, statement) for title, statement in statements.items()}
    cli("sync")
    links = lesson_in(vault, ids["Wide"]).sections["Links"].splitlines()
    assert sorted(links) == ["- [[Against]] · *conflicts with this one*", "- [[Narrow]] · *narrows this one*"]
    assert "Links" not in lesson_in(vault, ids["Apart"]).sections


def test_pages_move_to_the_library_with_a_promotion_and_back_with_its_revert(vault, cli):
    pool, _ = add_candidate(vault, *POOL), add_candidate(vault, *DUMP, scope=("blog",))
    cli("sync")
    page = "topics/PostgreSQL.md"
    assert all(part in text_of(vault, f"workshop/{page}") for part in ("## In blog", POOL[1], DUMP[1], '"Postgres"'))
    edit(vault / "workshop" / page, "# PostgreSQL\n", "# PostgreSQL\n\nWe run version 16.\n")
    tree = git(vault, "rev-parse", "HEAD^{tree}")

    cli("promote", pool)
    assert {f"library/{page}", "library/projects/shop-api.md"} < set(committed_paths(vault))
    shared = text_of(vault, f"library/{page}")
    assert ("version 16" in shared, f"2026-03-01 [[Small pool]]: {POOL[1]}" in shared) == (True, True)
    assert git(vault, "grep", "-i", "dump first", check=False) == ""
    assert all(link in text_of(vault, "library/index.md") for link in ("[[shop-api]]", "[[PostgreSQL]]", "## Latest"))
    assert dead_links(vault) == []

    cli("revert", pool)
    assert git(vault, "rev-parse", "HEAD^{tree}") == tree
    assert "version 16" in text_of(vault, f"workshop/{page}")
    assert dead_links(vault) == []


@pytest.mark.parametrize("is_ignored", [False, True])
def test_the_persons_note_on_a_topic_is_its_page_unless_git_ignores_it(vault, cli, is_ignored):
    own = "---\naliases: [postgres]\n---\nWhat I know.\n"
    (vault / "Our database.md").write_text(own)
    (vault / ".gitignore").write_text("Our database.md\n" * is_ignored)
    lesson_id = add_candidate(vault, *POOL)
    cli("sync")
    assert lesson_in(vault, lesson_id).list_of("topics") == ["[[Our database|PostgreSQL]]"]
    cli("promote", lesson_id)
    assert ("Our database" in git(vault, "show")) != is_ignored
    assert text_of(vault, "Our database.md") == own


def test_after_a_rename_doctor_names_the_dead_links_and_the_next_verdict_mends_them(vault, cli):
    cli("promote", first := add_candidate(vault, *POOL))
    note_of(vault, first).rename(note_of(vault, first).with_name("Ten connections.md"))
    commit_all(vault)
    assert "library/projects/shop-api.md links to Small pool" in cli("doctor").stdout
    cli("promote", add_candidate(vault, "Logo", "The logo is blue.", kind="fact"))
    assert dead_links(vault) == []
    assert "[[Ten connections]]" in text_of(vault, "library/principles/index.md")


def test_the_inbox_and_the_summary_lead_with_what_is_new(vault, cli):
    add_candidate(vault, *POOL, score=0.9)
    add_candidate(vault, "Commit", "Commit it.", status="seen", score=1.0, properties={"chore": True})
    add_candidate(vault, "Cents", "Prices are in cents.", kind="decision", status="seen", score=0.0)
    for number in range(5):
        add_candidate(vault, f"Hunch {number}", f"Hunch number {number}.", kind="discovery", status="seen")
    cli("sync")
    add_candidate(vault, *DUMP, score=0.1)
    cli.json("sync")  # as a hook's sync, which nobody reads
    summary = cli("sync").stdout
    assert (DUMP[1] in summary, POOL[1] in summary) == (True, False)
    assert DUMP[1] not in cli("sync").stdout
    inbox = text_of(vault, "workshop/Inbox.md")
    order = ("## New since", "[[Dump first]]", "## Ready", "[[Small pool]]", "[[Cents]]", "> [!note]- 1 chore")
    assert sorted(order, key=inbox.index) == list(order)
    assert inbox.count("[[Hunch") == 3
    assert "Commit" not in [lesson["title"] for lesson in cli.json("list")]
    assert [lesson["title"] for lesson in cli.json("list", "--chores")] == ["Commit"]


def test_a_sync_of_one_more_session_links_as_a_whole_run_would(vault, cli, tmp_path):
    logs = teach(teach(tmp_path / "logs", "Never restart Redis by hand.", [1, 3]), UV, [2, 4])
    cli("sync", "--source", logs)
    cli("sync", "--source", teach(teach(logs, "Never store passwords in Redis.", [5, 7]), UV, [6]))
    assert text_of(vault, "workshop/topics/Redis.md").count("[[") == 2
    partly = contents(vault)
    with open_workspace(vault) as workspace:
        refresh_views(workspace, relink=True)
    assert contents(vault) == partly


@pytest.mark.parametrize("claim", ["none", "renamed", "linked"])
def test_a_sync_renames_a_candidate_that_it_rewords_unless_the_person_has_claimed_the_title(vault, claim):
    note = note_of(vault, lesson_id := add_candidate(vault, *POOL))
    if claim == "renamed":
        note = note.rename(note.with_name("Mine.md"))
    (vault / "Diary.md").write_text("[[Small pool]]" * (claim == "linked"))
    with open_workspace(vault) as workspace:
        draft = new_draft(workspace)
        file_findings(workspace, draft, [Finding(lesson_id, "principle", (), "Close idle sockets.", "Idle sockets")])
        apply_plan(workspace, draft.plan())
    assert lesson_in(vault, lesson_id).title == ("Idle sockets" if claim == "none" else note.stem)
    assert dead_links(vault) == []


def test_a_sync_never_rewords_a_statement_that_the_person_put_a_link_in(vault, cli, tmp_path):
    cli("sync", "--source", teach(tmp_path / "logs", UV, [1]))
    note = vault / lesson_about(cli, "pip")["path"]
    edit(note, "\nNever use pip", "\nNever use [[pip]]")
    cli("sync", "--source", teach(tmp_path / "logs", UV, [2]))
    assert "Never use [[pip]]" in note.read_text(encoding="utf-8")
