import json
import shlex
import subprocess

import pytest
from hypothesis import given
from hypothesis import settings as limits
from hypothesis import strategies as st

from tests.support.cli import Cli
from tests.support.history import contents, edit
from tests.support.library import Hooks, write_lesson
from tests.support.secrets import SECRETS
from vaultlearn.agents.registry import HOOKS
from vaultlearn.delivery.hook_entries import add_hooks, remove_hooks
from vaultlearn.delivery.install import settings_file
from vaultlearn.hooks.main import answer

CENTS = "Write amounts of money as integers, in cents."
THEIRS = {"hooks": [{"type": "command", "command": "say done"}]}
SETTINGS = [
    "",
    "{}",
    "{\n}\n",
    '{"hooks": {"Stop": []}}',
    '\ufeff{\r\n\t"model": "größer",\r\n\t"hooks": {}\r\n}\r\n',
    '{\n    // mine\n    "theme": "dark", /* for now */\n    "size": 1.50 // px\n}',
    '{"theme": "dark",}',
    json.dumps({"hooks": {"Stop": [THEIRS]}, "theme": "dark"}, indent=4),
]


@pytest.fixture
def settings(home):
    (home / ".claude").mkdir()
    return home / ".claude" / "settings.json"


def commands_in(settings, event):
    return [hook["command"] for group in json.loads(settings.read_text())["hooks"][event] for hook in group["hooks"]]


@pytest.mark.parametrize("agent", HOOKS)
def test_an_install_is_shown_safe_to_repeat_and_leaves_nothing_behind(cli, home, agent):
    path = settings_file(agent)
    assert "vaultlearn" in cli.json("install", agent, "--dry-run")["diff"]
    assert not path.exists()
    assert str(path) in cli("install", agent).stdout
    written = path.read_bytes()
    assert cli.json("install", agent)["changed"] is False
    assert path.read_bytes() == written
    Cli()("uninstall", agent)
    assert [each.name for each in home.iterdir()] == ["vaultlearn"]
    assert "Not installed" in cli("uninstall", agent).stdout


@pytest.mark.parametrize("text", SETTINGS)
def test_uninstalling_restores_the_file_to_the_byte(cli, settings, tmp_path, text):
    settings.write_bytes(text.encode())
    cli("install", "claude")
    Cli()("init", tmp_path / "other")
    cli("install", "claude", "--vault", tmp_path / "other")
    assert settings.read_bytes().count(b'"claude"') == settings.read_bytes().count(b"other") == 8
    cli("uninstall", "claude")
    assert settings.read_bytes() == text.encode()


def test_changes_made_after_the_install_are_kept(cli, settings):
    settings.write_text(SETTINGS[-1])
    cli("install", "claude")
    assert commands_in(settings, "Stop")[0] == "say done"
    changed = json.loads(settings.read_text()) | {"theme": "light"}
    changed["hooks"]["SessionStart"][0]["hooks"] += THEIRS["hooks"]
    settings.write_text(json.dumps(changed))
    assert cli.json("install", "claude")["changed"] is False
    cli("uninstall", "claude")
    assert json.loads(settings.read_text()) == {"hooks": {"Stop": [THEIRS], "SessionStart": [THEIRS]}, "theme": "light"}


def test_comments_survive_an_uninstall_after_an_edit(cli, settings):
    settings.write_text(SETTINGS[5])
    cli("install", "claude")
    edit(settings, "dark", "light")
    cli("uninstall", "claude")
    assert settings.read_text() == SETTINGS[5].replace("dark", "light")


_TEXT = st.text('a \n"\\/*,:[]{}é\ufeff', max_size=8)  # what could pass for a comment or for the file's own syntax
_JSON = st.recursive(st.none() | _TEXT, lambda inner: st.lists(inner) | st.dictionaries(_TEXT, inner), max_leaves=5)


@limits(max_examples=30)
@given(st.dictionaries(_TEXT, _JSON, max_size=4), st.sampled_from([None, 2, "\t"]))
def test_adding_and_removing_hooks_keeps_every_other_setting(own, indent):
    text, _ = add_hooks("claude", json.dumps(own, indent=indent), ["vaultlearn", "hook", "claude"], ["Stop"])
    assert json.loads(text) == own | {"hooks": json.loads(text)["hooks"]}
    assert json.loads(remove_hooks(text)) == own


@pytest.mark.parametrize(
    ("content", "problem"),
    [
        (b'{"a": 1\n"b": 2}', "not valid JSON: Expecting ',' delimiter: line 2"),
        (b'{"a": ' + b"[" * 5000, "nested more than 64 deep"),
        (b"[]", "is not an object"),
        (b'{"hooks": {"Stop": "x"}}', "`Stop` is not a list"),
        ("{}".encode("utf-16"), "not UTF-8"),
    ],
    ids=["syntax", "deep", "list", "event", "encoding"],
)
def test_a_file_that_cannot_be_used_is_named_and_left_alone(cli, settings, content, problem):
    settings.write_bytes(content)
    assert problem in cli("install", "claude", status=1).stderr
    assert settings.read_bytes() == content


def test_a_plugin_of_the_same_name_is_not_overwritten_or_removed(cli):
    path = settings_file("pi")
    path.parent.mkdir(parents=True)
    path.write_text("// mine")
    assert "not written by vaultlearn" in cli("install", "pi", status=1).stderr
    cli("uninstall", "pi")
    assert path.read_text() == "// mine"


