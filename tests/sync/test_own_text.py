"""What vaultlearn hands to an agent comes back in its logs, and must never count as evidence."""

import asyncio
import json

from mcp import Client

from tests.support.history import lesson_about, teach
from tests.support.logs import called, ran, records, replied, said, write_records
from tests.support.promoted import new_project
from vaultlearn.hooks.main import answer
from vaultlearn.server.mcp import build_server
from vaultlearn.workspace.lessons import Filed, read_catalog
from vaultlearn.workspace.workspace import open_workspace

RULE = "Always run the linter before committing"
TASKS = ("The invoice total is off by one", "Why is the sidebar blank?", "Rename the coupon field")


def delivered_texts(cli, vault, project, session):
    """The lesson as each channel really gives it, and as an agent shows it without our markers."""

    async def over_mcp():
        async with Client(build_server(vault, "shop-api")) as client:
            await client.call_tool("propose_lesson", {"statement": RULE})
            return (await client.call_tool("recall", {"task": "commit this"})).content[0].text

    event = {"hook_event_name": "SessionStart", "session_id": session, "cwd": str(project), "source": "startup"}
    context = answer("claude", json.dumps(event).encode(), str(vault))["hookSpecificOutput"]
    cli("export", "rules", project)
    block = [line for line in (project / "AGENTS.md").read_text().splitlines() if not line.startswith("<!--")]
    cli("export", "rules", project, "--remove")
    texts = [context["additionalContext"], "\n".join(block), cli("recall", "commit").stdout, asyncio.run(over_mcp())]
    assert all("linter" in text for text in texts)
    return [*texts, RULE]


def claude_log(session, day, task, text, project):
    def injected(number, content, **flags):
        return {"type": "user", "uuid": f"{session}-{number}", "message": {"role": "user", "content": content}, **flags}

    steps = [
        said(f"<system-reminder>\n{text}\n</system-reminder>\n{task}"),
        called("mcp__vaultlearn__recall", {"task": task}, output=text),
        called("Bash", {"command": "git status"}, ok=False, output=f"PreToolUse:Bash hook error: {text}"),
        replied(f"I'll keep to your rule: {text}"),
    ]
    lines = records(session, day, steps, project)
    extra = [
        {"type": "attachment", "attachment": {"type": "hook_additional_context", "content": [text]}},
        injected(1, f"Base directory for this skill: /skills/lint\n\n{text}", isMeta=True),
        injected(2, f"Stop hook feedback:\n{text}", isMeta=True),
        injected(3, f"This session is being continued from a previous conversation.\n{text}", isCompactSummary=True),
    ]
    return [*lines, *({"sessionId": session, "timestamp": lines[-1]["timestamp"], **line} for line in extra)]


def codex_log(session, day, task, text, project):
    def item(role, words):
        message = {"type": "message", "role": role, "content": [{"type": "input_text", "text": words}]}
        return {"type": "response_item", "timestamp": header["timestamp"], "payload": message}

    steps = [said(task), ran("vaultlearn recall commit", output=text), replied(text)]
    header, *lines = records(session, day, steps, project, "codex")
    instructions = f"# AGENTS.md instructions for {project}\n\n<INSTRUCTIONS>\n{text}\n</INSTRUCTIONS>"
    summary = {"type": "compacted", "timestamp": lines[-1]["timestamp"], "payload": {"message": text}}
    injected = [item("user", instructions), item("developer", text), item("user", f"<skill>\n{text}\n</skill>")]
    return [header, *injected, *lines, summary]


def what_is_known(vault):
    """Each lesson that is about the linter, with all of its evidence."""
    with open_workspace(vault) as workspace:
        lessons = read_catalog(workspace).lessons
        sightings = Filed(workspace, lessons)
        return [(each, sightings[each.id]) for each in lessons.values() if "linter" in f"{each} {sightings[each.id]}"]


def test_rounds_of_delivery_and_sync_add_no_evidence(cli, vault, tmp_path):
    project, logs = new_project(tmp_path), tmp_path / "logs"
    cli("sync", "--source", teach(logs, RULE, [1, 2], cwd=project))
    cli("promote", lesson_about(cli, "linter")["id"])
    before = what_is_known(vault)

    for day, task in enumerate(TASKS, 10):
        for number, text in enumerate(delivered_texts(cli, vault, project, f"round-{day}")):
            for log in (claude_log, codex_log):
                session = f"{log.__name__}-{day}-{number}"
                write_records(logs / f"{session}.jsonl", log(session, day, task, text, project))
        assert cli.json("sync", "--source", logs)["intake"]["turns_added"] == 10
        assert what_is_known(vault) == before

    cli("sync", "--source", teach(logs, RULE, [20], cwd=project))
    [(_, sightings)] = what_is_known(vault)
    assert len(sightings) == 3
