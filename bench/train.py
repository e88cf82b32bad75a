"""Refit all four networks, each under those before it, and print their cross-validated figures.

    python bench/train.py [--only score numbers verdict] [--scale 1] [--cache FOLDER]

It needs torch, and SPARSECLUST_DATA with the corpus beside it, and takes about half an hour on two
cores. It rewrites the networks in the package, and in fold_networks/ those that have each left out
a fifth of the tables. The last stage and the gate follow the score so far, so after a large change
to the features, refit the score twice.
"""

import argparse
from pathlib import Path

import folds
import train_numbers
import train_score
import train_tables
import train_verdict
from training import collect


def main() -> None:
    parts = ["score", "numbers", "verdict"]
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--only", nargs="+", choices=parts, default=parts)
    parser.add_argument("--scale", type=float, default=1.0, help="of the number of tables")
    parser.add_argument("--cache", type=Path, help="a folder that keeps what has been measured")
    args = parser.parse_args()

    def cache(name: str) -> Path | None:
        return args.cache and args.cache / f"{name}.pickle"

    if "score" in args.only:
        folds.assign()
        tables = collect(train_score.stages_of, train_tables.tasks(args.scale), cache("score"))
        train_score.refit_score(tables)
        train_score.refit_gate(tables)
        train_score.report(tables)
    if "numbers" in args.only:
        tasks = train_tables.tasks(0.4 * args.scale)
        train_numbers.refit(collect(train_numbers.example, tasks, cache("numbers")))
    if "verdict" in args.only:
        tasks = train_verdict.tasks(round(1500 * args.scale))
        train_verdict.refit(collect(train_verdict.example, tasks, cache("verdict")))


if __name__ == "__main__":
    main()
