"""The search's score, and the gate that decides when it has seen enough candidates."""

from collections import Counter
from dataclasses import dataclass, replace

import folds
import numpy as np
import torch
import training
from report import print_table
from sklearn.metrics.cluster import contingency_matrix
from train_tables import SHARES, Task

import sparseclust as sc
from sparseclust._numerics.partitions import adjusted_rand
from sparseclust._search import score
from sparseclust._search.cascade import STAGES
from sparseclust._search.features import Features
from sparseclust._search.gate import gate_inputs
from sparseclust._search.networks import Network
from sparseclust._search.pool import Pool

RECIPE = training.Recipe(networks=5, units=16, steps=1200, decay=3e-4, first_output=0.02)
GATE_RECIPE = training.Recipe(networks=4, units=16, steps=1200, decay=1e-3, first_output=0.1)
UNIT = 0.2  # of ARI, that an output of 1 stands for
NOISE = 0.3  # added to all of a pool's candidates alike, so that no table is known by its levels
SHARPNESS = 0.07  # of the softmax under which the chosen candidate's ARI is maximised
# What a representation that users would not expect must gain in ARI.
SURPRISES = {"other reading": 0.08, "correlation": 0.02, "cosine": 0.01}
BY_GROUP = 0.25  # the share of the worth in which all groups count alike; ARI overlooks small ones
CANDIDATES = 32  # of a pool, drawn at each step
PRICE = 0.003  # in ARI, of going on
PRICE_OF_BLOBS = 0.06  # where the first start is all that k-means needs, and time counts most
HINDSIGHT = 0.3  # the weight of the best candidate in the first gain, which steadies it


@dataclass(frozen=True)
class Example:
    """The candidates for one table, at one stage."""

    kind: str
    fold: int
    inputs: Features
    ari: np.ndarray
    notes: dict

    @property
    def worth(self) -> np.ndarray:
        surprise = sum(price * self.inputs.get(name, 0) for name, price in SURPRISES.items())
        return self.ari + BY_GROUP * (self.notes.get("found", self.ari) - self.ari) - surprise

    def chosen(self, network: Network) -> int:
        scores = network(self.inputs)
        return score.rank(scores, self.inputs, self.notes["agreement"], self.notes["plainness"], 1)[
            0
        ].position


def groups_found(labels: np.ndarray, y: np.ndarray) -> float:
    """Return the mean, over the true groups, of the Jaccard index with the likest cluster."""
    shared = contingency_matrix(y, labels)
    either = shared.sum(axis=0) + shared.sum(axis=1, keepdims=True) - shared
    return (shared / either).max(axis=1).mean()


def stages_of(task: Task) -> list[Example]:
    """Run every stage, whatever the gate would say."""
    case, _ = task.draw()
    c = case.n_clusters
    found = []
    with training.workbench(sc.LassoKMeans(c, random_state=task.seed), case.X, task) as bench:
        pool = Pool(c)
        for stage in STAGES:
            pool = stage(bench, pool)
            y = case.y[pool.candidates[0].representation.space.sample.draw.index]
            ari = np.array([adjusted_rand(own[y >= 0], y[y >= 0]) for own in pool.labels])
            notes = {"agreement": pool.agreement.astype("f4"), "plainness": pool.plainness()}
            notes |= {"task": task, "leader": pool.ranked(1)[0].position}
            notes["found"] = np.array([groups_found(own[y >= 0], y[y >= 0]) for own in pool.labels])
            notes["gate"] = None if stage is STAGES[-1] else gate_inputs(pool)
            inputs = {name: x.astype("f4") for name, x in pool.inputs().items()}
            found.append(Example(task.kind, task.fold, inputs, ari, notes))
    return found


