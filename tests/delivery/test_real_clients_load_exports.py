"""The real clients, against a stub model, load what was exported and what they loaded before."""

import pytest

from tests.support.clients import VARIABLE, point_at, run_client
from tests.support.git import git
from tests.support.promoted import add_promoted
from tests.support.stub_model import StubModel

pytestmark = pytest.mark.opt_in(VARIABLE)

OWN_RULE = "Invoices are numbered without gaps."


@pytest.mark.parametrize(("agent", "arguments"), [("claude", ["-p"]), ("codex", ["exec"])])
def test_rules_skills_and_sub_agents_reach_the_model(agent, arguments, cli, vault, home):
    project = home / "shop-api"
    git(home, "init", "-q", project)
    (project / "AGENTS.md").write_text(f"{OWN_RULE}\n")
    add_promoted(vault, "Keep amounts in cents.", sub_agent="billing")
    add_promoted(vault, "To add a column, change the schema.", kind="procedure", deliver_as="skill")
    add_promoted(vault, "When asked to ship, push to staging.", kind="routine", deliver_as="skill")
    cli("export", "rules", project, "--agent", agent)
    cli("export", "skills", project)
    cli("export", "agents", project)

    with StubModel([]) as model:
        point_at(model, home)
        run_client(agent, [*arguments, "Hello"], project, home, model)

    heard = "\n".join(model.heard())
    assert "Keep amounts in cents." in heard
    assert OWN_RULE in heard
    assert "to-add-a-column" in heard
    assert "when-asked-to-ship" not in heard
    assert ("use the `billing` sub-agent" in heard) == ("Use for billing work." in heard) == (agent == "claude")
