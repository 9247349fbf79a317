"""Fits the weights that tell a decision by its words, to model-written examples and to nothing else.

Usage: uv run python -m training.decisions
"""

from pathlib import Path

import msgspec
import numpy as np
from scipy.optimize import minimize
from scipy.special import expit

from training.examples import Example, read_examples
from training.fitting import word_matrix
from vaultlearn.mining.classifier import BIAS
from vaultlearn.mining.decisions import score

HERE = Path(__file__).parent
WEIGHTS = Path(score.__file__).with_name(score.WEIGHTS_FILE)
# The whole turns in this folder count in full. The classifier's single clauses are a background to them.
CLAUSE_WEIGHTS = {"decision": 0.3}
OTHER_CLAUSE_WEIGHT = 0.1
BACKGROUND = "*-[0-9].txt"  # the other files are full of house rules and design talk, which read like decisions
PENALTY = 0.45
SMALLEST_KEPT = 0.05


def weighted_examples() -> list[tuple[Example, float]]:
    turns = [
        (Example(line, label, ""), 1.0)
        for name, label in (("decided.txt", "decision"), ("undecided.txt", "none"))
        for line in (HERE / name).read_text(encoding="utf-8").splitlines()
    ]
    return turns + [
        (example, CLAUSE_WEIGHTS.get(example.label, OTHER_CLAUSE_WEIGHT)) for example in read_examples(BACKGROUND)
    ]


def fit(rows, weighted: list[tuple[Example, float]], penalty: float) -> list[float]:
    """Logistic regression. The last number is the bias."""
    targets = np.array([example.label == "decision" for example, _ in weighted])
    importance = np.array([weight for _, weight in weighted])

    def loss_and_slope(parameters):
        weights, bias = parameters[:-1], parameters[-1]
        logits = rows @ weights + bias
        errors = (expit(logits) - targets) * importance
        loss = (np.logaddexp(0, logits) - logits * targets) @ importance + penalty / 2 * weights @ weights
        return loss, np.append(rows.T @ errors + penalty * weights, errors.sum())

    return minimize(loss_and_slope, np.zeros(rows.shape[1] + 1), jac=True, method="L-BFGS-B").x.round(2).tolist()


def train() -> dict[str, float]:
    weighted = weighted_examples()
    vocabulary, words = word_matrix([example.text for example, _ in weighted], least_words=4, least_pairs=8)
    named = zip([*vocabulary, BIAS], fit(words, weighted, PENALTY), strict=True)
    return {name: weight for name, weight in named if abs(weight) >= SMALLEST_KEPT or name == BIAS}


if __name__ == "__main__":
    WEIGHTS.write_bytes(msgspec.json.encode(train()) + b"\n")
    print(f"Wrote {WEIGHTS} ({WEIGHTS.stat().st_size // 1024} KiB).")
