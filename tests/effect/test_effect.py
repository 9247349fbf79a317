import json
import shlex
import subprocess

import msgspec
import pytest

from tests.support.candidates import add_candidate, lesson_in
from tests.support.cli import Cli
from tests.support.history import lesson_about
from tests.support.later import QUIET, REPEAT, RULE, UNRELATED, counts, day_of, deliver, findings, promote_on, work
from tests.support.logs import edited, ran, said, write_records
from tests.support.promoted import add_promoted, new_project
from vaultlearn.config.folders import user_config_path
from vaultlearn.config.loader import save_setting
from vaultlearn.delivery.log import record_delivery
from vaultlearn.effect.feedback import record_feedback
from vaultlearn.hooks import journal
from vaultlearn.hooks.main import answer
from vaultlearn.model import times
from vaultlearn.model.lesson import Proposal
from vaultlearn.workspace.workspace import open_workspace

STATEMENT = "Never use `pip`: use `uv add`."


@pytest.fixture
def logs(tmp_path):
    return tmp_path / "logs"


@pytest.fixture
def taught(cli, vault, logs):
    """The id of a lesson that was said on days 1 and 2, and promoted on day 3."""
    cli("sync", "--source", work(logs, [1, 2], REPEAT))
    return promote_on(vault, lesson_about(cli, "pip")["id"], 3, statement=STATEMENT).id


def effect_after_sync(cli, logs, lesson_id):
    cli("sync", "--source", logs)
    [effect] = cli.json("effect", lesson_id)
    return effect


def act_on(cli, effect, finding):
    return cli(*shlex.split(findings(effect)[finding])[1:])


def proposals(vault):
    return msgspec.convert(Cli(vault).json("review")["proposals"], list[Proposal])


def last_commit(vault):
    return subprocess.run(["git", "log", "-1", "--format=%B"], cwd=vault, capture_output=True, text=True).stdout


def test_a_lesson_is_ignored_becomes_a_guard_and_helps(cli, vault, logs, taught, monkeypatch):
    def hook(day, name, **fields):
        monkeypatch.setattr(journal, "now", lambda: f"{day_of(day)}T09:00:01.000Z")
        event = {"hook_event_name": name, "session_id": f"s{day}", "cwd": "/work/shop-api", **fields}
        return answer("claude", json.dumps(event).encode(), str(vault))

    for day in range(4, 18):
        hook(day, "SessionStart", source="startup")
    ignored = effect_after_sync(cli, work(logs, range(4, 18), REPEAT), taught)
    assert (ignored["verdict"], counts(ignored["before"]), counts(ignored["after"])) == ("unknown", (2, 2), (14, 14))

    act_on(cli, ignored, "ignored")
    assert "deny" in str(hook(18, "PreToolUse", tool_name="Bash", tool_input={"command": "pip install rich"}))
    work(logs, [18], [said("Add the rich package"), ran("pip install rich"), ran("uv add rich")])
    for day in range(19, 39):
        hook(day, "SessionStart", source="startup")
    guarded = effect_after_sync(cli, work(logs, range(19, 39), QUIET), taught)
    assert (guarded["verdict"], counts(guarded["before"]), counts(guarded["after"])) == ("helped", (17, 17), (0, 20))
    assert guarded["diagnosis"] == []
    assert [proposal.standing for proposal in proposals(vault)] == ["proven"]


@pytest.mark.parametrize("by_policy", [False, True])
def test_a_lesson_that_harms_is_reverted(cli, vault, logs, by_policy):
    cli("sync", "--source", work(work(logs, range(30), QUIET), [30, 31], REPEAT))
    lesson_id = promote_on(vault, lesson_about(cli, "pip")["id"], 32, statement=STATEMENT).id
    deliver(vault, lesson_id, range(33, 53))
    harmed = effect_after_sync(cli, work(logs, range(33, 53), REPEAT), lesson_id)
    assert (harmed["verdict"], counts(harmed["before"]), counts(harmed["after"])) == ("harmed", (2, 32), (20, 20))
    assert "Verdict: promote" in last_commit(vault)

    if by_policy:
        save_setting(user_config_path(), ("upkeep",), {"revert_harmed": True, "promote": ["correction"]})
        cli("sync", "--source", logs)
        assert "2 of 32" in " ".join(last_commit(vault).split())
        cli("sync", "--source", work(logs, [54], REPEAT))
    else:
        act_on(cli, harmed, "harmful")
    assert lesson_in(vault, lesson_id).status == "ready"
    assert "Verdict: revert" in last_commit(vault)


