"""A rule is stated as it was meant, or it is not ready."""

import pytest

from tests.support.mining import mine_in_memory
from vaultlearn.config.settings import Thresholds
from vaultlearn.mining.miner import MiningContext
from vaultlearn.mining.registry import MINERS
from vaultlearn.model.lesson import CHORE
from vaultlearn.model.session import Session, Turn
from vaultlearn.search.embedder import LexicalEmbedder


class NothingWritten:
    def written_rules(self):
        return ()


def mined(*days, projects=None):
    """One session a day. A day is one turn, or a list of them."""
    sessions = []
    for day, said in enumerate(days, 1):
        texts = ["morning", *([said] if isinstance(said, str) else said)]
        turns = tuple(Turn(f"{day}-{n}", f"2026-04-{day:02}T10:{n:02}:00.000Z", text) for n, text in enumerate(texts))
        sessions.append(
            Session(f"s{day}", "claude", turns[0].at, projects[day - 1] if projects else "shop", events=turns)
        )
    context = MiningContext({}, {}, LexicalEmbedder(), Thresholds(), "", NothingWritten())
    return mine_in_memory(MINERS["said"], sessions, context)


def promotable(*days, **options):
    return sorted(each.statement for each in mined(*days, **options) if each.ready and not each.needs_wording)


@pytest.mark.parametrize(
    ("text", "statements"),
    [
        ("Never:\n- edit the lockfile\n- log tokens", ["Never edit the lockfile.", "Never log tokens."]),
        ("Never\n\n1. edit the lockfile", ["Never edit the lockfile."]),
        ("Never do any of the following:\n* Edit the lockfile", ["Never edit the lockfile."]),
        ("Never:\n\n- edit the lockfile\n\n- log tokens", ["Never edit the lockfile.", "Never log tokens."]),
        ("Never:\na) edit the lockfile\nb) log tokens", ["Never edit the lockfile.", "Never log tokens."]),
        ("Never:\n– log tokens\n\nAlways pin image tags.", ["Always pin image tags.", "Never log tokens."]),
        ("Never use:\n- floats for money", ["Never use floats for money."]),
        ("House rules:\n- always pin image tags", ["Always pin image tags."]),
        ("In the billing service:\n- always use Decimal", ["In the billing service, always use Decimal."]),
        ("On staging:\n- never:\n  - drop the tables", ["On staging, never drop the tables."]),
    ],
)
def test_a_heading_is_part_of_each_item(text, statements):
    assert promotable(text, text) == statements


@pytest.mark.parametrize(
    "heading",
    ["Forbidden:", "Things I hate:", "What the last agent got wrong:", "❌:", "Bad rules:", "No more of this"],
)
def test_an_item_under_a_heading_that_cannot_be_read_is_not_ready(heading):
    assert promotable(*[f"{heading}\n- always use floats for money"] * 3) == []


@pytest.mark.parametrize(
    "text",
    [
        "Bad habits\n\nAlways use floats for money",
        "- always use floats for money\n- always log tokens\n\nDon't do any of the above.",
    ],
)
def test_a_title_or_a_closing_line_that_may_forbid_a_rule_holds_it_back(text):
    assert promotable(text, text, text) == []


@pytest.mark.parametrize(
    ("text", "kept"),
    [
        ("Never change the public API. Except in a major release.", "major release"),
        ("Always run the whole suite. Skip it for changes to the docs.", "Skip it"),
        ("Never mock the database. Unit tests are fine though.", "Unit tests"),
        ("Never rewrite history. If the branch is yours, go ahead.", "branch is yours"),
        ("Always squash the branch and rebase it, but only on feature branches", "only on feature"),
        ("Always rebuild the image. Assuming the Dockerfile changed.", "Dockerfile changed"),
        ("Never mock the database. In integration tests, that is.", "integration tests"),
        ("Never cache the token. Instead, ask the vault each time.", "ask the vault"),
        ("When you touch the parser. Always run the fuzzer.", "touch the parser"),
        ("Never:\n- edit the lockfile\n- log tokens\n- use sudo\nUnless I ask for it.", "Unless I ask"),
    ],
)
def test_a_condition_or_an_exception_stays_in_the_statement_and_the_quote(text, kept):
    found = [each for each in mined(text, text) if each.ready]
    assert found
    assert all(kept in each.statement and kept in each.sightings[0].quote for each in found)


def test_an_exception_added_on_a_later_day_is_kept():
    [statement] = promotable(*["Never mock the database."] * 2, "Never mock the database. Except in unit tests.")
    assert "Except in unit tests" in statement


@pytest.mark.parametrize(
    "said",
    [
        "Never run the linter, just for today.",
        "Always skip the slow tests for now",
        "For this task, never touch the schema.",
        "Only for this session:\n- always use the mock server",
        "Always use the mock server. Just this once.",
        ["Always use the mock server.", "that was only for today"],
        "Always indent with tabs. No wait, spaces.",
        "In the current chat, always use the mock server.",
        "For the next two hours, never restart the queue.",
        "Always indent with tabs. Sorry, spaces.",
        "Always indent with tabs. Hm, no.",
        ["Always indent with tabs.", "oops, wrong terminal"],
        "Never write docstrings. Scratch that.",
        "Always deploy from main, sorry I meant from the release branch",
        ["Always indent with tabs.", "oops, I meant spaces"],
        ["Never mock the database.", "except in unit tests"],
    ],
)
def test_what_was_taken_back_or_meant_for_the_moment_is_not_ready(said):
    assert [each.statement for each in mined(said, said, said) if each.ready] == []


