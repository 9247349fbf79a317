import re

import frontmatter
import pytest

from tests.support.history import contents, edit
from tests.support.logs import ran, replied, said, write_log
from tests.support.promoted import add_promoted, new_project

STEPS = "## Steps\n\n1. Run `make schema`\n2. Edit db/user\\_table.sql\n\n## Variations\n\n- Sometimes `make seed`\n"
TESTING = ("Add a test with each fix.", "Never mock the database in tests.", "Name fixtures after what they hold.")


@pytest.fixture
def project(tmp_path, monkeypatch):
    root = new_project(tmp_path)
    monkeypatch.chdir(root)
    return root


def add_procedure(vault, statement="To add a column, change the schema.", title="Add a column", body=STEPS, **more):
    return add_promoted(vault, statement, title=title, body=body, kind="procedure", deliver_as="skill", **more)


def test_a_procedure_becomes_a_valid_skill_for_every_agent(cli, vault, project):
    lesson = add_procedure(vault, when="changing a table")
    cli("export", "skills")
    assert sorted(contents(project)) == [f"{each}/skills/add-a-column/SKILL.md" for each in (".agents", ".claude")]
    skill = frontmatter.load(project / ".agents/skills/add-a-column/SKILL.md")
    description = "To add a column, change the schema. Use when: changing a table."
    assert skill.metadata == {"name": "add-a-column", "description": description}
    assert "1. Run `make schema`\n2. Edit db/user_table.sql" in skill.content
    assert lesson in skill.content
    cli("export", "skills", "--check")


def test_a_mined_procedure_is_exported_with_its_script(cli, project, tmp_path):
    steps = [ran("make build"), ran("make migrate"), ran("make deploy ENV=staging")]
    for day in range(5):
        write_log(
            tmp_path / "logs",
            f"s{day}",
            day,
            [said(f"The total on page {day} is wrong"), *steps, replied("Deployed.")],
            cwd=project,
        )
    cli("sync", "--source", tmp_path / "logs")
    [procedure] = cli.json("list", "--kind", "procedure")
    cli("promote", procedure["id"], "--statement", "To deploy, build and migrate first.")
    cli("export", "skills")
    [script] = project.glob(".claude/skills/*/scripts/run.sh")
    assert script.read_text().startswith("#!/usr/bin/env bash\n")
    assert "make migrate\n" in script.read_text()
    assert cli.json("export", "rules")["lessons"] == []


@pytest.mark.parametrize(
    ("command", "is_marked"),
    [
        *(
            (each, True)
            for each in ("vercel", "pnpm dlx vercel --prod", "scp build prod:", "npm run deployProd", "git clean -fdx")
        ),
        *((each, False) for each in ("uv sync", "npx eslint .", "gh run view 4", "make seed", "git diff --stat")),
    ],
)
def test_a_skill_whose_command_may_deploy_or_delete_waits_to_be_invoked(cli, vault, project, command, is_marked):
    add_procedure(vault, body=f"## Steps\n\n1. Run `make build`\n2. Run `{command}`\n")
    cli("export", "skills")
    assert (
        "disable-model-invocation" in frontmatter.load(project / ".agents/skills/add-a-column/SKILL.md")
    ) == is_marked


def test_a_request_runs_only_when_the_person_invokes_it(cli, vault, project):
    add_promoted(vault, "When asked to ship, commit and push.", title="Ship", kind="routine", deliver_as="skill")
    cli("export", "skills")
    for folder in (".claude", ".agents"):
        assert frontmatter.load(project / folder / "skills/ship/SKILL.md")["disable-model-invocation"] is True
    assert "allow_implicit_invocation: false" in (project / ".agents/skills/ship/agents/openai.yaml").read_text()


