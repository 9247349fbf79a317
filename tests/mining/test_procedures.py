import shutil
import subprocess
import sysconfig

import pytest

from tests.support.calls import edit, mine, on_file, reply, section, session, shell, turn
from vaultlearn.mining.registry import MINERS
from vaultlearn.model.lesson import Finding, Section, Sighting

CHECKS = ("make fmt", "make lint", "make test")
RELEASE = ("rm -rf dist", "cd web && npm run bundle -- --mode=prod", "make deploy ENV=staging")
ASKS = ("Round the totals", "Rename the tax table", "Cache product pages", "Speed up search", "Log slow queries")


def history(*steps, days=(1, 2, 3), ask="", **fields):
    return [session(day, turn(ask or ASKS[day % 5]), edit(), *steps, reply(), **fields) for day in days]


def test_steps_are_aligned_across_gaps_and_keep_their_variations():
    sessions = history(*CHECKS) + history("make fmt", "git stash", "make lint", "make test", "make e2e", days=(4, 5))
    [found] = mine(MINERS["procedure"], sessions)
    assert found.statement == "To check a change, run `make fmt`, `make lint`, then `make test`."
    assert section(found, "Variations") == ["Also run `make e2e` (2 of 5 sessions)"]
    assert (found.ready, found.properties["deliver-as"], len(found.sightings)) == (True, "instruction", 5)
    assert found.score < 0.6


def test_checks_may_come_in_any_order():
    [found] = mine(MINERS["procedure"], history(*CHECKS, days=(1, 2)) + history(*CHECKS[::-1], days=(3,)))
    assert section(found, "Steps") == ["Run `make fmt`", "Run `make lint`", "Run `make test`"]
    assert not section(found, "Script")


@pytest.mark.parametrize(
    "sessions",
    [
        history(on_file("Read", "/work/shop/a.py"), edit(), on_file("Read", "/work/shop/a.py")),
        history("pytest", "git add -A", "git commit -m x", "git push"),
        history(*CHECKS, days=(1, 2)),
        history(*CHECKS, reply(), turn("no, that's wrong")),
        history(*CHECKS, reward=0.0),
        history("make fmt", "make lint", shell("make test", "failed")),
        history(*(f"cd /tmp/probe && {check}" for check in CHECKS)),
        [one for project in "abc" for one in history(*CHECKS, days=(1,), project=project)],
    ],
    ids=["reading", "everyday", "twice", "corrected", "unrewarded", "failing", "scratch", "three projects"],
)
def test_no_procedure(sessions):
    assert mine(MINERS["procedure"], sessions) == []


def test_it_is_named_from_the_request_and_has_parameters():
    def ship(day):
        changeset = edit(f"/work/shop/.changeset/note-{day}.md")
        steps = (changeset, f"git commit -m 'Fix {day}'", f"gh pr create --base develop --title 'Fix {day}'")
        return session(day, turn("ok, can you open a release PR please?"), *steps, reply())

    [found] = mine(MINERS["procedure"], [ship(day) for day in (1, 2, 3)])
    assert found.statement == (
        "To open a release PR, edit `.changeset/*`, run `git commit -m …`,"
        " then `gh pr create --base develop --title …`."
    )
    assert (found.properties["deliver-as"], section(found, "Script")) == ("skill", [])


def test_fixed_steps_make_a_script_that_passes_shellcheck():
    [found] = mine(MINERS["procedure"], history(*RELEASE))
    script = section(found, "Script")
    assert script[3:] == ["rm -rf dist", "(cd web && npm run bundle -- --mode=prod)", "make deploy ENV=staging"]
    assert found.properties["deliver-as"] == "script"
    shellcheck = shutil.which("shellcheck", path=sysconfig.get_path("scripts"))
    if shellcheck is None:
        pytest.skip("shellcheck has no wheel for this machine")
    subprocess.run([shellcheck, "-"], input="\n".join(script).encode(), check=True)


@pytest.mark.parametrize(
    "last",
    [
        shell("make deploy", "unknown"),
        "make deploy | tail",
        "make deploy; echo done",
        "make deploy ';reboot'",
        "make deploy $HOST",
        "make deploy *",
    ],
    ids=["no outcome", "pipe", "later command", "operator", "variable", "glob"],
)
def test_no_script_without_recorded_successes_and_literal_words(last):
    [found] = mine(MINERS["procedure"], history(*RELEASE[:2], last))
    assert (section(found, "Script"), found.properties["deliver-as"]) == ([], "skill")


@pytest.mark.parametrize("between", ["git push", "rm -rf dist", "./ship.sh"])
def test_what_may_publish_is_never_an_instruction(between):
    [found] = mine(MINERS["procedure"], history(*CHECKS, between))
    assert found.properties["deliver-as"] != "instruction"


def test_the_id_holds_when_the_steps_grow_and_the_first_logs_are_gone():
    [first] = mine(MINERS["procedure"], history(*CHECKS))
    later = history(*CHECKS, days=(2, 3)) + history("make audit", *CHECKS[1:], days=range(4, 12))
    [second] = mine(MINERS["procedure"], later, filed=[first], status="rejected")
    assert "make audit" in second.statement
    assert second.id == first.id


def test_steps_that_were_rejected_in_a_routines_note_do_not_return():
    sessions = history(*RELEASE, ask="deploy")
    asked = tuple(Sighting(one.events[0].key, one.id, "", one.started, "person", "deploy") for one in sessions)
    routine = Finding("deploy", "routine", asked, "Deploy.", "Deploy", sections=(Section("Steps", ()),))
    assert mine(MINERS["procedure"], sessions, filed=[routine], status="rejected") == []
    assert [one.kind for one in mine(MINERS["procedure"], sessions, filed=[routine])] == ["procedure"]


def test_steps_that_could_do_anything_make_no_procedure():
    def calls(day):
        steps = (f"curl -s https://ci.example/jobs/{day}", f"python3 -c 'print({day} + 1)'", "git push")
        return session(day, turn("check the nightly jobs"), *steps, reply())

    assert mine(MINERS["procedure"], [calls(day) for day in range(1, 7)]) == []


def test_a_request_that_shares_only_its_verb_with_the_steps_does_not_name_them():
    [found] = mine(MINERS["procedure"], history("make lint", "git push", "gh pr create", ask="create a widget"))
    assert found.statement.startswith("To open a pull request, ")


def test_what_follows_a_plain_commit_is_no_way_to_commit():
    assert mine(MINERS["procedure"], history("git add -A", "git commit -m x", "make plan", days=range(1, 6))) == []
