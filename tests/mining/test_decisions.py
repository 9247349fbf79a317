import pytest

from tests.support.calls import mine, reply, session, turn
from tests.support.git import subjects
from tests.support.logs import edited, replied, said, write_log
from vaultlearn.mining.decisions.extract import offered, picked
from vaultlearn.mining.registry import MINERS

ASK = "How could we store the data of each tenant?"
OFFER = """There are two ways to do it.

**Option 1: One shared table** - a tenant column on every row. Simple, but every query needs a filter.

**Option 2: One table per tenant** - dropping a tenant is instant, but migrations run once for each.

I recommend option 1. Which do you prefer?"""
PICK = "Option 2, the shared one makes deletes too slow."
REVERSAL = "I changed my mind, let's go with one shared table instead of a table per tenant, since migrations crawl."


def decide(logs, day=0, answer=PICK, **options):
    steps = [said(ASK), replied(OFFER), said(answer), edited("/work/shop-api/db/schema.sql"), replied("Done.")]
    write_log(logs, f"session-{day}", day, steps, **options)


def decisions(cli, logs, *options):
    cli("sync", "--source", logs)
    return cli.json("list", "--kind", "decision", *options)


@pytest.mark.parametrize(
    ("answer", "mark"),
    [
        ("2", "2"),
        ("let's do 2 please", "2"),
        ("the latter", "2"),
        ("I like the first one", "1"),
        ("not option 1, take option 2", "2"),
        ("go with your recommendation", "1"),
        ("let's use the shared table", "1"),
        ("what would option 2 cost?", None),
        ("option 1 doesn't work for us", None),
        ("do 1 and 2", None),
        ("option 3", None),
        ("it failed with 2 errors", None),
    ],
)
def test_a_pick_is_resolved_against_the_offer(answer, mark):
    chosen = picked([answer], offered(OFFER))
    assert (chosen and chosen.mark) == mark


@pytest.mark.parametrize(
    ("reply", "labels"),
    [
        ("Would you prefer:\n1. **Polling** - simple\n2. **Webhooks** - instant", ["Polling", "Webhooks"]),
        ("A) Polling\nB) Webhooks\nWhich one?", ["Polling", "Webhooks"]),
        ("We could go two ways. Option A: polling. Option B: webhooks.", ["polling", "webhooks"]),
        ("I did this:\n1. Added the column\n2. Ran the migration", []),
        ("Options:\n1. Polling\n2. Webhooks\n\nSteps for both:\n1. Add a route\n2. Deploy", ["Polling", "Webhooks"]),
    ],
)
def test_only_a_list_of_alternatives_is_an_offer(reply, labels):
    assert [option.label for option in offered(reply)] == labels


def test_a_decision_goes_from_logs_to_a_promoted_record(cli, vault, tmp_path):
    decide(tmp_path / "logs")
    [decision] = decisions(cli, tmp_path / "logs")
    assert decision["statement"] == (
        "We chose “One table per tenant” over “One shared table”: the shared one makes deletes too slow."
    )
    assert (decision["status"], decision["needs_wording"]) == ("seen", False)
    assert decision["score"] < 0.4
    assert [(quote["role"], quote["quote"]) for quote in decision["evidence"]] == [("person", PICK)]

    cli("promote", decision["id"])

    [promoted] = cli.json("list", "--status", "promoted")
    sections = dict(part.split("\n", 1) for part in (vault / promoted["path"]).read_text("utf-8").split("\n## ")[1:])
    assert ASK in sections["Context and Problem Statement"]
    assert "One shared table. It lost: “the shared one makes deletes too slow" in sections["Considered Options"]
    assert "One table per tenant" in sections["Decision Outcome"]
    assert "migrations run once for each" in sections["Consequences"]
    assert "`schema.sql`" in sections["Consequences"]
    assert subjects(vault)[0].startswith("Promote")


def decided(*events):
    return mine(MINERS["decision"], [session(1, *events)])


def test_a_bare_pick_reaches_back_past_a_question():
    [decision] = decided(turn(ASK), reply(OFFER), turn("How long would a migration take?"), reply(), turn("2"))
    assert "One table per tenant" in decision.statement


def test_the_days_work_is_no_decision():
    chores = ["ok, let's commit this and open a PR", "I think the test is flaky, rerun it", "should we use redis here?"]
    assert decided(*(event for text in chores for event in (reply(), turn(text)))) == []


