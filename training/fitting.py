"""Softmax regression over words."""

from collections import Counter
from collections.abc import Sequence

import numpy as np

from vaultlearn.mining.classifier import features

SEED = 1
EPOCHS = 4
BATCH = 4096
RATE = 0.12
WORDS_DROPPED = 0.3  # so that no one word decides


def word_matrix(texts: Sequence[str], least_words: int, least_pairs: int):
    """The features that recur, and a sparse row of them for each text."""
    from scipy import sparse

    found = [features(text) for text in texts]
    counts = Counter(feature for row in found for feature in row)
    vocabulary = sorted(
        name for name, count in counts.items() if count >= (least_pairs if " " in name else least_words)
    )
    column = {feature: number for number, feature in enumerate(vocabulary)}
    cells = [(row[name], n, column[name]) for n, row in enumerate(found) for name in sorted(row) if name in column]
    values, rows, columns = zip(*cells, strict=True)
    return vocabulary, sparse.csr_array((values, (rows, columns)), (len(found), len(vocabulary)), dtype=np.float32)


def softmax(logits: np.ndarray) -> np.ndarray:
    raised = np.exp(logits - logits.max(axis=-1, keepdims=True))
    return raised / raised.sum(axis=-1, keepdims=True)


def fit(words, targets: np.ndarray, classes: int, penalty: float) -> list[np.ndarray]:
    """By Adam, on shuffled batches. Returns the weights of the words, and the bias."""
    chance = np.random.default_rng(SEED)
    weights = [np.zeros((width, classes), dtype=np.float32) for width in (words.shape[1], 1)]
    means, squares = ([np.zeros_like(part) for part in weights] for _ in range(2))
    count = len(targets) // BATCH + 1
    batches = [rows for _ in range(EPOCHS) for rows in np.array_split(chance.permutation(len(targets)), count)]
    for step, rows in enumerate(batches, 1):
        kept = words[rows]
        kept.data *= (chance.random(kept.nnz) >= WORDS_DROPPED) / np.float32(1 - WORDS_DROPPED)
        blocks = (kept, np.ones((len(rows), 1), dtype=np.float32))
        errors = softmax(sum(block @ part for block, part in zip(blocks, weights, strict=True)))
        errors[np.arange(len(rows)), targets[rows]] -= 1
        rate = RATE * (1 - step / (len(batches) + 1))
        for block, part, mean, square in zip(blocks, weights, means, squares, strict=True):
            slope = block.T @ errors + penalty / count * part
            mean += 0.1 * (slope - mean)
            square += 0.001 * (slope * slope - square)
            part -= rate * (1 - 0.999**step) ** 0.5 / (1 - 0.9**step) * mean / (np.sqrt(square) + 1e-4)
    return weights
