"""`SparseKMeans` with the gap statistic beside R's sparcl, on the standardised WDBC table.

python bench/sparcl.py [--rscript PATH]      # conda-forge's r-sparcl provides both R and sparcl
"""

import argparse
import subprocess
import tempfile
from pathlib import Path

import numpy as np
from measure import timed
from report import print_machine, print_table
from sklearn.datasets import load_breast_cancer
from sklearn.metrics import adjusted_rand_score
from sklearn.preprocessing import scale

import sparseclust as sc

SCRIPT = """
library(sparcl); set.seed(1); X <- as.matrix(read.table("X.txt"))
seconds <- system.time({
  bound <- KMeansSparseCluster.permute(X, K = 2, silent = TRUE)$bestw
  fit <- KMeansSparseCluster(X, K = 2, wbounds = bound, silent = TRUE)[[1]]
})[["elapsed"]]
cat(seconds, fit$Cs)
"""


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--rscript", default="Rscript")
    X, y = load_breast_cancer(return_X_y=True)
    X = scale(X)
    with tempfile.TemporaryDirectory() as folder:
        np.savetxt(Path(folder, "X.txt"), X)
        printed = subprocess.check_output(
            [parser.parse_args().rscript, "-e", SCRIPT], cwd=folder, text=True
        )
    seconds, *labels = map(float, printed.split())
    ours = timed(lambda seed: sc.SparseKMeans(2, random_state=seed).fit(X).labels_, y, 5)
    print_machine()
    rows = [
        ["SparseKMeans", ours.median, ours.ari, ""],
        ["sparcl", seconds, adjusted_rand_score(y, labels), f"{seconds / ours.median:.0f} x ours"],
    ]
    print_table("WDBC, bound chosen by the gap statistic", ["method", "s", "ARI", "ratio"], rows)


if __name__ == "__main__":
    main()
