"""The user's own agent, headless, with no tools, hooks or saved session."""

import json
import os
import re
import shutil
import signal
import subprocess
import sys
import tempfile
import threading
from collections.abc import Mapping
from contextlib import suppress
from functools import cached_property, partial
from pathlib import Path
from typing import NoReturn

from vaultlearn.config.settings import LlmSettings
from vaultlearn.errors import VaultlearnError
from vaultlearn.judge.backends.base import Completion, counts_in
from vaultlearn.judge.operations import cleaned
from vaultlearn.judge.replies import BadReplyError
from vaultlearn.judge.requests import BusyError, Request, TooLongError
from vaultlearn.paths import JUDGE_FOLDER, JUDGE_VARIABLE
from vaultlearn.sessions.logfile import Fields, decode, objects_in

# In place of the agent's own, which is long and is about writing code.
SYSTEM_PROMPT = "You judge excerpts of logs, and answer in the schema given."

_CODEX_SWITCHES = (
    "agents.enabled", "features.apps", "features.browser_use", "features.code_mode_host", "features.computer_use",
    "features.goals", "features.hooks", "features.image_generation", "features.memories", "features.multi_agent",
    "features.plugins", "features.shell_snapshot", "features.shell_tool", "features.sleep_tool",
    "features.tool_suggest", "features.unbounded_connection_retries", "features.unified_exec", "features.view_image",
    "include_environment_context", "include_permissions_instructions", "skills.include_instructions",
    "tools.experimental_request_user_input.enabled",
)  # fmt: skip
# Codex takes `exec`, `apply_patch` and a few more from the model's entry in its catalogue, whatever the switches say.
_TOOLLESS_MODEL: dict[str, object] = {
    "tool_mode": None,
    "apply_patch_tool_type": None,
    "experimental_supported_tools": [],
    "supports_search_tool": False,
}
_UNKNOWN_SETTING = re.compile(r"unknown configuration field `([\w.]+)`")
_TOO_LONG = re.compile(r"too long|context[ _](?:window|length)|output token|max_output_tokens", re.IGNORECASE)
_BUSY = re.compile(r"\b(?:429|5\d\d)\b|limit|overloaded|high demand|timed? ?out|connect", re.IGNORECASE)
_REFUSED = re.compile(r"structured.output|usage policy|refus", re.IGNORECASE)
_empty_folder = partial(tempfile.TemporaryDirectory, prefix=JUDGE_FOLDER, ignore_cleanup_errors=True)


class _AgentCli:
    name: str

    def __init__(self, settings: LlmSettings) -> None:
        program = shutil.which(os.path.expanduser(settings.program or self.name))
        if program is None:
            raise VaultlearnError(
                f"The `{self.name}` back end can't find the program `{settings.program or self.name}`.",
                "Install it, or give its path as `program` under [llm] in your config.",
            )
        self._program = os.path.abspath(program)
        self._timeout = settings.timeout
        self._model = [f"--model={settings.model}"] if settings.model else []
        self._running: set[subprocess.Popen[str]] = set()
        self._is_closed = False

    def close(self) -> None:
        """The clients have sessions of their own, so the terminal's Ctrl-C doesn't reach them."""
        self._is_closed = True
        for process in list(self._running):
            _stop(process)

    def _run(self, *arguments: str, prompt: str = "") -> tuple[str, str]:
        """Its output and its errors."""
        with (
            _empty_folder() as folder,
            subprocess.Popen(
                [self._program, *arguments],
                cwd=folder,
                env={**os.environ, JUDGE_VARIABLE: "1", "PWD": folder},
                stdin=subprocess.PIPE,
                stdout=subprocess.PIPE,
                stderr=subprocess.PIPE,
                encoding="utf-8",
                errors="replace",
                start_new_session=True,
            ) as process,
        ):
            self._running.add(process)
            try:
                if self._is_closed:
                    raise BusyError("the sync has ended")
                return process.communicate(prompt, timeout=self._timeout)
            except subprocess.TimeoutExpired:
                raise BusyError(f"{self.name} gave no reply in {self._timeout:g} s") from None
            finally:
                _stop(process)
                self._running.discard(process)

    def _raise_fault(self, message: str) -> NoReturn:
        said = f"{self.name} said: {cleaned(message.strip()[-300:]) or 'nothing'}"
        for pattern, fault in ((_TOO_LONG, TooLongError), (_BUSY, BusyError), (_REFUSED, BadReplyError)):
            if pattern.search(said):
                raise fault(said)
        raise VaultlearnError(
            f"The judge failed: {said}", f"Check that `{self.name}` runs in a terminal, is logged in and is up to date."
        )


