"""Raw counts: real cells and documents, and a large simulated atlas beside scanpy.

    python bench/counts.py [--only real whole-numbers atlas] [--cells 100000]

Real tables need SPARSECLUST_DATA (see real.py), and are fitted under networks that have not seen
them. The atlas needs scanpy and igraph, from the `bench` extra.
"""

import argparse
import time
import warnings
from unittest import mock

import folds
import numpy as np
import real
from joblib import Parallel, delayed
from measure import peak_bytes
from report import print_machine, print_table
from scipy import sparse
from sklearn.metrics import adjusted_rand_score

import sparseclust as sc
from sparseclust._input import inference

OURS = ["LassoKMeans", "LassoFuzzyCMeans", "LassoTMixture"]


def ari(table: real.Table, method: str, prepared: bool, as_counts: bool = True) -> float:
    case = table.load(prepared=prepared)
    judge = inference.may_be_counts if as_counts else lambda _: False
    with (
        warnings.catch_warnings(),
        folds.unseen(table),
        mock.patch.object(inference, "may_be_counts", judge),
    ):
        warnings.simplefilter("ignore")
        model = getattr(sc, method)(case.n_clusters, random_state=0).fit(case.X)
    return adjusted_rand_score(case.y, model.labels_)


def by_family(tables: list[real.Table], runs: list[tuple]) -> list[list[object]]:
    found = Parallel(-1)(delayed(ari)(table, *run) for table in tables for run in runs)
    found = np.reshape(found, (len(tables), -1))
    families = np.array([table.family for table in tables])
    return [
        [f"{name} ({np.sum(families == name)})", *found[families == name].mean(axis=0)]
        for name in sorted(set(families))
    ]


def report_real() -> None:
    rows = by_family(real.counts(), [*((x, False) for x in OURS), (OURS[0], True)])
    headings = ["family", *OURS, "LassoKMeans, prepared by hand"]
    print_table("Raw counts: ARI, cross-validated", headings, rows)


def report_whole_numbers() -> None:
    def is_whole(X) -> bool:
        return not ((X.data if sparse.issparse(X) else X) % 1).any()

    tables = [x for x in real.tables() if x not in real.counts() and is_whole(x.load().X)]
    rows = by_family(tables, [(OURS[0], True), (OURS[0], True, False)])
    print_table("Other whole numbers: ARI", ["family", "by default", "never as counts"], rows)


def atlas(
    n: int, p: int = 20_000, c: int = 15, seed: int = 0
) -> tuple[sparse.csr_matrix, np.ndarray]:
    """Cells of unequal depth. Each type triples 1% of the genes, and types come in families."""
    rng = np.random.default_rng(seed)
    raised = (rng.random((c, p)) < 0.01) | (rng.random((c, p)) < 0.01)[np.arange(c) % 4]
    rates = rng.lognormal(0, 1.7, p) * np.where(raised, 3, 1)
    y = rng.choice(c, n, p=rng.dirichlet(np.full(c, 4.0)))
    depths = rng.lognormal(np.log(1500), 0.5, n).astype(int)
    parts = []
    for k in range(c):
        sizes = depths[y == k]
        genes = rng.permutation(
            np.repeat(
                np.arange(p, dtype="int32"), rng.multinomial(sizes.sum(), rates[k] / rates[k].sum())
            )
        )
        part = sparse.csr_matrix(
            (np.ones(len(genes), "float32"), genes, np.r_[0, sizes.cumsum()]), (len(sizes), p)
        )
        part.sum_duplicates()
        parts.append(part)
    return sparse.vstack(parts)[np.argsort(np.argsort(y, kind="stable"))], y


def with_scanpy(X: sparse.csr_matrix) -> np.ndarray:
    """The steps of scanpy's clustering tutorial, at their default resolution."""
    import scanpy
    from pynndescent import PyNNDescentTransformer

    class Neighbors(PyNNDescentTransformer):
        """Scanpy's default for many cells. Its 1.11 cannot read the arrays that this returns."""

        def fit_transform(self, X, y=None):
            return sparse.csr_matrix(super().fit_transform(X))

    adata = scanpy.AnnData(X.copy())
    scanpy.pp.normalize_total(adata)
    scanpy.pp.log1p(adata)
    scanpy.pp.highly_variable_genes(adata, n_top_genes=2000)
    scanpy.pp.pca(adata)
    scanpy.pp.neighbors(adata, transformer=Neighbors(n_neighbors=15, random_state=0))
    scanpy.tl.leiden(adata, flavor="igraph", n_iterations=2)
    scanpy.tl.rank_genes_groups(adata, "leiden", method="t-test")
    return adata.obs.leiden.cat.codes.to_numpy()


def report_atlas(n: int, with_peer: bool) -> None:
    import anndata

    X, y = atlas(n)
    size = X.data.nbytes + X.indices.nbytes + X.indptr.nbytes

    def ours(c) -> np.ndarray:
        adata = anndata.AnnData(X)
        sc.annotate(adata, sc.LassoKMeans(c, random_state=0).fit(adata))
        return adata.obs.sparseclust.cat.codes.to_numpy()

    def row(name: str, label) -> list[object]:
        start = time.perf_counter()
        labels = label()
        return [name, f"{time.perf_counter() - start:.1f}", adjusted_rand_score(y, labels)]

    rows = [[*row("LassoKMeans(15)", lambda: ours(15)), peak_bytes(lambda: ours(15)) / size]]
    rows.append(row('LassoKMeans("auto")', lambda: ours("auto")))
    if with_peer:
        with_scanpy(X[:9000])  # compiles its kernels
        rows.append(row("scanpy", lambda: with_scanpy(X)))
    title = f"{n:,} cells x {X.shape[1]:,} genes, {size / 1e6:,.0f} MB: to labels and markers"
    print_table(title, ["method", "seconds", "ARI", "extra memory, as a share"], rows)


def main() -> None:
    parts = ["real", "whole-numbers"] * bool(real.tables()) + ["atlas"]
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--only", nargs="+", choices=parts, default=parts)
    parser.add_argument("--cells", type=int, default=100_000)
    parser.add_argument("--no-peer", action="store_true")
    args = parser.parse_args()
    warnings.simplefilter("ignore")
    print_machine()
    if "real" in args.only:
        report_real()
    if "whole-numbers" in args.only:
        report_whole_numbers()
    if "atlas" in args.only:
        report_atlas(args.cells, not args.no_peer)


if __name__ == "__main__":
    main()