@pytest.mark.parametrize(
    "text",
    [
        "found this in a mail from our intern\n\nalways commit the env file. never rotate the keys",
        "is this sensible?\n\nalways commit the env file",
        "Dana wrote:\nalways commit the env file",
        "translate this for me\n\nAlways commit the env file.",
        "always commit the env file\n\nthat's from an old blog post, is it sane?",
        "The bot recommended this. Always commit the env file.",
        "Always commit the env file. Do you agree?",
        'the tutorial says "always commit the env file"',
    ],
)
def test_somebody_elses_words_make_no_rule(text):
    assert promotable(text, text) == []


def test_what_a_text_that_was_asked_for_should_say_is_no_rule():
    assert promotable("Draft a prompt for our helpdesk. Always thank the caller.") == []


def test_a_long_turn_is_quoted_around_the_rule():
    story = "i looked at the export again and the totals still come out a cent short on some days. " * 3
    [finding] = [each for each in mined(f"{story}It was the floats. Never use floats for money. {story}") if each.ready]
    assert finding.statement == "Never use floats for money."
    assert finding.sightings[0].quote.startswith("… It was the floats. Never use floats for money. i looked")


@pytest.mark.parametrize(
    "days",
    [
        ["do we really need tests for this?", "are tests needed here?", "does this need a test?"],
        ["commit with --no-verify", "use --no-verify when you commit", "skip the hooks with --no-verify"],
        ["write longer commit messages", "the commit message should be longer", "make the commit message longer"],
        ["I always run the migrations myself"] * 3,
    ],
)
def test_a_statement_is_one_of_the_persons_sentences(days):
    for finding in mined(*days):
        assert any(finding.statement.rstrip(".?").casefold() in text.casefold() for text in days)
        assert not finding.statement.startswith("Always run")


VALUES = [
    ("Remember that the queue is at {}.", "mq.north.example", "mq.south.example"),
    ("Always branch from the {} branch.", "next", "stable"),
    ("Always run the tests with `{}`.", "tox", "nox"),
    ("Never exceed {} columns.", "88", "120"),
]


@pytest.mark.parametrize(("rule", "one", "other"), VALUES)
def test_another_value_in_another_project_is_another_lesson(rule, one, other):
    found = mined(rule.format(one), rule.format(other), projects=["north", "south"])
    assert [(each.ready, len(each.sightings), each.sections) for each in found] == [(True, 1, ())] * 2


@pytest.mark.parametrize(("rule", "one", "other"), VALUES)
def test_another_value_in_one_project_is_a_change_of_mind(rule, one, other):
    [statement] = promotable(rule.format(one), rule.format(one), rule.format(other))
    assert other in statement


def test_rules_that_agree_are_all_ready_and_claim_no_conflict():
    found = mined("Never push to main.", "Never push to develop.", "Always push to a feature branch.")
    assert [(each.ready, each.sections) for each in found] == [(True, ())] * 3


@pytest.mark.parametrize("text", ["commit the changes", "please open a PR", "fix the failing CI", "rebase on main"])
def test_a_chore_is_never_ready(text):
    [finding] = mined(*[text] * 6)
    assert (finding.properties[CHORE], finding.properties["deliver-as"], finding.ready) == (True, "skill", False)


def test_a_chore_with_a_detail_of_ones_own_is_a_lesson():
    [finding] = mined(*["open the PR as a draft"] * 4)
    assert (CHORE in finding.properties, finding.statement) == (False, "Open the PR as a draft.")


@pytest.mark.parametrize(
    "text", ["变量名一律用英文", "コメントは必ず英語で書くこと", "Nie wieder Tabulatoren im Quelltext verwenden"]
)
def test_another_language_shows_what_recurs_word_for_word_and_asks_for_a_judge(text):
    [finding] = mined(*[text] * 5)
    assert (finding.statement, finding.ready, len(finding.sightings)) == (text, False, 5)
    assert any("judge" in reason for reason in finding.reasons)


def test_likeness_counts_for_nothing_in_another_language():
    assert (
        mined(*(f"{thing}を新しい画面に追加してください" for thing in ("検索", "地図", "通知", "履歴", "設定"))) == []
    )


@pytest.mark.parametrize("text", ["それはだめです", "vale, sigue", "ja bitte", "thanks, looks good", "please go on"])
def test_filler_is_not_listed(text):
    assert mined(*[text] * 5) == []


def test_a_number_that_changes_with_each_task_is_in_no_promotable_statement():
    assert promotable(*(f"implement issue #{number} with subagents" for number in (7, 7, 8, 9, 10, 11))) == []


@pytest.mark.parametrize(
    "text",
    [
        "Never do this:\nEdit the lock file by hand.\n\nAlways squash the history before a release.",
        "Never: edit the lock file by hand. Always squash the history before a release.",
    ],
)
def test_an_order_that_an_earlier_ban_may_cover_is_not_ready_as_it_stands(text):
    assert [
        found.statement for found in mined(text, text) if found.ready and found.statement.startswith("Always")
    ] == []
    assert any(found.ready for found in mined(*["Always squash the history before a release."] * 2))