def test_a_request_that_follows_a_pick_is_no_reason():
    [decision] = decided(turn(ASK), reply(OFFER), turn("Option 2, and add a migration for it"))
    assert (decision.statement, decision.needs_wording) == (
        "We chose “One table per tenant” over “One shared table”.",
        True,
    )


def test_a_decision_that_only_its_note_tells_of_can_be_reversed():
    [old] = decided(turn(ASK), reply(OFFER), turn(PICK))
    [new] = mine(MINERS["decision"], [session(5, turn("Why is it slow?"), reply(), turn(REVERSAL))], filed=[old])
    assert new.properties == {"supersedes": old.id}


def test_what_speaks_for_the_winner_is_not_held_against_the_others(cli, vault, tmp_path):
    decide(tmp_path / "logs", answer="Option 2, because dropping a customer must be instant.")
    [decision] = decisions(cli, tmp_path / "logs")
    note = (vault / decision["path"]).read_text("utf-8")
    assert "One shared table. The agent noted against it: “every query needs a filter”" in note


def test_a_repeated_decision_is_one_note_and_never_ready(cli, tmp_path):
    decide(tmp_path / "logs")
    [first] = decisions(cli, tmp_path / "logs")
    for day in (3, 6, 9):
        decide(tmp_path / "logs", day)
    [later] = decisions(cli, tmp_path / "logs")
    assert (later["id"], later["status"], later["sessions"]) == (first["id"], "seen", 4)


def test_a_rejected_decision_does_not_return(cli, tmp_path):
    decide(tmp_path / "logs")
    cli("reject", decisions(cli, tmp_path / "logs")[0]["id"])
    decide(tmp_path / "logs", 4, "Let's go with one table per tenant, because deletes are slow otherwise.")
    assert decisions(cli, tmp_path / "logs") == []


def test_a_reversal_supersedes_the_candidate(cli, vault, tmp_path):
    decide(tmp_path / "logs")
    [old] = decisions(cli, tmp_path / "logs")
    write_log(tmp_path / "logs", "later", 5, [said("Why is the deploy slow?"), replied("Migrations."), said(REVERSAL)])

    [new] = decisions(cli, tmp_path / "logs")

    [archived] = cli.json("list", "--status", "dormant")
    assert archived["id"] == old["id"]
    assert f'superseded-by: "{new["id"]}"' in (vault / archived["path"]).read_text("utf-8")
    assert f'supersedes: "{old["id"]}"' in (vault / new["path"]).read_text("utf-8")
    assert new["statement"].startswith("We decided to go with one shared table")


def test_a_reversal_of_a_promoted_decision_names_it_and_leaves_it_alone(cli, vault, tmp_path):
    decide(tmp_path / "logs")
    [old] = decisions(cli, tmp_path / "logs")
    cli("promote", old["id"])
    decide(tmp_path / "logs", 5, "Option 1 after all, migrations are too slow.")

    [new] = decisions(cli, tmp_path / "logs")

    assert f"vaultlearn retire {old['id']} --superseded-by {new['id']}" in (vault / new["path"]).read_text("utf-8")
    assert [each["id"] for each in cli.json("list", "--status", "promoted")] == [old["id"]]


def test_the_other_choice_in_another_project_reverses_nothing():
    picks = {"shop": PICK, "crm": "Option 1, there are thousands of tenants."}
    sessions = [session(1, turn(ASK), reply(OFFER), turn(pick), project=name) for name, pick in picks.items()]
    assert [each.withdrawn for each in mine(MINERS["decision"], sessions)] == [False, False]


@pytest.mark.parametrize(
    ("text", "statement", "needs_wording"),
    [
        (
            "ok, let's go with SQLite instead of Postgres because it needs no server",
            "We decided to go with SQLite instead of Postgres: it needs no server.",
            False,
        ),
        ("I decided to store prices in cents.", "We decided to store prices in cents.", True),
        (
            "I decided to stick to 500 rows because it is quicker",
            "We decided to stick to 500 rows: it is quicker.",
            True,
        ),
    ],
)
def test_a_record_needs_no_offer_but_a_subject_and_a_reason(text, statement, needs_wording):
    [decision] = decided(turn("Look at the shop"), reply(), turn(text))
    assert (decision.statement, decision.needs_wording) == (statement, needs_wording)
