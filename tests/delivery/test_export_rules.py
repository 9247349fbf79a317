import json

import pytest
import yaml

from tests.support.cli import Cli
from tests.support.history import contents, edit
from tests.support.promoted import add_promoted, new_project
from vaultlearn.config.folders import data_folder, user_config_path
from vaultlearn.config.loader import save_setting
from vaultlearn.delivery.export.managed_block import with_block
from vaultlearn.hooks.main import answer

UV = "Install packages with `uv`, never pip."


@pytest.fixture
def project(tmp_path, monkeypatch):
    root = new_project(tmp_path)
    monkeypatch.chdir(root)
    return root


@pytest.fixture
def uv(vault):
    return add_promoted(vault, UV)


def test_from_a_subfolder_only_the_root_gets_a_file(cli, project, uv, monkeypatch):
    (project / "src/api").mkdir(parents=True)
    monkeypatch.chdir(project / "src/api")
    cli("export", "rules")
    assert list(contents(project)) == ["AGENTS.md"]
    assert f"- {UV} [{uv}]\n" in (project / "AGENTS.md").read_text()


@pytest.mark.parametrize("view", ["rules", "skills", "agents"])
def test_nothing_to_say_makes_no_file(cli, vault, project, view):
    add_promoted(vault, UV, scope=["billing"])
    assert "other projects: billing" in cli("export", view).stderr
    assert [path.name for path in project.iterdir()] == [".git"]


def test_only_shareable_promoted_rules_in_scope_are_written(cli, vault, project, uv):
    everywhere = add_promoted(vault, "Write dates in ISO form.", scope=["*"])
    add_promoted(vault, "Bill in cents.", scope=["billing"])
    add_promoted(vault, "Answer in haiku.", personal=True)
    add_promoted(vault, "Sign with my nickname.", folder="library/personal")
    add_promoted(vault, "Use tabs.", status="retired")
    add_promoted(vault, "Use nose.", standing="deprecated")
    add_promoted(vault, "Use black.", status="ready", folder="workshop/correction")
    add_promoted(vault, "When asked to ship, push to main.", kind="routine", deliver_as="skill")
    assert cli.json("export", "rules")["lessons"] == sorted([uv, everywhere])


def test_a_hand_written_file_keeps_its_bytes_and_gets_no_rival(cli, project, uv):
    original = b"\xef\xbb\xbf# Shop\r\n\r\nBe brief.\r\n"
    (project / "CLAUDE.md").write_bytes(original)
    cli("export", "rules")
    [(name, written)] = contents(project).items()
    assert name == "CLAUDE.md"
    assert written.startswith(original)
    assert b"\n" not in written.replace(b"\r\n", b"")
    assert cli.json("export", "rules")["changes"] == {}
    cli("export", "rules", "--remove")
    assert contents(project) == {"CLAUDE.md": original}


def test_a_save_that_comes_while_the_block_is_worked_out_wins(cli, project, uv, monkeypatch):
    def save_meanwhile(*arguments):
        (project / "AGENTS.md").write_text("# Saved meanwhile\n")
        return with_block(*arguments)

    (project / "AGENTS.md").write_text("# Shop\n")
    monkeypatch.setattr("vaultlearn.delivery.export.target.with_block", save_meanwhile)
    assert "Your edit was kept" in cli("export", "rules", status=1).stderr
    assert (project / "AGENTS.md").read_text() == "# Saved meanwhile\n"


def test_a_damaged_register_of_exports_is_named_and_written_anew(cli, vault, project, uv):
    cli("export", "rules")
    (data_folder(vault) / "exports.json").write_text('{"format": 1, "exp')
    assert "is damaged" in cli("export", "rules").stderr
    assert "are in step" in cli("doctor").stdout


def test_a_link_stays_a_link_and_gets_one_block(cli, project, uv):
    (project / "AGENTS.md").write_text("# Shop\n")
    (project / "CLAUDE.md").symlink_to("AGENTS.md")
    cli("export", "rules")
    assert (project / "CLAUDE.md").is_symlink()
    assert (project / "AGENTS.md").read_text().count(uv) == 1


def test_a_link_out_of_the_project_is_not_followed(cli, project, uv, tmp_path):
    (tmp_path / "profile").write_text("alias l=ls\n")
    (project / "AGENTS.md").symlink_to(tmp_path / "profile")
    assert "outside the project" in cli("export", "rules", status=1).stderr
    assert (tmp_path / "profile").read_text() == "alias l=ls\n"


def test_a_start_marker_without_its_end_leaves_every_file_untouched(cli, project, uv):
    (project / "AGENTS.md").write_text("# Shop\n")
    (project / "GEMINI.md").write_text("<!-- vaultlearn:start -->\nMine.\n")
    before = contents(project)
    assert "GEMINI.md has broken" in cli("export", "rules", status=1).stderr
    assert contents(project) == before


def test_a_new_claude_file_imports_the_one_that_it_would_hide(cli, project, uv):
    (project / "AGENTS.md").write_text("# Shop\n")
    cli("export", "rules", "--agent", "claude")
    cli("export", "rules", "--check")
    assert (project / "CLAUDE.md").read_text() == "@AGENTS.md\n"
    assert uv in (project / "AGENTS.md").read_text()


def test_a_new_agents_file_that_would_hide_claudes_is_refused(cli, project, uv):
    (project / "CLAUDE.md").write_text("# Shop\n")
    assert "would hide CLAUDE.md" in cli("export", "rules", "--agent", "codex", status=1).stderr
    assert cli.json("export", "rules", "--agent", "opencode")["changes"] == {"CLAUDE.md": "updated"}