class ClaudeCli(_AgentCli):
    name = "claude"

    def ask(self, request: Request) -> Completion:
        arguments = ["-p", "--safe-mode", "--tools", "", "--strict-mcp-config", "--no-session-persistence"]
        arguments += ["--output-format", "json", "--json-schema", json.dumps(request.schema), *self._model]
        output, errors = self._run(*arguments, "--system-prompt", SYSTEM_PROMPT, prompt=request.text)
        result = next((event for event in _events(output) if event["type"] == "result"), Fields())
        if not result or result["is_error"]:
            self._raise_fault(result.text("result", "subtype") or errors or output)
        usage, structured = counts_in(result.part("usage")), result["structured_output"]
        sent = sum(count for name, count in usage.items() if name.endswith("input_tokens"))
        text = result.text("result") if structured is None else json.dumps(structured)
        return Completion(text, sent, usage["output_tokens"])


class CodexCli(_AgentCli):
    """Codex has no one switch for its tools, and ignoring the user's config would lose their provider too."""

    name = "codex"
    _probing = threading.Lock()

    def ask(self, request: Request) -> Completion:
        arguments = ["exec", "--json", "--skip-git-repo-check", "--ephemeral", "--sandbox", "read-only", *self._model]
        with self._probing:
            settings, catalogue = dict(self._settings), self._catalogue
        with _empty_folder() as aside:
            schema = Path(aside, "schema.json")
            schema.write_text(json.dumps(request.schema), encoding="utf-8")
            for name, text in (("model_instructions_file", SYSTEM_PROMPT), ("model_catalog_json", catalogue)):
                if text:
                    Path(aside, name).write_text(text, encoding="utf-8")
                    settings[name] = json.dumps(os.path.join(aside, name), ensure_ascii=False)
            arguments += [*_options(settings), "--output-schema", str(schema), "-"]
            output, errors = self._run(*arguments, prompt=request.text)
        *events, last = _events(output) or [Fields()]
        if last["type"] != "turn.completed":
            self._raise_fault(last.text("error.message", "message") or errors)
        text = next((event.text("item") for event in reversed(events) if event["item.type"] == "agent_message"), "")
        usage = counts_in(last.part("usage"))
        return Completion(text, usage["input_tokens"], usage["output_tokens"])

    @cached_property
    def _settings(self) -> dict[str, str]:
        """Those that the installed release knows, since it refuses any other."""
        settings = {**dict.fromkeys(_CODEX_SWITCHES, "false"), "web_search": '"disabled"', "notify": "[]"}
        while True:
            listed, errors = self._run("mcp", "list", "--json", *_options(settings))
            unknown = _UNKNOWN_SETTING.search(errors)
            known = {name: value for name, value in settings.items() if not (unknown and name.startswith(unknown[1]))}
            if known == settings:
                break
            settings = known
        try:
            servers = ",".join(f"{json.dumps(each['name'])}={{enabled=false}}" for each in json.loads(listed))
        except (ValueError, TypeError, KeyError):
            self._raise_fault(errors or listed)
        return {**settings, "mcp_servers": f"{{{servers}}}"}

    @cached_property
    def _catalogue(self) -> str:
        """Empty for a release that can't print its own."""
        catalogue = Fields(self._run("debug", "models", *_options(self._settings))[0])
        models = [model | _TOOLLESS_MODEL for model in catalogue.parts("models")]
        return json.dumps(catalogue | {"models": models}) if models else ""


def _options(settings: Mapping[str, str]) -> list[str]:
    return [part for name, value in settings.items() for part in ("-c", f"{name}={value}")]


def _events(output: str) -> list[Fields]:
    """One JSON object a line, or with Claude Code's `verbose` setting one array of them."""
    values = map(decode, output.split("\n"))
    return [event for value in values for event in objects_in(value if isinstance(value, list) else [value])]


def _stop(process: subprocess.Popen[str]) -> None:
    """With its children, since an npm launcher runs the real client as one."""
    if process.returncode is not None:
        return
    if sys.platform == "win32":
        subprocess.run(["taskkill", "/T", "/F", "/PID", str(process.pid)], capture_output=True, check=False)
    else:
        with suppress(ProcessLookupError):
            os.killpg(process.pid, signal.SIGKILL)
