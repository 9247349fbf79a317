"""Fits the rules miner's model to a labelled corpus. It stores no word that the model-written examples lack.

Usage: uv run python -m training.rules CORPUS [--cache FOLDER]
"""

import math
from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import NamedTuple

import msgspec
import numpy as np
from msgspec.structs import replace
from scipy import sparse
from scipy.optimize import minimize
from scipy.special import expit

from benchmarks.corpus import Corpus, corpus_from_arguments, person_of
from vaultlearn.config.settings import Thresholds
from vaultlearn.mining.classifier import BIAS, Features, is_known_feature, log_odds, predict, probability
from vaultlearn.mining.clustering import Clusterer
from vaultlearn.mining.rules import extract
from vaultlearn.mining.rules.candidates import RuleCandidate
from vaultlearn.mining.rules.cluster import clause_similarity, cluster_key, pair_features, terms
from vaultlearn.mining.rules.extract import Model, Remark, may_teach, scores, typed_turns
from vaultlearn.text.words import content_words, overlap

WEIGHTS = Path(extract.__file__).with_name(extract.MODEL_FILE)
HEADS = {"rule": ("rule", "fact"), "routine": ("routine",)}
WORTH_A_NOTE = ("rule", "fact", "routine")
PENALTIES = {"rule": 3.0, "routine": 2.0, "pair": 1.0, "cluster": 5.0}
MIN_WEIGHT = 0.02
FOLDS = 4
SAME_PROBABILITIES = (0.21, 0.23)
NEIGHBOURS = 20  # the earlier clauses that each is paired with
FULL_WEIGHT_TURNS = 4  # the turns of a more frequent lesson count for less, so that its words don't take over
# The chance of being right, among the people fitted to, of the last candidate that each threshold lets in.
READY_CHANCE, LISTED_CHANCE, LISTED_ONCE_CHANCE = 0.3, 0.1, 0.27


class Example(NamedTuple):
    remark: Remark
    features: Features
    turn_lessons: frozenset[str]  # those of its turn that are worth a note
    lessons: frozenset[str] = frozenset()  # those that this clause teaches
    labels: frozenset[str] = frozenset()
    weight: float = 1.0


History = list[Example]


class Cluster(NamedTuple):
    candidate: RuleCandidate
    lessons: set[str]  # those that most of its turns teach


def examples_of(corpus: Corpus, name: str) -> History:
    """Labels are given to turns, so a lesson goes to the clauses that are most like its wording and its other turns."""
    turns, chores, _ = corpus.labels[name]
    votes = defaultdict(Counter)
    for turn in turns:
        turn["squeezed"] = corpus.scorer["squeeze"](turn["text"])
        for lesson in turn["lessons"]:
            votes[lesson][turn["label"]] += 1
    label_of = {lesson: "chore" if lesson in chores else each.most_common(1)[0][0] for lesson, each in votes.items()}

    read = {}
    for typed in (each for session in corpus.histories[name] for each in typed_turns(session)):
        for clause in typed.clauses:
            remark, found = typed.remark(clause), typed.features(clause)
            known = {each: value for each, value in found.items() if each.startswith("<") or is_known_feature(each)}
            read[remark.sighting.turn, remark.clause] = remark, known
    examples, rows_of = [], defaultdict(lambda: defaultdict(list))
    for remark, found in sorted(read.values(), key=lambda pair: pair[0].sighting.at):
        if turn := corpus.scorer["locate"]({"quote": remark.sighting.quote, "at": remark.sighting.at}, turns):
            for lesson in turn["lessons"]:
                rows_of[lesson][remark.sighting.turn].append(len(examples))
            examples.append(
                Example(remark, found, frozenset(x for x in turn["lessons"] if label_of[x] in WORTH_A_NOTE))
            )

    clauses, taught = [example.remark.clause for example in examples], defaultdict(set)
    for lesson, by_turn in rows_of.items():
        for row in _teaching_rows(corpus, clauses, corpus.wordings(name)[lesson], list(by_turn.values())):
            taught[row].add(lesson)
    repeats = Counter(clauses)

    def labelled(row: int, example: Example) -> Example:
        frequency = max([FULL_WEIGHT_TURNS, *(len(rows_of[lesson]) for lesson in taught[row])])
        weight = math.sqrt(FULL_WEIGHT_TURNS / frequency / repeats[clauses[row]])
        return example._replace(
            lessons=frozenset(taught[row]), labels=frozenset(map(label_of.get, taught[row])), weight=weight
        )

    return [labelled(*pair) for pair in enumerate(examples)]


