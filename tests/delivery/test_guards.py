import shlex

import pytest

from tests.support.library import Hooks, compile_library, configure, write_lesson
from tests.support.logs import called, edited, ran, rejected, said, write_log
from vaultlearn.config.folders import user_config_path

NO_FORCE = "Never force-push."


@pytest.fixture
def hooks(vault):
    return Hooks(vault, "/work/shop-api")


def test_a_replay_shows_what_would_have_been_stopped_and_turns_nothing_on(cli, vault, hooks, tmp_path):
    configure('[embedding]\nmodel = "lexical"')
    logs = tmp_path / "logs"
    write_log(logs, "one", 1, [said("ship it"), ran("make && git push -f"), ran("git push")])
    write_log(logs, "two", 2, [said("ship that"), rejected("git push --force")])
    write_log(logs, "elsewhere", 3, [said("ship this"), ran("git push -f")], cwd="/work/blog")
    write_lesson(vault, "kforce01", NO_FORCE, scope=["shop-api"])
    cli("sync", "--source", logs)
    trial = cli.json("guard", "kforce01")
    assert (trial["on"], trial["sessions"], trial["calls"]) == (False, 2, 3)
    hits = [(hit["subject"], hit["objected"]) for hit in trial["hits"]]
    assert hits == [("make && git push -f", False), ("git push --force", True)]
    shown = cli("guard", "kforce01").stdout
    assert "would have stopped a call 2 times, in 2 sessions" in shown
    assert "deny" not in hooks.run("git push -f")
    cli(*shlex.split(shown.partition("To turn it on: vaultlearn")[2]))
    assert "deny" in hooks.run("git push -f")
    assert [(guard["id"], guard["on"]) for guard in cli.json("guard")] == [("kforce01", True)]


@pytest.mark.parametrize(
    "call",
    [
        ran(f"git commit -m '{'Round each line of an invoice. ' * 40}' && git push --force"),
        called("exec_command", {"cmd": "rm 001.sql", "workdir": "/work/shop-api/migrations"}),
        called("run_shell_command", {"command": "rm 001.sql", "dir_path": "migrations"}),
    ],
    ids=["after a long message", "in a folder", "in a relative folder"],
)
def test_a_replay_sees_as_much_of_a_call_as_the_hook(cli, vault, tmp_path, call):
    configure('[embedding]\nmodel = "lexical"')
    write_lesson(vault, "kforce01", NO_FORCE)
    cli("sync", "--source", write_log(tmp_path / "logs", "one", 1, [said("ship it"), call]))
    trial = cli.json("guard", "kforce01", "--deny", "--command", "git push --force", "--path", "migrations/")
    assert len(trial["hits"]) == 1


def test_a_replay_finds_the_sessions_that_left_a_step_out(cli, vault, tmp_path):
    configure('[embedding]\nmodel = "lexical"')
    change = edited("/work/shop-api/a.py")
    write_log(tmp_path / "logs", "did", 1, [said("fix one"), change, ran("make lint")])
    write_log(tmp_path / "logs", "forgot", 2, [said("fix two"), change, said("and three"), change])
    write_log(tmp_path / "logs", "looked", 3, [said("explain it"), ran("ls")])
    write_lesson(vault, "klint001", "Keep the code tidy.")
    cli("sync", "--source", tmp_path / "logs")
    hits = cli.json("guard", "klint001", "--command", "make lint", "--before", "stop")["hits"]
    assert [hit["session"] for hit in hits] == ["forgot"]


def test_a_vault_can_neither_turn_a_guard_on_nor_change_one(cli, vault, hooks):
    write_lesson(vault, "kforce01", "Be careful.", scope=["shop-api"], guard="deny", guard_commands=["git push -f"])
    compile_library(vault)
    assert "deny" not in hooks.run("git push -f")
    cli("guard", "kforce01", "--on")
    write_lesson(vault, "kforce01", "Be careful.", guard="deny", guard_commands=["ls"])
    compile_library(vault)
    assert "deny" in hooks.run("git push -f")
    assert "deny" not in hooks.run("ls") + Hooks(vault, "/work/blog").run("git push -f")
    assert "guard kforce01" in cli("doctor").stdout


def test_a_guard_ends_when_it_is_turned_off_or_its_lesson_is_retired(cli, vault, hooks):
    configure("# mine\n[delivery]\ncore-lessons = 3 # few\n")
    write_lesson(vault, "kforce01", NO_FORCE)
    write_lesson(vault, "ksudo001", "Never use sudo.")
    cli("guard", "kforce01", "--on")
    cli("guard", "ksudo001", "--on")
    cli("guard", "kforce01", "--off")
    assert "deny" not in hooks.run("git push -f")
    assert "deny" in hooks.run("sudo ls")
    assert "core-lessons = 3 # few" in user_config_path().read_text()
    cli("retire", "ksudo001")
    assert hooks.run("sudo ls") == ""


@pytest.mark.parametrize(
    ("options", "problem"),
    [
        ([], "names no command or path"),
        (["--command", "a && b"], "not one simple command"),
        (["--command", " "], "1 to 200 characters"),
        (["--command", "ls", "--deny", "--before", "push"], "go together"),
        (["--command", "ls", "--on"], "vaultlearn promote kplain01"),
    ],
)
def test_a_guard_that_could_not_work_is_refused(cli, vault, options, problem):
    write_lesson(vault, "kplain01", "Keep the code tidy.", folder="workshop", status="ready")
    assert problem in cli("guard", "kplain01", *options, status=1).stderr


def test_a_verdict_that_leaves_a_guard_behind_says_so(cli, vault):
    write_lesson(vault, "kforce01", NO_FORCE)
    write_lesson(vault, "kother01", "Keep history linear.")
    cli("guard", "kforce01", "--on")
    [revised] = cli.json("revise", "kforce01", "--scope", "blog")
    [merged] = cli.json("merge", "kforce01", "--into", "kother01")
    assert [each["remarks"][0].rpartition("guard ")[2] for each in (revised, merged)] == ["kforce01", "kother01"]
