"""Where an embedding model's two files are: a folder of the user's, or the Hugging Face cache."""

import logging
import os
from pathlib import Path
from typing import NamedTuple

from vaultlearn.errors import VaultlearnError

HUB_WAIT_SECONDS = 10
TOKENIZER = "tokenizer.json"
WEIGHTS = ("onnx/model_quantized.onnx", "onnx/model.onnx", "model_quantized.onnx", "model.onnx")


class ModelFiles(NamedTuple):
    name: str
    tokenizer: Path
    weights: Path


class ModelUnavailableError(Exception):
    """The hub can't be reached, or has no such model in ONNX form."""


def find_model(model: str) -> ModelFiles | None:
    """The model's files if they are on this machine. It never uses the network."""
    if model.startswith(("~", ".")) or Path(model).is_absolute():
        if found := _in_folder(model, Path(model).expanduser()):
            return found
        raise VaultlearnError(
            f"{model} doesn't hold an embedding model.",
            f"Put {TOKENIZER} and model.onnx there, or change `model` under [embedding] in your config.",
        )
    os.environ.setdefault("HF_HUB_DISABLE_TELEMETRY", "1")  # read when the library is first imported
    from huggingface_hub import constants

    repository = Path(constants.HF_HUB_CACHE) / f"models--{model.replace('/', '--')}"
    snapshots = (_in_folder(model, folder) for folder in sorted(repository.glob("snapshots/*")))
    return next(filter(None, snapshots), None)


def download_model(model: str) -> ModelFiles:
    from huggingface_hub import get_hf_file_metadata, hf_hub_download, hf_hub_url
    from huggingface_hub.errors import EntryNotFoundError

    logging.getLogger("huggingface_hub").setLevel(logging.ERROR)
    try:
        # With no network this fails at once, where a download would retry for half a minute.
        get_hf_file_metadata(hf_hub_url(model, TOKENIZER), timeout=HUB_WAIT_SECONDS)
        tokenizer = Path(hf_hub_download(model, TOKENIZER))
        for name in WEIGHTS:
            try:
                return ModelFiles(model, tokenizer, Path(hf_hub_download(model, name)))
            except EntryNotFoundError:
                continue
    except Exception as error:  # the hub's client lets its HTTP library's errors through
        raise ModelUnavailableError(type(error).__name__) from error
    raise ModelUnavailableError("it has no ONNX file")


def _in_folder(name: str, folder: Path) -> ModelFiles | None:
    weights = next((folder / path for path in WEIGHTS if (folder / path).is_file()), None)
    return ModelFiles(name, folder / TOKENIZER, weights) if weights and (folder / TOKENIZER).is_file() else None
