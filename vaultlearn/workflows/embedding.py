"""The workspace's embedder: the configured model behind a cache, or the lexical stand-in."""

from collections.abc import Sequence
from contextlib import nullcontext
from functools import cached_property
from pathlib import Path

import numpy as np

from vaultlearn.model.reporting import Reporter
from vaultlearn.model.vectors import Embedder, Vectors
from vaultlearn.search.embedder import LexicalEmbedder, OnnxEmbedder
from vaultlearn.search.model_files import ModelUnavailableError, download_model, find_model
from vaultlearn.search.vector_cache import VectorCache, as_stored
from vaultlearn.workflows.workspace import Workspace

BATCH = 256


def load_embedder(workspace: Workspace) -> Embedder:
    """Costs nothing until it is used, and loads the model only for a text that it hasn't seen."""
    return CachedEmbedder(workspace.user.embedding.model, workspace.cache_folder, workspace.reporter)


class CachedEmbedder:
    def __init__(self, model: str, cache_folder: Path, reporter: Reporter) -> None:
        self._wanted = model
        self._cache_folder = cache_folder
        self._reporter = reporter
        self._known: dict[str, Vectors] = {}

    @property
    def name(self) -> str:
        return self._model.name

    def embed(self, texts: Sequence[str]) -> Vectors:
        if not texts:
            return self.embed([""])[:0]
        if wanted := [text for text in dict.fromkeys(texts) if text not in self._known]:
            self._known |= self._cache.read(wanted)
            self._compute([text for text in wanted if text not in self._known])
        return np.array([self._known[text] for text in texts], dtype=np.float32)

    def _compute(self, texts: Sequence[str]) -> None:
        bar = self._reporter.progress
        with bar("Comparing wordings", len(texts)) if len(texts) > BATCH else nullcontext(lambda _: None) as advance:
            for start in range(0, len(texts), BATCH):
                batch = texts[start : start + BATCH]
                vectors = dict(zip(batch, as_stored(self._model.embed(batch)), strict=True))
                self._cache.write(vectors)
                self._known |= vectors
                advance(len(batch))

    @cached_property
    def _cache(self) -> VectorCache:
        return VectorCache(self._cache_folder, self.name)

    @cached_property
    def _model(self) -> Embedder:
        model, reporter = self._wanted, self._reporter
        if model.lower() == LexicalEmbedder.name:
            return LexicalEmbedder()
        if files := find_model(model):
            return OnnxEmbedder(files)
        reporter.notice(f"Downloading the embedding model {model} from Hugging Face, once. None of your text is sent.")
        try:
            return OnnxEmbedder(download_model(model))
        except ModelUnavailableError as error:
            reporter.warn(
                f"The embedding model {model} couldn't be downloaded ({error}), so texts are matched by their words "
                "alone and fewer rewordings are found. The next sync with new sessions tries again."
            )
            return LexicalEmbedder()
