"""Text as vectors: a local ONNX sentence model, where its files are, and a cache of its vectors."""

import hashlib
import logging
import os
import re
import zlib
from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import AbstractContextManager, nullcontext, suppress
from functools import cache, cached_property, partial
from pathlib import Path
from threading import Lock, Thread
from typing import Any, NamedTuple, Protocol

import numpy as np
from numpy.typing import NDArray

from vaultlearn.config.cache import Cache
from vaultlearn.errors import VaultlearnError
from vaultlearn.model.reporting import Reporter
from vaultlearn.text.terminal import printable

Vectors = NDArray[np.float32]
WriteLock = Callable[[], AbstractContextManager[object]]

HUB_WAIT_SECONDS = 10
TOKENIZER = "tokenizer.json"
WEIGHTS = ("onnx/model_quantized.onnx", "onnx/model.onnx", "model_quantized.onnx", "model.onnx")
MAX_TOKENS = 128
MAX_CHARACTERS = 1000
MAX_THREADS = 4
LEXICAL_WIDTH = 512
FILE_NAME = "vectors-1.sqlite"  # a new format takes a new name
STORED_AS: np.dtype[Any] = np.dtype("<f2")
BATCH = 256
_SETTING_UP = Lock()  # so that among threads, a model is fetched and loaded once


class Embedder(Protocol):
    @property
    def name(self) -> str:
        """The model's name, or "lexical" for the fallback. Vectors of different names don't compare."""

    def embed(self, texts: Sequence[str]) -> Vectors:
        """One unit-length row per text."""


class ModelFiles(NamedTuple):
    name: str
    tokenizer: Path
    weights: Path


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


def _download(model: str) -> ModelFiles:
    from huggingface_hub import get_hf_file_metadata, hf_hub_download, hf_hub_url
    from huggingface_hub.errors import EntryNotFoundError

    logging.getLogger("huggingface_hub").setLevel(logging.ERROR)
    # With no network this fails at once, where a download would retry for half a minute.
    get_hf_file_metadata(hf_hub_url(model, TOKENIZER), timeout=HUB_WAIT_SECONDS)
    tokenizer = Path(hf_hub_download(model, TOKENIZER))
    for name in WEIGHTS[:-1]:
        with suppress(EntryNotFoundError):
            return ModelFiles(model, tokenizer, Path(hf_hub_download(model, name)))
    return ModelFiles(model, tokenizer, Path(hf_hub_download(model, WEIGHTS[-1])))


def _in_folder(name: str, folder: Path) -> ModelFiles | None:
    weights = next((folder / path for path in WEIGHTS if (folder / path).is_file()), None)
    return ModelFiles(name, folder / TOKENIZER, weights) if weights and (folder / TOKENIZER).is_file() else None


class OnnxEmbedder:
    """Loads its model at the first call to `embed`."""

    def __init__(self, files: ModelFiles) -> None:
        self._files = files
        self.name = files.name

    def embed(self, texts: Sequence[str]) -> Vectors:
        with _SETTING_UP:
            tokenizer, session = _load(self._files)
        encodings = [tokenizer.encode(printable(text[:MAX_CHARACTERS])) for text in texts]
        # A quantized model scales its activations by the whole batch, so each text is run alone.
        with ThreadPoolExecutor(min(MAX_THREADS, os.cpu_count() or 1)) as pool:
            return _unit_rows(np.array(list(pool.map(partial(_mean_state, session), encodings)), dtype=np.float32))


@cache
def _load(files: ModelFiles) -> tuple[Any, Any]:
    """The tokenizer and the model, kept for as long as the process lives."""
    os.environ.setdefault("ORT_DISABLE_TELEMETRY", "1")
    import onnxruntime
    from tokenizers import Tokenizer

    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = 1
    options.log_severity_level = 3
    try:
        tokenizer = Tokenizer.from_file(str(files.tokenizer))
        session = onnxruntime.InferenceSession(str(files.weights), options, ["CPUExecutionProvider"])
    except Exception as error:  # neither library has a base class for its errors
        raise VaultlearnError(
            f"The embedding model in {files.tokenizer.parent} can't be loaded: {error}",
            "Delete that folder to download the model again, or set another `model` under [embedding].",
        ) from None
    # Tokenizers 1.0 encodes only once compiled.
    return tokenizer.compile() if hasattr(tokenizer, "compile") else tokenizer, session


