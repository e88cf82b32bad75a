"""The pool of one small table, as the methods page shows it.

python bench/worked_example.py
"""

import numpy as np
import train_score
from report import print_table
from scenarios import Case
from sklearn.metrics import adjusted_rand_score

import sparseclust as sc
from sparseclust._methods.feature_weights import Lasso
from sparseclust._search import score
from sparseclust._search.measures import measure
from sparseclust._search.pool import Options, build_pool


def main() -> None:
    rng = np.random.default_rng(0)
    y = np.arange(300) % 2
    X = rng.normal(size=(300, 100))
    X[:, :4] += 2.5 * y[:, None]
    X[:, 4:24] += 1.5 * rng.normal(size=(300, 1))
    plan = sc.LassoKMeans(2)._plan()
    with np.errstate(all="ignore"):
        space = train_score.space_of(Case(X, y), plan, rng)
        pool = build_pool(space, Options(Lasso(None), "auto", True, True, plan.progress), 2)
        measured = measure(space, pool, 2)
    scores = score.predicted(measured)

    def row(i: int) -> list[object]:
        found = pool.candidates[i]
        nats = (10 * np.sinh(measured.measures[name][i]) for name in ("dependence", "separation"))
        return [
            found.start,
            np.count_nonzero(found.weights),
            f"{found.objective():.2f}",
            *(f"{x:.0f}" for x in nats),
            f"{measured.measures['boundary'][i]:.1f}",
            f"{scores[i] - scores.max():.2f}",
            f"{adjusted_rand_score(y, found.labels):z.2f}",
        ]

    plain = [
        i
        for i, x in enumerate(pool.candidates)
        if x.scaling.name == "standard" and not x.is_relaxed
    ]
    headings = ["start", "columns", "objective", "dependence", "separation", "boundary", "score"]
    print_table(f"{len(scores)} candidates; the standardised", [*headings, "ARI"], map(row, plain))


if __name__ == "__main__":
    main()
