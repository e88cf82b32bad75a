"""Refit the network that chooses the number of clusters, and print its cross-validated figures.

    python bench/train_numbers.py    # writes numbers.json and its folds in fold_networks/

It needs what `train_score.py` needs, and learns from the same kinds of table.
"""

import argparse
from pathlib import Path

import folds
import numpy as np
import real
import train_score
import training
from report import print_table
from train_score import SHARES, Example

import sparseclust as sc
from sparseclust._methods.feature_weights import Lasso
from sparseclust._search import n_clusters
from sparseclust._search.partitions import agreement
from sparseclust._search.pool import Options

# What the right number is worth besides its ARI. The classes of a real table are less of a truth.
RIGHT_NUMBER = {"real": 0.03, "variant": 0.03, "generated": 0.25, "suite": 0.25}


def example(kind: str, source, seed: int) -> Example:
    case, rng = train_score.draw(kind, source, seed)
    plan = sc.LassoKMeans("auto")._plan()
    with np.errstate(all="ignore"):
        space = train_score.space_of(case, plan, rng)
        found = n_clusters.cuts(space, Options(Lasso(None), "auto", True, True, plan.progress))
    y = case.y[space.sample.draw.index]
    c = max(case.n_clusters, plan.max_clusters)
    ari = agreement(found.labels[:, y >= 0], y[None, y >= 0], c)[:, 0]
    worth = ari + RIGHT_NUMBER[kind] * (found.numbers == case.n_clusters) * np.sqrt(abs(ari))
    fold = folds.fold_of(source) if isinstance(source, real.Table) else seed % folds.N_FOLDS
    notes = {"ari": ari, "is right": found.numbers == case.n_clusters}
    return Example(kind, fold, n_clusters.inputs(found), worth, notes)


def refit(examples: list[Example]) -> None:
    whole, by_fold = training.train_all(train_score.train, examples)
    folds.write("numbers", whole, by_fold)
    rows = []
    for kind in SHARES:
        own = [x for x in examples if x.kind == kind]
        chosen = [(x.notes, by_fold[x.fold](x.inputs).argmax()) for x in own]
        means = (np.mean([notes[name][i] for notes, i in chosen]) for name in ("ari", "is right"))
        rows.append([kind, len(own), *means, np.mean([x.notes["ari"].max() for x in own])])
    print_table("Cross-validated", ["kind", "tables", "ARI", "right number", "best ARI"], rows)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--generated", type=int, default=1500)
    parser.add_argument("--cache", type=Path, help="a file that keeps the measured partitions")
    args = parser.parse_args()
    tasks = train_score.tasks(args.generated, variants=3, suite_seeds=2)
    refit(training.collect(example, tasks, args.cache))


if __name__ == "__main__":
    main()
