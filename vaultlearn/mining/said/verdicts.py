"""What the person's verdicts say about the candidates that they haven't judged yet."""

from collections.abc import Sequence

import numpy as np

from vaultlearn.mining.said.candidates import Candidate
from vaultlearn.mining.said.features import essence
from vaultlearn.model.lesson import Status
from vaultlearn.model.vectors import Embedder, Vectors

VERDICTS: dict[Status, float] = {"approved": 1, "promoted": 1, "retired": 1, "rejected": -1}
PULL = 1.5  # the most that verdicts add to a candidate's log-odds, or take from them
PATIENCE = 2.0  # how many verdicts on close matches it takes to pull half as hard
SHAPE_SHARE = 0.3


def verdict_leanings(candidates: Sequence[Candidate], everyone: Sequence[Candidate], embedder: Embedder) -> list[float]:
    """For each candidate, the mean verdict on judged lessons, each weighted by how alike they are."""
    judged = {
        each: VERDICTS[lesson.status]
        for each in everyone
        if (lesson := each.group.lesson) and lesson.status in VERDICTS
    }
    if not judged or not candidates:
        return [0.0] * len(candidates)
    subjects = np.clip(_subjects(candidates, embedder) @ _subjects(list(judged), embedder).T, 0, 1) ** 3
    shapes = np.array([_shape(each) for each in candidates])[:, None] == np.array([_shape(each) for each in judged])
    weights = subjects + SHAPE_SHARE * shapes
    leanings = weights @ np.array(list(judged.values())) / (weights.sum(axis=1) + PATIENCE)
    return [PULL * leaning for leaning in leanings.tolist()]


def _subjects(candidates: Sequence[Candidate], embedder: Embedder) -> Vectors:
    return embedder.embed([essence(candidate.wording.statement) for candidate in candidates])


def _shape(candidate: Candidate) -> str:
    return f"{candidate.kind} {bool(candidate.group.topic)} {candidate.wording.needs_wording}"
