"""Text as vectors: a local ONNX sentence model, where its files are, and a cache of its vectors."""

import hashlib
import logging
import os
import re
import sqlite3
import zlib
from collections.abc import Iterator, Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing, contextmanager, suppress
from functools import cache
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from vaultlearn.errors import VaultlearnError
from vaultlearn.model.vectors import Vectors
from vaultlearn.text.terminal import printable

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


MAX_TOKENS = 128
MAX_CHARACTERS = 1000
MAX_THREADS = 4
LEXICAL_WIDTH = 512
_WORD = re.compile(r"\w+")


class OnnxEmbedder:
    """Loads its model at the first call to `embed`."""

    def __init__(self, files: ModelFiles) -> None:
        self._files = files

    @property
    def name(self) -> str:
        return self._files.name

    def embed(self, texts: Sequence[str]) -> Vectors:
        tokenizer, session = _load(self._files)
        encodings = [tokenizer.encode(printable(text[:MAX_CHARACTERS])) for text in texts]
        inputs = [declared.name for declared in session.get_inputs()]
        # A quantized model scales its activations by the whole batch, so each text is run alone.
        with ThreadPoolExecutor(min(MAX_THREADS, os.cpu_count() or 1)) as pool:
            rows = list(pool.map(lambda encoding: _mean_state(session, inputs, encoding), encodings))
        return _unit_rows(np.array(rows, dtype=np.float32))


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


def _mean_state(session: Any, inputs: Sequence[str], encoding: Any) -> Vectors:
    tokens = [token for token, real in zip(encoding.ids, encoding.attention_mask, strict=True) if real]
    ids = np.array([tokens[:MAX_TOKENS]], dtype=np.int64)
    feed = {"input_ids": ids, "attention_mask": np.ones_like(ids), "token_type_ids": np.zeros_like(ids)}
    states: Vectors = session.run(None, {name: feed[name] for name in inputs})[0][0]
    return states.mean(axis=0) if states.ndim == 2 else states


class LexicalEmbedder:
    """Hashed letter trigrams: finds texts that share words or stems, in any script."""

    name = "lexical"

    def embed(self, texts: Sequence[str]) -> Vectors:
        rows = np.zeros((len(texts), LEXICAL_WIDTH), dtype=np.float32)
        for row, text in zip(rows, texts, strict=True):
            for word in _WORD.findall(text[:MAX_CHARACTERS].casefold()) or [""]:
                padded = f" {word} "
                for start in range(max(1, len(word))):
                    code = zlib.crc32(padded[start : start + 3].encode())
                    row[code % LEXICAL_WIDTH] += 1 if code >> 31 else -1
        return _unit_rows(rows)


def _unit_rows(rows: Vectors) -> Vectors:
    lengths: Vectors = np.maximum(np.linalg.norm(rows, axis=-1, keepdims=True), 1e-9)
    return rows / lengths


FILE_NAME = "vectors-1.sqlite"  # a new format takes a new name
STORED_AS: np.dtype[Any] = np.dtype("<f2")
KEYS_PER_QUERY = 900


class VectorCache:
    """Keyed by a hash of the model and the text, so it holds no text.

    It never fails: what can't be read is a miss, and what can't be written is computed again next time.
    """

    def __init__(self, folder: Path, model: str) -> None:
        self._path = folder / FILE_NAME
        self._model = model

    def read(self, texts: Sequence[str]) -> dict[str, Vectors]:
        found = {}
        with suppress(sqlite3.Error, OSError), self._connection() as db:
            for start in range(0, len(texts), KEYS_PER_QUERY):
                wanted = {self._key(text): text for text in texts[start : start + KEYS_PER_QUERY]}
                query = f"SELECT key, vector, checksum FROM vectors WHERE key IN ({','.join('?' * len(wanted))})"
                for key, blob, checksum in db.execute(query, list(wanted)):
                    if isinstance(blob, bytes) and zlib.crc32(blob) == checksum:
                        found[wanted[key]] = np.frombuffer(blob, STORED_AS)
        return found

    def write(self, vectors: Mapping[str, Vectors]) -> None:
        blobs = {self._key(text): vector.astype(STORED_AS).tobytes() for text, vector in vectors.items()}
        with suppress(sqlite3.Error, OSError), self._connection() as db, db:
            rows = ((key, blob, zlib.crc32(blob)) for key, blob in blobs.items())
            db.executemany("INSERT OR REPLACE INTO vectors VALUES (?, ?, ?)", rows)

    def _key(self, text: str) -> bytes:
        return hashlib.blake2b(f"{self._model}\0{text}".encode(errors="replace"), digest_size=16).digest()

    @contextmanager
    def _connection(self) -> Iterator[sqlite3.Connection]:
        try:
            with closing(sqlite3.connect(self._path, timeout=5)) as db:
                db.execute("PRAGMA synchronous = OFF")
                db.execute("CREATE TABLE IF NOT EXISTS vectors (key BLOB PRIMARY KEY, vector BLOB, checksum INTEGER)")
                yield db
        except sqlite3.DatabaseError as error:
            if not isinstance(error, sqlite3.OperationalError):  # which is a busy or a full disk, and no damage
                self._path.unlink(missing_ok=True)
            raise


def as_stored(vectors: Vectors) -> Vectors:
    """Rounds as the cache does, so that a hit and a miss give the same numbers."""
    return vectors.astype(STORED_AS).astype(np.float32)