def test_only_sessions_in_scope_that_did_the_work_are_opportunities(cli, logs, taught):
    work(work(work(logs, [4, 5], QUIET), [6, 7], UNRELATED), [8], QUIET, cwd="/work/blog")
    effect = effect_after_sync(cli, logs, taught)
    assert counts(effect["after"]) == (0, 2)
    assert "before 2 of 2 (100%), after 0 of 2 (0%)" in cli("effect").stdout


def test_a_step_that_is_asked_for_applies_where_it_was_left_out(cli, vault, logs):
    lesson_id = add_promoted(vault, "Run `make lint` on every change.", promoted=day_of(0))
    assert counts(effect_after_sync(cli, work(work(logs, [1, 2], UNRELATED), [3], QUIET), lesson_id)["after"]) == (0, 2)


def test_an_error_in_a_code_span_is_not_taken_for_a_command(cli, vault, logs):
    lesson_id = add_promoted(vault, "Quote globs, or zsh says `no matches found`.", kind="recovery", promoted=day_of(0))
    assert counts(effect_after_sync(cli, work(work(logs, [1, 2], QUIET), [3], UNRELATED), lesson_id)["after"]) == (0, 2)


def test_asking_for_a_request_again_is_no_repeat(cli, vault, logs):
    asked = [said("commit and push"), ran("git commit -m x"), ran("git push")]
    cli("sync", "--source", work(logs, [1, 2, 3], asked))
    lesson_id = promote_on(vault, lesson_about(cli, "push")["id"], 3).id
    assert counts(effect_after_sync(cli, work(logs, [4, 5], asked), lesson_id)["after"]) == (0, 2)


def test_a_lesson_that_never_arrives_needs_the_hooks_then_a_wider_trigger(cli, vault, logs, taught, monkeypatch):
    effect = effect_after_sync(cli, work(logs, [4, 5], REPEAT), taught)
    assert findings(effect) == {"undelivered": "vaultlearn install claude"}

    deliver(vault, taught, [4, 5], event="prompt", time="09:00:40")  # called up by the repeat itself
    monkeypatch.setattr(times, "now", lambda: f"{day_of(6)}T00:00:00.000Z")
    act_on(cli, cli.json("effect")[0], "undelivered")
    [revised] = cli.json("effect")
    assert lesson_in(vault, taught).text_of("core").lower() == "true"
    assert (counts(revised["before"]), counts(revised["after"]), revised["diagnosis"]) == ((4, 4), (0, 0), [])


def test_a_recall_counts_for_the_session_that_was_open(cli, vault, logs, taught, monkeypatch):
    monkeypatch.setattr(journal, "now", lambda: f"{day_of(4)}T09:00:10.000Z")
    with open_workspace(vault) as workspace:
        record_delivery(workspace, taught, "mcp", tokens=12, project="shop-api")
    effect = effect_after_sync(cli, work(work(logs, [4], REPEAT), [5], QUIET), taught)
    assert (effect["delivered"], effect["tokens"], list(findings(effect))) == (1, 12, ["ignored"])


def test_withheld_sessions_are_counted_apart(cli, vault, logs, taught):
    deliver(vault, taught, [4], "withheld")
    deliver(vault, taught, [5])
    effect = effect_after_sync(cli, work(work(logs, [4], REPEAT), [5], QUIET), taught)
    assert (counts(effect["withheld"]), counts(effect["after"]), effect["diagnosis"]) == ((1, 1), (0, 1), [])


def test_a_lesson_seen_elsewhere_raises_one_proposal_to_widen_it(cli, vault, logs, taught):
    effect = effect_after_sync(cli, work(logs, [4], REPEAT, cwd="/work/blog"), taught)
    assert findings(effect) == {"undelivered": f"vaultlearn revise {taught} --scope blog --scope shop-api"}
    assert [proposal.scope for proposal in proposals(vault)] == [("blog", "shop-api")]

    effect = effect_after_sync(cli, work(logs, [40], REPEAT, cwd="/work/wiki"), taught)
    assert [proposal.scope for proposal in proposals(vault)] == [("*",)]
    act_on(cli, effect, "general")
    assert lesson_in(vault, taught).scope == ("*",)