def train(examples: list[Example]) -> Network:
    """Fit the differences in ARI within each pool, and the ARI of the candidate that is chosen."""
    inputs = [x.inputs for x in examples]
    names = list(inputs[0])
    size = max(len(x.ari) for x in examples)
    X = np.zeros((len(examples), size, len(names)), "float32")
    shortfall = np.zeros((len(examples), size, 1), "float32")
    present = np.zeros((len(examples), size, 1), bool)
    for i, (x, named) in enumerate(zip(examples, inputs, strict=True)):
        X[i, : len(x.ari)] = np.column_stack([named[name] for name in names])
        shortfall[i, : len(x.ari), 0] = x.worth - x.worth.max()
        present[i, : len(x.ari)] = True
    mean = X[present[..., 0]].mean(axis=0)
    is_flag = np.isin(X[::20], [-1, 0, 1]).all(axis=(0, 1))
    # A feature that is seldom set would otherwise escape the decay and the noise.
    std = np.maximum(X[present[..., 0]].std(axis=0), np.where(is_flag, 0.7, 0.08), dtype=X.dtype)
    counts = Counter(x.kind for x in examples)
    chances = [SHARES[x.kind] / counts[x.kind] for x in examples]
    X, shortfall, present, chances = map(
        torch.tensor, ((X - mean) / std, shortfall, present, chances)
    )

    def loss_of(predict):
        batch = torch.multinomial(chances, 64, replacement=True)
        drawn = (present[batch, :, 0] + torch.rand(len(batch), size)).topk(min(CANDIDATES, size))[1]
        at = (batch[:, None], drawn)
        mask = present[at]
        scores = UNIT * predict(X[at] + NOISE * torch.randn(len(batch), 1, len(names)))
        share = mask / mask.sum(1, keepdim=True)
        error = scores - shortfall[at]
        error = error - (share * error).sum(1, keepdim=True)
        chosen = torch.softmax((scores / SHARPNESS).masked_fill(~mask, -torch.inf), 1)
        return (share * error**2 - chosen * shortfall[at]).sum(1).mean()

    network = training.descend(loss_of, names, mean, std, RECIPE)
    return replace(network, output=UNIT * network.output)


def refit_score(tables: list[list[Example]]) -> None:
    examples = [x for stages in tables for x in stages if np.ptp(x.ari) > 0]
    folds.write("score", *training.train_all(train, examples))


def gains(tables: list[list[Example]]) -> list[Example]:
    """Return each decision of the gate, with what going on would gain beyond its price."""
    found = []
    for *early, last in tables:
        ranks = folds.by_fold("score")[last.fold]
        reached = last.worth[last.chosen(ranks)]
        price = PRICE_OF_BLOBS if last.kind == "blobs" else PRICE
        hoped = reached + HINDSIGHT * (last.worth.max() - reached) * (last.kind != "blobs")
        for x, worth in zip(early, [hoped, reached], strict=True):
            gain = worth - x.worth[x.notes["leader"]] - price
            found.append(replace(x, inputs=x.notes["gate"], ari=gain))
    return found


def train_gate(examples: list[Example]) -> Network:
    """Classify by the sign of the gain, weighted by its size. That maximises the gain."""
    names = list(examples[0].inputs)
    X = np.array([[x.inputs[name] for name in names] for x in examples], "float32")
    mean = X.mean(axis=0)
    std = X.std(axis=0) + 0.1
    counts = Counter(x.kind for x in examples)
    chances = torch.tensor([abs(x.ari) * SHARES[x.kind] / counts[x.kind] for x in examples])
    sides = torch.tensor([1.0 if x.ari < 0 else -1.0 for x in examples])
    X = torch.tensor((X - mean) / std)

    def loss_of(predict):
        batch = torch.multinomial(chances, 256, replacement=True)
        odds = predict(X[batch] + 0.2 * torch.randn(len(batch), len(names)))
        return torch.nn.functional.softplus(-sides[batch, None] * odds).mean()

    return training.descend(loss_of, names, mean, std, GATE_RECIPE)


def refit_gate(tables: list[list[Example]]) -> None:
    folds.write("gate", *training.train_all(train_gate, gains(tables)))


def report(tables: list[list[Example]]) -> None:
    rows = {kind: [] for kind in SHARES}
    for stages in tables:
        ranks, gate = (folds.by_fold(name)[stages[0].fold] for name in ("score", "gate"))
        ari = [x.ari[x.chosen(ranks)] for x in stages]
        stop = np.argmax([x.notes["gate"] is None or gate(x.notes["gate"])[0] > 0 for x in stages])
        rows[stages[0].kind].append([*ari, ari[stop], stages[-1].ari.max(), stop == 0, stop == 1])
    headings = ["kind", "first start", "core", "all", "gated", "best", "stop first", "stop second"]
    means = ([f"{kind} ({len(x)})", *np.mean(x, axis=0)] for kind, x in rows.items() if x)
    print_table("ARI on the sample, cross-validated", headings, means)