def test_a_linked_file_stays_a_link_and_its_key_is_neither_shown_nor_copied(cli, settings, home):
    secret = SECRETS["anthropic"]
    (home / "dotfile.json").write_text(json.dumps({"env": {"KEY": secret.text}}))
    settings.symlink_to(home / "dotfile.json")
    assert not secret.leaks_into(cli("install", "claude").stdout)
    assert not any(secret.leaks_into(each.decode("latin-1")) for each in contents(home / "vaultlearn").values())
    assert settings.is_symlink()
    assert commands_in(home / "dotfile.json", "Stop")


def run_installed(agent, event, home):
    """As the agent would, with nothing in its environment."""
    [hook] = json.loads(settings_file(agent).read_text())["hooks"][event][0]["hooks"]
    command = [hook["command"], *hook["args"]] if agent == "claude" else ["bash", "-c", hook["command"]]
    payload = json.dumps({"hook_event_name": event, "session_id": "s1", "cwd": str(home)})
    return subprocess.run(command, input=payload, env={"HOME": str(home)}, capture_output=True, text=True)


@pytest.mark.parametrize("agent", ["claude", "gemini"])
def test_the_installed_hook_runs_whatever_is_in_the_vaults_name(home, tmp_path, agent):
    vault = tmp_path / "Zoë's $HOME notes"
    Cli()("init", vault)
    write_lesson(vault, "kcents01", CENTS)
    Cli(vault)("install", agent)
    assert "matcher" not in settings_file(agent).read_text()
    assert CENTS in run_installed(agent, "SessionStart", home).stdout


def as_the_first_release_wrote(agent, vault, program="/gone/vaultlearn"):
    line = shlex.join([program, "hook", agent, "--vault", str(vault)])
    hook = {"type": "command", "command": line}
    entries = [{"command": line}] if agent == "cursor" else [{"hooks": [hook]}]
    path = settings_file(agent)
    path.parent.mkdir(exist_ok=True)
    path.write_text(json.dumps({"theme": "dark", "hooks": dict.fromkeys(HOOKS[agent].events, entries)}))
    return path


def test_a_sync_mends_an_earlier_releases_hook_so_that_a_missing_program_blocks_nothing(cli, vault, home):
    path = as_the_first_release_wrote("gemini", vault)
    assert run_installed("gemini", "BeforeAgent", home).returncode == 127
    assert "up to date" in cli("sync").stderr
    assert run_installed("gemini", "BeforeAgent", home).returncode == 0
    Cli()("uninstall", "gemini")
    assert json.loads(path.read_text()) == {"theme": "dark"}


def test_hooks_that_are_current_or_another_vaults_or_changed_by_hand_are_not_rewritten(cli, vault, tmp_path):
    paths = [as_the_first_release_wrote("codex", vault), as_the_first_release_wrote("gemini", tmp_path / "other")]
    paths.append(as_the_first_release_wrote("claude", vault))
    paths[-1].write_text(paths[-1].read_text().replace(f"{vault}", f"{vault} 2>/dev/null"))
    before = [path.read_bytes() for path in paths]
    cli("sync")
    assert [path.read_bytes() for path in paths] == before


def test_cursor_is_asked_before_a_call_only_while_a_guard_is_on(cli, vault):
    write_lesson(vault, "kforce01", "Never force-push.")
    path = settings_file("cursor")
    cli("install", "cursor")
    assert "preToolUse" not in path.read_text()
    cli("guard", "kforce01", "--on")
    assert "preToolUse" in path.read_text()
    cli("guard", "kforce01", "--off")
    assert "preToolUse" not in path.read_text()
    cli("uninstall", "cursor")
    assert not path.exists()


def test_the_plugins_hook_answers_only_while_install_does_not(cli, vault, home, settings):
    write_lesson(vault, "kcents01", CENTS)
    event = json.dumps(Hooks(vault, home).payload("start")).encode()
    cli("install", "claude")
    assert answer("claude", event, str(vault), from_plugin=True) == {}
    cli("uninstall", "claude")
    assert CENTS in str(answer("claude", event, str(vault), from_plugin=True))
    settings.write_text(json.dumps({"enabledPlugins": {"vaultlearn@vaultlearn": True}}))
    assert "last run" in cli("doctor").stdout


def test_each_agent_gets_its_own_layout_and_unit_of_time(cli, home, monkeypatch):
    monkeypatch.setenv("CODEX_HOME", str(home / "elsewhere"))
    paths = {agent: cli.json("install", agent)["path"] for agent in ("codex", "gemini", "cursor")}
    assert paths["codex"] == str(home / "elsewhere" / "hooks.json")
    gemini, cursor = (json.loads(settings_file(agent).read_text()) for agent in ("gemini", "cursor"))
    assert gemini["hooks"]["BeforeTool"][0]["hooks"][0]["timeout"] == 10_000
    assert (cursor["version"], cursor["hooks"]["stop"][0]["timeout"]) == (1, 10)


def test_promote_and_doctor_know_where_the_hooks_are(cli, vault, home):
    (home / "shop").mkdir()
    cli("install", "claude", "--project", home / "shop")
    write_lesson(vault, "kcents01", CENTS, folder="workshop", status="ready")
    assert "Claude Code will get it" in cli("promote", "kcents01").stdout
    assert "not yet run" in cli("doctor").stdout
    local = home / "shop" / ".claude" / "settings.local.json"
    program = commands_in(local, "Stop")[0]
    local.write_text(local.read_text().replace(program, "/gone/vaultlearn"))
    assert "/gone/vaultlearn, which is gone" in cli("doctor", status=1).stdout
