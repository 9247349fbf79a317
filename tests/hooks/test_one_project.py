"""Hooks, `recall`, `export` and sync agree on which project a folder is in."""

import shutil
from datetime import UTC, datetime, timedelta

import pytest

from tests.support.git import commit_all, git
from tests.support.library import Hooks, compile_library, configure, write_lesson
from tests.support.logs import read, said, write_log

CENTS = "Keep amounts of money in cents."
SETTINGS = '[embedding]\nmodel = "lexical"\n'


class Machine:
    def __init__(self, cli, vault, home):
        self.cli, self.vault, self.home, self.sessions = cli, vault, home, 0
        configure(SETTINGS)

    def clone(self, name, origin=""):
        git(self.home, "init", "-q", name)
        if origin:
            git(self.home / name, "remote", "add", "origin", f"https://git.example/{origin}")
        return self.home / name

    def work_in(self, folder, steps=(), *, today=False):
        """Returns the project that the sync gives the session."""
        self.sessions += 1
        day = (datetime.now(UTC) + timedelta(minutes=1)).replace(tzinfo=None).isoformat() if today else self.sessions
        write_log(self.home / "logs", f"s{self.sessions}", day, [said("look"), *steps], str(folder))
        self.cli("sync", "--source", self.home / "logs")
        return next(each["project"] for each in self.cli.json("sessions") if each["id"] == f"s{self.sessions}")

    def teach(self, project):
        write_lesson(self.vault, "kcents01", CENTS, scope=[project])
        compile_library(self.vault)

    def gets_lesson(self, folder):
        answers = {
            "hook": Hooks(self.vault, folder).start(),
            "recall": self.cli("recall", "amounts of money", "--project", folder).stdout,
            "export": self.cli("export", "rules", folder, "--dry-run").stdout,
        }
        given = {name: CENTS in answer for name, answer in answers.items()}
        assert len(set(given.values())) == 1, given
        return given["hook"]


@pytest.fixture
def machine(cli, vault, home):
    return Machine(cli, vault, home)


@pytest.mark.parametrize("origin", ["acme/shop", ""])
def test_a_renamed_repository_keeps_its_lessons(machine, home, origin):
    machine.teach(machine.work_in(machine.clone("shop", origin)))
    renamed = (home / "shop").rename(home / "store")
    if origin:
        git(renamed, "remote", "set-url", "origin", "https://git.example/acme/store")
    assert machine.gets_lesson(renamed)
    assert machine.work_in(renamed) == "shop"
    assert machine.gets_lesson(renamed)


def test_another_repository_in_the_same_folder_gets_none(machine):
    folder = machine.clone("scratch", "acme/shop")
    machine.teach(machine.work_in(folder))
    shutil.rmtree(folder)
    machine.clone("scratch", "beta/blog")
    assert not machine.gets_lesson(folder)
    assert machine.work_in(folder, today=True) == "blog"
    assert not machine.gets_lesson(folder)


@pytest.mark.parametrize("is_clone", [True, False])
def test_a_namesake_of_a_project_known_from_logs_gets_its_lessons_only_if_it_has_its_files(machine, is_clone):
    files = [f"billing/{name}.py" for name in ("tax", "refund", "invoice")]
    machine.teach(machine.work_in("/laptop/api", [read(f"/laptop/api/{file}") for file in files]))
    folder = machine.clone("api", "acme/api")
    (folder / "billing").mkdir()
    for file in files if is_clone else files[:1]:
        (folder / file).touch()
    commit_all(folder)
    assert machine.gets_lesson(folder) == is_clone
    assert machine.work_in(folder) == ("api" if is_clone else "acme-api")
    assert machine.gets_lesson(folder) == is_clone


def test_a_lesson_filed_by_hand_stays_with_its_checkout(machine, cli, monkeypatch):
    ours, theirs = machine.clone("acme/api"), machine.clone("beta/api")
    monkeypatch.chdir(ours)
    cli("promote", cli.json("remember", CENTS)["id"])
    assert [machine.gets_lesson(folder) for folder in (ours, theirs)] == [True, False]
    monkeypatch.chdir(theirs)
    assert cli("recall", "amounts of money").stdout == ""


def test_a_monorepos_folder_with_an_alias_is_a_project_of_its_own(machine):
    mono = machine.clone("mono", "acme/mono")
    (mono / "web/src").mkdir(parents=True)
    configure(f"{SETTINGS}[projects.aliases]\n'~/mono/web' = 'web'")
    machine.teach(machine.work_in(mono / "web"))
    assert [machine.gets_lesson(folder) for folder in (mono / "web/src", mono)] == [True, False]
    assert machine.cli.json("export", "rules", mono / "web/src")["root"] == str(mono / "web")


def test_a_project_keeps_its_lessons_when_an_alias_renames_it(machine):
    folder = machine.clone("shop")
    machine.teach(machine.work_in(folder))
    configure(f"{SETTINGS}[projects.aliases]\n'~/shop' = 'store'")
    assert machine.work_in(folder) == "store"
    assert machine.gets_lesson(folder)
    commit_all(machine.vault)
    machine.cli("forget", "--project", folder, "--yes")
    assert machine.cli.json("sessions") == []
    assert not machine.gets_lesson(folder)