def _teaching_rows(corpus: Corpus, clauses: list[str], wording: str, turns: list[list[int]]) -> Iterator[int]:
    vectors = [corpus.embedder.embed([clauses[row] for row in rows]) for rows in turns]
    [target], stems = corpus.embedder.embed([wording]), content_words(wording)
    fits = [
        each @ target + [overlap(stems, content_words(clauses[row])) for row in rows]
        for each, rows in zip(vectors, turns, strict=True)
    ]
    best = np.array([each[fit.argmax()] for each, fit in zip(vectors, fits, strict=True)])
    for place, (rows, each, fit) in enumerate(zip(turns, vectors, fits, strict=True)):
        total = fit + each @ (best.sum(axis=0) - best[place]) / max(1, len(turns) - 1)
        yield from (
            row for row, share in zip(rows, total, strict=True) if share >= min(total.max(), 0.85 * total.max())
        )


def regression(
    rows: Sequence[Features], targets: Sequence[bool], importance: Sequence[float], penalty: float
) -> dict[str, float]:
    columns: dict[str, int] = {}
    indices = [columns.setdefault(name, len(columns)) for row in rows for name in row]
    values = np.array([value for row in rows for value in row.values()], dtype=float)
    matrix = sparse.csr_array((values, indices, np.cumsum([0, *map(len, rows)])))
    wanted, counts = np.array(targets, dtype=float), np.array(importance)

    def loss_and_slope(parameters):
        weights, bias = parameters[:-1], parameters[-1]
        logits = matrix @ weights + bias
        errors = (expit(logits) - wanted) * counts
        loss = (np.logaddexp(0, logits) - logits * wanted) @ counts + penalty / 2 * weights @ weights
        return loss, np.append(matrix.T @ errors + penalty * weights, errors.sum())

    *weights, bias = (
        minimize(loss_and_slope, np.zeros(len(columns) + 1), jac=True, method="L-BFGS-B", tol=1e-6).x.round(2).tolist()
    )
    return {BIAS: bias} | {
        name: each for name, each in sorted(zip(columns, weights, strict=True)) if abs(each) >= MIN_WEIGHT
    }


def fit_clauses(histories: Sequence[History]) -> Model:
    examples = [example for history in histories for example in history if not example.remark.foreign]
    rows, importance = [each.features for each in examples], [each.weight for each in examples]
    heads = {
        head: regression(rows, [not each.labels.isdisjoint(labels) for each in examples], importance, PENALTIES[head])
        for head, labels in HEADS.items()
    }
    return Model(**heads, pair={}, recurring={}, once={}, min_same=0, min_listed=0, min_listed_once=0, min_ready=0)


def scored(history: History, model: Model) -> History:
    """The clauses that go on to be clustered by likeness."""
    kept = []
    for example in history:
        strength, rule_share = scores(example.features, model)
        if may_teach(example.remark.clause, strength) and not cluster_key(example.remark):
            kept.append(example._replace(remark=replace(example.remark, strength=strength, rule_share=rule_share)))
    return kept


def pairs_of(history: History) -> Iterator[tuple[Features, bool, float]]:
    """Each clause with the earlier ones that clustering would offer it. A long history's pairs count for less."""
    users = defaultdict(list)
    for row, example in enumerate(history):
        shared = Counter()
        for term, weight in sorted(terms(example.remark).items()):
            shared.update(dict.fromkeys(users[term], weight))
            users[term].append(row)
        for other in (history[each] for each, _ in shared.most_common(NEIGHBOURS)):
            if other.remark.sighting.turn != example.remark.sighting.turn:
                is_same = not example.lessons.isdisjoint(other.lessons)
                weight = min(example.weight, other.weight) * min(1, math.sqrt(400 / len(history)))
                yield pair_features(example.remark, other.remark), is_same, weight