def _mean_state(session: Any, encoding: Any) -> Vectors:
    tokens = [token for token, real in zip(encoding.ids, encoding.attention_mask, strict=True) if real]
    ids = np.array([tokens[:MAX_TOKENS]], dtype=np.int64)
    feed = {"input_ids": ids, "attention_mask": np.ones_like(ids), "token_type_ids": np.zeros_like(ids)}
    states: Vectors = session.run(None, {each.name: feed[each.name] for each in session.get_inputs()})[0][0]
    return states.mean(axis=0) if states.ndim == 2 else states


class LexicalEmbedder:
    """Hashed letter trigrams: finds texts that share words or stems, in any script."""

    name = "lexical"

    def embed(self, texts: Sequence[str]) -> Vectors:
        rows = np.zeros((len(texts), LEXICAL_WIDTH), dtype=np.float32)
        for row, text in zip(rows, texts, strict=True):
            for word in re.findall(r"\w+", text[:MAX_CHARACTERS].casefold()) or [""]:
                padded = f" {word} "
                for start in range(max(1, len(word))):
                    code = zlib.crc32(padded[start : start + 3].encode())
                    row[code % LEXICAL_WIDTH] += 1 if code >> 31 else -1
        return _unit_rows(rows)


def _unit_rows(rows: Vectors) -> Vectors:
    lengths: Vectors = np.maximum(np.linalg.norm(rows, axis=-1, keepdims=True), 1e-9)
    return rows / lengths


class CachedEmbedder:
    """Its cache is keyed by a hash of the model and the text, and so holds no text."""

    def __init__(self, model: str, cache_folder: Path, reporter: Reporter, writing: WriteLock = nullcontext) -> None:
        self._wanted = model
        self._cache = Cache(cache_folder / FILE_NAME, "vectors")
        self._reporter = reporter
        self._writing = writing
        self._known: dict[str, bytes] = {}
        self._ahead: Thread | None = None

    @property
    def name(self) -> str:
        with _SETTING_UP:
            return self._model.name

    def embed(self, texts: Sequence[str]) -> Vectors:
        if not texts:
            return self.embed([""])[:0]
        if self._ahead:
            self._ahead.join()
        self._learn(texts)
        rows = np.frombuffer(b"".join(map(self._known.__getitem__, texts)), STORED_AS)
        return rows.reshape(len(texts), -1).astype(np.float32)

    def embed_ahead(self, texts: Sequence[str]) -> None:
        """Begins on texts that will be asked for. The model runs outside Python, so the caller can work meanwhile."""

        def learn() -> None:
            with suppress(VaultlearnError):  # asking for them meets it again
                self._learn(texts)

        self._ahead = Thread(target=learn, daemon=True)
        self._ahead.start()

    def _learn(self, texts: Sequence[str]) -> None:
        if not (unknown := [text for text in texts if text not in self._known]):
            return
        key_of = partial(_key, self.name)
        wanted = {key_of(text): text for text in unknown}
        self._known |= {wanted[key]: vector for key, vector in self._cache.read(sorted(wanted))}
        missing = [text for text in wanted.values() if text not in self._known]
        for batch in self._reporter.batches("Comparing wordings", missing, BATCH):
            vectors = dict(zip(batch, map(bytes, self._model.embed(batch).astype(STORED_AS)), strict=True))
            with self._writing():
                self._cache.write({key_of(text): vector for text, vector in vectors.items()})
            self._known |= vectors

    @cached_property
    def _model(self) -> Embedder:
        model, reporter = self._wanted, self._reporter
        if model.lower() == LexicalEmbedder.name:
            return LexicalEmbedder()
        if files := find_model(model):
            return OnnxEmbedder(files)
        reporter.notice(f"Downloading the embedding model {model} from Hugging Face, once. None of your text is sent.")
        try:
            return OnnxEmbedder(_download(model))
        except Exception as error:  # the hub's client lets its HTTP library's errors through
            reporter.warn(
                f"The embedding model {model} couldn't be downloaded ({type(error).__name__}), so texts are matched by "
                "their words alone and fewer rewordings are found. The next sync with new sessions tries again."
            )
            return LexicalEmbedder()


def _key(model: str, text: str) -> bytes:
    return hashlib.blake2b(f"{model}\0{text}".encode(errors="replace"), digest_size=16).digest()
