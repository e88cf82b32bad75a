"""How often the defaults find the right groups, beside scikit-learn.

    python bench/quality.py [--seeds 5] [--first-seed 0] [--only weighted real ...] [--details]

The suites on real tables need SPARSECLUST_DATA, a folder of .npz files with arrays X and y.
"""

import argparse
import warnings
from collections.abc import Callable
from dataclasses import dataclass

import numpy as np
import scenarios
from joblib import Parallel, delayed
from report import print_machine, print_table
from scenarios import Case, Recipe
from sklearn.cluster import KMeans
from sklearn.decomposition import PCA
from sklearn.metrics import adjusted_rand_score, f1_score
from sklearn.mixture import GaussianMixture
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

import sparseclust as sc

RECOVERED = 0.7  # the ARI from which a warning counts as a false alarm

METHODS: dict[str, Callable] = {
    "LassoKMeans": lambda c, seed: sc.LassoKMeans(c, random_state=seed),
    "LassoFuzzyCMeans": lambda c, seed: sc.LassoFuzzyCMeans(c, random_state=seed),
    "LassoTMixture": lambda c, seed: sc.LassoTMixture(c, random_state=seed),
    "KMeans": lambda c, seed: KMeans(c, n_init=10, random_state=seed),
    "KMeans, standardised": lambda c, seed: make_pipeline(
        StandardScaler(), METHODS["KMeans"](c, seed)
    ),
    "PCA + KMeans": lambda c, seed: make_pipeline(
        StandardScaler(), PCA(0.8), METHODS["KMeans"](c, seed)
    ),
    "GaussianMixture": lambda c, seed: make_pipeline(
        StandardScaler(),
        GaussianMixture(c, covariance_type="diag", reg_covar=1e-4, n_init=3, random_state=seed),
    ),
}
OURS = list(METHODS)[:3]


@dataclass(frozen=True)
class Score:
    ari: float
    f1: float
    warned: bool


def measure(method: str, name: str, recipe: Recipe, seed: int) -> Score:
    case = scenarios.draw(recipe, name, seed)
    model, scored = METHODS[method](case.n_clusters, seed), case.y >= 0
    with warnings.catch_warnings(record=True) as caught:
        warnings.simplefilter("always")
        labels = model.fit_predict(case.X)
    selects = method in OURS and case.informative is not None
    return Score(
        adjusted_rand_score(case.y[scored], labels[scored]),
        f1_score(case.informative, model.get_support()) if selects else np.nan,
        any(issubclass(w.category, sc.NoStructureWarning) for w in caught),
    )


def chosen_number(method: str, name: str, recipe: Recipe, seed: int) -> bool:
    case = scenarios.draw(recipe, name, seed)
    with warnings.catch_warnings():
        warnings.simplefilter("ignore")
        return METHODS[method]("auto", seed).fit(case.X).n_clusters_ == case.n_clusters


def noise(draw: Callable, c: int) -> Recipe:
    """Rows with no groups, under labels that only tell the methods how many to look for."""

    def recipe(rng: np.random.Generator) -> Case:
        X = draw(rng)
        return Case(X, np.arange(len(X)) % c)

    return recipe


def suites() -> dict[str, dict[str, Recipe]]:
    real = scenarios.real_tables()
    hidden = [name for name in ("iris", "wine", "wdbc", "seeds", "wisconsin") if name in real]
    return {
        "weighted": scenarios.WEIGHTED,
        "everyday": scenarios.EVERYDAY,
        "mixture": scenarios.MIXTURE,
        "outliers": {
            name: scenarios.with_outliers(x, 0.2) for name, x in scenarios.MIXTURE.items()
        },
        "hidden": {name: scenarios.with_shuffled_columns(real[name], 500) for name in hidden},
        "hard": scenarios.HARD,
        "real": {name: lambda _, case=case: case for name, case in real.items()},
        "nulls": {
            name: lambda rng, x=x: noise(x, rng.integers(2, 5))(rng)
            for name, x in scenarios.NULLS.items()
        },
        "auto": scenarios.WEIGHTED
        | {f"noise_{n}x{p}": scenarios.line([n], p, 0, 0) for n, p in [(60, 500), (300, 10)]},
    }


def run(job: Callable, recipes: dict[str, Recipe], methods: list[str], seeds: range) -> np.ndarray:
    """Return the results as (recipes, methods, seeds)."""
    jobs = (
        delayed(job)(m, name, x, s) for name, x in recipes.items() for m in methods for s in seeds
    )
    return np.array(Parallel(-1)(jobs)).reshape(len(recipes), len(methods), len(seeds))


def main() -> None:
    available = {name: recipes for name, recipes in suites().items() if recipes}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--seeds", type=int, default=5)
    parser.add_argument("--first-seed", type=int, default=0)
    parser.add_argument("--only", nargs="+", choices=available, default=list(available))
    parser.add_argument("--methods", nargs="+", choices=METHODS, default=list(METHODS))
    parser.add_argument("--details", action="store_true", help="list every scenario")
    args = parser.parse_args()
    seeds, ours = (
        range(args.first_seed, args.first_seed + args.seeds),
        [m for m in args.methods if m in OURS],
    )
    print_machine()
    lines, alarms = [], []
    for suite in args.only:
        recipes, methods = available[suite], ours if suite in ("nulls", "auto") else args.methods
        if suite == "auto":
            measured = {"right number": run(chosen_number, recipes, methods, seeds)}
        else:
            scores = run(measure, recipes, methods, seeds)
            ari, f1, warned = (
                np.vectorize(lambda s, x=x: getattr(s, x))(scores) for x in ("ari", "f1", "warned")
            )
            measured = {"share that warn": warned} if suite == "nulls" else {"ARI": ari}
            if suite == "weighted":
                measured["F1 of kept columns"] = f1
            if suite in ("weighted", "everyday", "mixture"):
                alarms.append(np.where(ari >= RECOVERED, warned, np.nan))
        for what, values in measured.items():
            if args.details or suite in ("hard", "real"):
                rows = (
                    [name, *row] for name, row in zip(recipes, values.mean(axis=2), strict=True)
                )
                print_table(f"{suite}: {what}", ["data", *methods], rows)
            if suite != "hard":
                lines.append(
                    (
                        f"{suite} ({len(recipes)}): {what}",
                        dict(zip(methods, values.mean(axis=(0, 2)), strict=True)),
                    )
                )
    if alarms:
        shares = np.nanmean(np.concatenate(alarms), axis=(0, 2))
        lines.append(
            (
                "recovered, yet warned",
                {m: x for m, x in zip(args.methods, shares, strict=True) if m in ours},
            )
        )
    rows = (
        [title, *("" if np.isnan(x := by.get(m, np.nan)) else x for m in args.methods)]
        for title, by in lines
    )
    print_table(f"Means over {args.seeds} seeds", ["suite", *args.methods], rows)


if __name__ == "__main__":
    main()
