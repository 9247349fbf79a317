"""Diagnoses, from a reply to a note that later sessions bear out or overturn."""

import pytest

from tests.support.judge import add, configure, judged, settle
from tests.support.logs import edited, ran, replied, said, write_log

ERROR = "QuotaExceeded: bucket listing denied"
DIAGNOSIS = (
    "The root cause is that the storage emulator silently ignores the region flag, so every bucket listing goes to "
    "the live account. That is why the quota ran out."
)
CLAIM = "The storage emulator ignores the region flag, so bucket listings go to the live account."
IN_PASSING = "Setting the endpoint, as the storage emulator ignores the region flag for a bucket listing."
DETAILS = {"error": ERROR, "cause": "The flag is never read.", "fix": "Set the endpoint.", "topics": ["emulator"]}


def debugging(folder, day, diagnosis):
    steps = [
        said(f"The upload tests fail on day {day}"),
        ran("make uploads", ok=False, output=ERROR),
        replied(diagnosis),
    ]
    write_log(
        folder, f"s{day}", day, [*steps, edited("/work/shop-api/storage.py"), ran("make uploads"), replied("Done.")]
    )
    return folder


def judging(later="agree", **details):
    def reply(question):
        if known := question.lessons("emulator"):
            return (
                {later: [{"lesson": known[0], "turns": question.turns("emulator")}]}
                if question.turns("emulator")
                else {}
            )
        turns = question.turns("root cause")
        return {"discoveries": [add(CLAIM, turns, **DETAILS | details)]} if turns else {}

    return reply


@pytest.fixture
def logs(tmp_path):
    return debugging(tmp_path / "logs", 1, DIAGNOSIS)


def test_a_diagnosis_becomes_a_claim_with_its_error_and_waits_for_a_later_session(cli, vault, logs):
    settle(cli, logs, judging())
    [lesson] = judged(cli)
    note = (vault / lesson["path"]).read_text()
    assert (lesson["kind"], lesson["status"], lesson["statement"]) == ("discovery", "seen", CLAIM)
    assert [(each["role"], each["quote"] in DIAGNOSIS) for each in lesson["evidence"]] == [
        ("tool", False),
        ("agent", True),
    ]
    assert all(text in note for text in (ERROR, "The flag is never read.", "Set the endpoint."))


def test_an_error_or_a_file_that_the_passages_lack_is_dropped(cli, vault, logs):
    _, reports = settle(cli, logs, judging(error="Segmentation fault", files=["secrets/key.pem"]))
    note = (vault / judged(cli)[0]["path"]).read_text()
    assert not [text for text in ("Segmentation", "key.pem") if text in note]
    assert reports[1]["dropped"] == 2


@pytest.mark.parametrize(
    ("how", "days", "status"), [("agree", [4], "ready"), ("relied", [4], "seen"), ("relied", [4, 6], "ready")]
)
def test_remarks_in_passing_are_looked_up_and_bear_it_out(cli, logs, how, days, status):
    for day in days:
        write_log(logs, f"s{day}", day, [said(f"Add export {day}"), replied(IN_PASSING), replied("Wrote the export.")])

    asked, _ = settle(cli, logs, judging(how))

    assert [(each["status"], each["sessions"]) for each in judged(cli)] == [(status, 1 + len(days))]
    assert "".join(question.text for question in asked).count("The root cause is") == 1


def test_a_later_reply_with_few_of_its_words_does_not_bear_it_out_alone(cli, logs):
    settle(cli, logs, judging())
    aside = (
        "The emulator is the reason why this keeps failing, because it does not start before the fixtures are loaded."
    )
    settle(cli, debugging(logs, 5, aside), judging())
    [lesson] = judged(cli)
    assert (lesson["sessions"], lesson["status"]) == (2, "seen")


@pytest.mark.parametrize(("mentions", "listed"), [(1, []), (2, ["seen"])])
def test_a_doubtful_claim_is_listed_only_if_the_agent_came_back_to_it(cli, tmp_path, mentions, listed):
    replies = [replied(f"{DIAGNOSIS} This was run {number}.") for number in range(mentions)]
    write_log(tmp_path / "one", "s1", 1, [said("The upload tests fail"), *replies])
    settle(cli, tmp_path / "one", judging(holds="perhaps"))
    assert [each["status"] for each in judged(cli)] == listed


def test_a_later_sync_overturns_it(cli, vault, logs):
    settle(cli, debugging(debugging(logs, 3, DIAGNOSIS), 5, DIAGNOSIS), judging())
    assert [each["status"] for each in judged(cli)] == ["ready"]

    correction = (
        "I was wrong: the storage emulator does read the region flag. The real cause is a stale credentials file."
    )
    settle(cli, debugging(logs, 9, correction), judging("contradict"))

    [lesson] = judged(cli)
    assert lesson["status"] == "seen"
    assert "stale credentials file" in (vault / lesson["path"]).read_text().partition("## Caveats")[2]


def test_diagnoses_of_one_subject_share_a_request_however_far_apart(cli, tmp_path):
    subjects = {
        "emulator": "the storage emulator ignores the region flag, so bucket listings reach the live account",
        "scheduler": "the cron scheduler drops a job whose timezone changes overnight, so the backup never starts",
    }
    first, second = subjects.values()
    for day, subject in enumerate([first] * 9 + [second] * 12 + [first] * 3, 1):
        steps = [said(f"Look into ticket {day}"), replied(f"The root cause of ticket {day} is that {subject}. " * 3)]
        write_log(tmp_path / "logs", f"s{day}", day, steps)
    configure(request_tokens=3000)
    asked, _ = settle(cli, tmp_path / "logs", lambda _question: {})
    shares = [[len(each.turns(word)) for word in subjects] for each in asked if each.prompt == "diagnoses"]
    assert len(shares) == 2
    assert all(min(share) <= 1 for share in shares)  # requests are of one length, so one passage may spill over
