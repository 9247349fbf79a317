"""Fits the classifier's weights to the model-written examples, and to nothing else.

Usage: uv run python -m scripts.training.train [--cache FOLDER]
"""

import argparse
import hashlib
import json
import random
import tempfile
from collections import Counter
from pathlib import Path

import numpy as np

from scripts.training.examples import Example, read_examples
from vaultlearn.config.mining import DEFAULT_MODEL
from vaultlearn.mining.clauses import gist
from vaultlearn.mining.said import classifier
from vaultlearn.mining.said.classifier import WEIGHT_STEP, feature_scale, softmax
from vaultlearn.mining.said.features import essence, features
from vaultlearn.mining.said.topics import topics
from vaultlearn.model.reporting import Reporter
from vaultlearn.text.words import content_words
from vaultlearn.workflows.embedding import CachedEmbedder

WEIGHTS = Path(classifier.__file__).with_name(classifier.WEIGHTS_FILE)
STEPS = 60
COMMON_FROM = 12  # examples that a word is in
VECTOR_SCALE = 3.0  # lets the embedding's weights grow larger than the words'
PENALTY = 0.6
WEIGHT_FLOOR = 0.1  # smaller weights are dropped, which halves the file
# Half of the examples are lessons and a sixth of real clauses, so talk about the task gets this head start in log-odds.
TASK_PRIOR = 1.2
# People open any kind of clause like this, so the openings must carry no weight.
OPENINGS = ("", "", "", "ok, ", "yes, ", "and ", "also ", "hmm, ", "but ", "great. ", "yeah ", "now ", "so ")
POLITE = ("can you ", "can we ", "could you ", "let's ", "please ", "could we ", "")


HEDGES = (
    "I wonder if ",
    "I think ",
    "I feel like ",
    "one more thing, ",
    "question: ",
    "looking at this, ",
    "not sure but ",
)
TAILS = (
    " in this branch",
    " here",
    " for the importer",
    " in parseHeaderLine()",
    " now",
    " again",
    " in src/api/users.ts",
    " too",
    " or not",
    " with the new changes",
    " if necessary",
)


LINKS = (" to ", " so we can ", " before we ", " and then we ", " since we want to ")


def training_set() -> list[Example]:
    """Each example as written, and again in other tones, since real turns are wordier than written ones."""
    examples = read_examples()
    examples += [Example(each.statement, each.label, each.name) for each in topics().values() if each.label == "rule"]
    tasks = [gist(each.text) for each in examples if each.label == "none" and "<order>" in features(each.text)]
    retellings = []
    for example in examples:
        chance = random.Random(example.text)
        for tail in ("", chance.choice(TAILS), chance.choice(LINKS) + chance.choice(tasks)):
            retellings.append(example._replace(text=retold(example, tail, chance)))
    return examples + retellings


def retold(example: Example, tail: str, chance: random.Random) -> str:
    text = example.text
    if example.label == "pasted":
        return text
    if "<order>" in features(text):
        polite, core = chance.choice(POLITE), gist(text)
        text = polite + core[0].lower() + core[1:] + ("?" if polite.startswith("c") and chance.random() < 0.7 else "")
    body = text.rstrip(".?!")
    text = chance.choice((*OPENINGS, *HEDGES) if tail else OPENINGS) + body + tail + text[len(body) :]
    if chance.random() < 0.3:
        text = text[0].upper() + text[1:] + ("." if text[-1].isalnum() else "")
    return text


def fingerprint(examples: list[Example]) -> str:
    """Changes with the examples, the topics, and whatever the classifier sees of them."""
    seen = [(*example[1:], essence(example.text), sorted(features(example.text))) for example in examples]
    settings = (
        DEFAULT_MODEL,
        STEPS,
        COMMON_FROM,
        VECTOR_SCALE,
        PENALTY,
        TASK_PRIOR,
        WEIGHT_FLOOR,
        WEIGHT_STEP,
        list(topics()),
    )
    return hashlib.sha256(json.dumps([settings, seen]).encode()).hexdigest()


def theme_of(example: Example) -> str:
    if example.theme in topics():
        return example.theme
    return f"{example.label}/{example.theme if example.label == 'none' else ''}"


