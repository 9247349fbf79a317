import shutil

import pytest

from tests.mining.test_diagnoses import CLAIM, ERROR
from tests.support.git import add_hook, commit_all, git
from tests.support.history import CHANGESET, UV, contents, edit, lesson_about, teach
from tests.support.logs import ran, records, replied, said, write_log, write_records
from vaultlearn.config.folders import data_folder, user_config_path
from vaultlearn.config.loader import save_setting
from vaultlearn.review.remember import Said, propose
from vaultlearn.text import redact as redaction
from vaultlearn.vault.note import Note
from vaultlearn.workspace.workspace import open_workspace

PRIVATE = "Never mention the Zanzibar merger in commit messages."


@pytest.fixture
def logs(cli, tmp_path):
    logs = teach(teach(tmp_path / "logs", UV, [1, 2]), CHANGESET, [3, 4, 5])
    teach(logs, PRIVATE, [6, 7], cwd="/work/secret-deal")
    write_log(logs, "one-off", 8, [said("Quokka wiring first."), said("Never use pip for quokka, always use uv.")])
    cli("sync", "--source", logs)
    return logs


def everything_stored(vault, home):
    return b"\n".join(name.encode() + content for folder in (vault, home) for name, content in contents(folder).items())


def test_a_forgotten_project_leaves_no_trace_and_is_not_read_again(cli, vault, home, logs):
    assert b"Zanzibar" in everything_stored(vault, home)
    result = cli.json("forget", "--project", "Secret-Deal")
    assert (len(result["sessions"]), len(result["deleted"]), result["history"]) == (2, 1, [])
    assert b"zanzibar" not in everything_stored(vault, home).lower()

    (data_folder(vault) / "ledger.sqlite").unlink()
    cli("sync", "--source", teach(logs, PRIVATE, [9], cwd="/work/secret-deal"))
    assert b"zanzibar" not in everything_stored(vault, home).lower()
    assert lesson_about(cli, "changeset")["sessions"] == 3


def test_a_former_name_erases_neither_a_part_of_its_project_nor_the_whole(cli, vault, home, logs):
    cli("promote", lesson_about(cli, "Zanzibar")["id"])
    with user_config_path().open("a", encoding="utf-8") as config:
        config.write("\n[projects.aliases]\nsecret-deal = 'deals'\n")
    cli("sync", "--source", logs)
    before = cli.json("sessions")
    assert "forget --project deals" in cli("forget", "--project", "secret-deal", status=1).stderr
    assert cli.json("sessions") == before
    assert len(cli.json("forget", "--project", "deals")["sessions"]) == 2
    assert not cli.json("list", "--status", "promoted")
    cli("forget", "--project", "secret-deal")


def test_a_forgotten_session_leaves_a_promoted_note_and_git_history_is_named(cli, vault, home, logs):
    lesson = lesson_about(cli, "pip")
    [promotion] = cli.json("promote", lesson["id"], "--statement", "Use uv, not pip.")
    result = cli.json("forget", "--session", "one-off")
    after = lesson_about(cli, "pip", "promoted")
    assert (after["sessions"], len(after["evidence"])) == (2, 2)
    assert b"Quokka wiring" not in everything_stored(vault, home)
    assert [commit[:7] for commit in result["history"]] == [promotion["commit"][:7]]
    assert git(vault, "status", "--porcelain") == ""
    assert cli.json("forget", "--session", "one-off")["edited"] == []


def test_a_fork_does_not_bring_a_forgotten_session_back(cli, vault, home, logs):
    cli("forget", "--session", "one-off")
    copied = records("one-off", 8, [said("Quokka wiring first.")])
    write_records(logs / "fork.jsonl", [{**record, "sessionId": "fork"} for record in copied])
    cli("sync", "--source", logs)
    assert b"Quokka wiring" not in everything_stored(vault, home)


def test_a_note_that_the_person_wrote_in_is_kept_and_pointed_out(cli, vault, logs):
    path = lesson_about(cli, "Zanzibar")["path"]
    edit(vault / path, "## Evidence", "## Mine\n\nAsk legal.\n\n## Evidence")
    assert cli.json("forget", "--project", "secret-deal")["to_check"] == [path]
    assert "Ask legal." in (vault / path).read_text(encoding="utf-8")
    assert "excerpt:" not in (vault / path).read_text(encoding="utf-8")


def test_quotes_are_found_in_the_notes_when_the_ledger_is_gone(cli, vault, logs):
    shutil.rmtree(data_folder(vault))
    assert len(cli.json("forget", "--project", "secret-deal")["deleted"]) == 1


