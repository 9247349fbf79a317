"""Imported by the process that commands are forked from, so that none of them has to load these again."""

import gc
import importlib
import pkgutil

import vaultlearn
from vaultlearn.config.settings import UserConfig
from vaultlearn.search.embedder import OnnxEmbedder, find_model
from vaultlearn.text.redact import redact

LIBRARIES = ("pytest", "chromadb.api.rust", "git", "mistune", "networkx", "filelock", "tomlkit")
OURS = [module.name for module in pkgutil.walk_packages(vaultlearn.__path__, "vaultlearn.")]

for name in (*LIBRARIES, *(name for name in OURS if "serve" not in name), "tests.support.processes"):
    importlib.import_module(name)
if model := find_model(UserConfig().embedding.model):
    OnnxEmbedder(model).embed(["warm"])
redact("the password is hunter2, and the token: Bearer abc")
gc.freeze()
