"""Every test gets its own home folder, so none can read or change the real one. The model cache is shared."""

import atexit
import os
import shutil
import sys
import tempfile
from functools import cache
from pathlib import Path

import pytest
from hypothesis import HealthCheck, settings

from tests.support.cli import Cli
from tests.support.jobs import Stores, copy_vault
from vaultlearn.config.folders import user_config_path
from vaultlearn.config.loader import save_setting

MODEL_CACHE = os.environ.get("HF_HOME") or str(Path.home() / ".cache" / "huggingface")
MEMORY_FOLDER = "/dev/shm"
MIN_FREE_MEMORY_BYTES = 4 << 30
JUDGES = ("claude", "codex")
INHERITED = ("VAULTLEARN_HOME", "VAULTLEARN_VAULT", "XDG_", "CLAUDE", "CODEX_", "PI_", "GEMINI_", "OPENC", "COPILOT_")
INHERITED += ("AIDER_", "CURSOR_", "OPENAI_", "ANTHROPIC_", "GIT_DIR", "GIT_INDEX", "GIT_WORK", "GIT_CONFIG")
INHERITED += ("GIT_AUTHOR", "GIT_COMMITTER", "EDITOR", "VISUAL")

settings.register_profile(
    "seeded", derandomize=True, database=None, deadline=None, max_examples=100, suppress_health_check=list(HealthCheck)
)
settings.load_profile("seeded")


def pytest_configure(config):
    # Containers often turn bytecode off, and then each process that a test starts compiles every library again.
    os.environ.pop("PYTHONDONTWRITEBYTECODE", None)
    sys.dont_write_bytecode = False
    keep_temporary_files_in_memory()


def keep_temporary_files_in_memory():
    """Where there is room, since waiting for the disk would be a fifth of a run."""
    if os.path.isdir(MEMORY_FOLDER) and os.access(MEMORY_FOLDER, os.W_OK):
        may_run_hooks = not os.statvfs(MEMORY_FOLDER).f_flag & os.ST_NOEXEC
        if may_run_hooks and shutil.disk_usage(MEMORY_FOLDER).free > MIN_FREE_MEMORY_BYTES:
            os.environ.setdefault("PYTEST_DEBUG_TEMPROOT", MEMORY_FOLDER)


def pytest_runtest_setup(item):
    for marker in item.iter_markers("opt_in"):
        if not os.environ.get(marker.args[0]):
            pytest.skip(f"set {marker.args[0]}=1 to run it")


@cache
def path_without_agents():
    """The machine's own `claude` and `codex` must never be found. A folder that holds one is mirrored without it."""
    folders = os.environ["PATH"].split(os.pathsep)
    for place, folder in enumerate(folders):
        if any(shutil.which(agent, path=folder) for agent in JUDGES):
            folders[place] = mirror = tempfile.mkdtemp()
            atexit.register(shutil.rmtree, mirror)
            for program in Path(folder).iterdir():
                if program.stem not in JUDGES:
                    Path(mirror, program.name).symlink_to(program)
    return os.pathsep.join(folders)


def isolate(patch, folder):
    for name in list(os.environ):
        if name.startswith(INHERITED):
            patch.delenv(name)
    for name in ("HOME", "USERPROFILE"):
        patch.setenv(name, str(folder))
    patch.setenv("VAULTLEARN_HOME", str(folder / "vaultlearn"))
    patch.setenv("PATH", path_without_agents())
    patch.setenv("HF_HOME", MODEL_CACHE)
    patch.setenv("GIT_CONFIG_NOSYSTEM", "1")
    for name, value in {"COUNT": "1", "KEY_0": "maintenance.auto", "VALUE_0": "false"}.items():
        patch.setenv(f"GIT_CONFIG_{name}", value)
    patch.chdir(folder)
    return folder


@pytest.fixture(scope="session", autouse=True)
def _home_for_shared_fixtures(tmp_path_factory):
    with pytest.MonkeyPatch.context() as patch:
        yield isolate(patch, tmp_path_factory.mktemp("shared-home"))


@pytest.fixture(autouse=True)
def home(tmp_path_factory, monkeypatch):
    return isolate(monkeypatch, tmp_path_factory.mktemp("home"))


@pytest.fixture(scope="session")
def _new_vault(tmp_path_factory):
    with pytest.MonkeyPatch.context() as patch:
        folder = isolate(patch, tmp_path_factory.mktemp("new-vault"))
        Cli()("init", folder / "vault")
        shutil.rmtree(folder / "vault/.git/hooks", ignore_errors=True)
        return Stores(folder / "vault", folder / "stores")


@pytest.fixture
def vault(_new_vault, tmp_path):
    """A new vault under git, as `init` leaves it."""
    root = copy_vault(_new_vault, tmp_path / "vault")
    save_setting(user_config_path(), ("default_vault",), str(root))
    return root


@pytest.fixture
def cli(vault):
    """Runs commands against `vault`."""
    return Cli(vault)
