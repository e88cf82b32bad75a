"""A fit, written into an AnnData where scanpy looks for it."""

from typing import Any

import numpy as np
from sklearn.utils.validation import check_is_fitted

from .._array.device import Host, to_host
from .._estimators.base import BaseClusterer
from .._estimators.markers import Contrasts, contrasts
from .._input.recognise import is_anndata
from .comparing import require_estimator

_MOST_MARKERS = 200
_SCANPY_KEY = "rank_genes_groups"
_METHOD = "sparseclust"


def annotate(
    adata: Any, model: BaseClusterer, key: str = "sparseclust", *, layer: str | None = None
) -> None:
    """Write the clusters of a fitted estimator into an AnnData, for scanpy's plots.

    - `obs[key]`: each cell's cluster, as a category; missing for one with `outlier_label`.
    - `var[key + "_importance"]`: each gene's importance; 0 if it is dropped or was not fitted.
    - `obsm[key + "_memberships"]`: if the estimator has memberships.
    - `uns[key]`: each cluster's most raised genes in the fit, as `rank_genes_groups` lays them out.
      They also become `uns["rank_genes_groups"]`, unless that holds a result of scanpy's. Scores
      are effects, in standard deviations. P-values are NaN, since the clusters were made to differ.

    Parameters
    ----------
    adata : AnnData
        The cells of the fit, or others with the same genes. If only `raw` has all of them, that
        is read.
    model : a fitted sparseclust estimator
    key : str, default="sparseclust"
    layer : str, optional
        Where the values are that the model takes, if `X` has been normalised since.
    """
    if not (is_anndata(adata) and hasattr(adata, "obs")):
        raise ValueError(f"adata must be an AnnData; got a {type(adata).__name__}.")
    require_estimator(model)
    check_is_fitted(model)
    import pandas as pd  # which anndata requires

    rows = adata if layer is None else type(adata)(adata.layers[layer], var=adata.var[[]])
    genes = model._schema.names or ()
    uses_raw = layer is None and adata.raw is not None and not set(genes) <= set(adata.var_names)
    rows = adata.raw if uses_raw else rows
    labels = to_host(model.predict(rows))
    has_memberships = hasattr(model, "m_") or hasattr(model, "predict_proba")
    memberships = to_host(model._memberships(rows)) if has_memberships else None
    names = np.array(model._schema.names or adata.var_names, object)
    importances = pd.Series(to_host(model.feature_importances_), names)
    if not importances.index.equals(adata.var_names):
        importances = importances.reindex(adata.var_names, fill_value=0)
    groups = [str(k) for k in range(model.n_clusters_)]
    ranking = _ranking(
        model, names, np.unique(labels[labels >= 0]), adata.uns.get("log1p", {}).get("base")
    )
    ranking["params"] = {
        "groupby": key,
        "reference": "rest",
        "method": _METHOD,
        "use_raw": uses_raw,
    }

    adata.obs[key] = pd.Categorical.from_codes(labels, groups).remove_unused_categories()
    adata.var[f"{key}_importance"] = importances.to_numpy()
    adata.obsm.pop(f"{key}_memberships", None)
    if memberships is not None:
        adata.obsm[f"{key}_memberships"] = memberships
    for stale in (f"{key}_colors", f"dendrogram_{key}"):
        adata.uns.pop(stale, None)
    adata.uns[key] = ranking
    if adata.uns.get(_SCANPY_KEY, ranking).get("params", {}).get("method") == _METHOD:
        adata.uns[_SCANPY_KEY] = dict(ranking)


def _ranking(
    model: BaseClusterer, names: Host, present: Host, base: float | None
) -> dict[str, Any]:
    found = [contrasts(model._clusters, k) for k in present]
    tops = [np.argsort(-x.effect, kind="stable")[:_MOST_MARKERS] for x in found]

    def table(columns: Any, dtype: str) -> Host:
        fields = [(str(k), dtype) for k in present]
        return np.rec.fromarrays([x[top] for x, top in zip(columns, tops, strict=True)], fields)

    unknown = [np.full(len(found[0].effect), np.nan)] * len(found)
    changes = [_log_fold_changes(x, base) for x in found]
    return {
        "names": table([names[model._schema.owners]] * len(found), "O"),
        "scores": table([x.effect for x in found], "float32"),
        "logfoldchanges": table(changes, "float32"),
        "pvals": table(unknown, "float64"),
        "pvals_adj": table(unknown, "float64"),
    }


def _log_fold_changes(found: Contrasts, base: float | None) -> Host:
    """Values that are no counts are taken for logarithms of counts, as scanpy takes them."""
    if found.fold_change is not None:
        return np.log2(found.fold_change)
    with np.errstate(all="ignore"):
        own, others = np.expm1(np.log(base or np.e) * np.array([found.mean, found.others])) + 1e-9
        return np.log2(own / others)
