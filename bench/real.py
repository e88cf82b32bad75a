"""The labelled real tables, as a practitioner would prepare them.

SPARSECLUST_DATA names a folder of .npz files. A folder `corpus` beside it holds more, in one
subfolder for each family. A file has labels `y`, and `X` or the arrays of a CSR matrix. Those of
the family `mixed` are CSV files, with the labels in the column `class`.
"""

import os
import re
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import pandas as pd
from scenarios import Case, Rng, with_shuffled_columns
from scipy import sparse
from sklearn.feature_extraction.text import TfidfTransformer

MOST_ROWS = 1500
# Tables that share rows or a source, and so must share a fold of any cross-validation.
RELATED = r"tr(?=\d)|wine(?=27|$)|warp|coffee|flow|prostate"


@dataclass(frozen=True)
class Table:
    path: Path
    family: str

    @property
    def name(self) -> str:
        return self.path.stem

    @property
    def source(self) -> str:
        related = re.match(RELATED, self.name)
        return related.group() if related else self.name

    @property
    def n_rows(self) -> int:
        return len(np.load(self.path)["y"])

    def load(self, most_rows: int | None = MOST_ROWS, prepared: bool = True) -> Case:
        if self.family == "mixed":
            table = pd.read_csv(self.path)
            table = table.sample(
                min(most_rows or len(table), len(table)), random_state=0
            ).sort_index()
            return Case(table.drop(columns="class"), pd.factorize(table["class"])[0])
        file = np.load(self.path)
        if "indptr" in file:
            X = sparse.csr_array((file["data"], file["indices"], file["indptr"]), file["shape"])
        else:
            X = file["X"]
        rows = np.arange(X.shape[0])
        if most_rows and len(rows) > most_rows:
            rows = np.sort(np.random.default_rng(0).choice(len(rows), most_rows, replace=False))
        y = np.unique(file["y"][rows], return_inverse=True)[1]
        X = X[rows].astype("float32")
        return Case(_prepared(X, self.family) if prepared else X, y)


def tables() -> list[Table]:
    """Return the numeric tables, but for synthetic shapes. There are none without the variable."""
    if not os.environ.get("SPARSECLUST_DATA"):
        return []
    folder = Path(os.environ["SPARSECLUST_DATA"])
    found = [Table(path, _family(path)) for path in sorted(folder.glob("*.npz"))]
    found += [Table(x, x.parent.name) for x in sorted(folder.parent.glob("corpus/*/*.npz"))]
    return [table for table in found if table.family != "shapes"]


def counts() -> list[Table]:
    """Return the tables of cells and of words that hold raw counts."""
    found = (x for x in tables() if x.family in ("cells", "text"))
    return [x for x in found if _are_counts(x.load(100, prepared=False).X)]


def _are_counts(X) -> bool:
    values = X.data if sparse.issparse(X) else X
    return X.shape[1] > 200 and not (values % 1).any()


def mixed() -> list[Table]:
    """Return the tables with categories, which load as DataFrames."""
    folder = os.environ.get("SPARSECLUST_DATA")
    paths = Path(folder).parent.glob("corpus/mixed/*.csv") if folder else []
    return [Table(path, "mixed") for path in sorted(paths)]


def variant(table: Table, rng: Rng, prepared: bool = True) -> Case:
    """Return another task from a table: some of its classes, rows and columns, or among noise."""
    case = table.load(prepared=rng.random() < 0.8 and prepared)
    rows = _some_rows(case.y, rng)
    y = np.unique(case.y[rows], return_inverse=True)[1]
    if table.family == "mixed":
        share = rng.uniform(0.5, 1)
        return Case(case.X.iloc[rows].sample(frac=share, axis=1, random_state=rng), y)
    X = case.X[rows]
    X = X.toarray() if sparse.issparse(X) else X
    p = X.shape[1]
    if p > 1000:
        X = X[:, rng.choice(p, min(p, rng.integers(600, 2500)), replace=False)]
    elif p > 5 and rng.random() < 0.4:
        X = X[:, rng.choice(p, max(int(p * rng.uniform(0.3, 0.9)), 4), replace=False)]
    if p < 70 and rng.random() < 0.3:
        return with_shuffled_columns(Case(X, y), int(10 ** rng.uniform(1.3, 2.9)))(rng)
    return Case(X, y)


def _some_rows(y: np.ndarray, rng: Rng) -> np.ndarray:
    classes = np.flatnonzero(np.bincount(y) >= 6)
    classes = rng.choice(classes, rng.integers(2, min(len(classes), 10) + 1), replace=False)
    members = [rng.permutation(np.flatnonzero(y == k)) for k in classes]
    sizes = np.array([len(rows) for rows in members], float)
    balance = rng.random()
    if balance < 0.25:
        sizes = np.minimum(sizes, 1.5 * sizes.min())
    elif balance < 0.5:
        sizes *= rng.uniform(0.2, 1, len(sizes))
    sizes *= min(800 / sizes.sum(), 1) * rng.uniform(0.5, 1)
    return np.sort(
        np.concatenate(
            [rows[: max(int(size), 12)] for rows, size in zip(members, sizes, strict=True)]
        )
    )


def _family(path: Path) -> str:
    p = np.load(path)["X"].shape[1]
    return "genes" if p > 1000 else "images" if path.stem == "digits" else "tables"


def _prepared(X, family: str):
    """TF-IDF for words, and log-normalised counts for cells."""
    if family == "text":
        X = sparse.csr_array(TfidfTransformer(sublinear_tf=True).fit_transform(X), dtype="float32")
        return sparse.csr_array(
            (X.data, X.indices.astype("int32"), X.indptr.astype("int32")), X.shape
        )
    if family == "cells" and X.min() >= 0 and X.max() > 50 and X.shape[1] > 200:
        X = X.toarray() if sparse.issparse(X) else X
        depth = X.sum(axis=1, keepdims=True)
        return np.log1p(X / np.maximum(depth, 1e-9) * np.median(depth))
    return X
