import shutil

import numpy as np
import pytest

from vaultlearn.config.settings import DEFAULT_MODEL
from vaultlearn.errors import VaultlearnError
from vaultlearn.model.reporting import Reporter
from vaultlearn.search.embedder import FILE_NAME, CachedEmbedder, LexicalEmbedder, OnnxEmbedder, find_model

TEXTS = ["commit the changes", "please make a commit", "the staging database is read-only"]


def embed(folder, texts=TEXTS, model=DEFAULT_MODEL):
    folder.mkdir(exist_ok=True)
    return CachedEmbedder(model, folder, Reporter()).embed(texts)


def test_a_rewording_is_nearer_than_another_subject(tmp_path):
    vectors = embed(tmp_path)
    assert vectors[0] @ vectors[1] > 0.6 > vectors[0] @ vectors[2]
    assert np.allclose(np.linalg.norm(vectors, axis=1), 1, atol=1e-3)


def test_a_vector_does_not_depend_on_its_batch(tmp_path):
    assert np.array_equal(embed(tmp_path / "alone", TEXTS[:1])[0], embed(tmp_path / "together")[0])


def test_cached_vectors_are_the_same_and_need_no_model(tmp_path, monkeypatch):
    first = embed(tmp_path)
    monkeypatch.delattr(OnnxEmbedder, "embed")
    assert np.array_equal(embed(tmp_path), first)
    assert b"staging" not in (tmp_path / FILE_NAME).read_bytes()


def test_a_damaged_cache_is_rebuilt(tmp_path):
    first = embed(tmp_path)
    (tmp_path / FILE_NAME).write_bytes(b"not a database" * 100)
    assert np.array_equal(embed(tmp_path), first)
    assert (tmp_path / FILE_NAME).read_bytes().startswith(b"SQLite")


@pytest.mark.parametrize("model", [DEFAULT_MODEL, "lexical"])
def test_odd_texts_get_vectors(tmp_path, model):
    vectors = embed(tmp_path, ["", "\ud83d", "word " * 5000, "コミットして"], model)
    assert len(vectors) == 4
    assert np.isfinite(vectors).all()
    assert embed(tmp_path, [], model).shape == (0, vectors.shape[1])


def test_a_model_in_a_folder_is_used(tmp_path):
    expected = embed(tmp_path / "hub")
    files = find_model(DEFAULT_MODEL)
    shutil.copy(files.tokenizer, tmp_path / "tokenizer.json")
    shutil.copy(files.weights, tmp_path / "model.onnx")
    assert np.array_equal(embed(tmp_path / "own", model=str(tmp_path)), expected)


def test_a_folder_without_a_sound_model_is_named(tmp_path):
    with pytest.raises(VaultlearnError, match="doesn't hold an embedding model"):
        embed(tmp_path, model=str(tmp_path))
    for name in ("tokenizer.json", "model.onnx"):
        (tmp_path / name).write_text("cut short")
    with pytest.raises(VaultlearnError, match="can't be loaded"):
        embed(tmp_path, model=str(tmp_path))


def test_without_the_model_it_warns_once_and_matches_by_words(tmp_path, monkeypatch):
    monkeypatch.setattr("huggingface_hub.constants.HF_HUB_CACHE", str(tmp_path / "empty"))
    monkeypatch.setattr("huggingface_hub.constants.HF_HUB_OFFLINE", True)
    reporter = Reporter()
    embedder = CachedEmbedder(DEFAULT_MODEL, tmp_path, reporter)
    vectors = embedder.embed(TEXTS)
    assert embedder.name == LexicalEmbedder.name
    assert vectors[0] @ vectors[1] > vectors[0] @ vectors[2]
    [warning] = reporter.warnings
    assert "couldn't be downloaded" in warning