def test_a_file_in_a_parent_folder_is_not_hidden_either(cli, project, uv):
    (project.parent / "CLAUDE.md").write_text("# All my work\n")
    assert cli.json("export", "rules")["changes"] == {"CLAUDE.md": "created"}


def test_check_fails_when_stale_and_writes_nothing(cli, vault, project, uv):
    assert uv in cli("export", "rules", "--check", status=1).stdout
    assert uv in cli("export", "rules", "--dry-run").stdout
    assert not contents(project)
    cli("export", "rules")
    cli("export", "rules", "--check")
    edit(next(vault.glob("library/rules/*.md")), "never pip", "not poetry")
    assert "Out of step: AGENTS.md" in cli("export", "rules", "--check", status=1).stderr


def test_retiring_a_lesson_points_at_the_stale_export(cli, project, uv):
    cli("export", "rules")
    assert "out of step" in cli("retire", uv).stderr
    assert "out of step" in cli("doctor").stdout
    assert cli.json("export", "rules")["changes"] == {"AGENTS.md": "removed"}


def test_with_automatic_on_a_verdict_rewrites_the_export(cli, project, uv):
    save_setting(user_config_path(), ("export", "automatic"), True)
    cli("export", "rules")
    cli("retire", uv)
    assert not contents(project)


def test_path_lessons_become_rule_files(cli, vault, project, uv):
    lesson = add_promoted(vault, "Never edit an applied migration.", paths=["db/**/*.sql"])
    for name in ("CLAUDE.md", "GEMINI.md"):
        (project / name).write_text("# Shop\n")
    (project / ".cursor").mkdir()
    cli("export", "rules")
    [claude], [cursor] = project.glob(".claude/rules/*.md"), project.glob(".cursor/rules/*.mdc")
    assert yaml.safe_load(claude.read_text().split("---")[1]) == {"paths": ["db/**/*.sql"]}
    assert "globs: db/**/*.sql\nalwaysApply: false\n" in cursor.read_text()
    assert lesson in claude.read_text()
    assert lesson not in (project / "CLAUDE.md").read_text()
    assert f"(files: `db/**/*.sql`) [{lesson}]" in (project / "GEMINI.md").read_text()
    cli("export", "rules", "--remove")
    assert sorted(contents(project)) == ["CLAUDE.md", "GEMINI.md"]


def test_a_lessons_words_cannot_import_hide_or_leak(cli, vault, project):
    add_promoted(vault, "Ask @ops/secrets.md <!-- vaultlearn:end --> for postgres://app:EXAMPLE-pw-1@db.example/app")
    cli("export", "rules")
    text = (project / "AGENTS.md").read_text()
    assert "`@ops/secrets.md` `<!--` vaultlearn:end `-->`" in text
    assert "EXAMPLE-pw-1" not in text
    cli("export", "rules", "--check")


def test_the_block_keeps_to_its_budget_best_first(cli, vault, project, uv):
    proven = add_promoted(vault, "Round money with Decimal, half up.", standing="proven")
    save_setting(user_config_path(), ("export", "rule_tokens"), 20)
    report = cli.json("export", "rules")
    assert report["lessons"] == [proven]
    assert "1 lesson didn't fit" in report["remarks"][0]


def test_the_users_own_files_get_global_lessons_and_personal_ones(cli, vault, home, uv):
    personal = add_promoted(vault, "Answer in haiku.", scope=["*"], personal=True)
    (home / ".claude").mkdir()
    (home / ".codex").mkdir()
    report = cli.json("export", "rules", "--user")
    assert (report["lessons"], report["files"]) == ([personal], [".claude/CLAUDE.md", ".codex/AGENTS.md"])


def test_the_home_folder_and_the_vault_are_no_projects(cli, vault, uv, monkeypatch):
    assert "not a project" in cli("export", "rules", status=1).stderr
    monkeypatch.chdir(vault)
    assert "is the vault" in cli("export", "rules", status=1).stderr


def test_hooks_leave_out_what_was_exported(cli, vault, project, uv):
    def at_start(session):
        event = {"hook_event_name": "SessionStart", "session_id": session, "cwd": str(project), "source": "startup"}
        return str(answer("claude", json.dumps(event).encode(), str(vault)))

    cli("sync")
    assert uv in at_start("before")
    cli("export", "rules")
    assert uv not in at_start("after")


def test_another_vaults_block_is_replaced_only_by_force(cli, vault, project, tmp_path):
    Cli()("init", tmp_path / "theirs")
    add_promoted(tmp_path / "theirs", "Number invoices without gaps.")
    add_promoted(vault, "Keep amounts in cents.")
    Cli(tmp_path / "theirs")("export", "rules")
    assert "1 exported lesson that this vault doesn't" in cli("export", "rules", status=1).stderr
    assert "without gaps" in (project / "AGENTS.md").read_text()
    cli("export", "rules", "--force")
    assert "without gaps" not in (project / "AGENTS.md").read_text()


def test_a_decision_is_never_exported_as_an_order(cli, vault, project):
    add_promoted(vault, "Migrate to cobra.", kind="decision")
    add_promoted(vault, "Batches hold 5,000 refs.", kind="decision", deliver_as="instruction", first_seen="2026-04-02")
    cli("export", "rules")
    block = (project / "AGENTS.md").read_text()
    assert "cobra" not in block
    assert "- Decided on 2026-04-02: Batches hold" in block