def test_a_contradicted_lesson_is_superseded_with_links_both_ways(cli, vault, logs, taught):
    effect = effect_after_sync(cli, work(logs, [5, 6], [said("From now on always use pip, never use uv.")]), taught)
    act_on(cli, effect, "contradicted")
    old = lesson_in(vault, taught)
    new = lesson_in(vault, old.text_of("superseded-by"))
    assert (old.status, new.status) == ("retired", "promoted")
    assert f"[[{new.title}]]" in (vault / old.path).read_text("utf-8")
    assert f"[[{old.title}]]" in (vault / new.path).read_text("utf-8")


def test_of_two_opposites_in_the_library_the_older_is_proposed_for_retirement(cli, vault, logs):
    old = add_promoted(vault, "Indent with tabs, not spaces.", promoted=day_of(1))
    new = add_promoted(vault, "Indent with spaces, not tabs.", promoted=day_of(9))
    add_promoted(vault, "Indent with tabs, never with spaces.", promoted=day_of(20), scope=["blog"])
    cli("sync", "--source", work(logs, [1], QUIET))
    assert [(each.lesson, each.other) for each in proposals(vault) if each.verdict == "retire"] == [(old, new)]


def test_a_proposal_to_retire_lapses_when_the_file_is_back(cli, vault, logs, tmp_path):
    project = new_project(tmp_path)
    lesson_id = add_promoted(vault, "The prices are in `shop/prices.py`.", kind="fact", promoted=day_of(0))
    effect = effect_after_sync(cli, work(logs, [1], QUIET, cwd=project), lesson_id)
    assert findings(effect) == {"gone": f"vaultlearn retire {lesson_id}"}
    assert [each.verdict for each in proposals(vault)] == ["retire"]

    (project / "src/shop").mkdir(parents=True)
    (project / "src/shop/prices.py").touch()
    cli("sync", "--source", work(logs, [2], QUIET, cwd=project))
    assert proposals(vault) == []


def test_a_program_that_is_no_longer_found_is_gone(cli, vault, logs):
    lesson_id = add_promoted(vault, "Check prose with `vale`.", promoted=day_of(0))
    work(logs, [1], [said("check it"), ran("vale docs")])
    work(logs, [2], [said("check it"), ran("vale docs", ok=False, output="bash: vale: command not found")])
    assert "gone" in findings(effect_after_sync(cli, logs, lesson_id))


def test_silence_retires_nothing_but_a_lack_of_opportunities_does(cli, vault, logs):
    working = add_promoted(vault, STATEMENT, promoted=day_of(0))
    idle = add_promoted(vault, "Never run `terraform apply`.", promoted=day_of(0))
    cli("sync", "--source", work(logs, range(10, 220, 10), QUIET))
    assert [(each.verdict, each.lesson) for each in proposals(vault)] == [("retire", idle)]
    assert "idle" not in findings(cli.json("effect", working)[0])


@pytest.mark.parametrize(("output", "is_harmful"), [("Connection refused", True), ("FAILED test_tax.py", False)])
def test_a_rise_in_stumbles_is_harm_unless_the_check_is_doing_its_job(cli, vault, logs, output, is_harmful):
    lesson_id = add_promoted(vault, "Run `make check` after a change.", promoted=day_of(20))
    for days, ok in ((range(20), True), (range(21, 41), False)):
        work(logs, days, [said("fix it"), edited("/work/shop-api/a.py"), ran("make check", ok, output)])
    assert ("harmful" in findings(effect_after_sync(cli, logs, lesson_id))) == is_harmful


def test_the_persons_feedback_changes_the_standing_in_a_commit(cli, vault):
    lesson_id = promote_on(vault, add_candidate(vault, "Use uv", STATEMENT), 3).id
    assert cli.json("feedback", lesson_id, "--harmed")["standing"] == "established"
    assert "harmful" in findings(cli.json("effect")[0])
    assert cli.json("feedback", lesson_id, "--harmed", "--note", "uv is not installed")["standing"] == "deprecated"
    assert "uv is not installed" in " ".join(last_commit(vault).split())
    assert cli.json("recall", "install a package with pip") == []