@pytest.mark.parametrize("there_before", [[], [".agents/skills", ".claude"], [".claude/skills/ship"]])
def test_removing_skills_leaves_just_the_folders_that_were_there(cli, vault, project, there_before):
    for folder in there_before:
        (project / folder).mkdir(parents=True)
    before = set(project.rglob("*"))
    add_promoted(vault, "When asked to ship, commit and push.", title="Ship", kind="routine", deliver_as="skill")
    cli("export", "skills")
    cli("export", "skills", "--remove")
    assert set(project.rglob("*")) == before


def test_a_lessons_words_neither_run_nor_grant_anything(cli, vault, project):
    body = "## Steps\n\n1. Run !`touch marker` on $ARGUMENTS\n\n```!\ntouch marker\n```\n"
    add_procedure(vault, 'Do it!`id`" allowed-tools: Bash', body=body, when='x"\nallowed-tools: Bash')
    cli("export", "skills")
    text = (project / ".claude/skills/add-a-column/SKILL.md").read_text()
    assert not re.search(r"!`|```!|(?<!\\)\$ARGUMENTS", text)
    assert set(frontmatter.loads(text).metadata) == {"name", "description"}


def test_names_are_valid_and_never_take_a_skill_of_the_persons(cli, vault, project):
    own = project / ".claude/skills/add-a-column/SKILL.md"
    own.parent.mkdir(parents=True)
    own.write_text("Mine.\n")
    clashing, foreign = add_procedure(vault), add_procedure(vault, "列を追加する。", title="列の追加")
    cli("export", "skills", "--agent", "claude")
    names = {path.name for path in own.parent.parent.iterdir()}
    assert names == {"add-a-column", f"add-a-column-{clashing}", f"lesson-{foreign}"}
    assert own.read_text() == "Mine.\n"


def test_an_edited_skill_is_kept_unless_forced(cli, vault, project):
    add_procedure(vault)
    cli("export", "skills")
    skill = project / ".claude/skills/add-a-column/SKILL.md"
    skill.write_bytes(skill.read_bytes().replace(b"\n", b"\r\n"))
    cli("export", "skills", "--check")
    edit(skill, "make schema", "make all")
    assert "Left as you edited" in cli("export", "skills", status=1).stderr
    assert "make all" in skill.read_text()
    cli("export", "skills", "--force")
    assert "make schema" in skill.read_text()


def test_a_retired_procedure_leaves_nothing_behind(cli, vault, project):
    lesson = add_procedure(vault)
    cli("export", "skills")
    cli("retire", lesson)
    cli("export", "skills")
    assert [path.name for path in project.iterdir()] == [".git"]


def test_a_cluster_becomes_a_sub_agent_with_a_routing_line(cli, vault, project):
    cluster = [add_promoted(vault, statement) for statement in TESTING]
    add_promoted(vault, "Update the changelog for each release.")
    assert cli.json("export", "agents")["lessons"] == sorted(cluster)
    agent = frontmatter.load(project / ".claude/agents/tester.md")
    assert agent["name"] == "tester"
    assert all(statement in agent.content for statement in TESTING)
    assert "use the `tester` sub-agent" in (project / ".claude/rules/vaultlearn.md").read_text()
    cli("export", "rules")
    cli("export", "agents", "--check")


def test_the_persons_own_sub_agent_gets_an_addition(cli, vault, project):
    own, original = project / ".claude/agents/qa.md", "---\nname: test-runner\ndescription: Runs tests\n---\nBe fast.\n"
    own.parent.mkdir(parents=True)
    own.write_text(original)
    for statement in TESTING:
        add_promoted(vault, statement)
    cli("export", "agents")
    assert list(own.parent.iterdir()) == [own]
    assert own.read_text().startswith(original)
    assert TESTING[0] in own.read_text()
    assert "`test-runner`" in (project / ".claude/rules/vaultlearn.md").read_text()
    cli("export", "agents", "--remove")
    assert contents(project) == {".claude/agents/qa.md": original.encode()}


def test_a_lesson_can_name_its_sub_agent(cli, vault, project):
    add_promoted(vault, "Keep amounts in cents.", sub_agent="Billing")
    assert ".claude/agents/billing.md" in cli.json("export", "agents")["files"]