def test_a_dry_run_or_an_unknown_name_erases_nothing(cli, vault, logs):
    before = contents(vault)
    assert "-excerpt:" in cli("forget", "--session", "one-off", "--dry-run").stdout
    assert "vaultlearn sessions" in cli("forget", "--session", "nobody", status=1).stderr
    assert "No project" in cli("forget", "--project", "nothing", status=1).stderr
    assert (contents(vault), cli.json("status")["sessions"]) == (before, 8)


NAMED = "Never put Wexford invoices in the test fixtures."
UNNAMED = "Never put invoices in the test fixtures."


def traces(word, *folders):
    return [
        name
        for folder in folders
        for name, content in contents(folder).items()
        if word in name.lower().encode() + content.lower()
    ]


@pytest.fixture
def shared_lesson(cli, tmp_path):
    cli("sync", "--source", teach(tmp_path / "logs", NAMED, [1, 2], cwd="/work/wexford"))
    cli("sync", "--source", teach(tmp_path / "logs", UNNAMED, [3]))
    lesson = lesson_about(cli, "fixtures")
    assert ("Wexford" in lesson["title"], lesson["sessions"]) == (True, 3)
    return lesson


def test_an_excluded_project_is_still_forgotten_from_a_shared_note(cli, vault, home, tmp_path, shared_lesson):
    save_setting(user_config_path(), ("projects", "exclude"), ["wexford"])
    cli("sync", "--source", tmp_path / "logs")
    cli("forget", "--project", "wexford")
    assert traces(b"wexford", vault) == traces(b"wexford invoices", home) == []
    cli("sync", "--source", tmp_path / "logs")
    after = lesson_about(cli, "fixtures")
    assert (after["id"], after["statement"], after["sessions"]) == (shared_lesson["id"], UNNAMED, 1)


def test_a_shared_library_note_and_its_index_lose_the_name(cli, vault, shared_lesson):
    [promotion] = cli.json("promote", shared_lesson["id"])
    (vault / promotion["path"]).write_text(Note((vault / promotion["path"]).read_text()).set_statement(NAMED).text)
    commit_all(vault)
    result = cli.json("forget", "--project", "wexford")
    after = lesson_about(cli, "fixtures", "promoted")
    assert (after["statement"], result["to_check"]) == (UNNAMED, [after["path"]])
    assert traces(b"wexford", vault) == []
    assert git(vault, "status", "--porcelain") == ""


@pytest.mark.parametrize("private", [False, True])
def test_a_promoted_lesson_of_that_project_alone_goes(cli, vault, logs, private):
    save_setting(vault / "vaultlearn.toml", ("library", "private"), private)
    cli("promote", lesson_about(cli, "Zanzibar")["id"])
    assert cli.json("forget", "--project", "secret-deal")["history"]
    cli("sync", "--source", logs)
    assert traces(b"zanzibar", vault) == traces(b"secret-deal", vault) == []


def sign_as(vault, name):
    git(vault, "config", "user.name", name)
    git(vault, "config", "user.email", f"{name}@example.invalid")


def test_a_teammates_forget_takes_their_sessions_and_leaves_mine(cli, vault, logs, tmp_path):
    clone, rule = tmp_path / "clone", "Always run the ledger export before you close a quarter."
    git(tmp_path, "clone", vault, clone)
    sign_as(vault, "ada")
    sign_as(clone, "ben")
    own = teach(tmp_path / "own", rule, [11, 12], cwd="/work/secret-deal")
    cli("sync", "--source", logs, "--source", own, "--vault", clone)
    [mine] = [each for each in cli.json("list", "--vault", clone) if "quarter" in each["statement"]]
    cli("promote", mine["id"], "--statement", "Export the ledger when a quarter ends.", "--vault", clone)
    git(vault, "pull", clone)
    cli("forget", "--project", "secret-deal")
    git(clone, "pull")

    assert "vaultlearn forget --project secret-deal" in cli("sync", "--source", own, "--vault", clone).stderr
    assert traces(b"zanzibar", clone, data_folder(clone)) == []
    later = cli("sync", "--source", teach(own, rule, [13], cwd="/work/secret-deal"), "--vault", clone)
    assert "forget" not in later.stderr
    assert len(cli.json("sessions", "--project", "secret-deal", "--vault", clone)) == 3


def test_forgetting_a_project_again_commits_nothing(cli, logs):
    assert [bool(cli.json("forget", "--project", "secret-deal")["commit"]) for _ in range(2)] == [True, False]


