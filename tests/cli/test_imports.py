"""The commands that run most often stay quick by importing nothing heavy."""

import json
import subprocess
import sys

import pytest

from tests.support.history import UV, lesson_about, teach

HEAVY = {"chromadb", "numpy", "onnxruntime", "tokenizers", "networkx", "git", "jinja2", "mistune", "openai", "fastapi"}


def imported_by(*arguments, stdin=""):
    command = [sys.executable, "-X", "importtime", "-m", "vaultlearn", *map(str, arguments)]
    done = subprocess.run(command, input=stdin, capture_output=True, text=True, check=True)
    return {line.rpartition("|")[2].strip() for line in done.stderr.splitlines()}


@pytest.fixture
def logs(tmp_path, cli):
    folder = teach(tmp_path / "logs", UV, [1, 2])
    cli("sync", "--source", folder)
    return folder


def test_a_hook(vault, cli, logs):
    cli("promote", lesson_about(cli, "uv")["id"])
    event = json.dumps({"hook_event_name": "SessionStart", "session_id": "s", "cwd": "/work/shop-api"})
    imported = imported_by("hook", "claude", "--vault", vault, stdin=event)
    assert "sqlite3" in imported
    assert not imported & (HEAVY | {"click", "msgspec", "yaml", "rich"})


def test_an_idle_sync(vault, logs):
    imported = imported_by("sync", "--vault", vault, "--source", logs)
    assert "click" in imported
    assert not imported & (HEAVY | {"rich"})


def test_the_help():
    assert not imported_by("--help") & (HEAVY - {"numpy"})


def test_list(vault, cli, logs):
    imported = imported_by("list", "--vault", vault)
    assert "click" in imported
    assert not imported & HEAVY
