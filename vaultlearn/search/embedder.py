"""Text as vectors: a local ONNX sentence model, and a lexical stand-in for when there is none."""

import os
import re
import zlib
from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from functools import cache
from typing import Any

import numpy as np

from vaultlearn.errors import VaultlearnError
from vaultlearn.model.vectors import Vectors
from vaultlearn.search.model_files import ModelFiles
from vaultlearn.text.terminal import printable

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