def common_words() -> list[str]:
    counts = Counter(stem for example in read_examples() for stem in content_words(example.text))
    return sorted(stem for stem, count in counts.items() if count >= COMMON_FROM)


def word_matrix(examples: list[Example]):
    """The features that recur, and a sparse row of them for each example."""
    from scipy import sparse

    found = [features(example.text) for example in examples]
    counts = Counter(feature for row in found for feature in row)
    vocabulary = sorted(feature for feature, count in counts.items() if count >= (8 if " " in feature else 4))
    column = {feature: number for number, feature in enumerate(vocabulary)}
    cells = [
        (feature_scale(len(row)), n, column[name]) for n, row in enumerate(found) for name in row if name in column
    ]
    values, rows, columns = zip(*cells, strict=True)
    return vocabulary, sparse.csr_array((values, (rows, columns)), (len(found), len(vocabulary)), dtype=np.float32)


def fit(words, vectors, targets, classes: int, penalty: float):
    """Softmax regression by Adam. Returns the weights of the words and of the vectors, and the bias."""
    blocks = (words, vectors, np.ones((len(targets), 1), dtype=np.float32))
    weights = [np.zeros((block.shape[1], classes), dtype=np.float32) for block in blocks]
    means, squares = ([np.zeros_like(part) for part in weights] for _ in range(2))
    for step in range(1, STEPS + 1):
        errors = softmax(sum(block @ part for block, part in zip(blocks, weights, strict=True)))
        errors[np.arange(len(targets)), targets] -= 1
        rate = 0.2 * (1 - step / (STEPS + 1))
        for block, part, mean, square in zip(blocks, weights, means, squares, strict=True):
            slope = block.T @ errors + penalty * part
            mean += 0.15 * (slope - mean)
            square += 0.02 * (slope * slope - square)
            part -= rate * (mean / (1 - 0.85**step)) / (np.sqrt(square / (1 - 0.98**step)) + 1e-3)
    return weights


def train(cache: Path) -> dict[str, np.ndarray]:
    examples = training_set()
    embedder = CachedEmbedder(DEFAULT_MODEL, cache, Reporter())
    if embedder.name != DEFAULT_MODEL:
        raise SystemExit(f"{DEFAULT_MODEL} couldn't be downloaded. Train on a machine that can reach it.")
    vectors = embedder.embed([essence(example.text) for example in examples]) * VECTOR_SCALE
    vocabulary, words = word_matrix(examples)
    label_of = {name: topic.label for name, topic in topics().items()}
    label_of |= {theme_of(example): example.label for example in examples if example.theme not in topics()}
    themes = list(label_of)
    theme_targets = [themes.index(theme_of(example)) for example in examples]
    prior = np.float32([TASK_PRIOR * (label == "none") for label in label_of.values()])

    about = {
        "fingerprint": fingerprint(examples),
        "features": vocabulary,
        "common": common_words(),
        "topics": list(topics()),
        "theme_labels": list(label_of.values()),
    }
    arrays = {"about": np.frombuffer(json.dumps(about).encode(), dtype=np.uint8)}
    for model, given in (("lexical", vectors[:, :0]), ("full", vectors)):
        of_words, of_vectors, bias = fit(words, given, theme_targets, len(themes), PENALTY)
        of_words[np.abs(of_words) < WEIGHT_FLOOR] = 0
        arrays[f"{model}_words"] = np.clip(np.round(of_words / WEIGHT_STEP), -127, 127).astype(np.int8)
        arrays[f"{model}_bias"] = bias + prior
        if given.size:
            arrays[f"{model}_vector"] = (of_vectors * VECTOR_SCALE).astype(np.float16)
    return arrays


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--cache", type=Path, help="keep the examples' vectors in this folder between runs")
    cache = parser.parse_args().cache
    with tempfile.TemporaryDirectory() as scratch:
        np.savez_compressed(WEIGHTS, **train(cache or Path(scratch)))
    print(f"Wrote {WEIGHTS} ({WEIGHTS.stat().st_size // 1024} KiB).")


if __name__ == "__main__":
    main()
