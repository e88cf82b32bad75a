"""The network that chooses the number of clusters."""

import folds
import numpy as np
import train_score
import training
from report import print_table
from train_score import Example
from train_tables import SHARES, Task

import sparseclust as sc
from sparseclust._numerics.partitions import agreement
from sparseclust._search.score import with_shortfalls
from sparseclust._selection import n_clusters

# What the right number is worth besides its ARI. The classes of a real table are less of a truth.
RIGHT_NUMBER = {"real": 0.03, "generated": 0.25}


def example(task: Task) -> Example:
    case, _ = task.draw()
    c = case.n_clusters
    estimator = sc.LassoKMeans("auto", max_clusters=max(32, 3 * c // 2), random_state=task.seed)
    with training.workbench(estimator, case.X, task) as bench:
        pool = n_clusters.first_guess(bench)
        found = n_clusters.cuts(pool)
    y = case.y[pool.candidates[0].representation.space.sample.draw.index]
    ari = agreement(found.labels[:, y >= 0], y[None, y >= 0])[:, 0]
    bonus = RIGHT_NUMBER["real" if task.table else "generated"]
    worth = ari + bonus * (found.numbers == c) * np.sqrt(abs(ari))
    notes = {"ari": ari, "is right": found.numbers == c, "task": task}
    groups = [train_score.groups_found(own[y >= 0], y[y >= 0]) for own in found.labels]
    notes["found"] = worth - ari + np.array(groups)
    return Example(task.kind, task.fold, with_shortfalls(found.features), worth, notes)


def refit(examples: list[Example]) -> None:
    whole, by_fold = training.train_all(train_score.train, examples)
    folds.write("numbers", whole, by_fold)
    rows = []
    for kind in SHARES:
        own = [x for x in examples if x.kind == kind]
        if not own:
            continue
        chosen = [(x.notes, by_fold[x.fold](x.inputs).argmax()) for x in own]
        means = (np.mean([notes[name][i] for notes, i in chosen]) for name in ("ari", "is right"))
        rows.append([kind, len(own), *means, np.mean([x.notes["ari"].max() for x in own])])
    print_table("Cross-validated", ["kind", "tables", "ARI", "right number", "best ARI"], rows)
