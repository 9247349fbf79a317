"""A sync calls an agent as its judge, and that agent's session ends too."""

import json
import sys

import pytest

from tests.support.history import UV, teach
from tests.support.library import configure
from tests.support.logs import said, write_log
from vaultlearn.config.folders import data_folder
from vaultlearn.hooks.background import STARTING

# Ignores its flags, as an old client might: it leaves a log, and fires the hook.
CARELESS_AGENT = """#!{python}
import json, os, pathlib, subprocess, sys

sys.stdin.read()
pathlib.Path({log!r}).write_text({log_text!r}.replace("/FOLDER", os.getcwd()))
environment, folder = ({{"HOME": os.environ["HOME"]}}, "/") if {forgetful} else (None, os.getcwd())
event = json.dumps({{"hook_event_name": "SessionEnd", "session_id": "judge", "cwd": folder}})
hook = subprocess.run({hook!r}, input=event, env=environment, capture_output=True, text=True)
with open({report!r}, "a") as report:
    print(hook.returncode, hook.stdout + hook.stderr, os.path.exists({starting!r}), file=report)
print(json.dumps({{"type": "result", "is_error": True, "result": "not logged in"}}))
"""


@pytest.mark.parametrize("forgetful", [False, True])
def test_a_judges_session_starts_no_sync_and_its_log_is_not_mined(cli, vault, home, forgetful):
    logs = teach(home / ".claude" / "projects" / "shop", UV, [1, 2])
    write_log(home / "draft", "judge", 3, [said("Never answer in prose.")], cwd="/FOLDER")
    [draft] = (home / "draft").rglob("*.jsonl")
    program, report = home / "careless-agent", home / "report"
    hook = [sys.executable, "-m", "vaultlearn", "hook", "claude", f"--vault={vault}", f"--home={home / 'vaultlearn'}"]
    paths = {"log": logs / "judge.jsonl", "report": report, "starting": data_folder(vault) / STARTING}
    fields = {name: str(path) for name, path in paths.items()}
    program.write_text(
        CARELESS_AGENT.format(
            python=sys.executable, log_text=draft.read_text(), hook=hook, forgetful=forgetful, **fields
        )
    )
    program.chmod(0o755)
    configure(f'[embedding]\nmodel = "lexical"\n[llm]\nprogram = {json.dumps(str(program))}')
    cli("install", "claude")

    assert "not logged in" in cli("sync", "--llm", "claude", status=1).stderr
    assert set(report.read_text().splitlines()) == {"0  False"}
    cli("sync")
    assert len(cli.json("sessions")) == 2
