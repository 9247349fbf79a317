"""Groups vectors in the order given, so that a history grouped day by day comes out as it does at once."""

from collections.abc import Callable, Sequence

import numpy as np

from vaultlearn.model.vectors import Vectors

WINDOW = 2048  # new groups kept open; it bounds the work for each row
SHORTLIST = 3

Affinity = Callable[[int, Sequence[int], float], float]


def group_rows(
    vectors: Vectors,
    threshold: float,
    seeds: Sequence[Sequence[int]] = (),
    affinity: Affinity = lambda _row, _members, similarity: similarity,
) -> list[list[int]]:
    """Returns the seeds with the rows that joined them, then the new groups. Every row is in one group.

    A row joins the group whose members it is most like on average. `seeds` holds the rows of existing lessons, none
    empty, and a seed that is near enough wins over any new group. `affinity(row, members, similarity)` may adjust the
    similarity of the few nearest groups, and refuses one by returning 0.
    """
    groups = [list(seed) for seed in seeds]
    slots = len(seeds) + min(WINDOW, len(vectors))
    means = np.zeros((slots, vectors.shape[1]), dtype=np.float32)
    group_in = list(range(len(seeds)))
    last_joined = np.zeros(slots)
    last_joined[: len(seeds)] = np.inf
    for slot, seed in enumerate(groups):
        means[slot] = vectors[seed].mean(axis=0)

    for row in sorted(set(range(len(vectors))).difference(*seeds)):
        similarities = means[: len(group_in)] @ vectors[row]
        fits = (
            (slot < len(seeds), fit, slot)
            for slot in _nearest(similarities)
            if (fit := affinity(row, groups[group_in[slot]], float(similarities[slot]))) >= threshold
        )
        if best := max(fits, default=None):
            slot = best[2]
        else:
            slot = len(group_in) if len(group_in) < slots else int(last_joined.argmin())
            group_in[slot : slot + 1] = [len(groups)]
            groups.append([])
        members = groups[group_in[slot]]
        members.append(row)
        means[slot] += (vectors[row] - means[slot]) / len(members)
        # A group that has recurred outlasts every group of one.
        last_joined[slot] = max(last_joined[slot], row + len(vectors) * (len(members) > 1))
    return groups


def _nearest(similarities: Vectors) -> list[int]:
    if len(similarities) <= SHORTLIST:
        return list(range(len(similarities)))
    return [int(slot) for slot in np.argpartition(similarities, -SHORTLIST)[-SHORTLIST:]]
