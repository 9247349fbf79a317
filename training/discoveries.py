"""Fits the weights that score an agent's sentences as diagnoses, on the corpus's model-labelled discoveries.

Usage: uv run python -m training.discoveries CORPUS

Only single words that three people's agents all use get a weight, so the file holds no text of the corpus.
"""

import json
import runpy
import sys
from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import NamedTuple

import numpy as np
from scipy import optimize, sparse, special

from benchmarks.logs import read_sessions
from vaultlearn.mining.classifier import Features
from vaultlearn.mining.discoveries.diagnoses import WEIGHTS_FILE, reply_features
from vaultlearn.model.session import Session

SAME_PERSON = {"git-sync": "entire-cli"}
MIN_PEOPLE = 3
MIN_SENTENCES = 20
MIN_STATING_STEMS = 4  # shared with a claim, for a sentence of its reply to state it
MAX_UNRELATED_STEMS = 1  # between the two, a sentence is left out
PENALTY = 2.0


class Example(NamedTuple):
    person: str
    features: Features
    is_diagnosis: bool


def labelled_histories(corpus: Path) -> list[str]:
    return sorted(path.name.partition(".")[0] for path in (corpus / "labels").glob("*.discoveries.jsonl"))


def examples_of(history: str, sessions: Sequence[Session], scorer: dict) -> Iterator[Example]:
    stems, claims_at = scorer["stems"], defaultdict(list)
    for claim in scorer["labelled"](history)[2]:
        for reply in claim["replies"]:
            claims_at[reply["at"]].append(stems(claim["claim"]))
    for session in sessions:
        for _, reply, shared, sentences in reply_features(session):
            for sentence, features in sentences:
                common = max((len(stems(sentence) & claim) for claim in claims_at[reply.at]), default=0)
                if not MAX_UNRELATED_STEMS < common < MIN_STATING_STEMS:
                    yield Example(SAME_PERSON.get(history, history), shared | features, common >= MIN_STATING_STEMS)


def fit(examples: Sequence[Example]) -> dict[str, float]:
    """Logistic regression."""
    counts = Counter(name for example in examples for name in example.features)
    people = Counter(name for _, name in {(each.person, name) for each in examples for name in each.features})
    names = sorted(name for name, count in counts.items() if count >= MIN_SENTENCES and people[name] >= MIN_PEOPLE)
    column = {name: number for number, name in enumerate(names)}
    cells = [
        (float(value), row, column[name])
        for row, example in enumerate(examples)
        for name, value in example.features.items()
        if name in column
    ]
    values, rows, columns = zip(*cells, strict=True)
    matrix = sparse.csr_array((values, (rows, columns)), (len(examples), len(names)))
    targets = np.array([example.is_diagnosis for example in examples])

    def loss(weights: np.ndarray) -> tuple[float, np.ndarray]:
        odds = matrix @ weights
        total = (np.logaddexp(0, odds) - targets * odds).sum() + PENALTY / 2 * weights @ weights
        return total, matrix.T @ (special.expit(odds) - targets) + PENALTY * weights

    fitted = optimize.minimize(loss, np.zeros(len(names)), jac=True, method="L-BFGS-B").x
    return {name: round(float(weight), 2) for name, weight in zip(names, fitted, strict=True) if abs(weight) >= 0.02}


def main(corpus: Path) -> None:
    scorer = runpy.run_path(str(corpus / "score.py"))
    examples = [
        example
        for history in labelled_histories(corpus)
        for example in examples_of(history, read_sessions(corpus / "histories" / history), scorer)
    ]
    WEIGHTS_FILE.write_text(json.dumps(fit(examples), ensure_ascii=False) + "\n", encoding="utf-8")


if __name__ == "__main__":
    main(Path(sys.argv[1]))