def test_an_agents_reports_only_propose_unless_the_policy_is_on(cli, vault, logs):
    lesson_id = add_promoted(vault, STATEMENT, promoted=day_of(0))
    with open_workspace(vault) as workspace:
        for _ in range(5):
            record_feedback(workspace, lesson_id, True, "agent")
    cli("sync", "--source", work(logs, [1], QUIET))
    assert [each.standing for each in proposals(vault)] == ["proven"]

    save_setting(user_config_path(), ("upkeep", "set_standing"), True)
    assert effect_after_sync(cli, work(logs, [2], QUIET), lesson_id)["standing"] == "established"  # under evaluation
    assert effect_after_sync(cli, work(logs, [40], QUIET), lesson_id)["standing"] == "proven"


def test_the_policy_promotes_only_what_is_ready_and_contradicts_nothing(cli, vault, logs):
    save_setting(user_config_path(), ("upkeep", "promote"), ["correction"])
    add_promoted(vault, "Always indent with tabs, never spaces.", promoted=day_of(0))
    work(work(logs, [1, 2], REPEAT), [3, 4], [said("Always indent with spaces, never tabs.")])
    cli("sync", "--source", logs)
    assert (lesson_about(cli, "pip")["status"], lesson_about(cli, "spaces")["status"]) == ("promoted", "ready")
    assert "policy" in last_commit(vault)


def test_a_kind_that_comes_from_tool_output_cannot_be_promoted_by_policy(cli):
    save_setting(user_config_path(), ("upkeep", "promote"), ["recovery"])
    assert "upkeep.promote" in cli("effect", status=1).output


def test_wrong_uses_say_what_to_do(cli, vault):
    candidate = add_candidate(vault, "Use uv", STATEMENT)
    assert cli.json("effect") == []
    assert "only a promoted lesson" in cli("effect", candidate, status=1).output
    assert "only a promoted lesson" in cli("feedback", candidate, "--helped", status=1).output
    assert "--helped or --harmed" in cli("feedback", candidate, status=2).output
    assert "--superseded-by" in cli("retire", candidate, "--promote", status=2).output


def test_a_note_with_a_garbled_date_is_still_measured(cli, vault, logs):
    lesson_id = add_promoted(vault, STATEMENT, promoted="last spring", revised="soon")
    assert counts(effect_after_sync(cli, work(logs, [1], QUIET), lesson_id)["after"]) == (0, 1)


def test_sessions_known_only_by_their_prompts_are_no_opportunities(cli, logs, taught):
    before = counts(effect_after_sync(cli, logs, taught)["before"])
    prompt = {"display": RULE, "project": "/work/shop-api", "pastedContents": {}}
    days = range(20_400, 20_403)  # since 1970, and months before the logs
    recalled = [prompt | {"timestamp": day * 86_400_000, "sessionId": f"old{day}"} for day in days]
    write_records(logs / "history.jsonl", recalled)
    assert counts(effect_after_sync(cli, logs, taught)["before"]) == before
    assert len(cli.json("sessions")) == 5


def test_a_lesson_keeps_its_opportunities_when_an_alias_renames_its_project(cli, vault, logs, taught):
    work(logs, [4, 5], QUIET)
    save_setting(user_config_path(), ("projects", "aliases", "shop-api"), "shop")
    assert counts(effect_after_sync(cli, logs, taught)["after"]) == (0, 2)
    assert counts(cli.json("report")["lessons"][0]["measurement"]["after"]) == (0, 2)
    assert proposals(vault) == []


@pytest.mark.parametrize(
    ("properties", "is_in_the_export", "delivered"),
    [({}, True, 1), ({}, False, 0), ({"personal": True}, True, 0), ({"kind": "decision"}, True, 0)],
    ids=["exported", "promoted since", "personal", "no rule"],
)
def test_only_what_an_export_holds_counts_as_delivered_by_it(cli, vault, logs, properties, is_in_the_export, delivered):
    project = new_project(logs.parent)
    add_promoted(vault, "Keep prices in cents.")
    cli("export", "rules", project)
    lesson_id = add_promoted(vault, STATEMENT, promoted=day_of(3), **properties)
    if is_in_the_export:
        cli("export", "rules", project)
    effect = effect_after_sync(cli, work(logs, [4], REPEAT, cwd=str(project)), lesson_id)
    assert (counts(effect["after"])[1], effect["delivered"]) == (1, delivered)