def clusters_of(history: History, model: Model) -> list[Cluster]:
    clusterer, members = Clusterer(clause_similarity(model)), defaultdict(list)
    for row, example in enumerate(history):
        members[clusterer.place(str(row), example.remark)].append(example.remark)
    taught = {example.remark.sighting.turn: example.turn_lessons for example in history}
    found = []
    for candidate in (RuleCandidate(each, model) for each in members.values()):
        votes = Counter(lesson for sighting in candidate.sightings for lesson in taught[sighting.turn])
        found.append(
            Cluster(candidate, {name for name, count in votes.items() if 2 * count > len(candidate.sightings)})
        )
    return [each for each in found if not each.candidate.is_void]


def with_cluster_weights(model: Model, histories: Sequence[list[Cluster]]) -> tuple[Model, int]:
    """Also returns how many recurring lessons are then listed."""
    recurring, once = (
        [[each for each in clusters if (each.candidate.seen.sessions > 1) == recurs] for clusters in histories]
        for recurs in (True, False)
    )
    model = replace(model, recurring=_cluster_weights(recurring), once=_cluster_weights(once))
    repeated = _verdicts(model.recurring, recurring)
    eligible = _verdicts(
        model.recurring, [[each for each in part if each.candidate.recurs(Thresholds())] for part in recurring]
    )
    rules = _verdicts(model.once, [[each for each in part if each.candidate.kind != "routine"] for part in once])
    model = replace(
        model,
        min_ready=threshold(eligible, READY_CHANCE),
        min_listed=threshold(repeated, LISTED_CHANCE),
        min_listed_once=threshold(rules, LISTED_ONCE_CHANCE),
    )
    return model, sum(is_right for odds, is_right in repeated if expit(odds) >= model.min_listed)


def _cluster_weights(histories: Sequence[list[Cluster]]) -> dict[str, float]:
    rows = [(each.candidate.features, bool(each.lessons), 1.0) for clusters in histories for each in clusters]
    return regression(*zip(*rows, strict=True), PENALTIES["cluster"])


def _verdicts(weights: Features, histories: Sequence[list[Cluster]]) -> list[tuple[float, bool]]:
    """Each candidate's log-odds, and whether it is right. The second note on a lesson is wrong."""
    verdicts = []
    for clusters in histories:
        taken: set[str] = set()
        ranked = [(predict(weights, each.features), lessons) for each, lessons in clusters if not each.is_chore]
        for odds, lessons in sorted(ranked, key=lambda pair: -pair[0]):
            verdicts.append((odds, bool(lessons - taken)))
            taken |= lessons
    return verdicts


def threshold(verdicts: list[tuple[float, bool]], chance: float) -> float:
    """The model's probability at which a candidate has this chance of being right."""
    curve = regression(
        [{"odds": odds} for odds, _ in verdicts], [right for _, right in verdicts], [1] * len(verdicts), 0
    )
    return round(probability((log_odds(chance) - curve[BIAS]) / curve["odds"]), 3)


def fit(histories: dict[str, History]) -> Model:
    """The later stages are fitted to clause scores from a model that hasn't seen that person, as in real use."""
    people = sorted({*map(person_of, histories)}, key=lambda person: (-len(histories[person]), person))
    unseen = []
    for fold in (people[start::FOLDS] for start in range(FOLDS)):
        blind = fit_clauses([history for name, history in histories.items() if person_of(name) not in fold])
        unseen += [scored(history, blind) for name, history in histories.items() if person_of(name) in fold]
    pairs = zip(*(pair for history in unseen for pair in pairs_of(history)), strict=True)
    model = replace(fit_clauses(list(histories.values())), pair=regression(*pairs, PENALTIES["pair"]))
    tried = (replace(model, min_same=min_same) for min_same in SAME_PROBABILITIES)
    fitted = (with_cluster_weights(each, [clusters_of(history, each) for history in unseen]) for each in tried)
    return max(fitted, key=lambda pair: pair[1])[0]


def save(model: Model, path: Path) -> None:
    path.write_bytes(msgspec.json.encode(model) + b"\n")


if __name__ == "__main__":
    with corpus_from_arguments(__doc__) as corpus:
        save(fit({name: examples_of(corpus, name) for name in corpus.histories}), WEIGHTS)
    print(f"Wrote {WEIGHTS} ({WEIGHTS.stat().st_size // 1024} KiB).")
