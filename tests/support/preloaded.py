"""Imported by the process that commands are forked from, so that none of them loads the modules and models again."""

import gc
import importlib
import os
import pkgutil
import tempfile
from pathlib import Path
from unittest import mock

import vaultlearn
from tests.support.cli import Cli
from vaultlearn.admin.demo import write_demo_logs

OURS = [module.name for module in pkgutil.walk_packages(vaultlearn.__path__, "vaultlearn.")]

for name in ("chromadb.api.rust", "tests.support.processes", *(name for name in OURS if "serve" not in name)):
    importlib.import_module(name)
with tempfile.TemporaryDirectory() as home, mock.patch.dict(os.environ, VAULTLEARN_HOME=home):
    Cli(Path(home, "vault"))("sync", "--init", "--source", write_demo_logs(Path(home, "logs")))
gc.freeze()