@pytest.mark.parametrize("names", [(), ("ada",), ("ada", "ada")])
def test_the_persons_other_clone_forgets_too_and_reads_no_later_session(cli, vault, home, logs, tmp_path, names):
    clone = tmp_path / "clone"
    git(tmp_path, "clone", vault, clone)
    for copy, name in zip((vault, clone), names, strict=False):
        sign_as(copy, name)
    cli("sync", "--source", logs, "--vault", clone)
    cli("forget", "--project", "secret-deal")
    git(clone, "pull")
    assert "another copy" in cli("reject", lesson_about(cli, "changeset")["id"], "--vault", clone, status=1).stderr
    cli("sync", "--source", teach(logs, PRIVATE, [9], cwd="/work/secret-deal"), "--vault", clone)
    assert traces(b"zanzibar", clone, home) == []
    assert "secret-deal" not in git(vault, "log", "-p")


def test_a_hook_that_refuses_the_commit_does_not_stop_the_erasing(cli, vault, logs):
    add_hook(vault, "pre-commit", "exit 1")
    assert "yours to commit" in cli("forget", "--project", "secret-deal").stdout
    assert traces(b"zanzibar", vault) == []


@pytest.mark.parametrize("command", ["sync", "promote"])
def test_secrets_stored_under_weaker_rules_are_redacted_before_use(cli, vault, home, tmp_path, command):
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(redaction, "labelled_secrets", lambda *_: ())
        cli("sync", "--source", teach(tmp_path / "logs", "Always sync with the password Heron4Lake_x", [1, 2]))
    lesson = lesson_about(cli, "password")
    assert traces(b"heron4", vault)
    shutil.rmtree(tmp_path / "logs")
    shutil.rmtree(vault / "workshop/sessions")  # release 0.2 wrote none
    (data_folder(vault) / "redacted-2").unlink(missing_ok=True)
    cli(*(["sync"] if command == "sync" else ["promote", lesson["id"], "--statement", "Use the staging password."]))
    assert traces(b"heron4", vault, home) == []
    assert "Heron4" not in git(vault, "log", "-p")


def test_what_was_filed_by_hand_is_no_session_of_the_forgotten_project(cli, vault, logs):
    for statement, place in (("Escape all HTML.", "web"), ("Keep money in cents.", "secret-deal")):
        cli("remember", statement, "--project", place)
    with open_workspace(vault) as workspace:
        for statement, place in (("Cache the quokka index.", "secret-deal"), ("Pin the base image.", "web")):
            propose(workspace, Said(statement, place))
    result = cli.json("forget", "--project", "secret-deal")
    assert (len(result["sessions"]), result["to_check"]) == (2, [lesson_about(cli, "cents")["path"]])
    assert [len(lesson_about(cli, word)["evidence"]) for word in ("HTML", "base image")] == [1, 1]
    assert traces(b"quokka index", vault, data_folder(vault)) == []


@pytest.mark.parametrize("options", [[], ["--personal"]])
@pytest.mark.parametrize("has_ledger", [True, False])
@pytest.mark.parametrize("change", [("commit messages.", "public."), ("\n## ", "\nAsk me why.\n\n## ")])
def test_a_library_note_that_was_edited_in_an_editor_is_kept_and_named(cli, vault, logs, options, has_ledger, change):
    [promoted] = cli.json("promote", lesson_about(cli, "Zanzibar")["id"], *options)
    note = vault / promoted["path"]
    header, mark, body = note.read_text("utf-8").partition("\n---\n")
    note.write_text(header + mark + body.replace(*change, 1), "utf-8")
    if not has_ledger:
        (data_folder(vault) / "ledger.sqlite").unlink()
    assert cli.json("forget", "--project", "secret-deal")["to_check"] == [promoted["path"]]
    assert change[1] in note.read_text("utf-8")


def test_a_kept_discovery_loses_the_agents_words(cli, vault, tmp_path):
    reply = f"{CLAIM} The quokka cluster shows it best."
    steps = [said("Why does it fail?"), ran("make import", ok=False, output=ERROR), replied(reply)]
    cli("sync", "--source", write_log(tmp_path / "logs", "s1", 1, steps))
    [found] = cli.json("list", "--kind", "discovery")
    cli("promote", found["id"], "--statement", f"Beware: {CLAIM}")
    assert traces(b"quokka", vault)
    cli("forget", "--project", "shop-api")
    assert (traces(b"quokka", vault), len(cli.json("list", "--status", "promoted"))) == ([], 1)
