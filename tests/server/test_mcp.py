import asyncio
import os
import sys

import pytest
from mcp import Client, StdioServerParameters, stdio_client

from tests.support.history import contents, lesson_about, teach
from tests.support.promoted import add_promoted, new_project
from vaultlearn.delivery.log import read_deliveries
from vaultlearn.model import times
from vaultlearn.review import remember
from vaultlearn.server.mcp import build_server
from vaultlearn.workspace.workspace import open_workspace

TESTS = "Run the tests with `make check`."


@pytest.fixture
def lesson(vault):
    return add_promoted(vault, TESTS, title="Make check", body="It starts the [[Services]].\n")


@pytest.fixture
def call(vault):
    """Calls a tool through the SDK's client, and returns its text."""

    async def through_client(tool, arguments):
        async with Client(build_server(vault, "shop-api")) as client:
            return await client.call_tool(tool, arguments)

    def call(tool, fails=False, **arguments):
        result = asyncio.run(through_client(tool, arguments))
        assert result.is_error == fails, result.content
        return result.content[0].text

    return call


def test_on_stdio_it_serves_the_project_that_it_starts_in(vault, lesson, tmp_path):
    elsewhere = add_promoted(vault, "Run the tests with tox.", scope=["billing"])
    arguments = ["-m", "vaultlearn", "mcp", "--vault", str(vault)]
    server = StdioServerParameters(
        command=sys.executable, args=arguments, env=dict(os.environ), cwd=new_project(tmp_path)
    )

    async def talk():
        async with Client(stdio_client(server)) as client:
            return await client.list_tools(), [
                await client.call_tool("read_note", {"note": each}) for each in (lesson, elsewhere)
            ]

    listed, (ours, theirs) = asyncio.run(talk())
    assert [tool.name for tool in listed.tools] == ["recall", "read_note", "propose_lesson", "report_feedback"]
    assert (TESTS in ours.content[0].text, theirs.is_error) == (True, True)


def test_recall_gives_the_projects_lessons_and_logs_them(call, vault, lesson):
    add_promoted(vault, "Run the tests with tox.", scope=["billing"])
    assert call("recall", task="run the tests") == f"- {TESTS} [{lesson}]"
    with open_workspace(vault) as workspace:
        assert [(each.lesson, each.event) for each in read_deliveries(workspace)] == [(lesson, "mcp")]


def test_a_lesson_and_the_note_that_it_links_to_can_be_read(call, vault, lesson):
    (vault / "Services.md").write_text("Use postgres://app:EXAMPLE-pw-1@db.example/app\n")
    for reference in (lesson, "make check", "library/rules/Make check.md"):
        assert TESTS in call("read_note", note=reference)
    assert "[redacted]" in call("read_note", note="[[Services]]")


def test_nothing_else_can_be_read(call, vault, tmp_path):
    outside = tmp_path / "outside.md"
    outside.write_text("private\n")
    (vault / "link.md").symlink_to(outside)
    (vault / "Diary.md").write_text("private\n")
    withheld = [
        add_promoted(vault, "Use black.", title="Candidate", status="ready", folder="workshop/correction"),
        add_promoted(vault, "Use tox.", scope=["billing"]),
        add_promoted(vault, "Use nose.", status="retired"),
    ]
    paths = ["workshop/correction/Candidate.md", "library/../workshop/correction/Candidate.md", "workshop/Inbox.md"]
    for reference in (
        *withheld,
        *paths,
        "../outside.md",
        str(outside),
        "link.md",
        "vaultlearn.toml",
        ".git/config",
        "Diary",
        "",
    ):
        assert "There is no note" in call("read_note", note=reference, fails=True)


def test_a_proposal_waits_as_the_agents_word(call, cli):
    call("propose_lesson", statement="Always connect with postgres://app:EXAMPLE-pw-1@db.example/app from now on.")
    cli("sync")
    proposed = lesson_about(cli, "postgres")
    assert (proposed["status"], proposed["scope"]) == ("seen", ["shop-api"])
    assert [each["role"] for each in proposed["evidence"]] == ["agent"]
    assert "EXAMPLE-pw-1" not in str(proposed)
    assert call("recall", task="connect to postgres") == "No lesson fits."


def test_proposing_what_is_known_or_rejected_changes_nothing(call, cli, vault, lesson):
    cli("reject", cli.json("remember", "Use tabs in Makefiles.")["id"])
    before = contents(vault)
    assert lesson in call("propose_lesson", statement="Always run tests with `make check`")
    assert "turned this down" in call("propose_lesson", statement="In Makefiles, use tabs.")
    assert contents(vault) == before


def test_an_agent_cannot_flood_the_workshop(call, monkeypatch):
    monkeypatch.setattr(remember, "MAX_WAITING_PROPOSALS", 1)
    call("propose_lesson", statement="Use tabs in Makefiles.")
    assert "already waiting" in call("propose_lesson", statement="Write dates in ISO form.", fails=True)


def test_reports_of_harm_move_a_lesson_down(call, vault, lesson):
    add_promoted(vault, "Run the tests in parallel.")
    first, second = call("recall", task="run the tests").splitlines()
    for _ in range(3):
        assert "harmed" in call("report_feedback", lesson_id=first[-9:-1], helped=False, note="It hung.")
        call("report_feedback", lesson_id=second[-9:-1], helped=True)
    assert call("recall", task="run the tests").splitlines() == [second, first]
    assert "No lesson has the id" in call("report_feedback", lesson_id="zzzzzzzz", helped=True, fails=True)


def test_an_agents_proposal_that_nobody_reviews_goes_dormant(cli, vault, tmp_path, monkeypatch):
    with monkeypatch.context() as patch, open_workspace(vault) as workspace:
        patch.setattr(times, "now", lambda: "2026-03-01T09:00:00.000Z")
        filed = remember.propose(workspace, remember.Said("Pin the base image by its digest.", "shop-api"))
    cli("sync", "--source", teach(tmp_path / "logs", "Thanks, that is all", [200]))
    assert filed.lesson.id in [each["id"] for each in cli.json("list", "--status", "dormant")]
