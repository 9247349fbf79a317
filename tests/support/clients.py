"""The agents' real clients, run in a scratch home against a stub model. `scripts/install_clients.sh` fetches them."""

import json
import os
import subprocess
from pathlib import Path

import pytest

VARIABLE = "VAULTLEARN_TEST_CLIENTS"  # the folder that they were installed into
KEY = "stub"
_QUIET = (
    "CLAUDE_CODE_DISABLE_NONESSENTIAL_TRAFFIC", "DISABLE_AUTOUPDATER", "DISABLE_TELEMETRY", "DO_NOT_TRACK",
    "OPENCODE_DISABLE_AUTOUPDATE", "OPENCODE_DISABLE_MODELS_FETCH", "OPENCODE_DISABLE_DEFAULT_PLUGINS", "PI_OFFLINE",
)  # fmt: skip
_CODEX_CONFIG = """
model_provider = "stub"
check_for_update_on_startup = false
analytics.enabled = false
features.plugins = false

[model_providers.stub]
name = "stub"
base_url = "{url}/v1"
wire_api = "responses"
"""
_GEMINI_SETTINGS = {
    "security": {"auth": {"selectedType": "gemini-api-key"}},
    "privacy": {"usageStatisticsEnabled": False},
    "general": {"enableAutoUpdate": False, "enableAutoUpdateNotification": False},
}


def client_program(agent):
    """By its whole path, so that a client on the machine's own PATH is never run."""
    program = _programs_of(agent) / agent
    if not program.exists():
        pytest.skip(f"{agent} is not in ${VARIABLE}: see scripts/install_clients.sh")
    return program


def _programs_of(agent):
    """Some clients are installed in a folder of their own."""
    root = Path(os.environ[VARIABLE]).absolute()
    return (root / agent if (root / agent).is_dir() else root) / "node_modules" / ".bin"


def client_environment(home, model):
    """Nothing is inherited but the search path and the embedding model's cache."""
    return {
        "HOME": str(home),
        "PATH": os.environ["PATH"],
        "GEMINI_CLI_TRUST_WORKSPACE": "true",
        "HF_HOME": os.environ["HF_HOME"],
        "HF_HUB_OFFLINE": "1",
        "ANTHROPIC_BASE_URL": model.url,
        "ANTHROPIC_API_KEY": KEY,
        "CLAUDE_CODE_MCP_STARTUP_WAIT_MS": "60000",  # else, on a busy machine, `-p` begins without a server's tools
        "GOOGLE_GEMINI_BASE_URL": model.url,
        "GEMINI_API_KEY": KEY,
        "COPILOT_OFFLINE": "true",
        "COPILOT_PROVIDER_BASE_URL": model.url,
        "COPILOT_PROVIDER_TYPE": "anthropic",
        "COPILOT_MODEL": "claude-sonnet-4.5",  # with a provider of one's own it has no default
        # The stub refuses to be a proxy, so whatever else a client tries to reach stays on this machine.
        **dict.fromkeys(("HTTPS_PROXY", "HTTP_PROXY"), model.url),
        "npm_config_offline": "true",
        "NO_PROXY": "127.0.0.1,localhost",
        **dict.fromkeys(_QUIET, "1"),
    }


def point_at(model, home):
    """Writes the settings of the clients that take no address from the environment. None names a model."""
    pi = {"baseUrl": model.url}
    anthropic = {"options": {"baseURL": f"{model.url}/v1", "apiKey": KEY}}
    opencode = {"provider": {"anthropic": anthropic}, "enabled_providers": ["anthropic"], "share": "disabled"}
    files = {
        ".codex/config.toml": _CODEX_CONFIG.format(url=model.url),
        ".pi/agent/models.json": json.dumps({"providers": {"anthropic": pi}}),
        ".config/opencode/opencode.json": json.dumps(opencode),
    }
    files[".gemini/settings.json"] = json.dumps(_GEMINI_SETTINGS)
    for name, text in files.items():
        (home / name).parent.mkdir(parents=True, exist_ok=True)
        (home / name).write_text(text)


def run_client(agent, arguments, folder, home, model):
    done = subprocess.run(
        [client_program(agent), *arguments],
        cwd=folder,
        env=client_environment(home, model) | {"PATH": f"{_programs_of(agent)}{os.pathsep}{os.environ['PATH']}"},
        stdin=subprocess.DEVNULL,
        capture_output=True,
        text=True,
        timeout=180,
    )
    assert done.returncode == 0, done.stdout + done.stderr
    return done
